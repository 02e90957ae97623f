"""Class scores to probabilities."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import scipy  # which imports `optimize` only if it is used, as serving does not
from scipy.special import softmax

from dtl.constants import CALIBRATION_SPREAD, KNEE, PRIOR_ROWS
from dtl.numerics.arrays import BoolArray, FloatArray

TEMPERATURES = (1e-3, 50.0)
FACTORS = (0.05, 8.0)  # by which an estimate may change the temperature
IMPOSSIBLE = -1e6  # the bias of a class that cannot occur
CLOSE = 0.01  # to the best temperature, as a ratio
ROUNDS, REMEMBERED, LONGEST_JUMP = 300, 8, 5.0  # of the search for a bias
FARTHEST = 200  # below a row's top logit; any further, and products would underflow


def log_like(scores: FloatArray) -> FloatArray:
    """Scores estimate probabilities but can be negative: this is their logarithm, softened at 0."""
    return np.arcsinh(scores / KNEE)


class Softmax(NamedTuple):
    temperature: float
    bias: FloatArray

    def __call__(self, scores: FloatArray) -> FloatArray:
        return softmax(self.temperature * log_like(scores) + self.bias, axis=1)

    def reweighted(self, factors: FloatArray) -> "Softmax":
        """Multiply each class's odds."""
        return Softmax(self.temperature, self.bias + np.log(factors))

    def matching(self, scores: FloatArray, shares: FloatArray) -> "Softmax":
        """Return the bias under which these rows average to the shares."""
        bias = matching_bias(self.temperature * log_like(scores), shares, start=self.bias)
        return Softmax(self.temperature, bias)

    def among(self, possible: BoolArray) -> "Softmax":
        return Softmax(self.temperature, np.where(possible, self.bias, IMPOSSIBLE))

    def as_sure_as(self, confidence: float, scores: FloatArray) -> "Softmax":
        """Sharpen or soften it, until the rows have this mean confidence. No answer changes."""

        def scaled(log_factor: float) -> Softmax:
            bias = np.where(self.bias > IMPOSSIBLE, self.bias * np.exp(log_factor), IMPOSSIBLE)
            return Softmax(self.temperature * float(np.exp(log_factor)), bias)

        def surplus(log_factor: float) -> float:
            return float(scaled(log_factor)(scores).max(axis=1).mean()) - confidence

        low, high = np.log(FACTORS)
        if surplus(low) >= 0 or surplus(high) <= 0:
            return scaled(low if surplus(low) >= 0 else high)
        return scaled(scipy.optimize.brentq(surplus, low, high, xtol=1e-3))


def _extrapolated(reached: Sequence[FloatArray], steps: Sequence[FloatArray]) -> FloatArray:
    """Anderson's method: mix where the last steps led, so that the same mix of steps is least."""
    changes = np.diff(steps, axis=0)
    gram = changes @ changes.T
    gram += (1e-10 * gram.trace() + 1e-300) * np.eye(len(gram))
    jump = np.linalg.solve(gram, changes @ steps[-1]) @ np.diff(reached, axis=0)
    return reached[-1] - jump * min(1, LONGEST_JUMP / (np.abs(jump).max() + 1e-300))


def matching_bias(
    logits: FloatArray,
    shares: FloatArray,
    weights: FloatArray | None = None,
    start: FloatArray | None = None,
) -> FloatArray:
    """Return the bias under which the rows' weighted mean probability equals `shares`.

    Scaling each class by its shortfall descends a convex cost, but slowly where rows are sure of
    their class. So the steps are extrapolated, for as long as that lowers the cost.
    """
    weights = np.ones(len(logits)) if weights is None else weights
    weights, shares = weights / weights.sum(), np.maximum(shares, 1e-12)
    shares = shares / shares.sum()
    odds = (logits - logits.max(axis=1, keepdims=True)).astype(np.float64, copy=False)
    np.exp(np.maximum(odds, -FARTHEST, out=odds), out=odds)
    bias, least = np.zeros(len(shares)) if start is None else start, np.inf
    reached: list[FloatArray] = []
    steps: list[FloatArray] = []
    for _ in range(ROUNDS):
        bias = np.maximum(bias - bias.max(), -2 * FARTHEST)
        totals = odds @ np.exp(bias)
        if (cost := weights @ np.log(totals) - shares @ bias) > least and len(steps) > 1:
            bias, reached, steps = reached[-1], [], []
            continue
        least, step = cost, np.log(shares) - bias - np.log((weights / totals) @ odds)
        reached, steps = [*reached[-REMEMBERED:], bias + step], [*steps[-REMEMBERED:], step]
        if np.abs(step).max() < 1e-4:
            break
        bias = _extrapolated(reached, steps) if len(steps) > 1 else reached[-1]
    bias = reached[-1] if reached else bias
    return bias - bias.max()


def calibrate(
    held_out: FloatArray,
    truth: FloatArray,
    typical: FloatArray,
    prior: FloatArray,
    weights: FloatArray | None = None,
    usual: float | None = None,
) -> Softmax:
    """Fit the temperature to held-out scores, and the bias to class shares.

    Those are the truth's on the held-out rows and, where these are too few to tell, the `prior`
    on the `typical` scores of the domain. Few rows leave the temperature near the `usual` one.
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

    rows = logits[:n_rows] - logits[:n_rows].max(axis=1, keepdims=True)
    true_logits, counts, masses = np.vdot(truth, rows), truth.sum(axis=0), truth.sum(axis=1)
    tried: list[Softmax] = []

    @cache
    def at(log_temperature: float) -> Softmax:
        temperature = float(np.exp(log_temperature))
        nearest = min(tried, key=lambda each: abs(each.temperature - temperature), default=None)
        start = nearest.bias if nearest else None
        tried.append(
            Softmax(temperature, matching_bias(temperature * logits, shares, weights, start))
        )
        return tried[-1]

    def odds(log_temperature: float) -> FloatArray:
        """Return the held-out rows' odds, before the bias."""
        return np.exp(np.maximum(np.exp(log_temperature) * rows, -FARTHEST))

    def loss(log_temperature: float) -> float:
        """The cross-entropy, and the pull."""
        temperature, bias = at(log_temperature)
        totals = odds(log_temperature) @ np.exp(bias)
        pull = np.log(temperature / usual) ** 2 / (2 * CALIBRATION_SPREAD**2) if usual else 0
        return float(masses @ np.log(totals) - temperature * true_logits - counts @ bias + pull)

    return at(
        scipy.optimize.minimize_scalar(
            loss, bounds=np.log(TEMPERATURES), options={"xatol": CLOSE}
        ).x
    )
