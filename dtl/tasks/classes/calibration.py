"""Class scores to probabilities."""

from typing import NamedTuple

import numpy as np
import scipy  # which imports `optimize` only if it is used, as serving does not
from scipy.special import log_softmax, softmax

from dtl.constants import CALIBRATION_SPREAD, KNEE, PRIOR_ROWS
from dtl.numerics.arrays import BoolArray, FloatArray

TEMPERATURES = (1e-3, 50.0)  # the range that is searched: from even chances to certainty
FACTORS = (0.05, 8.0)  # by which an estimate may change the temperature
IMPOSSIBLE = -1e6  # the bias of a class that cannot occur
FARTHEST = 200  # below a row's top logit; any further, and products would underflow


def log_like(scores: FloatArray) -> FloatArray:
    """Return the scores' logarithm, softened near 0 because a score can be negative."""
    return np.arcsinh(scores / KNEE)


class Softmax(NamedTuple):
    temperature: float
    bias: FloatArray

    def __call__(self, scores: FloatArray) -> FloatArray:
        return softmax(self.temperature * log_like(scores) + self.bias, axis=1)

    def matching(self, scores: FloatArray, shares: FloatArray) -> "Softmax":
        """Return the same with the bias under which these rows average to the `shares`."""
        bias = matching_bias(self.temperature * log_like(scores), shares)
        return Softmax(self.temperature, bias)

    def among(self, possible: BoolArray) -> "Softmax":
        """Return the same with no probability for the classes that are not `possible`."""
        return Softmax(self.temperature, np.where(possible, self.bias, IMPOSSIBLE))

    def as_sure_as(self, confidence: float, scores: FloatArray) -> "Softmax":
        """Return the same, sharpened or softened until these rows have this mean confidence.

        No row's answer changes.
        """

        def scaled(log_factor: float) -> Softmax:
            bias = np.where(self.bias > IMPOSSIBLE, self.bias * np.exp(log_factor), IMPOSSIBLE)
            return Softmax(self.temperature * float(np.exp(log_factor)), bias)

        def surplus(log_factor: float) -> float:
            return float(scaled(log_factor)(scores).max(axis=1).mean()) - confidence

        low, high = np.log(FACTORS)
        if surplus(low) >= 0 or surplus(high) <= 0:
            return scaled(low if surplus(low) >= 0 else high)
        return scaled(scipy.optimize.brentq(surplus, low, high))


def matching_bias(
    logits: FloatArray, shares: FloatArray, weights: FloatArray | None = None
) -> FloatArray:
    """Return the bias under which the rows' weighted mean probability equals `shares`.

    It minimises a convex cost, whose gradient is the gap between the two. A class with a tiny share
    hardly shows in that cost, so each class is scaled by its shortfall before and after the search.
    """
    weights = np.ones(len(logits)) if weights is None else weights
    weights, shares = weights / weights.sum(), np.maximum(shares, 1e-12, dtype=np.float64)
    shares, roots = shares / shares.sum(), np.sqrt(shares)
    odds = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -FARTHEST, dtype=float))

    def cost_and_shares(bias: FloatArray) -> tuple[float, FloatArray]:
        factors = np.exp(bias := np.maximum(bias - bias.max(), -2 * FARTHEST))
        totals = odds @ factors
        return weights @ np.log(totals) - shares @ bias, factors * ((weights / totals) @ odds)

    def scaled(bias: FloatArray) -> FloatArray:
        bias = np.maximum(bias - bias.max(), -2 * FARTHEST)
        return bias + np.log(shares / cost_and_shares(bias)[1])

    def cost_and_gradient(point: FloatArray) -> tuple[float, FloatArray]:
        """Return both at `point`, the bias times sqrt(shares), which evens out the curvature."""
        cost, found = cost_and_shares(point / roots)
        return cost, (found - shares) / roots

    start, stop = scaled(np.zeros(len(shares))) * roots, {"ftol": 0}
    best = scipy.optimize.minimize(
        cost_and_gradient, start, jac=True, method="L-BFGS-B", options=stop
    )
    bias = scaled(best.x / roots)
    return bias - bias.max()


def calibrate(
    held_out: FloatArray,
    truth: FloatArray,
    typical: FloatArray,
    prior: FloatArray,
    weights: FloatArray | None = None,
    usual: float | None = None,
) -> Softmax:
    """Return the softmax whose temperature minimises the cross-entropy of the held-out scores.

    Its bias matches the class shares of the `truth` on the held-out rows. In case those are few,
    the domain's `typical` scores count as some more rows, whose shares are the `prior`. A
    log-normal prior keeps the temperature near any `usual` one.
    """
    n_rows, n_classes = truth.shape
    prior_rows = PRIOR_ROWS * n_classes
    logits = log_like(held_out).astype(np.float64)
    own = weights = np.ones(n_rows) if weights is None else weights
    if typical is not held_out:
        logits = np.vstack([logits, log_like(typical)])
        weights = np.r_[weights, np.full(len(typical), prior_rows / len(typical))]
    shares = (own @ truth + prior_rows * prior) / (own.sum() + prior_rows)
    # Half a row's worth of doubt keeps the temperature finite when every held-out row is right.
    truth = own[:, None] * (truth + (prior - truth) / (2 * n_rows + 1))

    def at(log_temperature: float) -> Softmax:
        temperature = float(np.exp(log_temperature))
        return Softmax(temperature, matching_bias(temperature * logits, shares, weights))

    def loss(log_temperature: float) -> float:
        """Return the cross-entropy, less the log of the temperature's prior density."""
        temperature, bias = at(log_temperature)
        pull = np.log(temperature / usual) ** 2 / (2 * CALIBRATION_SPREAD**2) if usual else 0
        return float(pull - np.vdot(truth, log_softmax(temperature * logits[:n_rows] + bias, 1)))

    bounds, within_a_percent = np.log(TEMPERATURES), {"xatol": 0.01}
    return at(scipy.optimize.minimize_scalar(loss, bounds=bounds, options=within_a_percent).x)
