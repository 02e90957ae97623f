"""Class scores to probabilities."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from dtl.numerics.arrays import FloatArray

PRIOR_ROWS = 20  # a class: how many held-out rows the expected class shares are worth
TEMPERATURES = (1e-3, 50.0)
KNEE = 0.15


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


def matching_bias(
    logits: FloatArray, shares: FloatArray, weights: FloatArray | None = None
) -> FloatArray:
    """Return the bias under which the rows' weighted mean probability equals `shares`."""
    weights = np.ones(len(logits)) if weights is None else weights
    weights, shares = weights / weights.sum(), np.maximum(shares, 1e-12)
    odds = np.exp((logits - logits.max(axis=1, keepdims=True)).clip(-200), dtype=np.float64)
    factors = np.ones(len(shares))
    for _ in range(300):
        ratios = shares / (factors * ((weights / (odds @ factors)) @ odds))
        factors *= ratios
        if np.abs(ratios - 1).max() < 1e-4:
            break
    return np.log(factors / factors.max())


def calibrate(
    held_out: FloatArray,
    truth: FloatArray,
    typical: FloatArray,
    prior: FloatArray,
    confidence: float = 0.0,
) -> Softmax:
    """Fit the temperature to held-out scores, and the bias to class shares.

    Those are the truth's on the held-out rows and, where these are too few to tell, the `prior`
    on the `typical` scores of the domain. A truth that is itself a model's guess blurs the fit, so
    the temperature is then raised until the held-out rows' mean top probability is `confidence`.
    """
    n_rows, n_classes = truth.shape
    prior_rows = PRIOR_ROWS * n_classes
    logits = log_like(np.vstack([held_out, typical]))
    weights = np.r_[np.ones(n_rows), np.full(len(typical), prior_rows / len(typical))]
    shares = (truth.sum(axis=0) + prior_rows * prior) / (n_rows + prior_rows)
    # Half a row's worth of doubt keeps the temperature finite when every held-out row is right.
    truth = truth + (prior - truth) / (2 * n_rows + 1)

    def at(log_temperature: float) -> Softmax:
        temperature = float(np.exp(log_temperature))
        return Softmax(temperature, matching_bias(temperature * logits, shares, weights))

    def loss(log_temperature: float) -> float:
        temperature, bias = at(log_temperature)
        return float(-(truth * log_softmax(temperature * logits[:n_rows] + bias, axis=1)).sum())

    def surplus(log_temperature: float) -> float:
        return float(at(log_temperature)(held_out).max(axis=1).mean()) - confidence

    best = minimize_scalar(loss, bounds=np.log(TEMPERATURES), options={"xatol": 1e-3}).x
    if surplus(best) < 0:
        best = minimize_scalar(
            lambda x: surplus(x) ** 2, bounds=(best, best + 1), options={"xatol": 1e-3}
        ).x
    return at(best)
