"""Class shares: whether rows to be predicted differ from the known ones, and by how much.

It assumes that each class looks the same in both, and that only the mix may differ.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, chdtri

from dtl.numerics.arrays import FloatArray, IntArray
from dtl.numerics.ridge import Ridge
from dtl.tasks.classes.calibration import matching_bias

LEVEL = 0.01
# Left alone, EM turns small faults of calibration into large shares of rare classes. So the known
# shares always count as this part of the rows, and as more where the test barely passes.
LEAST_PULL, DOUBTFUL_PULL = 0.02, 0.1
ROUNDS = 200


class Shift(NamedTuple):
    shares: FloatArray
    p_value: float
    factors: FloatArray  # by which each class's probability is multiplied

    @property
    def found(self) -> bool:
        return self.p_value < LEVEL


def _distance(known: FloatArray, others: FloatArray) -> float:
    """Hotelling's statistic of the two sets' mean probabilities."""
    gap = others.mean(axis=0) - known.mean(axis=0)
    covariance = np.cov(np.vstack([known, others]).T) * (1 / len(known) + 1 / len(others))
    # Probabilities add up to 1, and a class that is never predicted does not vary.
    floor = 0.02 * covariance.trace() / len(gap) + 1e-12
    return float(gap @ Ridge(covariance, floor).solve(gap))


def factors_towards(shares: FloatArray, probabilities: FloatArray) -> FloatArray:
    """Return what each class's odds must be multiplied by, for the rows to average to `shares`."""
    return np.exp(matching_bias(np.log(probabilities + 1e-30), shares))


def find_shift(known: FloatArray, groups: IntArray, others: FloatArray) -> Shift:
    """Compare held-out probabilities of known rows with those of others, by one calibration.

    Where they differ, the shares are the likeliest by EM (Saerens et al. 2002), under the pull.
    """
    base, freedom = known.mean(axis=0).clip(1e-9), known.shape[1] - 1
    distance = _distance(known[np.unique(groups, return_index=True)[1]], others)
    p_value, critical = float(chdtrc(freedom, distance)), chdtri(freedom, LEVEL)
    if distance <= critical:
        return Shift(base, max(p_value, LEVEL), np.ones(len(base)))
    shares, pull = base, LEAST_PULL + DOUBTFUL_PULL * critical / (distance - critical)
    for _ in range(ROUNDS):
        factors = shares / base
        found = factors * ((1 / (others @ factors)) @ others) / len(others)
        shares, before = (found + pull * base) / (1 + pull), shares
        if np.abs(shares - before).max() < 1e-5:
            break
    return Shift(shares, p_value, shares / base)


def could_be_drawn_from(shares: FloatArray, truth: FloatArray, n_groups: int) -> bool:
    """Pearson's test of the rows' mean targets against some class shares."""
    distance = n_groups * (np.square(truth.mean(axis=0) - shares) / shares.clip(1e-9)).sum()
    return bool(chdtrc(len(shares) - 1, distance) >= LEVEL)
