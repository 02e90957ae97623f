"""Regressions for a measured number, which the features may determine almost exactly.

In a spectrum the number can lie in a direction with a millionth of the variance. The penalties
that suit classes erase such a direction.
"""

import numpy as np

from dtl.learners.maths.fits import Training, best_of
from dtl.learners.maths.scorer import Fit, Scorer
from dtl.numerics.arrays import dense
from dtl.numerics.kernels import kernel_among, scaled_sharpness
from dtl.numerics.ridge import any_width_ridge, kernel_ridge
from dtl.spaces.space import Space

LINEAR_PENALTIES = 10.0 ** np.arange(2, -8, -1)  # of a row's mean square
CURVED_PENALTIES = (0.03, 0.003)  # no lower, since the kernel is found in single precision
WIDE = 0.25  # of the usual sharpness: a close fit wants a smooth kernel


def fit_straight(space: Space, given: Training) -> Fit:
    """A linear fit to dense rows. The checked rows choose the penalty, among all useful sizes."""
    X, evidence = dense(space.apply(given.rows)).astype(np.float64), given.evidence
    penalties = (LINEAR_PENALTIES * (X.var(axis=0).sum() or 1)).tolist()
    options = any_width_ridge(X, evidence.targets, penalties, evidence.checked, evidence.groups)
    weights, bias, held_out = best_of(options, evidence)[1]
    return Fit(Scorer(space, np.ascontiguousarray(weights), bias), held_out)


def fit_closely(space: Space, given: Training) -> Fit:
    """A curved fit to dense rows, which must be few enough for an exact solve."""
    X, evidence = dense(space.apply(given.rows)), given.evidence
    kernel, held = kernel_among(X, WIDE), (evidence.checked, evidence.groups)
    options = (kernel_ridge(kernel, evidence.targets, each, *held) for each in CURVED_PENALTIES)
    dual, bias, held_out = best_of(options, evidence)[1]
    return Fit(Scorer(space, dual, bias, X, scaled_sharpness(X, WIDE)), held_out)
