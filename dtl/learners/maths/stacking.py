"""Stacking (Breiman 1996): the weights under which several sets of held-out scores fit best."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from dtl.constants import PULL_ROWS
from dtl.learners.maths.conditioning import Conditioned, Prior, condition, leeway
from dtl.numerics.arrays import FloatArray
from dtl.numerics.sampling import sample

MANY_CLASSES = 20  # from which a class's probability is too small for squared error to rank by
LIKELIHOOD_ROWS = 500  # enough for a few weights


def _likeliest(
    start: FloatArray, scores: FloatArray, truth: FloatArray, rows: FloatArray
) -> FloatArray:
    """Return weights that add up to 1, under which a softmax makes the classes most likely.

    `rows` has a weight for each row.
    """
    log_shares, rows = np.log(truth.mean(axis=0) + 1 / len(truth)), rows[:, None] / rows.sum()

    def loss_and_slope(weights: FloatArray) -> tuple[float, FloatArray]:
        logs = log_softmax(np.tensordot(weights, scores, 1) + log_shares, axis=1)
        return -np.vdot(rows * truth, logs), np.tensordot(scores, rows * (np.exp(logs) - truth), 2)

    bounds, options = [(0, None)] * len(start), {"maxiter": 50, "ftol": 1e-6}
    found = minimize(loss_and_slope, start, jac=True, bounds=bounds, options=options).x
    return found / found.sum() if found.any() else start


def stack(
    weights: FloatArray,
    scores: FloatArray,
    truth: FloatArray,
    mean: FloatArray,
    row_weights: FloatArray,
) -> Conditioned:
    """Return the weights and offset that bring the scores nearest to the truth.

    `scores` (sets, rows, targets) and `truth` (rows, targets) both have the `mean` taken off. The
    prior `weights` add up to 1, and the expected noise is the best set's mean squared error.

    With many classes, squared error favours a confident set over a faint one that ranks the classes
    better. The mix is then moved towards the maximum of a softmax likelihood, further with more
    rows, and only its overall scale is fitted by squared error.
    """

    def fitted(weights: FloatArray, scores: FloatArray) -> Conditioned:
        errors = np.square(scores - truth).mean(axis=2) @ row_weights / row_weights.sum()
        noise = float(errors.min()) + 1e-9
        prior = Prior(weights, leeway(weights) / PULL_ROWS, noise, noise)
        return condition(prior, scores, truth, row_weights)

    found, are_classes = fitted(weights, scores), np.allclose((truth + mean).sum(axis=1), 1)
    if not (are_classes and len(mean) >= MANY_CLASSES and found.weights.any()):
        return found
    mix, some = found.weights / found.weights.sum(), sample(len(truth), LIKELIHOOD_ROWS, seed=0)
    centred = scores[:, some] - scores.mean(axis=1, keepdims=True)
    likeliest = _likeliest(mix, centred, truth[some] + mean, row_weights[some])
    sureness = row_weights.sum() / (row_weights.sum() + PULL_ROWS * len(mix))
    mix += sureness * (likeliest - mix)
    scaled = fitted(np.ones(1), np.tensordot(mix, scores, 1)[None])
    return scaled._replace(weights=scaled.weights * mix)
