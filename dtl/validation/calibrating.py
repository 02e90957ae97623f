"""The blend's scores to the target's predictions."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from dtl.bridges.trial import Trial
from dtl.numerics.arrays import BoolArray, FloatArray, IntArray
from dtl.numerics.sampling import sample
from dtl.problem import Problem
from dtl.tasks.calibration import Calibration, calibrate, log_like, matching_bias
from dtl.tasks.task import Predictions
from dtl.validation.verdict import estimated

TYPICAL_ROWS = 4000


class Calibrated(NamedTuple):
    predictions: Predictions
    held_out: FloatArray | None = None  # the predictions of the checked rows


class Settled(NamedTuple):
    predictions: Predictions
    prior: FloatArray  # what a row gets that no evidence reaches
    shift: FloatArray  # of the log odds, which took the class shares to the user's prior


def typical_rows(problem: Problem, supported: BoolArray, known: IntArray) -> IntArray:
    """Return the rows whose scores are like those of new rows, or failing that, all."""
    rows = np.setdiff1d(np.flatnonzero(supported), known, assume_unique=True)
    return rows if len(rows) >= 10 * len(problem.task.names) else np.arange(len(supported))


def calibrated(trial: Trial, scored: Predictions) -> Calibrated:
    problem, evidence, (scores, supported) = trial.problem, trial.evidence, scored
    known, prior = (evidence or problem.target.labels).rows, problem.source_prior
    rows = sample(typical_rows(problem, supported, known), TYPICAL_ROWS, problem.target.seed)
    if evidence is None:  # like domains are assumed, so also like class shares
        temperature = trial.source_check.calibration.temperature
        bias = matching_bias(temperature * log_like(scores[rows]), prior)
        return Calibrated(Predictions(Calibration(temperature, bias)(scores), supported))
    held_out = trial.blend.held_out
    calibration = calibrate(held_out, evidence.truth, scores[rows], prior)
    if trial.found[0].passed and not evidence.certain.all():
        accuracy = estimated(trial, evidence, calibration(held_out))
        calibration = calibrate(held_out, evidence.truth, scores[rows], prior, accuracy.value)
    return Calibrated(Predictions(calibration(scores), supported), calibration(held_out))


def settled(problem: Problem, predictions: Predictions) -> Settled:
    """Apply what the user knows: the class shares, if given, and the labelled rows' classes."""
    (values, supported), labels = predictions, problem.target.labels
    shift: FloatArray = np.zeros(values.shape[1])
    if (prior := problem.given_prior) is not None:
        logits = np.log(values + 1e-30)
        reached = np.flatnonzero(supported) if supported.any() else len(supported)
        shift = matching_bias(
            logits[sample(reached, 10 * TYPICAL_ROWS, problem.target.seed)], prior
        )
        values = softmax(logits + shift, axis=1)
    else:
        prior = values[supported].mean(axis=0) if supported.any() else problem.source_prior
    values, supported = np.where(supported[:, None], values, prior), supported.copy()
    values[labels.rows], supported[labels.rows] = labels.targets, True
    return Settled(Predictions(values, supported), prior, shift)
