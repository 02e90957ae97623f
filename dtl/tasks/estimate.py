"""What held-out rows say about quality on the target. docs/verdict.md derives each step."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dtl.numerics.arrays import FloatArray, IntArray

Z = 1.96  # standard deviations that hold 95%


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


class Reading(NamedTuple):
    """What one kind of held-out row says."""

    value: float
    variance: float

    def moved(self, change: float) -> "Reading":
        """Carry it to rows whose confidence differs. The change may be out by half of itself."""
        return Reading(self.value + change, self.variance + (change / 2 / Z) ** 2)


def by_group(values: FloatArray, groups: IntArray) -> FloatArray:
    owners = np.unique(groups, return_inverse=True)[1]
    return np.bincount(owners, values) / np.bincount(owners)


def sampled_share(right: FloatArray, groups: IntArray) -> Reading:
    """Z squared made-up rows, half right, keep the variance above 0 (Agresti and Coull 1998)."""
    each, extra = by_group(right, groups), Z**2
    centre = (each.sum() + extra / 2) / (size := len(each) + extra)
    squares = np.square(each - centre).sum() + extra * (0.25 + (0.5 - centre) ** 2)
    return Reading(float(each.sum() + 0.5) / (len(each) + 1), float(squares / size**2))


def combined(readings: Sequence[Reading]) -> Reading:
    """Weigh readings by their precision. One that contradicts the earlier ones is left out."""
    value, variance = readings[0]
    for other in readings[1:]:
        if abs(other.value - value) <= Z * np.sqrt(total := variance + other.variance):
            value += (other.value - value) * variance / total
            variance *= other.variance / total
    return Reading(value, variance)


def interval(reading: Reading, n_predicted: int) -> Estimate:
    """The predicted rows are a sample too. An end that passes 0 or 1 is cut there."""
    value = float(np.clip(reading.value, 0, 1))
    reach = Z * np.sqrt(reading.variance + value * (1 - value) / max(n_predicted, 1))
    return Estimate(value, float(max(value - reach, 0)), float(min(value + reach, 1)))


def clearly_positive(gains: FloatArray, groups: IntArray, standard_errors: float) -> bool:
    """Whether the mean gain of a group of rows is above 0 by this many standard errors."""
    each = by_group(gains, groups)
    return bool(each.mean() > standard_errors * each.std() / np.sqrt(len(each)) + 1e-6)
