"""The result of any test that compares a statistic with its values on shuffled data."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dtl.constants import SIGNIFICANCE
from dtl.numerics.arrays import FloatArray

ROUNDING = 1e-5  # statistics that differ by less count as tied, to allow for single precision


class PermutationTest(NamedTuple):
    p_value: float
    value: float  # the statistic of the data as given
    null: FloatArray  # the statistic of each shuffle

    @property
    def null_99(self) -> float:
        """The value that a statistic must exceed to be significant."""
        return float(np.quantile(self.null, 1 - SIGNIFICANCE))


def permutation_test(value: float, null: FloatArray | Sequence[float]) -> PermutationTest:
    """Return the one-sided test of whether `value` is larger than those of the `null`.

    The data as given count as one more shuffle, so the test is exact (Phipson and Smyth 2010).
    """
    null = np.asarray(null, np.float64)
    p_value = (1 + np.count_nonzero(null >= value - ROUNDING)) / (1 + len(null))
    return PermutationTest(float(p_value), float(value), null)
