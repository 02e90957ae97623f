"""Recalibrating confidences and intervals on a check.

No predicted class, tag or value changes, so what the check has measured is still what is shipped.
"""

from dataclasses import replace

import numpy as np
import scipy  # which imports `optimize` only if it is used
from scipy.special import expit, logit

from dtl.constants import CALIBRATION_SPREAD, ROW_COVERAGE
from dtl.model.model import Model
from dtl.numerics.arrays import FloatArray, IntArray
from dtl.tasks.classes.decision import by_cost, decided


def adjusted(model: Model, chances: FloatArray, slope: float, shift: float) -> FloatArray:
    """Return the probabilities with their log odds multiplied by `slope`. Tags are shifted too.

    With costs, those are the odds of the expected costs, so that no label changes.
    """
    if model.task.kind == "tags":
        return expit(slope * logit(chances) + shift)
    at_stake = by_cost(chances, model.cutoffs)
    powers = by_cost((at_stake / at_stake.max(axis=1, keepdims=True)) ** slope, 1 / model.cutoffs)
    return powers / powers.sum(axis=1, keepdims=True)


def fit_adjustment(
    model: Model, predicted: FloatArray, truth: FloatArray, weights: FloatArray
) -> tuple[float, float]:
    """Return the likeliest slope and shift for `adjusted`. The `weights` sum to the sample's size.

    This is temperature scaling for classes (Guo et al. 2017), fitted to whether each answer is
    right, and Platt's (1999) for tags. A normal prior leaves both near no change on a few rows.
    """
    task, predicted = model.task, predicted.clip(1e-12, 1 - 1e-12)

    def cost(parameters: FloatArray) -> float:
        chances, happened = adjusted(model, predicted, np.exp(parameters[0]), parameters[1]), truth
        if task.kind == "classes":
            answers = decided(predicted, model.cutoffs)[:, None]
            chances, happened = (np.take_along_axis(each, answers, 1) for each in (chances, truth))
        surprise = -np.log(np.where(happened > 0, chances, 1 - chances) + 1e-15).sum(axis=1)
        return float(weights @ surprise + parameters @ parameters / (2 * CALIBRATION_SPREAD**2))

    log_slope, shift = scipy.optimize.minimize(cost, np.zeros(2), bounds=[(-5, 5)] * 2).x
    return float(np.exp(log_slope)), float(shift) if task.kind == "tags" else 0.0


def adjusted_model(model: Model, slope: float, shift: float) -> Model:
    """Return the model whose probabilities are `adjusted`. A threshold of tags moves with them."""
    task, before = model.task, model.calibration
    bias = slope * before.bias + shift
    if task.kind == "classes" and len(model.cutoffs):
        bias += (slope - 1) * np.log(model.cutoffs)
    calibration = task.calibration(slope * before.temperature, bias)
    prior = adjusted(model, model.prior[None], slope, shift)[0]
    cutoffs = adjusted(model, model.cutoffs, slope, shift) if task.kind == "tags" else model.cutoffs
    return replace(model, calibration=calibration, prior=prior, cutoffs=cutoffs)


def conformal_reach(gaps: FloatArray, groups: IntArray, weights: FloatArray, usual: float) -> float:
    """Return the half-width within which 90% of a number's errors lie (Lei et al. 2018).

    `gaps` are the residuals. One that is NaN is unknown, and counts as the largest. A sample of
    under nine groups has no such quantile, so it can only widen the `usual` half-width.
    """
    largest, n_groups = np.nanmax(np.r_[0, np.abs(gaps)]), len(np.unique(groups[~np.isnan(gaps)]))
    if ROW_COVERAGE * (n_groups + 1) > n_groups:
        return float(max(usual, largest))
    level, sizes = ROW_COVERAGE * (n_groups + 1) / n_groups, np.fmin(np.abs(gaps), largest)
    return float(np.quantile(sizes, level, weights=weights, method="inverted_cdf"))
