"""Learners fitted on a source's labelled rows, in a space that target rows can be brought into."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from dtl.constants import LEAST_WEIGHT
from dtl.domain import Domain
from dtl.evidence import FOLDS
from dtl.grouping import grouped_evidence
from dtl.labels import Labels
from dtl.learners.fitting import Fitted, Placed, fit_each, on_all_rows
from dtl.learners.maths.blending import Prior, prior_weights
from dtl.learners.maths.learner import Learner
from dtl.numerics.arrays import FloatArray
from dtl.numerics.kernels import skill
from dtl.spaces.space import Placement
from dtl.tasks.task import SourceCheck


class Taught(NamedTuple):
    fitted: list[Fitted]  # their held-out scores are the source's, then those of any rows beside
    check: SourceCheck
    skills: FloatArray  # of each, on the source


@dataclass(frozen=True, eq=False)
class Lesson:
    """Links that differ only in how they read the target share one, and it is fitted once."""

    source: Domain
    labels: Labels
    space: Placement
    learners: Sequence[Learner]

    @cached_property
    def alone(self) -> Taught:
        return self.taught(None)

    def taught(self, beside: Placed | None) -> Taught:
        """Return the learners that do about as well as the best on held-out source rows."""
        source, evidence = self.source, grouped_evidence(self.source, self.labels)
        many = len(evidence.rows) + (len(beside.evidence.rows) if beside else 0)
        if len(evidence.rows) <= source.sizes.exact < many:
            evidence = evidence.checking_at_most(len(evidence.rows) // FOLDS + 1, source.seed)
        fitted = fit_each(source, evidence, [self.space], self.learners, beside)
        held_out = np.stack([each.held_out[: len(evidence.checked)] for each in fitted])
        prior, truth = self.labels.targets.mean(axis=0, dtype=np.float64), evidence.truth
        # Uncalibrated, a line would be marked down for scores that are too sure, though right.
        calibrated = (source.task.calibrate(each, truth, each, prior)(each) for each in held_out)
        skills = np.array([skill(each, truth) for each in calibrated])
        kept = (weights := prior_weights([Prior("", each) for each in skills])) >= LEAST_WEIGHT
        fitted = list(compress(fitted, kept))
        if many > source.sizes.exact:
            fitted = [on_all_rows(source, self.labels, each, beside) for each in fitted]
        blended = np.tensordot(weights, held_out, 1)
        return Taught(fitted, SourceCheck.of(source.task, blended, evidence, prior), skills[kept])
