"""The directions along which rows vary most."""

import numpy as np
import scipy.linalg

from dtl.numerics.arrays import FloatArray, Matrix

EXACT_BELOW = 1024  # dense columns
SPARE, ROUNDS = 10, 3


def _randomized(X: Matrix, count: int, seed: int) -> FloatArray:
    """Return the leading axes by subspace iteration (Halko et al. 2011).

    scikit-learn has this too, but takes longer to import than this takes to run.
    """
    basis = np.random.default_rng(seed).standard_normal((X.shape[0], count + SPARE), np.float32)
    for _ in range(ROUNDS + 1):
        basis = scipy.linalg.qr(X @ (X.T @ basis), mode="economic", check_finite=False)[0]
    return np.linalg.svd(X.T @ basis, full_matrices=False)[0][:, :count]


def leading_axes(X: Matrix, count: int, seed: int) -> FloatArray:
    """Return X's leading right singular vectors, as columns."""
    if isinstance(X, np.ndarray) and X.shape[1] < EXACT_BELOW:
        X = X.astype(np.float64)
        axes = np.linalg.eigh(X.T @ X)[1][:, ::-1][:, :count]
    else:
        axes = _randomized(X / (abs(X).max() or 1), count, seed)
    # An axis has no sign of its own; fix one, so that rounding cannot flip it.
    signs = np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])
    return np.ascontiguousarray(axes * signs, np.float32)


def principal_scores(Y: FloatArray, count: int) -> FloatArray:
    """Return the rows' coordinates on their `count` leading principal components."""
    left, sizes, _ = np.linalg.svd(Y - Y.mean(axis=0), full_matrices=False)
    return (left * sizes)[:, :count]
