"""Ridge regression on documents whose words are first weighted by their bearing on the class.

Where a few words decide, plain ridge spreads its weight over thousands that do not. This is
screening made soft, so it needs no number of features to keep.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from dtl.learners.maths.learner import Fit, Learner, Shape, Shard, Training
from dtl.learners.maths.predictors import Reweighted, reweighted
from dtl.numerics.arrays import FloatArray, Sparse
from dtl.numerics.ridge import sparse_ridge

PENALTY = 1.0


def explained_shares(X: Sparse, Y: FloatArray) -> FloatArray:
    """Return the share of each column's variance that lies between the classes of one-hot `Y`."""
    n_rows, shares = len(Y), Y.mean(axis=0, dtype=np.float64)
    covariances = X.T @ (Y - shares) / n_rows
    squares = X.power(2).sum(axis=0, dtype=np.float64) / n_rows
    variances = squares - np.square(X.sum(axis=0, dtype=np.float64) / n_rows)
    between = np.square(covariances) @ (1 / np.maximum(shares, 1e-12))
    return between / np.where(variances > 1e-5 * squares, variances, np.inf)


@dataclass(frozen=True)
class RidgeByRelevance(Learner):
    """Each column is multiplied by the share of its variance that the classes explain."""

    def suits(self, shape: Shape) -> bool:
        return shape.sparse

    def _fit(self, X: Sparse, Y: FloatArray) -> tuple[Reweighted, FloatArray]:
        factors, bias = explained_shares(X, Y), Y.mean(axis=0, dtype=np.float64)
        (weights,) = sparse_ridge(reweighted(X, factors), Y - bias, [PENALTY])
        return Reweighted(factors.astype(np.float32), weights), bias

    def fit(self, given: Training) -> Fit:
        """Return the fit. The columns' factors depend on the labels, so each fold has its own."""
        X, evidence, Y = sp.csr_array(given.X), given.evidence, given.evidence.targets
        held_out = np.full(evidence.truth.shape, 1 / Y.shape[1])
        for own, rest in evidence.splits():
            predictor, bias = self._fit(X[rest], Y[rest])
            held_out[own] = predictor(X[evidence.checked[own]]) + bias
        return Fit(*self._fit(X, Y), held_out)

    def refit(self, first: Fit, shard: Shard) -> Fit:
        return Fit(*self._fit(sp.csr_array(shard.X), shard.Y), first.held_out)
