"""Tag scores to probabilities: a logistic curve for each tag, drawn towards the others' curves."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from dtl.numerics.arrays import FloatArray

KNEE = 0.15
SLOPE_SPREAD = 0.3  # of a tag's slope about the common one, as a share of it
PRIOR_ROWS = 20  # how many held-out rows a tag's expected share is worth
LEAST_SLOPE, MOST_SLOPE = 1e-3, 30.0
STEPS = 25


def log_like(scores: FloatArray) -> FloatArray:
    """Scores estimate probabilities but can leave 0 to 1: this is their log odds, softened."""
    return np.arcsinh(scores / KNEE) - np.arcsinh((1 - scores) / KNEE)


class Curves(NamedTuple):
    temperature: FloatArray  # the slope of each tag
    bias: FloatArray

    def __call__(self, scores: FloatArray) -> FloatArray:
        return expit(self.temperature * log_like(scores) + self.bias)


def _newton(
    Z: FloatArray, truth: FloatArray, slopes: FloatArray, levels: FloatArray, pull: float | None
) -> tuple[FloatArray, FloatArray]:
    """Minimise the log loss of expit(slope Z + level), from these values.

    Each slope is drawn to its start by `pull`. With None, all tags have one slope.
    """
    start = slopes
    for _ in range(STEPS):
        p = expit(Z * slopes.astype(Z.dtype) + levels.astype(Z.dtype))
        gaps, weights = p - truth, p * (1 - p)
        by_level, mass = gaps.sum(axis=0, dtype=float), weights.sum(axis=0, dtype=float) + 1e-9
        centre = (weighted := weights * Z).sum(axis=0, dtype=float) / mass
        by_slope = (gaps * Z).sum(axis=0, dtype=float) - centre * by_level
        curvature = ((weighted * Z).sum(axis=0, dtype=float) - mass * centre**2).clip(1e-9)
        if pull is None:
            step = np.full(len(slopes), by_slope.sum() / curvature.sum())
        else:
            step = (by_slope + pull * (slopes - start)) / (curvature + pull)
        # Bounded steps cannot overshoot far, where a rare tag's loss is nearly flat.
        moved = (slopes - step.clip(-1, 1)).clip(LEAST_SLOPE, MOST_SLOPE) - slopes
        shift = (by_level / mass).clip(-1, 1) + centre * moved
        slopes, levels = slopes + moved, levels - shift
        if max(np.abs(moved).max(), np.abs(shift).max()) < 5e-3:
            break
    return slopes, levels


def fit_curves(held_out: FloatArray, truth: FloatArray, prior: FloatArray) -> Curves:
    """Fit the curves to held-out scores. A tag that few rows have keeps the common slope."""
    Z, n_rows = log_like(held_out.astype(np.float32)), len(truth)
    centre = Z.mean(axis=0, dtype=np.float64)
    Z -= centre.astype(np.float32)
    # Half a row's worth of doubt keeps every curve finite, that of a tag which no row has included.
    truth = (truth + (prior.clip(1e-6, 1 - 1e-6) - truth) / (2 * n_rows + 1)).astype(np.float32)
    shares = (truth.sum(axis=0, dtype=float) + PRIOR_ROWS * prior) / (n_rows + PRIOR_ROWS)
    rare = truth.sum(axis=0) < 1  # these rows are too few to say how rare
    truth[:, rare] += (prior - truth.mean(axis=0))[rare].clip(0) / 2
    common, levels = _newton(Z, truth, np.ones(len(prior)), logit(shares), None)
    slopes, levels = _newton(Z, truth, common, levels, 1 / (SLOPE_SPREAD * common[0]) ** 2)
    return Curves(slopes, levels - slopes * centre)
