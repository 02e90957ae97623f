"""Which rows to pair or label next: those that would teach the most about the others."""

import numpy as np

from dtl.numerics.arrays import FloatArray, IntArray
from dtl.numerics.ridge import Ridge

NOISE = 0.3  # relative to the residual's variance; low, as labels matter most for poor links


def most_informative(kernel: FloatArray, n_known: int, count: int) -> tuple[IntArray, FloatArray]:
    """Return the rows that most lower a Gaussian process's mean variance, and each one's gain.

    The kernel's first `n_known` rows are paired or labelled already, and the result has positions
    among the others. Rows are picked greedily, each given the earlier picks, so that they are
    varied (Cohn et al. 1996).
    """
    covariance = kernel[n_known:, n_known:].astype(np.float32)
    if n_known:
        told = Ridge(kernel[:n_known, :n_known], NOISE).whitened(kernel[:n_known, n_known:])
        told = told.astype(np.float32)
        covariance -= told.T @ told
    n_rows = len(covariance)
    reach, variance = np.square(covariance).sum(axis=1), covariance.diagonal().copy()
    updates = np.zeros((count := min(count, n_rows), n_rows), np.float32)
    picks, gains = np.zeros(count, np.int64), np.zeros(count)
    for step in range(count):
        gain = reach / (variance + NOISE)
        gain[picks[:step]] = -np.inf
        picks[step] = best = gain.argmax()
        gains[step], earlier = gain[best], updates[:step]
        update = (covariance[best] - earlier[:, best] @ earlier) / np.sqrt(variance[best] + NOISE)
        echo = covariance @ update - (earlier @ update) @ earlier
        reach += update * (update * (update @ update) - 2 * echo)
        variance -= update**2
        updates[step] = update
    return picks, np.minimum.accumulate(gains).clip(0) / n_rows
