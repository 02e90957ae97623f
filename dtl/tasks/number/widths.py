"""How wide each value's interval is. For prices and counts, errors grow with the value."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp

from dtl.constants import Z
from dtl.numerics.arrays import FloatArray

MEAN = 0.5  # of the labels, on the scale of the targets
MOST_GROWTH = 4  # of the logarithm of the errors, over two standard deviations of the labels


def growth_of_errors(predicted: FloatArray, truth: FloatArray, ends: FloatArray) -> float:
    """Return the slope of the log of the errors' scale on the prediction, clipped to `ends`.

    It is the maximum-likelihood slope for Laplace errors, shrunk towards 0. It is 0 if it is not
    significant.
    """
    values, sizes = predicted[:, 0].clip(*ends), np.abs(predicted - truth)[:, 0]
    if not (values := values - values.mean()).any() or not sizes.any():
        return 0.0
    bounds = -MOST_GROWTH, MOST_GROWTH
    slope = minimize_scalar(lambda each: logsumexp(-each * values, b=sizes), bounds=bounds).x
    evened = sizes * np.exp(-slope * values)
    doubt = np.linalg.norm(values * (evened / evened.mean() - 1)) / (values @ values)
    return float(slope - (Z * doubt) ** 2 / slope) if abs(slope) > Z * doubt else 0.0


def widening(targets: FloatArray, cutoffs: FloatArray) -> FloatArray:
    """Return the factor of each value's half-width, in the shape of `targets`.

    It is never under 1, because the errors that a transfer adds need not shrink with the source's.
    """
    _, lowest, highest, growth = cutoffs
    return np.exp(np.maximum(growth * (targets.clip(lowest, highest) - MEAN), 0))
