"""Micro F1, the threshold that is best for it, and each row's part in it."""

import numpy as np

from dtl.numerics.arrays import BoolArray, FloatArray
from dtl.tasks.estimate import Errors

LEAST_THRESHOLD = 0.01  # less likely tags are never given, which keeps the sort small


def micro_f1(given: BoolArray, truth: FloatArray) -> float:
    """Return micro F1, or 0 if no row has a tag or is given one. The truth may be probabilities."""
    return float(2 * truth[given].sum(dtype=float) / (given.sum() + truth.sum(dtype=float) or 1))


def best_threshold(chances: FloatArray, truth: FloatArray) -> float:
    """Return the threshold for giving a tag: half of the best F1 that any threshold reaches.

    On calibrated probabilities that is the best threshold (Lipton et al. 2014), and it varies much
    less between samples than the place of the peak does.
    """
    likely = chances >= LEAST_THRESHOLD
    order = np.argsort(-chances[likely], kind="stable")
    falling, hits = chances[likely][order], np.cumsum(truth[likely][order], dtype=float)
    f1 = 2 * hits / (np.arange(1, len(hits) + 1) + truth.sum(dtype=float))
    last_of_equals = np.diff(falling, append=0) < 0
    return float(max(f1[last_of_equals].max(initial=0) / 2, LEAST_THRESHOLD))


def f1_errors(given: BoolArray, truth: FloatArray) -> Errors:
    """Return each row's terms in the two sums whose ratio is one less F1."""
    sizes = given.sum(axis=1) + truth.sum(axis=1, dtype=float)
    return Errors(sizes - 2 * (truth * given).sum(axis=1), sizes)
