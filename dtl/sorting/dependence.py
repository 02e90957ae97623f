"""How alike two feature kernels are, once their features are in the same order."""

import numpy as np

from dtl.numerics.arrays import FloatArray

MIN_FEATURES = 4  # eq. 7 divides by W - 3


def hollow(K: FloatArray) -> FloatArray:
    """Return a double-precision copy with a zero diagonal."""
    K = K.astype(np.float64)
    np.fill_diagonal(K, 0)
    return K


def standardised(K: FloatArray) -> FloatArray:
    """Return K with off-diagonal entries of mean 0 and variance 1; zeros if they are all equal."""
    K, n_entries = hollow(K), K.size - len(K)
    K /= np.abs(K).max() or 1
    K -= K.sum() / n_entries
    np.fill_diagonal(K, 0)
    spread = np.sqrt(np.vdot(K, K) / n_entries)
    return K / spread if spread > 1e-10 else np.zeros_like(K)


def centred(K: FloatArray) -> FloatArray:
    """Return H K H: every row and column sums to zero."""
    K = K - K.mean(axis=0)
    return K - K.mean(axis=1, keepdims=True)


def _cosines(a: FloatArray, b: FloatArray) -> FloatArray:
    return np.vecdot(a, b) / np.maximum(np.sqrt(np.vecdot(a, a) * np.vecdot(b, b)), 1e-30)


def alignment(K_source: FloatArray, K_target: FloatArray) -> float:
    """Return Wang and Yang's eq. 10 scaled to [-1, 1], whatever each kernel's unit and offset."""
    a, b = centred(standardised(K_source)), centred(standardised(K_target))
    return float(_cosines(a.ravel(), b.ravel()))


def row_agreement(K_source: FloatArray, K_target: FloatArray) -> FloatArray:
    """Return the correlation of each feature's two kernel rows, without their diagonal entry."""
    a, b = (
        hollow(K - K.sum(axis=1, keepdims=True) / (len(K) - 1))
        for K in (standardised(K_source), standardised(K_target))
    )
    return _cosines(a, b)


def structural_similarity(K_source: FloatArray, K_target: FloatArray) -> float:
    """Return the unbiased HSIC of the matched features (Wang and Yang, eq. 7)."""
    a, b, n = hollow(K_source), hollow(K_target), len(K_source)
    totals = a.sum() * b.sum() / ((n - 1) * (n - 2))
    rows = 2 * (a.sum(axis=0) @ b.sum(axis=1)) / (n - 2)
    return float((np.vdot(a, b) + totals - rows) / (n * (n - 3)))
