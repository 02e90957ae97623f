"""From held-out scores to the target's probabilities, its threshold and its expected F1.

docs/tags.md explains each step.
"""

import numpy as np

from dtl.constants import PRIOR_ROWS, Z
from dtl.numerics.arrays import FloatArray
from dtl.tasks.classes.shares import MeanTest
from dtl.tasks.estimate import Measurement, effective_rows
from dtl.tasks.tags.calibration import Curves, fit_curves
from dtl.tasks.tags.f1 import best_threshold, f1_errors
from dtl.tasks.task import Calibrated, Guesses, Samples, SourceCheck


def _joined(predicted: FloatArray, said: FloatArray) -> FloatArray:
    """Return each pair's probabilities from both its rows, if those err independently."""
    shares = said.mean(axis=0).clip(1e-6, 1 - 1e-6)
    yes, no = said * predicted / shares, (1 - said) * (1 - predicted) / (1 - shares)
    return yes / (yes + no + 1e-30)


def _unblurred(predicted: FloatArray, said: FloatArray) -> FloatArray:
    """Return the probabilities of the true tags, from `predicted` ones of a model's guesses.

    The source model's guesses, `said`, average above 0 for an absent tag and below 1 for a present
    one. This undoes that shrinkage, which is right only if the two sides err independently.
    """
    absent = (said * (1 - said)).mean(axis=0) / (1 - said).mean(axis=0).clip(1e-9)
    present = np.square(said).mean(axis=0) / said.mean(axis=0).clip(1e-9)
    chances = (predicted - absent) / (present - absent).clip(0.1)
    return chances.clip(predicted / 10, 1 - (1 - predicted) / 10)


def _curves(samples: Samples) -> Curves:
    """Return the curves that fit the known rows, with the source's held-out rows as a prior.

    A pair's target row adds information to the source model's guess: all that it has if the two err
    independently, and none if they err alike. So such a row's truth is the mean of those two cases.
    """
    source, scores, evidence = samples.source, samples.scores, samples.known
    steadying = (1 - samples.fitted) * 2 * PRIOR_ROWS / len(source.truth)
    weights = np.r_[evidence.weights, np.full(len(source.truth), steadying)]

    def fitted(truth: FloatArray) -> Curves:
        held_out, truth = np.vstack([scores, source.scores]), np.vstack([truth, source.truth])
        return fit_curves(held_out[weights > 0], truth[weights > 0], usual, weights[weights > 0])

    truth, guessed, usual = evidence.truth.copy(), ~evidence.certain, source.truth.mean(axis=0)
    if guessed.any():
        predicted = fitted(truth)(scores[guessed])
        truth[guessed] = (truth[guessed] + _joined(predicted, truth[guessed])) / 2
    return fitted(truth)


def _factors(
    known: FloatArray, weights: FloatArray, n_rows: float, others: FloatArray
) -> FloatArray:
    """Return the ratios of the shares among `others` to those among `known`, shape (tags, 2).

    The first column is for rows without the tag, and the second for rows with it.
    """
    factors = []
    for own, theirs in zip(known.T, others.T, strict=True):
        own, theirs = np.c_[1 - own, own], np.c_[1 - theirs, theirs]
        base = np.average(own, axis=0, weights=weights)
        factors.append(MeanTest.of(own, weights, n_rows, theirs).factors(base, theirs))
    return np.array(factors)


def calibrated(samples: Samples) -> Calibrated:
    """Return the calibration. Each tag's share may differ from that among the known rows."""
    source, evidence = samples.source, samples.known
    curves, truth = Curves(source.calibration.temperature, source.calibration.bias), evidence.truth
    if (weights := evidence.weights).any():
        curves, n_rows = _curves(samples), effective_rows(evidence.groups, weights)
        without, given = _factors(
            curves(samples.scores), weights, n_rows, curves(samples.typical)
        ).T
        curves = Curves(curves.temperature, curves.bias + np.log(given / without))
        masses = truth * given + (1 - truth) * without
        truth, weights = truth * given / masses, weights * masses.prod(axis=1)
    typical = curves(samples.typical)
    cutoffs = np.array([best_threshold(typical, typical)])
    return Calibrated(curves, cutoffs, {}, truth, weights, evidence.reach)


def through_guesses(
    measurement: Measurement, guesses: Guesses, source: SourceCheck, cutoffs: FloatArray
) -> Measurement:
    """Return the error against the truth, given that against a source model's guesses.

    The guesses imply one F1 if the two sides err alike, and a higher one if they err independently.
    The result lies half-way, and its interval covers both. Translations cannot err wholly
    independently, so for them the higher F1 is not corrected by `_unblurred`.
    """
    predicted, said, weights, alike = guesses
    own = predicted if alike else _unblurred(predicted, said)
    apart = f1_errors(predicted >= cutoffs, _joined(own, said)).mean(weights)
    doubt = np.sqrt(measurement.variance) + abs(apart - measurement.value) / 2 / Z
    return Measurement((measurement.value + apart) / 2, float(doubt) ** 2)
