"""How much each candidate counts, from its held-out scores."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import nnls

from dtl.evidence import HANDFUL
from dtl.numerics.arrays import FloatArray, IntArray
from dtl.numerics.kernels import correlation

EVEN_ROWS = 10  # evidence, in rows, that the pull towards equal weights is worth
LEAST_WEIGHT = 0.04


def _condensed(held_out: FloatArray, truth: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return a few rows on which any blend has the squared error that it has on all the scores."""
    flat = np.empty((len(held_out) + 1, truth.size))
    for row, each in zip(flat, (*held_out, truth), strict=True):
        row[:] = (each - each.mean(axis=0)).ravel()
    sizes, axes = np.linalg.eigh(flat @ flat.T)
    root = (axes * np.sqrt(sizes.clip(0))).T
    return root[:, :-1], root[:, -1]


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
    scores, aim = _condensed(held_out, truth)
    n = len(held_out)
    even = np.array([1 / families.count(family) for family in families]) * standings
    n_groups = len(np.unique(groups))
    worth = EVEN_ROWS * (max(np.max(standings), 1) if n_groups < HANDFUL else 1)
    pull = np.sqrt(worth * np.square(scores).sum(axis=0).mean() / n_groups)
    if truth.shape[1] == 1:  # a number may be almost free of noise, and then a few rows can tell
        pull *= np.sqrt(max(1 - max(correlation(each, truth) for each in held_out) ** 2, 1e-6))
    unevenness = np.eye(n) - even[:, None] / even.sum()
    weights = nnls(np.vstack([scores, pull * unevenness]), np.r_[aim, np.zeros(n)])[0]
    if not weights.any():
        weights = even
    weights[weights < min(LEAST_WEIGHT * weights.sum(), weights.max())] = 0
    return weights / weights.sum()
