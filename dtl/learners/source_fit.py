"""Learners fitted on a source's labelled rows, in a space that target rows can be brought into."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from dtl.constants import LEAST_WEIGHT, SKILL_STEP
from dtl.domain import Dataset
from dtl.evidence import FOLDS, Evidence
from dtl.grouping import grouped_evidence
from dtl.labels import Labels
from dtl.learners.fitting import Fitted, OtherRows, fit_each, on_all_rows
from dtl.learners.maths.learner import Learner
from dtl.learners.maths.ridges import KernelRidge, LinearRidge
from dtl.numerics.arrays import FloatArray
from dtl.numerics.kernels import skill
from dtl.spaces.space import Placement
from dtl.tasks.task import SourceCheck


class SourceFit(NamedTuple):
    fitted: list[Fitted]  # their held-out scores are the source's, then those of any other rows
    check: SourceCheck
    skills: FloatArray  # of each learner on held-out source rows


def _comparable(fitted: Fitted, evidence: Evidence) -> FloatArray:
    """Return the held-out scores, corrected for the bias of leaving out one group at a time.

    Leaving out a group of one class makes that class rarer in the training rows, which lowers the
    group's scores for it. This is corrected for the dense ridges. Learners that use folds keep the
    class shares, and would otherwise look better.
    """
    held_out = fitted.held_out[: len(evidence.checked)]
    gaps = evidence.truth - evidence.targets.mean(axis=0)
    if not isinstance(fitted.learner, LinearRidge | KernelRidge):
        return held_out
    _, owners, sizes = np.unique(evidence.groups, return_inverse=True, return_counts=True)
    sums = np.zeros((len(sizes), gaps.shape[1]))
    np.add.at(sums, owners, gaps)
    shifts = sums / np.maximum(len(evidence.rows) - sizes, 1)[:, None]
    unexplained = np.clip(1 - skill(held_out, evidence.truth), 0, 1)
    return held_out + unexplained * shifts[owners]


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """A source's labelled rows in one space, with the learners to fit to them.

    Links that differ only in how they place the target share one, so that it is fitted once.
    """

    source: Dataset
    labels: Labels
    space: Placement
    learners: Sequence[Learner]

    @cached_property
    def fit(self) -> SourceFit:
        return self.fit_beside(None)

    def fit_beside(self, others: OtherRows | None) -> SourceFit:
        """Return the learners that do about as well as the best on held-out source rows."""
        source, evidence = self.source, grouped_evidence(self.source, self.labels)
        n_rows = len(evidence.rows) + (len(others.evidence.rows) if others else 0)
        if len(evidence.rows) <= source.sizes.exact < n_rows:
            evidence = evidence.checking_at_most(len(evidence.rows) // FOLDS + 1, source.seed)
        fitted = fit_each(source, evidence, [self.space], self.learners, others)
        held_out = np.stack([each.held_out[: len(evidence.checked)] for each in fitted])
        prior, truth = self.labels.targets.mean(axis=0, dtype=np.float64), evidence.truth
        # Calibrate first, or a linear fit would lose skill for being right but overconfident.
        fair = (_comparable(each, evidence) for each in fitted)
        calibrated = (source.task.calibrate(each, truth, each, prior)(each) for each in fair)
        skills = np.array([skill(each, truth) for each in calibrated], float)
        # A few groups, such as five patients, tell little of which learner is the best.
        shrinkage = 1 / (1 + SKILL_STEP * len(evidence.leaders))
        skills += shrinkage * (skills.max() - skills)
        kept = (weights := softmax(skills / SKILL_STEP)) >= LEAST_WEIGHT
        fitted = list(compress(fitted, kept))
        if n_rows > source.sizes.exact:
            fitted = [on_all_rows(source, self.labels, each, others) for each in fitted]
        check = SourceCheck.of(source.task, np.tensordot(weights, held_out, 1), evidence, prior)
        return SourceFit(fitted, check, skills[kept])
