"""Readings of how linked columns have moved between two tables, which have them in one order."""

from typing import NamedTuple

import numpy as np

from dtl.constants import WITHIN_NOISE
from dtl.numerics.arrays import FloatArray
from dtl.numerics.sampling import sample
from dtl.numerics.two_samples import Discrepancy, discrepancy
from dtl.tasks.task import Task

EVEN_SPLIT = 0.5  # the deviation of a column of as many ones as zeros
COMPARED = 1000  # rows of each table
GRAIN = 0.05  # of a deviation: a column that varies less in the target is not blown up


class Scaling(NamedTuple):
    """Rows become (X - offset) * weights."""

    offset: FloatArray
    weights: FloatArray

    def __call__(self, X: FloatArray) -> FloatArray:
        return ((X - self.offset) * self.weights).astype(np.float32)


class Reading(NamedTuple):
    scaling: Scaling  # of the target's rows
    distance: Discrepancy  # that is left

    @property
    def fits(self) -> bool:
        """Whether the tables then cannot be told apart, but for their mix of labels."""
        return self.distance.value <= WITHIN_NOISE * self.distance.noise

    @property
    def retention(self) -> float:
        """A shift matters as far as it is large beside the differences between the labels."""
        value, noise, between, _ = self.distance
        return between / (between + max(value - WITHIN_NOISE * noise, 0) + 1e-12)


class Shift(NamedTuple):
    standard: Scaling  # of the source's rows
    copied: Reading
    remixed: Reading
    rescaled: Reading
    distinct: bool  # whether other links would have let the tables be told apart


def _standard(S: FloatArray) -> Scaling:
    """Divided by its own deviation, a rare level or a silent gene would be the loudest column."""
    mean, deviation = S.mean(axis=0, dtype=np.float64), S.std(axis=0, dtype=np.float64)
    deviation[np.isclose(deviation**2, mean * (1 - mean), rtol=1e-4, atol=0)] = EVEN_SPLIT
    if S.shape[1] > len(S) / 2:
        deviation += np.median(deviation)
    return Scaling(mean, 1 / np.where(deviation > 1e-9 * np.abs(mean), deviation, np.inf))


def _onto(standard: Scaling, Z: FloatArray, shares: FloatArray, T: FloatArray) -> Scaling:
    """Give T's columns the mean and spread of the standard rows Z, each with its share."""
    mean = shares @ Z / shares.sum()
    spread = np.sqrt(shares @ np.square(Z - mean) / shares.sum())
    own = T.std(axis=0, dtype=np.float64)
    grain = GRAIN * np.where(own > 0, np.minimum(own * standard.weights, 1), 1)
    weights = standard.weights * (spread + grain) / (own * standard.weights + grain + 1e-30)
    offset = T.mean(axis=0, dtype=np.float64) - mean / np.where(weights > 0, weights, np.inf)
    return Scaling(offset, weights)


def _copied(standard: Scaling, rescaled: Scaling, S: FloatArray, T: FloatArray) -> Scaling:
    """A column that mostly lies outside the source's range has another unit, and is rescaled."""
    outside = np.mean(T.clip(S.min(axis=0), S.max(axis=0)) != T, axis=0) > 1 / 2
    return Scaling(
        *(np.where(outside, new, old) for new, old in zip(rescaled, standard, strict=True))
    )


def read_shift(S: FloatArray, Y: FloatArray, T: FloatArray, task: Task, seed: int) -> Shift:
    """Return three readings: as they are, rescaled for the target's mix of labels, and rescaled.

    A narrower spread may only mean fewer classes. So the second gives each column the moments that
    the source would have, had it the mix of labels that is most like the target.
    """
    standard, some = _standard(S), sample(len(S), COMPARED, seed)
    Z, strata, others = standard(S), task.strata(Y), T[sample(len(T), COMPARED, seed)]

    def reading(scaling: Scaling, rows: FloatArray = others) -> Reading:
        return Reading(scaling, discrepancy(Z[some], strata[some], scaling(rows)))

    rescaled = reading(_onto(standard, Z, np.ones(len(Z)), T))
    copied = reading(_copied(standard, rescaled.scaling, S, T))
    remixed = reading(_onto(standard, Z[some], copied.distance.weights + 1e-9, T))
    distinct = not reading(standard, np.roll(others, 1, axis=1)).fits
    return Shift(standard, copied, remixed, rescaled, distinct)
