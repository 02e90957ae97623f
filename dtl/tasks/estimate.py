"""Errors with a variance, and how they are measured and combined. docs/verdict.md explains them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dtl.constants import LEAST_DOUBT, STRICT, Z
from dtl.numerics.arrays import FloatArray, IntArray


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


class Measurement(NamedTuple):
    """A mean error, as one kind of evidence tells it."""

    value: float
    variance: float

    @classmethod
    def between(cls, one: float, other: float) -> "Measurement":
        """Return an error of which only these bounds are known."""
        return cls((one + other) / 2, (one - other) ** 2 / 12)

    def widened(self, deviation: float) -> "Measurement":
        return Measurement(self.value, self.variance + deviation**2)

    def mixed(self, share: float, other: "Measurement") -> "Measurement":
        """Return the error on rows of which this speaks for a `share`. Both may be off alike."""
        deviation = share * np.sqrt(self.variance) + (1 - share) * np.sqrt(other.variance)
        return Measurement(share * self.value + (1 - share) * other.value, float(deviation**2))


class Errors(NamedTuple):
    """Of each row. The mean error is the sum of the `amounts` over that of the `sizes`."""

    amounts: FloatArray
    sizes: FloatArray

    @classmethod
    def plain(cls, amounts: FloatArray) -> "Errors":
        return cls(amounts, np.ones(len(amounts)))

    def mean(self, weights: FloatArray | float = 1.0) -> float:
        return float(np.sum(weights * self.amounts) / (np.sum(weights * self.sizes) or 1))


def once_a_group(groups: IntArray, weights: FloatArray) -> FloatArray:
    """Return weights under which a group of rows counts as one row does."""
    owners = np.unique(groups, return_inverse=True)[1]
    return weights / np.bincount(owners)[owners]


def _by_group(values: FloatArray, groups: IntArray) -> FloatArray:
    return np.bincount(np.unique(groups, return_inverse=True)[1], values).astype(np.float64)


def effective_rows(groups: IntArray, weights: FloatArray) -> float:
    """Return how many independent rows of equal weight would say as much (Kish 1965)."""
    each = _by_group(once_a_group(groups, weights), groups)
    return float(each.sum() ** 2 / (each @ each or 1))


def sampled(errors: Errors, groups: IntArray, weights: FloatArray) -> Measurement:
    """Return the mean error, with the variance that the rows themselves show."""
    value = errors.mean(weights := once_a_group(groups, weights))
    gaps = _by_group(weights * (errors.amounts - value * errors.sizes), groups)
    return Measurement(value, float(gaps @ gaps / ((weights @ errors.sizes) ** 2 or 1)))


def clearly_positive(gains: FloatArray, groups: IntArray, weights: FloatArray) -> bool:
    """Whether the mean gain is above 0, at the level of every test."""
    if (n_rows := effective_rows(groups, weights)) <= 1:
        return False
    value, variance = sampled(Errors.plain(gains), groups, weights)
    return bool(value > STRICT * np.sqrt(variance * n_rows / (n_rows - 1)) + 1e-6)


class Scale(ABC):
    """What kind of quantity an error is."""

    @abstractmethod
    def steadied(self, measurement: Measurement, n_rows: float) -> Measurement:
        """Return a sample's measurement with a variance that few rows cannot understate."""

    @abstractmethod
    def least_doubt(self, value: float, chance: float) -> float:
        """Return the deviation of an error that no target row has checked, at the least."""

    @abstractmethod
    def normal(self, measurement: Measurement) -> Measurement:
        """Return it on a scale where its doubt is about normal."""

    @abstractmethod
    def natural(self, measurement: Measurement) -> Measurement:
        """Undo `normal`."""

    @abstractmethod
    def interval(self, measurement: Measurement, n_predicted: int) -> Estimate:
        """The predicted rows are a sample too."""

    def measured(self, errors: Errors, groups: IntArray, weights: FloatArray) -> Measurement:
        return self.steadied(sampled(errors, groups, weights), effective_rows(groups, weights))

    def excess(self, one: Measurement, other: Measurement) -> float:
        """Return by how many standard errors one is above the other."""
        one, other = self.normal(one), self.normal(other)
        return float((one.value - other.value) / np.sqrt(one.variance + other.variance + 1e-30))

    def combined(self, measurements: Sequence[Measurement]) -> Measurement:
        """Return their mean, by precision. One that contradicts the earlier ones is left out."""
        so_far = measurements[0]
        for other in measurements[1:]:
            if abs(self.excess(so_far, other)) <= Z:
                (value, variance), (theirs, doubt) = self.normal(so_far), self.normal(other)
                part = variance / (variance + doubt or 1)
                so_far = self.natural(Measurement(value + part * (theirs - value), part * doubt))
        return so_far


class Share(Scale):
    """From 0 to 1, as a share of wrong answers is."""

    def steadied(self, measurement: Measurement, n_rows: float) -> Measurement:
        """Made-up rows, half of them wrong, keep the variance above 0 (Agresti and Coull 1998)."""
        (value, variance), size = measurement, n_rows + Z**2
        centre = (n_rows * value + Z**2 / 2) / size
        squares = n_rows * (n_rows * variance + (value - centre) ** 2)
        squares += Z**2 * (1 / 4 + (1 / 2 - centre) ** 2)
        return Measurement((n_rows * value + 1 / 2) / (n_rows + 1), squares / size**2)

    def least_doubt(self, value: float, chance: float) -> float:
        return LEAST_DOUBT * chance

    def normal(self, measurement: Measurement) -> Measurement:
        return measurement

    natural = normal

    def interval(self, measurement: Measurement, n_predicted: int) -> Estimate:
        value = float(np.clip(measurement.value, 0, 1))
        reach = Z * np.sqrt(measurement.variance + value * (1 - value) / max(n_predicted, 1))
        return Estimate(value, float(max(value - reach, 0)), float(min(value + reach, 1)))


class Square(Scale):
    """A mean square. Such errors are compared in ratio."""

    def steadied(self, measurement: Measurement, n_rows: float) -> Measurement:
        """Squares vary at least as those of normal errors do."""
        return Measurement(
            measurement.value, max(measurement.variance, 2 * measurement.value**2 / max(n_rows, 1))
        )

    def least_doubt(self, value: float, chance: float) -> float:
        """The root of the error is in doubt by that part of the root of chance's."""
        return 2 * LEAST_DOUBT * float(np.sqrt(value * chance))

    def normal(self, measurement: Measurement) -> Measurement:
        value = max(measurement.value, 1e-30)
        return Measurement(float(np.log(value)), measurement.variance / value**2)

    def natural(self, measurement: Measurement) -> Measurement:
        return Measurement(
            value := float(np.exp(measurement.value)), measurement.variance * value**2
        )

    def interval(self, measurement: Measurement, n_predicted: int) -> Estimate:
        ratio = np.exp(
            Z * np.sqrt(min(self.normal(measurement).variance + 2 / max(n_predicted, 1), 25))
        )
        return Estimate(
            measurement.value, float(measurement.value / ratio), float(measurement.value * ratio)
        )
