"""The target's own labels alone: the baseline that a transfer must beat."""

from dataclasses import dataclass, replace

import numpy as np

from dtl.bridges.known_rows import (
    against_shuffles,
    checked_on,
    expected_from,
    learnt_share,
    part_of,
    scripts_in,
)
from dtl.bridges.link import Learnt, Link, Test
from dtl.evidence import Evidence
from dtl.learners import catalogue
from dtl.learners.fitting import fit_each
from dtl.learners.spreading import spreading
from dtl.learners.within import as_candidate, learn_within
from dtl.problem import Crossing

NAME, FAMILY = "labels", "target labels"


@dataclass(frozen=True, eq=False, kw_only=True)
class OwnLabels(Link):
    @property
    def is_carried(self) -> bool:
        return False

    def learn(self, evidence: Evidence) -> Learnt:
        crossing, target = self.crossing, self.crossing.target
        own, labels = part_of(evidence, target, target.labels), target.labels
        if len(np.unique(target.task.strata(own.targets))) < 2:
            return Learnt([], crossing.source, target, None, 0.0)
        found, best = learn_within(FAMILY, target, own, crossing.learners)
        by_relevance = fit_each(target, own, target.spaces, catalogue.BY_RELEVANCE)
        found += [as_candidate(FAMILY, each) for each in by_relevance]
        found = checked_on(evidence, target, own, found)
        if not target.is_large or len(own.rows) == len(evidence.rows):  # else pairs have a graph
            target = target.compared_in(best)
            found.append(spreading(FAMILY, target, own.labels, evidence, crossing.propagation))
        prior = expected_from(NAME, labels, odds=1.0)  # true labels need pass no test
        candidates = [replace(each, given_prior=prior) for each in found]
        return Learnt(candidates, crossing.source, target, None, learnt_share(labels))


def own_labels(crossing: Crossing) -> list[Link]:
    target = crossing.target
    if not (n_rows := len(target.labels.rows)):
        return []
    test = Test.of(against_shuffles(target, target.labels).p_value, rows=n_rows)
    scripts = scripts_in(target.table, target.labels.rows)
    return [OwnLabels(bridge=NAME, crossing=crossing, test=test, scripts=scripts)]
