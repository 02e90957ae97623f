"""How far predicted values lie from the truth, from rows that have a label or only a guess."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from dtl.numerics.arrays import FloatArray, IntArray
from dtl.tasks.estimate import Estimate, Reading, Z, by_group

COVERAGE = 0.9
MOST_QUANTILES = 400
LEAST_LEFT = 1 / 3  # of the sum, where two equally good models err independently


def half_width(errors: FloatArray, n_independent: int) -> float:
    """Return the size that a new row's error stays within, nine times in ten.

    It is the conformal quantile. Under nine rows have none, and get Student's for normal errors.
    """
    level = COVERAGE * (n_independent + 1) / n_independent
    if level <= 1:
        return float(np.quantile(np.abs(errors), level))
    normal = stdtrit(n_independent, (1 + COVERAGE) / 2) * np.sqrt(np.square(errors).mean())
    return float(max(normal, np.abs(errors).max()))


def mean_square(errors: FloatArray, groups: IntArray) -> Reading:
    """Few rows understate how much squares vary, so it is at least as for normal errors."""
    each = by_group(np.square(errors), groups)
    return Reading(float(each.mean()), float(max(each.var(), 2 * each.mean() ** 2) / len(each)))


def root_of(squared: Reading) -> Estimate:
    """Return the root of a mean square. Its interval is even in ratio, so it stays above 0."""
    ratio = float(np.exp(Z * np.sqrt(squared.variance) / (squared.value or 1) / 2))
    error = float(np.sqrt(squared.value))
    return Estimate(error, error / ratio, error * ratio)


class Errors(NamedTuple):
    """What one kind of held-out row says of the errors."""

    sample: FloatArray
    n_independent: int
    squared: Reading

    @classmethod
    def of(cls, errors: FloatArray, groups: IntArray) -> "Errors":
        return cls(errors, len(np.unique(groups)), mean_square(errors, groups))

    def through(self, source: "Errors", shared: float) -> "Errors":
        """These are gaps to a source model's guesses, so add that model's own errors.

        The target's rows may know what the source's miss, which takes up to `shared` off the mean
        square. Only true labels can tell, so the interval of a row counts on none of it.
        """
        own, theirs = (_spaced(each.sample) for each in (self, source))
        most = self.squared.value + source.squared.value or 1e-30
        left = max(1 - shared / most, LEAST_LEFT)
        # The estimate lies half-way, in ratio, and its interval holds those of both ends.
        doubt = np.sqrt(self.squared.variance + source.squared.variance) / most
        value, doubt = most * np.sqrt(left), doubt - np.log(left) / 2 / Z
        squared = Reading(float(value), float(doubt * value) ** 2)
        return Errors((own[:, None] + theirs).ravel(), self.n_independent, squared)


def _spaced(errors: FloatArray) -> FloatArray:
    if len(errors) <= MOST_QUANTILES:
        return errors
    return np.quantile(errors, (np.arange(MOST_QUANTILES) + 0.5) / MOST_QUANTILES)
