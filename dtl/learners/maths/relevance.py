"""Ridge regression on documents whose words are first weighted by their bearing on the class.

Where a few words decide, plain ridge spreads its weight over thousands that do not. This is
screening made soft, so it needs no number of features to keep.
"""

import zlib
from dataclasses import replace

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import LinearOperator, cg

from dtl.learners.maths.fits import Scorer
from dtl.numerics.arrays import FloatArray, IntArray, Sparse, unit_rows
from dtl.spaces.codebook import Encoded
from dtl.spaces.space import Space

POWERS = {"weighted by relevance": 0.25, "most relevant": 1.0}
PENALTY, STEPS = 1.0, 30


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
    X = _reweighted(X, factors)

    def times(dual: FloatArray) -> FloatArray:
        """One system for all classes, since a sparse product costs little more for many."""
        return (X @ (X.T @ dual.reshape(Y.shape))).ravel() + PENALTY * dual

    system = LinearOperator((Y.size, Y.size), times, dtype=np.float32)
    dual, _ = cg(system, (Y - bias).astype(np.float32).ravel(), rtol=1e-2, maxiter=STEPS)
    return factors, X.T @ dual.reshape(Y.shape), bias


def fit_by_relevance(
    space: Space,
    rows: Encoded,
    Y: FloatArray,
    checked: IntArray,
    folds: IntArray,
    power: float,
) -> tuple[Scorer, FloatArray]:
    """Return the scorer, and its held-out scores on the `checked` rows, which have `folds`.

    Each column is multiplied by its explained share to this `power`. The labels set those shares,
    so each fold gets its own.
    """
    X = sp.csr_array(space.apply(rows))
    held_out = np.full((len(checked), Y.shape[1]), 1 / Y.shape[1])
    for fold in np.unique(folds):
        held = checked[folds == fold]
        rest = np.setdiff1d(np.arange(len(Y)), held)
        if len(rest):  # a few labels among many pairs may all lie in one fold
            factors, weights, bias = _fit(X[rest], Y[rest], power)
            held_out[folds == fold] = _reweighted(X[held], factors) @ weights + bias
    factors, weights, bias = _fit(X, Y, power)
    # Scorers whose spaces share a name are merged, so the name must tell these apart.
    name = f"{space.name}, weights {zlib.crc32(factors.tobytes()):08x}"
    weighted = replace(space, name=name, weights=space.weights * factors)
    return Scorer(weighted, weights, bias), held_out
