"""Estimating the accuracy from pairs, whose classes are only a source model's guesses."""

import numpy as np

from dtl.constants import SUREST, Z
from dtl.numerics.arrays import FloatArray, IntArray
from dtl.tasks.estimate import Measurement
from dtl.tasks.task import Guesses


def _stretched(guesses: Guesses, agreed: FloatArray, chance: float) -> float:
    """Return the accuracy that the agreement implies, if the surest predictions are all right.

    Those rows then show how often a right prediction agrees with the source model. The agreement is
    rescaled linearly, so that this ceiling becomes 1 and `chance` stays where it is.
    """
    predicted, said, weights, _ = guesses
    order = np.argsort(-predicted.max(axis=1), kind="stable")
    surest = order[: np.searchsorted(np.cumsum(weights[order]), SUREST * weights.sum()) + 1]
    floor, faultless = guesses.mean(agreed), guesses.mean(np.square(said).sum(axis=1))
    best = np.average(agreed[surest], weights=weights[surest])
    ceiling = max(best, faultless, floor, chance + 1e-6)
    return float(floor + max(floor - chance, 0) * (1 - ceiling) / (ceiling - chance))


def through_guesses(variance: float, guesses: Guesses, answers: IntArray) -> Measurement:
    """Return the error of the `answers` against the truth, from a source model's guesses.

    `variance` is that of their measured error against those guesses.

    If the source row held all the information on the class, the agreement would be the accuracy.
    But the target row adds information: all that it has, by Bayes' rule, if the two sides err
    independently, and less if they err alike. That cannot be measured without labels, so the
    interval allows for the whole correction being wrong.
    """
    predicted, said, weights, alike = guesses
    rows, shares = np.arange(len(said)), guesses.mean(said)
    odds = said * (predicted + 1e-30) / shares.clip(1e-9)
    agreed, value = said[rows, answers], guesses.mean(odds[rows, answers] / odds.sum(axis=1))
    floor = guesses.mean(agreed)
    if alike or floor > guesses.mean(
        np.square(said).sum(axis=1)
    ):  # too high for independent errors
        value = min(value, _stretched(guesses, agreed, guesses.mean(shares[answers])))
    # Rows that share a source row share its error, which therefore does not average out.
    owners = np.unique(np.c_[said, answers], axis=0, return_inverse=True)[1]
    others = np.bincount(owners, weights)[owners] - weights
    shared = guesses.mean(others * agreed * (1 - agreed)) / weights.sum()
    return Measurement(float(1 - value), variance + float(shared)).widened((value - floor) / Z)
