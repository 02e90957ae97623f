"""Propagation under the hinge or the logistic loss, each class against the rest."""

import numpy as np
from scipy.special import expit

from dtl.graph.maths.laplacian import Laplacian
from dtl.graph.maths.squared_loss import LEAK, Propagated
from dtl.numerics.arrays import FloatArray

MAX_ITERATIONS = 5000
RATE = 100.0
CHECK_EVERY = 25


def _hinge_step(margins: FloatArray, steps: FloatArray) -> FloatArray:
    return np.maximum(margins, np.minimum(margins + steps, 1))


def _logistic_step(margins: FloatArray, steps: FloatArray) -> FloatArray:
    """Return the m that solves m = margin + step * sigmoid(-m), for each margin.

    It is found by bisection, which is stable at any step size.
    """
    low, width = margins.copy(), steps * expit(-margins)
    for _ in range(44):
        width = width / 2
        low += width * (low + width < margins + steps * expit(-low - width))
    return low


def margin_loss(
    laplacian: Laplacian,
    signs: FloatArray,
    start: FloatArray,
    loss: str,
    gamma: float,
    tolerance: float,
) -> Propagated:
    """Composite Adagrad (Duchi et al. 2011) with momentum. `signs` is 1, -1, or 0 if unlabelled.

    The smooth term takes gradient steps, and the loss exact proximal ones: a subgradient would
    circle the hinge for ever. It stops when the scores have all but ceased to move.
    """
    rows = np.flatnonzero(signs.any(axis=1))
    proximal = _hinge_step if loss == "hinge" else _logistic_step
    diagonal, signs = laplacian.diagonal + LEAK, signs[rows]
    scores = ahead = checked = start.astype(np.float64)
    squares, run, error = np.zeros_like(scores), np.zeros(scores.shape[1]), np.inf
    for iteration in range(1, MAX_ITERATIONS + 1):
        gradient = 2 * gamma * (diagonal * ahead - laplacian.neighbours(ahead))
        squares += gradient**2
        # Adagrad's delta is the bound on the curvature, so that no step can overshoot.
        steps = 1 / (4 * gamma * diagonal + np.sqrt(squares) / RATE)
        moved = ahead - steps * gradient
        moved[rows] = signs * proximal(signs * moved[rows], steps[rows])
        uphill = ((ahead - moved) * (moved - scores) / steps).sum(axis=0) > 0
        run = np.where(uphill, 0, run + 1)
        scores, ahead = moved, moved + run / (run + 3) * (moved - scores)
        if iteration % CHECK_EVERY == 0:
            error = float(np.linalg.norm(scores - checked) / (np.linalg.norm(scores) or 1))
            if error <= tolerance:
                break
            checked = scores
    return Propagated(scores, iteration, error)
