"""Each row's k nearest candidates so far, ordered by distance and then by row number.

That order is total, so the lists do not depend on the order in which candidates arrive.
"""

from typing import NamedTuple

import numpy as np

from dtl.numerics.arrays import FloatArray, IntArray
from dtl.numerics.compiled import compiled

NOBODY = np.iinfo(np.int32).max


class Nearest(NamedTuple):
    gaps: FloatArray  # (n_rows, k): half the squared Euclidean distance, or the cosine distance
    rows: IntArray  # (n_rows, k): NOBODY in an empty place


def within(bounds: FloatArray, k: int) -> Nearest:
    """Return empty lists that admit only candidates no further than each row's bound."""
    gaps = np.repeat(bounds.astype(np.float64)[:, None], k, axis=1)
    return Nearest(gaps, np.full(gaps.shape, NOBODY, np.int32))


@compiled
def offer(gaps: FloatArray, rows: IntArray, owner: int, gap: float, row: int) -> None:
    """Put a candidate that is not yet in the owner's list in its place, if it has one."""
    place = gaps.shape[1] - 1
    if gap > gaps[owner, place] or (gap == gaps[owner, place] and row >= rows[owner, place]):
        return
    while place > 0 and (
        gap < gaps[owner, place - 1]
        or (gap == gaps[owner, place - 1] and row < rows[owner, place - 1])
    ):
        gaps[owner, place], rows[owner, place] = gaps[owner, place - 1], rows[owner, place - 1]
        place -= 1
    gaps[owner, place], rows[owner, place] = gap, row


@compiled
def merge(into: Nearest, owners: IntArray, other: Nearest) -> None:
    """Offer each list of `other` to the list of `into` that `owners` names, skipping repeats."""
    k = into.rows.shape[1]
    for at in range(len(owners)):
        owner = owners[at]
        for place in range(other.rows.shape[1]):
            gap, row = other.gaps[at, place], other.rows[at, place]
            if row == NOBODY or gap > into.gaps[owner, k - 1]:
                break
            repeats = 0
            for held in range(k):
                repeats += into.rows[owner, held] == row
            if not repeats:
                offer(into.gaps, into.rows, owner, gap, row)


@compiled
def _offer_all(gaps: FloatArray, into: Nearest) -> None:
    for owner in range(len(gaps)):
        limit = np.float32(np.inf)
        for row, gap in enumerate(gaps[owner]):
            if gap < limit:
                offer(into.gaps, into.rows, owner, gap, row)
                limit = np.float32(into.gaps[owner, -1])


def lowest(gaps: FloatArray, k: int) -> Nearest:
    """Return the k lowest entries of each row of a single-precision matrix, and their columns."""
    _offer_all(np.ascontiguousarray(gaps), found := within(np.full(len(gaps), np.inf), k))
    return found
