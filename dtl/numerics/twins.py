"""Finding twins: near-copies among rows, which would leak each other's labels when held out."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from dtl.constants import TWINS
from dtl.numerics.arrays import FloatArray, IntArray, Matrix
from dtl.numerics.kernels import squared_distances

# Twins are under half as far apart as a row to be predicted is from the nearest known one. Short
# of that, a held-out row has no help that such a row would lack.
NEARER = 0.5
FEWEST_GROUPS, GROUPS_A_STRATUM = 30, 3
CROWDED = 0.1  # a group with more than this share of all rows is crowded
MOST_MEASURED = 500


def twin_radii(X: Matrix, others: Matrix) -> tuple[float, float]:
    """Return two squared distances within which rows of X are twins: a wide one, and a safe one.

    `others` are rows to be predicted.
    """
    among = squared_distances(X[:: 1 + X.shape[0] // MOST_MEASURED], X)
    usual, safe = float(np.quantile(among, 0.25)), 0.0
    if others.shape[0]:
        nearest = squared_distances(others[:MOST_MEASURED], X).min(axis=1)
        safe = NEARER**2 * min(float(np.median(nearest)), usual)
    safe = safe if safe > 1e-5 * usual else 0.0  # below that it is rounding
    return max(safe, TWINS**2 * usual), safe


def _gather_round_leaders(close: np.ndarray) -> IntArray:
    """Return a group for each row, from a Boolean matrix of which rows are `close`.

    In turn, each ungrouped row takes the ungrouped rows close to it, so groups cannot form chains.
    """
    groups, free = np.arange(len(close)), np.ones(len(close), bool)
    for leader in np.flatnonzero(close.sum(axis=1) > 1):
        if free[leader]:
            members = close[leader] & free
            groups[members], free[members] = leader, False
    return groups


def twin_groups(
    views: Sequence[tuple[Matrix, Matrix]], n_strata: int
) -> tuple[IntArray, list[float]]:
    """Return a group for each row, and each view's radius. Twins in any view are twins.

    A view has the rows and the `others` of `twin_radii`, in one space. Where the wide radius would
    leave few groups or a crowded one, those are tight classes or the few values of discrete
    columns. New rows will lie there too, so the safe radius holds for them.
    """
    distances: list[FloatArray] = [squared_distances(X, X) for X, _ in views]
    wide, safe = zip(*(twin_radii(X, others) for X, others in views), strict=True)

    def within(radii: Sequence[float]) -> IntArray:
        close = [each < radius for each, radius in zip(distances, radii, strict=True)]
        return _gather_round_leaders(np.logical_or.reduce(close))

    sizes = np.bincount(groups := within(wide))
    are_few = np.count_nonzero(sizes) < max(FEWEST_GROUPS, GROUPS_A_STRATUM * n_strata)
    if not (crowded := are_few | (sizes[groups] > CROWDED * len(groups))).any():
        return groups, list(wide)
    return np.where(crowded, within(safe), len(groups) + groups), list(safe)


def joined_groups(first: IntArray, second: IntArray) -> IntArray:
    """Return groups in which rows are together if they are so in either."""
    left, right = (np.unique(each, return_inverse=True)[1] for each in (first, second))
    size = 2 * len(left)
    edges = sp.csr_array((np.ones(len(left)), (left, len(left) + right)), (size, size))
    return connected_components(edges, directed=False)[1][left].astype(np.int64)
