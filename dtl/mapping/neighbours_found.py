"""How good a map is: the share of a query's true neighbours that a search of mapped rows finds.

The true vectors of the mapped rows are unknown, except for the pairs. So the measure follows the
pairs alone, and other target rows show how near a row must be to count as a true neighbour.
"""

import numpy as np

from dtl.numerics.arrays import BoolArray, FloatArray, unit_rows
from dtl.tasks.estimate import Errors

NEIGHBOURS = 10  # of a query, by the cosine


def _are_neighbours(cosines: FloatArray, to_index: FloatArray) -> BoolArray:
    """Return which rows would be among each query's nearest in an index, (queries, rows).

    `cosines` is (queries, rows), and `to_index` has the cosines to the index, (queries, index).
    """
    rank = min(NEIGHBOURS, to_index.shape[1])
    return cosines >= -np.partition(-to_index, rank - 1, axis=1)[:, rank - 1, None]


def true_neighbours(queries: FloatArray, rows: FloatArray) -> BoolArray:
    """Return which rows are as near to each query as its nearest other queries, (queries, rows)."""
    Q = unit_rows(queries)
    np.fill_diagonal(among := Q @ Q.T, -np.inf)
    return _are_neighbours(Q @ unit_rows(rows).T, among)


def missed(queries: FloatArray, index: FloatArray, mapped: FloatArray, true: BoolArray) -> Errors:
    """Return two counts for each held-out pair: the queries that miss it, and that should find it.

    A query should find a pair if `true` marks it as a neighbour. `index` has as many mapped source
    rows as there are queries, and `mapped` has the mapped source rows of the pairs.
    """
    Q = unit_rows(queries)
    found = _are_neighbours(Q @ unit_rows(mapped).T, Q @ unit_rows(index).T)
    return Errors((true & ~found).sum(axis=0) * 1.0, true.sum(axis=0) * 1.0)


def found_by_chance(n_index: int) -> float:
    """Return the share of true neighbours that a random search of `n_index` rows finds."""
    return min(NEIGHBOURS / n_index, 1)


def share_found(share_missed: float, n_index: int) -> float:
    """Return the share that a search would find, given the share that `missed` has counted.

    That count takes a query's tenth neighbour from two different samples, so even a perfect map
    seems to miss some: about 1 / sqrt(10 pi), whatever the data. This noise is independent of the
    map's error, so their squares add up. The result is scaled so that chance stays chance.
    """
    most = 1 - found_by_chance(n_index)
    noise = most / (NEIGHBOURS * np.pi)
    if most**2 <= noise:
        return 1 - share_missed
    own = max(share_missed**2 - noise, 0) * most**2 / (most**2 - noise)
    return max(1 - float(np.sqrt(own)), 0)
