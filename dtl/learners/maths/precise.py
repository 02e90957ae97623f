"""Regressions for a measured number, which the features may determine almost exactly.

In a spectrum the number can lie in a direction with a millionth of the variance. The penalties
that suit classes erase such a direction.
"""

import numpy as np

from dtl.learners.maths.fits import Training, best_of
from dtl.learners.maths.scorer import Fit, Scorer
from dtl.numerics.arrays import dense, squared_norms
from dtl.numerics.kernels import kernel_among, scaled_sharpness
from dtl.numerics.ridge import kernel_ridge, linear_ridge
from dtl.spaces.space import Space

LINEAR_PENALTIES = 10.0 ** np.arange(2, -8, -1)  # of a row's mean square
CURVED_PENALTIES = (0.03, 0.003)  # no lower, since the kernel is found in single precision
WIDE = 0.25  # of the usual sharpness: a close fit wants a smooth kernel


def fit_straight(space: Space, given: Training) -> Fit:
    """A linear fit to dense rows. The checked rows choose the penalty, among all useful sizes."""
    X, evidence = dense(space.apply(given.rows)).astype(np.float64), given.evidence
    held = evidence.checked, evidence.groups
    centre = X.mean(axis=0)
    X -= centre
    penalties = (LINEAR_PENALTIES * (squared_norms(X).mean() or 1)).tolist()
    if X.shape[1] < len(X):
        options = linear_ridge(X, evidence.targets, penalties, *held)
        weights, bias, held_out = best_of(options, evidence)[1]
    else:
        kernel = X @ X.T
        options = [kernel_ridge(kernel, evidence.targets, each, *held) for each in penalties]
        dual, bias, held_out = best_of(options, evidence)[1]
        weights = X.T @ dual
    return Fit(Scorer(space, np.ascontiguousarray(weights), bias - centre @ weights), held_out)


def fit_closely(space: Space, given: Training) -> Fit:
    """A curved fit to dense rows, which must be few enough for an exact solve."""
    X, evidence = dense(space.apply(given.rows)), given.evidence
    kernel, held = kernel_among(X, WIDE), (evidence.checked, evidence.groups)
    options = (kernel_ridge(kernel, evidence.targets, each, *held) for each in CURVED_PENALTIES)
    dual, bias, held_out = best_of(options, evidence)[1]
    return Fit(Scorer(space, dual, bias, X, scaled_sharpness(X, WIDE)), held_out)
