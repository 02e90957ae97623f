"""The target's own labels alone: the baseline that a transfer must beat."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from dtl.bridges.bridge import Bridge, Crossing
from dtl.evidence import HANDFUL, Evidence
from dtl.grouping import grouped_evidence
from dtl.learners.regression import BY_RELEVANCE, Regression, in_every_space, regress, variants_in
from dtl.learners.spreading import spreading
from dtl.problem import Problem

FAMILY = "target labels"
LEAST_CHECKED = 3  # rows a class, where the other labels have chosen features
MOST_CLASSES = 0.8


def _can_be_checked(problem: Problem, evidence: Evidence) -> bool:
    """A row that is held out needs another of its class, for most of the source's rows."""
    leaders = np.unique(evidence.groups, return_index=True)[1]
    strata, counts = np.unique(problem.task.strata(evidence.truth[leaders]), return_counts=True)
    theirs = problem.task.strata(problem.source.labels.targets)
    enough = len(leaders) >= max(HANDFUL, 2 * len(strata))
    return enough or bool(np.isin(theirs, strata[counts > 1]).mean() >= MOST_CLASSES)


@dataclass(frozen=True, eq=False)
class OwnLabels(Bridge):
    name, baseline = "labels", True
    enough: bool

    @classmethod
    def find(cls, problem: Problem, earlier: Sequence[Bridge]) -> Self | None:
        target = problem.target
        if not len(target.labels.rows):
            return None
        evidence = grouped_evidence(target, target.labels)
        if any(each.chooses_features for each in earlier):
            n_checked = len(evidence.checking_fewer().checked)
            return cls(n_checked >= LEAST_CHECKED * len(problem.task.names))
        return cls(_can_be_checked(problem, evidence))

    @property
    def passed(self) -> bool:
        return self.enough

    def cross(self, problem: Problem, evidence: Evidence | None) -> Crossing:
        """Fit on the labelled rows, and check on all of the evidence, which may include pairs."""
        assert evidence
        target = problem.target
        own = evidence.where(np.isin(evidence.rows, target.labels.rows))
        if len(np.unique(problem.task.strata(own.targets))) < 2 or not len(own.checked):
            return Crossing([], problem.source, target)
        fitted, best = in_every_space(FAMILY, target, own)
        fitted += variants_in(best, FAMILY, target, own)
        sparse = [space for space in target.spaces if space.sparse]
        by_relevance = [Regression(space, kind) for space in sparse for kind in BY_RELEVANCE]
        fitted += regress(FAMILY, target, own, by_relevance)
        target = target.compared_in(target.chosen or best)  # a second graph would add little
        candidates = [spreading(FAMILY, target, own.labels, evidence, problem.propagation)]
        is_own = np.isin(evidence.checked_rows, own.rows)
        others = target.encoded(evidence.checked_rows[~is_own])
        for candidate in fitted:
            held_out = np.zeros(evidence.truth.shape)
            held_out[is_own] = candidate.held_out
            if candidate.scorer and not is_own.all():
                held_out[~is_own] = candidate.scorer(others)
            candidates.append(replace(candidate, held_out=held_out))
        return Crossing(candidates, problem.source, target)
