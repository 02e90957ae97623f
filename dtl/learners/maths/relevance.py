"""Ridge regression on documents whose words are first weighted by their bearing on the class.

Where a few words decide, plain ridge spreads its weight over thousands that do not. This is
screening made soft, so it needs no number of features to keep.
"""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from dtl.learners.maths.fits import Training
from dtl.learners.maths.scorer import Fit, Scorer
from dtl.numerics.arrays import FloatArray, Sparse, unit_rows
from dtl.numerics.ridge import sparse_ridge
from dtl.spaces.space import Space

PENALTY = 1.0


def explained_shares(X: Sparse, Y: FloatArray) -> FloatArray:
    """Return the share of each column's variance that lies between the classes of one-hot `Y`."""
    n_rows, shares = len(Y), Y.mean(axis=0, dtype=np.float64)
    covariances = X.T @ (Y - shares) / n_rows
    squares = X.power(2).sum(axis=0, dtype=np.float64) / n_rows
    variances = squares - np.square(X.sum(axis=0, dtype=np.float64) / n_rows)
    between = np.square(covariances) @ (1 / np.maximum(shares, 1e-12))
    return between / np.where(variances > 1e-5 * squares, variances, np.inf)


def _reweighted(X: Sparse, factors: FloatArray) -> Sparse:
    values = (X.data * factors[X.indices]).astype(np.float32)
    return unit_rows(sp.csr_array((values, X.indices, X.indptr), X.shape))


def _fit(X: Sparse, Y: FloatArray, power: float) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return the columns' factors, and the regression's weights and bias."""
    factors, bias = explained_shares(X, Y) ** power, Y.mean(axis=0, dtype=np.float64)
    (weights,) = sparse_ridge(_reweighted(X, factors), Y - bias, [PENALTY])
    return factors, weights, bias


def fit_by_relevance(space: Space, given: Training, power: float) -> Fit:
    """Multiply each column by its explained share to this `power`.

    The labels set those shares, so each fold gets its own.
    """
    X, evidence, Y = sp.csr_array(space.apply(given.rows)), given.evidence, given.evidence.targets
    held_out = np.full(evidence.truth.shape, 1 / Y.shape[1])
    for fold in np.unique(evidence.folds):
        held = evidence.checked[evidence.folds == fold]
        rest = np.setdiff1d(np.arange(len(Y)), held)
        if len(rest):  # a few labels among many pairs may all lie in one fold
            factors, weights, bias = _fit(X[rest], Y[rest], power)
            held_out[evidence.folds == fold] = _reweighted(X[held], factors) @ weights + bias
    factors, weights, bias = _fit(X, Y, power)
    return Fit(Scorer(replace(space, weights=space.weights * factors), weights, bias), held_out)
