"""How good a map is: the share of a query's true neighbours that a search of mapped rows finds."""

import numpy as np

from dtl.numerics.arrays import BoolArray, FloatArray, IntArray, unit_rows
from dtl.tasks.estimate import Errors

NEIGHBOURS = 10  # of a query, by the cosine


def _are_neighbours(cosines: FloatArray, to_index: FloatArray, share: float) -> BoolArray:
    """Mark each query's rows that are as near to it as the nearest `share` of an index is."""
    rank = int(np.clip(round(share * to_index.shape[1]), 1, to_index.shape[1]))
    return cosines >= -np.partition(-to_index, rank - 1, axis=1)[:, rank - 1, None]


def true_neighbours(Y: FloatArray, queries: IntArray, rows: IntArray, share: float) -> BoolArray:
    """Mark, for each query, which of the `rows` are its neighbours; shape (queries, rows).

    All are rows of the target's sample Y. The other queries stand for the index's true vectors,
    which are unknown. A query's neighbours are the nearest `share` of the index.
    """
    Q = unit_rows(Y[queries])
    np.fill_diagonal(among := Q @ Q.T, -np.inf)
    return _are_neighbours(Q @ unit_rows(Y[rows]).T, among, share)


def missed(queries: FloatArray, index: FloatArray, mapped: FloatArray, true: BoolArray) -> Errors:
    """Return, for each held-out pair, how many queries miss it, of those that it is a neighbour of.

    `index` has mapped source rows, and `mapped` those of the pairs. Summed over the pairs, the
    ratio is the share of all true neighbours that are missed.
    """
    Q = unit_rows(queries)
    found = _are_neighbours(
        Q @ unit_rows(mapped).T, Q @ unit_rows(index).T, NEIGHBOURS / len(index)
    )
    return Errors((true & ~found).sum(axis=0) * 1.0, true.sum(axis=0) * 1.0)
