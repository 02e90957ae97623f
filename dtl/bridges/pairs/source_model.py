"""The source model, which says what class each paired row probably has."""

from dataclasses import dataclass

import numpy as np

from dtl.domain import View
from dtl.learners.candidates import Blend, spreading
from dtl.learners.regression import regressions
from dtl.numerics.arrays import FloatArray, IntArray, one_hot
from dtl.problem import Evidence, Problem
from dtl.tasks.calibration import Calibration, calibrate


@dataclass(frozen=True)
class Teacher:
    view: View
    evidence: Evidence
    blend: Blend
    calibration: Calibration

    @property
    def held_out(self) -> FloatArray:
        return self.calibration(self.blend.held_out)

    def probabilities(self, rows: IntArray) -> FloatArray:
        """Return class probabilities of source rows. A labelled row keeps its label."""
        distinct, order = np.unique(rows, return_inverse=True)
        labels = self.view.side.labels[distinct]
        known = one_hot(labels, self.evidence.targets.shape[1])
        if (labels < 0).any():
            known[labels < 0] = self.calibration(
                self.blend.scores(self.view, distinct[labels < 0])[0]
            )
        return known[order]


def train_teacher(problem: Problem, view: View) -> Teacher:
    """Screen the source, build its graph, and blend classifiers on its held-out labels."""
    evidence = Evidence.of_labels(view.side, problem.n_classes, view.seed)
    evidence = view.screen(evidence, problem.width(view.side))
    candidates, space = regressions("source model", view, evidence)
    view.connect(space)
    prior, solver = problem.source_prior, problem.solver
    candidates.append(spreading("source model", view, evidence, evidence, prior, solver))
    blend = Blend.of(candidates, evidence)
    calibration = calibrate(blend.held_out, evidence.truth, blend.held_out, prior)
    return Teacher(view, evidence, blend, calibration)
