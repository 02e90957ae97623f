"""A learner in one module, with its own stored record: it knows that only two signs matter."""

from dataclasses import dataclass

import numpy as np

from dtl.learners.maths.learner import Fit, Learner
from dtl.learners.maths.predictors import Predictor


def quadrants(X):
    return 2 * (X[:, 0] > 0) + (X[:, 1] > 0)


@dataclass(frozen=True)
class Quadrants(Predictor):
    kind = "quadrants"
    means: np.ndarray

    def __call__(self, X, precision=np.float64):
        return self.means[quadrants(X)]


@dataclass(frozen=True)
class ByQuadrant(Learner):
    def suits(self, shape):
        return not shape.sparse

    def _fit(self, X, Y):
        return Quadrants(np.array([Y[quadrants(X) == each].mean(axis=0) for each in range(4)]))

    def fit(self, given):
        X, evidence = given.X, given.evidence
        held_out = np.empty(evidence.truth.shape)
        for own, rest in evidence.splits():
            held_out[own] = self._fit(X[rest], evidence.targets[rest])(X[evidence.checked[own]])
        return Fit(self._fit(X, evidence.targets), np.zeros(held_out.shape[1]), held_out)
