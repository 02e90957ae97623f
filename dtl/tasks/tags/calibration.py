"""Tag scores to probabilities: a logistic curve for each tag, drawn towards the others' curves."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from dtl.constants import CALIBRATION_SPREAD, KNEE
from dtl.numerics.arrays import FloatArray
from dtl.tasks.classes.calibration import TEMPERATURES

RAREST = 1e-6
STEPS, SETTLED = 25, 5e-3  # after a step this small, the next is about its square


def log_like(scores: FloatArray) -> FloatArray:
    """Return the scores' log odds, softened because a score can leave the range 0 to 1."""
    return np.arcsinh(scores / KNEE) - np.arcsinh((1 - scores) / KNEE)


class Curves(NamedTuple):
    temperature: FloatArray  # the slope of each tag
    bias: FloatArray

    def __call__(self, scores: FloatArray) -> FloatArray:
        return expit(self.temperature * log_like(scores) + self.bias)


def _newton(
    Z: FloatArray, truth: FloatArray, rows: FloatArray, start: Curves, pulls: FloatArray | None
) -> Curves:
    """Return the curves expit(slope Z + level) of least log loss, on rows of these weights.

    `pulls` are the precisions of normal priors on each slope and each level, centred on `start`.
    With None, all tags take the same step. This is Newton's method on all tags at once: on 200
    tags, SciPy's L-BFGS took 15 times as long.
    """
    slopes, levels = start
    for _ in range(STEPS):
        p = expit(Z * slopes.astype(Z.dtype) + levels.astype(Z.dtype))
        gaps, weights = rows * (p - truth), rows * p * (1 - p)
        terms = gaps * Z, gaps, weights * Z * Z, weights, weights * Z
        sums = np.stack([each.sum(axis=0, dtype=np.float64) for each in terms])
        if pulls is None:
            sums = sums.sum(axis=1, keepdims=True) + 1e-9
        else:
            sums[:2] += pulls[:, None] * (np.stack([slopes, levels]) - start)
            sums[2:4] += pulls[:, None]
        by_slope, by_level, curvature, mass, coupling = sums
        centre = coupling / mass
        step = (by_slope - centre * by_level) / (curvature - centre * coupling).clip(1e-9)
        # Bounded steps cannot overshoot far, where a rare tag's loss is nearly flat.
        moved = (slopes - step.clip(-1, 1)).clip(*TEMPERATURES) - slopes
        shift = (by_level / mass).clip(-1, 1) + centre * moved
        slopes, levels = slopes + moved, levels - shift
        if max(np.abs(moved).max(), np.abs(shift).max()) < SETTLED:
            break
    return Curves(slopes, levels)


def fit_curves(
    held_out: FloatArray, truth: FloatArray, prior: FloatArray, weights: FloatArray | None = None
) -> Curves:
    """Return the curves that fit the held-out scores.

    First all tags share one curve, offset by each tag's `prior`. Each tag's own curve is then
    fitted with shrinkage towards that one, so a tag that few rows have stays close to it.
    """
    prior = prior.clip(RAREST, 1 - RAREST)
    Z = (log_like(held_out) - (usual := log_like(prior))).astype(np.float32)
    # Half a row's worth of doubt keeps the slope finite when every held-out row is right.
    truth = (truth + (prior - truth) / (2 * len(truth) + 1)).astype(np.float32)
    rows = (
        np.ones((len(Z), 1), np.float32) if weights is None else weights[:, None].astype(np.float32)
    )
    common = _newton(Z, truth, rows, Curves(np.ones(len(prior)), logit(prior)), None)
    spreads = CALIBRATION_SPREAD * np.array([common.temperature[0], 1])
    slopes, levels = _newton(Z, truth, rows, common, 1 / spreads**2)
    return Curves(slopes, levels - slopes * usual)
