"""Class shares: whether rows to be predicted differ from the known ones, and by how much.

It assumes that each class looks the same in both, and that only the mix may differ.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, chdtri

from dtl.constants import SHARE_PULL, SIGNIFICANCE
from dtl.numerics.arrays import FloatArray
from dtl.numerics.ridge import Ridge

ROUNDS = 200


class MeanTest(NamedTuple):
    """Hotelling's test of two sets' mean probabilities."""

    statistic: float
    freedom: int

    @classmethod
    def of(
        cls, known: FloatArray, weights: FloatArray, n_rows: float, others: FloatArray
    ) -> "MeanTest":
        gap = others.mean(axis=0) - np.average(known, axis=0, weights=weights)
        covariance = np.cov(np.vstack([known, others]).T) * (1 / n_rows + 1 / len(others))
        # Probabilities add up to 1, and a class that is never predicted does not vary.
        floor = SHARE_PULL * covariance.trace() / len(gap) + 1e-12
        return cls(float(gap @ Ridge(covariance, floor).solve(gap)), len(gap) - 1)

    @property
    def p_value(self) -> float:
        return float(chdtrc(self.freedom, self.statistic))

    @property
    def found(self) -> bool:
        return self.p_value < SIGNIFICANCE

    def factors(self, base: FloatArray, others: FloatArray) -> FloatArray:
        """Return the ratio of each class's share among `others` to its `base` share, (classes,).

        The ratios are 1 unless the test is significant. The shares are estimated by EM (Saerens et
        al. 2002). Plain EM turns small faults of calibration into large shares of rare classes. So
        the estimate is shrunk towards `base`, and strongly so where the test is barely significant.
        """
        if not self.found:
            return np.ones(len(base))
        base, critical = base.clip(1e-9), chdtri(self.freedom, SIGNIFICANCE)
        pull = SHARE_PULL + np.sqrt(SHARE_PULL) * critical / (self.statistic - critical)
        shares = base
        for _ in range(ROUNDS):
            factors = shares / base
            found = factors * ((1 / (others @ factors)) @ others) / len(others)
            shares, before = (found + pull * base) / (1 + pull), shares
            if np.abs(shares - before).max() < 1e-5:
                break
        return shares / base


def could_be_drawn_from(shares: FloatArray, found: FloatArray, n_rows: float) -> bool:
    """Return whether the shares `found` among so many rows pass Pearson's test against `shares`."""
    distance = n_rows * (np.square(found - shares) / shares.clip(1 / (2 * n_rows))).sum()
    return bool(chdtrc(len(shares) - 1, distance) >= SIGNIFICANCE)
