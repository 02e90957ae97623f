"""Errors with a variance, and how they are measured and combined. docs/verdict.md explains them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dtl.constants import LEAST_DOUBT, Z
from dtl.numerics.arrays import FloatArray, IntArray


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


class Measurement(NamedTuple):
    """An estimate of a mean error, with its variance."""

    value: float
    variance: float

    @classmethod
    def between(cls, one: float, other: float) -> "Measurement":
        """Return the mean and variance of an error that is uniform between two bounds."""
        return cls((one + other) / 2, (one - other) ** 2 / 12)

    def widened(self, deviation: float) -> "Measurement":
        return Measurement(self.value, self.variance + deviation**2)

    def mixed(self, share: float, other: "Measurement") -> "Measurement":
        """Return the error on rows of which a `share` have this error, and the rest the `other`.

        The standard deviations add, as the two estimates may be off in the same direction.
        """
        deviation = share * np.sqrt(self.variance) + (1 - share) * np.sqrt(other.variance)
        return Measurement(share * self.value + (1 - share) * other.value, float(deviation**2))


class Errors(NamedTuple):
    """Each row's error. The mean error is the sum of the `amounts` over that of the `sizes`."""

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


def group_totals(values: FloatArray, groups: IntArray) -> FloatArray:
    """Return the sum of the values in each group, shape (groups,)."""
    return np.bincount(np.unique(groups, return_inverse=True)[1], values).astype(np.float64)


def effective_rows(groups: IntArray, weights: FloatArray) -> float:
    """Return the effective sample size (Kish 1965). A group of rows counts as one."""
    each = group_totals(once_a_group(groups, weights), groups)
    return float(each.sum() ** 2 / (each @ each or 1))


def sampled(errors: Errors, groups: IntArray, weights: FloatArray) -> Measurement:
    """Return the weighted mean error, with its sampling variance clustered by group."""
    value = errors.mean(weights := once_a_group(groups, weights))
    gaps = group_totals(weights * (errors.amounts - value * errors.sizes), groups)
    return Measurement(value, float(gaps @ gaps / ((weights @ errors.sizes) ** 2 or 1)))


class Scale(ABC):
    """The kind of quantity that an error is, which sets how its uncertainty is treated."""

    @abstractmethod
    def steadied(self, measurement: Measurement, n_rows: float) -> Measurement:
        """Return a sample's measurement, with a variance that a small sample cannot understate."""

    @abstractmethod
    def least_doubt(self, value: float, chance: float) -> float:
        """Return the least standard deviation of an error that no target row has checked."""

    @abstractmethod
    def normal(self, measurement: Measurement) -> Measurement:
        """Return the measurement on a scale where its distribution is about normal."""

    @abstractmethod
    def natural(self, measurement: Measurement) -> Measurement:
        """Undo `normal`."""

    @abstractmethod
    def interval(self, measurement: Measurement, n_predicted: int) -> Estimate:
        """Return the 95% interval of the error on `n_predicted` rows, which are a sample too."""

    def measured(self, errors: Errors, groups: IntArray, weights: FloatArray) -> Measurement:
        return self.steadied(sampled(errors, groups, weights), effective_rows(groups, weights))

    def excess(self, one: Measurement, other: Measurement) -> float:
        """Return by how many standard errors one is above the other."""
        one, other = self.normal(one), self.normal(other)
        return float((one.value - other.value) / np.sqrt(one.variance + other.variance + 1e-30))

    def combined(self, measurements: Sequence[Measurement]) -> Measurement:
        """Return the precision-weighted mean, leaving out any that contradicts those before it."""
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
        """Return it with pseudo-rows added, half of them wrong (Agresti and Coull 1998).

        They keep the variance above 0.
        """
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
    """A mean squared error. Such errors are compared by their ratio, on a logarithmic scale."""

    def steadied(self, measurement: Measurement, n_rows: float) -> Measurement:
        """Return it with at least the variance that the squares of normal errors would have."""
        return Measurement(
            measurement.value, max(measurement.variance, 2 * measurement.value**2 / max(n_rows, 1))
        )

    def least_doubt(self, value: float, chance: float) -> float:
        """Return the deviation that puts LEAST_DOUBT * sqrt(chance) on the error's root."""
        return 2 * LEAST_DOUBT * float(np.sqrt(value * chance))

    def normal(self, measurement: Measurement) -> Measurement:
        value = max(measurement.value, 1e-30)
        return Measurement(float(np.log(value)), measurement.variance / value**2)

    def natural(self, measurement: Measurement) -> Measurement:
        value = float(np.exp(measurement.value))
        return Measurement(value, measurement.variance * value**2)

    def interval(self, measurement: Measurement, n_predicted: int) -> Estimate:
        log_variance = self.normal(measurement).variance + 2 / max(n_predicted, 1)
        value, ratio = measurement.value, np.exp(Z * np.sqrt(min(log_variance, 25)))
        return Estimate(value, float(value / ratio), float(value * ratio))
