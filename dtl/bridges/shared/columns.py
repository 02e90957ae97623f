"""Across columns of one name, and those that a dictionary links."""

import numpy as np
import pandas as pd

from dtl.bridges.carried import CarriedLink
from dtl.bridges.link import Link, Test
from dtl.bridges.names import Links, find_links
from dtl.bridges.shared.anchoring import Anchored, Asked, Sampled, anchor
from dtl.bridges.shared.linked_columns import linked_spaces
from dtl.constants import NEAR_COPY
from dtl.domain import Domain
from dtl.inputs.columns.names import are_numbered
from dtl.learners import catalogue
from dtl.learners.lesson import Lesson
from dtl.problem import Crossing
from dtl.spaces.codebook import FEATURES


def _sampled(domain: Domain) -> Sampled:
    codebook = domain.codebook
    return Sampled(
        domain.sample[FEATURES], codebook.owners, codebook.frequency, len(codebook.numbers)
    )


def _usable(crossing: Crossing, links: Links) -> Links:
    """Words are linked by their spelling, and a constant column links nothing."""
    usable = np.ones(len(links.source), bool)
    for domain, columns in zip((crossing.source, crossing.target), links, strict=True):
        usable &= domain.codebook.varying[columns] & (columns < len(domain.codebook.owners))
    return links.where(usable)


def _table(crossing: Crossing, links: Links, found: Anchored) -> pd.DataFrame:
    columns = {
        "source_feature": crossing.source.codebook.names[links.source],
        "target_feature": crossing.target.codebook.names[links.target],
        "confidence": np.r_[np.ones(len(found.kept.source)), found.likeness],
    }
    return pd.DataFrame(columns).round(3)


def by_columns(crossing: Crossing) -> list[Link]:
    source, target, settings = crossing.source.codebook, crossing.target.codebook, crossing.settings
    if not (len(source.owners) and len(target.owners)):
        return []
    if not len(find_links(source, target, crossing.given_links, settings.shared)[0].source):
        return []
    corrected, n_corrected = find_links(source, target, crossing.corrected_links, by_name=False)
    given, n_given = find_links(source, target, crossing.given_links, by_name=False)
    entries = [*crossing.given_links, *settings.analogy.known.items()]
    links = find_links(source, target, entries, settings.shared)[0]
    links, corrected = links.beside(_usable(crossing, corrected))
    if not len((links := _usable(crossing, links)).source):
        return []

    numbered = are_numbered(source.names[links.source].tolist()) and not n_given
    mostly_given = 2 * len(given.source) > len(links.source)
    asked = Asked(numbered, mostly_given, extend=not crossing.corrected_links)
    sides = _sampled(crossing.source), _sampled(crossing.target)
    found = crossing.workspace.once(anchor, sides, links, asked, settings.seed)
    if crossing.corrected_links:
        found = found._replace(added=corrected, likeness=np.ones(len(corrected.source)))
    used = Links(*map(np.concatenate, zip(found.kept, found.added, strict=True)))
    spaces = linked_spaces(crossing, used)

    # Tables that cannot be told apart need no test of structure, unless any link would do as well.
    alike = spaces.alike and (spaces.distinct or not numbered)
    # Two halves of one picture, whose pixels are numbered alike, agree far beyond chance.
    only_numbered = numbered and found.agreement.value < NEAR_COPY
    test = Test.of(
        1.0 if only_numbered else found.agreement.p_value,
        matches=len(links.source),
        statistic=found.agreement.value,
        null_99=found.agreement.null_99,
        contradicted=len(links.source) - len(found.kept.source),
        anchored=len(found.likeness),
        alike=alike,
        only_numbered=only_numbered,
    )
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
            entries_used=n_given + n_corrected,
            table=_table(crossing, used, found),
        )
        for view in spaces.views
    ]
