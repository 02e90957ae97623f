"""The source model, which says what label each paired row probably has."""

from dataclasses import dataclass

import numpy as np

from dtl.bridges.bridge import SourceCheck
from dtl.bridges.pairs.induction import screening_width
from dtl.domain import Domain
from dtl.learners.candidates import Blend
from dtl.learners.regression import in_every_space
from dtl.learners.spreading import spreading
from dtl.numerics.arrays import FloatArray, IntArray
from dtl.problem import Problem
from dtl.tasks.task import Labels

FAMILY = "source model"


@dataclass(frozen=True)
class SourceModel:
    source: Domain
    blend: Blend
    check: SourceCheck

    def predict(self, rows: IntArray) -> FloatArray:
        """Return the targets of source rows. A labelled row keeps its own."""
        labels = self.source.labels
        labels = labels.where(np.isin(labels.rows, rows))
        if len(unknown := np.setdiff1d(rows, labels.rows)):
            guesses = self.check.calibration(self.blend.scores(self.source, unknown).values)
            guessed = Labels(unknown, guesses.astype(np.float32), np.zeros(len(unknown), bool))
            labels = labels.overriding(guessed)
        return labels.targets[np.searchsorted(labels.rows, rows)]


def fit_source_model(problem: Problem) -> SourceModel:
    """Screen the source, build its graph, and blend candidates on its held-out labels."""
    source, width = problem.source, screening_width(problem, problem.source)
    evidence = source.evidence(source.labels)
    if source.drops_features(width):
        evidence = evidence.checking_fewer()
    source = source.screened(evidence, width)
    candidates, best = in_every_space(FAMILY, source, evidence)
    source = source.compared_in(best)
    candidates.append(spreading(FAMILY, source, source.labels, evidence, problem.propagation))
    blend = Blend.of(candidates, evidence)
    return SourceModel(source, blend, SourceCheck.of(problem, blend.held_out, evidence.truth))
