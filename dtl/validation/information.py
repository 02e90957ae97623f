"""Which rows to pair or label next: those that would teach the most about the others."""

import numpy as np

from dtl.numerics.arrays import FloatArray, IntArray
from dtl.numerics.ridge import Ridge

NOISE = 0.3


def most_informative(
    kernel: FloatArray, n_known: int, doubt: FloatArray, count: int
) -> tuple[IntArray, FloatArray]:
    """Pick rows one by one, each lowering a Gaussian process's doubt-weighted variance the most.

    The kernel's first `n_known` rows are paired or labelled already. Returns positions among the
    others, and gains that never rise. Each pick allows for the earlier ones, so a batch is varied.
    """
    covariance = kernel[n_known:, n_known:].astype(np.float32)
    if n_known:
        told = Ridge(kernel[:n_known, :n_known], NOISE).whitened(kernel[:n_known, n_known:])
        told = told.astype(np.float32)
        covariance -= told.T @ told
    count, doubt = min(count, len(doubt)), (doubt / (doubt.sum() or 1)).astype(np.float32)
    reach, variance = np.square(covariance) @ doubt, covariance.diagonal().copy()
    updates = np.zeros((count, len(doubt)), np.float32)
    picks, gains = np.zeros(count, np.int64), np.zeros(count)
    for step in range(count):
        gain = reach / (variance + NOISE)
        gain[picks[:step]] = -np.inf
        picks[step] = best = gain.argmax()
        gains[step], earlier = gain[best], updates[:step]
        update = (covariance[best] - earlier[:, best] @ earlier) / np.sqrt(variance[best] + NOISE)
        weighted = doubt * update
        echo = covariance @ weighted - (earlier @ weighted) @ earlier
        reach += update * (update * (update @ weighted) - 2 * echo)
        variance -= update**2
        updates[step] = update
    return picks, np.minimum.accumulate(gains).clip(0)
