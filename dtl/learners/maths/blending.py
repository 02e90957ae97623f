"""How much each candidate counts, from its held-out scores."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import nnls

from dtl.numerics.arrays import FloatArray, IntArray

EVEN_ROWS = 10  # evidence, in rows, that the pull towards equal weights is worth
LEAST_WEIGHT = 0.04


def blend_weights(
    held_out: FloatArray,
    truth: FloatArray,
    families: Sequence[str],
    groups: IntArray,
    standings: Sequence[float] | float = 1.0,
) -> FloatArray:
    """Return non-negative weights, summing to 1, whose blend best tracks the truth.

    `held_out` has shape (candidates, rows, targets). With few groups of rows the
    families' weights stay near their `standings`, since picking one winner would fit noise.
    A candidate that would count for almost nothing is dropped, and so need not be computed.
    """
    scores = np.stack([(each - each.mean(axis=0)).ravel() for each in held_out], axis=1)
    aim = (truth - truth.mean(axis=0)).ravel()
    n = len(held_out)
    even = np.array([1 / families.count(family) for family in families]) * standings
    pull = np.sqrt(EVEN_ROWS * np.square(scores).sum(axis=0).mean() / len(np.unique(groups)))
    unevenness = np.eye(n) - even[:, None] / even.sum()
    weights = nnls(np.vstack([scores, pull * unevenness]), np.r_[aim, np.zeros(n)])[0]
    if not weights.any():
        weights = even
    weights[weights < min(LEAST_WEIGHT * weights.sum(), weights.max())] = 0
    return weights / weights.sum()
