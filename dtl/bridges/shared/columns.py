"""Across columns of one name, and those that a dictionary links."""

from dtl.bridges.carried import CarriedLink
from dtl.bridges.link import Link, Test
from dtl.bridges.shared.linked_columns import linked_spaces
from dtl.columns.linking import link_columns
from dtl.constants import NEAR_COPY
from dtl.learners import catalogue
from dtl.learners.lesson import Lesson
from dtl.problem import Crossing


def by_columns(crossing: Crossing) -> list[Link]:
    if (linked := link_columns(crossing)) is None:
        return []
    spaces = linked_spaces(crossing, linked.links)

    # Tables that cannot be told apart need no test of structure, unless any link would do as well.
    alike = spaces.alike and (spaces.distinct or not linked.numbered)
    # Two halves of one picture, whose pixels are numbered alike, agree far beyond chance.
    only_numbered = linked.numbered and linked.agreement.value < NEAR_COPY
    p_value = 1.0 if only_numbered else linked.agreement.p_value
    test = Test.of(p_value, **linked.facts, alike=alike, only_numbered=only_numbered)
    learners = [*catalogue.ACROSS, *crossing.learners]
    lesson = Lesson(crossing.source, crossing.possible_labels, spaces.source, learners)
    return [
        CarriedLink(
            bridge="columns",
            crossing=crossing,
            test=test._replace(passed=test.passed or alike),
            reading=view.reading,
            lesson=lesson,
            view=view.space,
            retention=view.retention,
            odds=view.odds,
            drift=0.0 if view.space.sparse else None,
            entries_used=linked.entries_used,
            table=linked.table,
        )
        for view in spaces.views
    ]
