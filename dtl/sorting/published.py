"""Wang and Yang's Algorithm 1, as printed."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from dtl.numerics.arrays import FloatArray, IntArray
from dtl.sorting.dependence import centred

# The paper leaves the step, the start and the stopping rule open.
STEP = 0.5
MAX_ITERATIONS = 100
TOLERANCE = 1e-4


def sort_as_published(K_source: FloatArray, K_target: FloatArray) -> IntArray:
    """Iterate eq. 11 from the identity, and return each source feature's counterpart."""
    source, target = centred(K_source), centred(K_target)
    P = np.eye(len(source))
    for _ in range(MAX_ITERATIONS):
        vertex = np.zeros_like(P)
        vertex[linear_sum_assignment(source @ P @ target, maximize=True)] = 1
        if np.abs(vertex - P).max() < TOLERANCE:
            break
        P = (1 - STEP) * P + STEP * vertex
    return linear_sum_assignment(P, maximize=True)[1]
