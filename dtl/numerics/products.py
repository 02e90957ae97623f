"""Products that SciPy does slowly, or with large copies."""

from typing import Any

import numpy as np

from dtl.numerics import lanes
from dtl.numerics.arrays import FloatArray, IntArray, Sparse
from dtl.numerics.compiled import compiled
from dtl.numerics.lanes import LANES

AHEAD = 48  # edges: a neighbour's row is asked for this long before it is needed
CACHE_LINE = 64
FREQUENT = 1 / 30  # a column that this share of rows has is cheaper in a dense product
DENSE_COLUMNS = ROW_CHUNK = 2048


def in_lanes(F: FloatArray) -> FloatArray:
    """Return a copy that starts on a cache line, padded with zeros to a multiple of LANES."""
    shape = len(F), -(-F.shape[1] // LANES) * LANES
    room = np.zeros(shape[0] * shape[1] + CACHE_LINE, F.dtype)
    first = -room.ctypes.data % CACHE_LINE // room.itemsize
    padded = room[first : first + shape[0] * shape[1]].reshape(shape)
    padded[:, : F.shape[1]] = F
    return padded


@compiled
def _add_product(
    indptr: IntArray,
    indices: IntArray,
    data: FloatArray,
    F: FloatArray,
    out: FloatArray,
    factors: FloatArray,
) -> None:
    a, b, c, width, last = factors[0], factors[1], factors[2], F.shape[1], len(indices) - 1
    for row in range(len(out)):
        for first in range(0, width, LANES):
            total: Any = lanes.zeros(out)  # type: ignore[call-arg]
            if b != 0:
                total = lanes.add_multiple(F, row * width + first, b, total)
            if c != 0:
                total = lanes.add_multiple(out, row * width + first, c, total)
            for at in range(indptr[row], indptr[row + 1]):
                lanes.prefetch(F, indices[np.uint64(min(at + AHEAD, last))] * width + first)
                other, weight = indices[np.uint64(at)], a * data[np.uint64(at)]
                total = lanes.add_multiple(F, other * width + first, weight, total)
            lanes.store(out, row * width + first, total)


def add_product(S: Sparse, F: FloatArray, out: FloatArray, *factors: float) -> FloatArray:
    """With factors a, b and c, set `out` to a S F + b F + c out. Both come from `in_lanes`."""
    assert S.shape == (len(out), len(F)) and F.shape[1] == out.shape[1] and not F.shape[1] % LANES
    _add_product(S.indptr, S.indices, S.data, F, out, np.array(factors, F.dtype))
    return out


def times(S: Sparse, F: FloatArray) -> FloatArray:
    """Return S F in the precision of F: the inner loop of propagation."""
    padded = in_lanes(F) if F.shape[1] % LANES else np.ascontiguousarray(F)
    product = np.empty((S.shape[0], padded.shape[1]), F.dtype)
    return add_product(S, padded, product, 1, 0, 0)[:, : F.shape[1]]


@compiled
def _row_sums(indptr: IntArray, data: FloatArray) -> FloatArray:
    sums = np.zeros(len(indptr) - 1)
    for row in range(len(sums)):
        for at in range(indptr[row], indptr[row + 1]):
            sums[row] += data[at]
    return sums


def row_sums(S: Sparse) -> FloatArray:
    """Return S 1 in double precision, with no such copy of S."""
    return _row_sums(S.indptr, S.data)


def weighted_gram(Q: FloatArray, weights: FloatArray) -> FloatArray:
    """Return Q' diag(weights) Q in double precision, for weights that are not negative."""
    gram, roots = np.zeros((Q.shape[1],) * 2), np.sqrt(weights, dtype=Q.dtype)[:, None]
    for start in range(0, len(Q), ROW_CHUNK):
        scaled = Q[start : start + ROW_CHUNK] * roots[start : start + ROW_CHUNK]
        gram += scaled.T @ scaled
    return gram


def inner_products(A: Sparse, B: Sparse) -> FloatArray:
    """Return A B' as a dense array."""
    frequent = np.bincount(B.indices, minlength=B.shape[1]) > FREQUENT * B.shape[0]
    rare, columns = np.flatnonzero(~frequent), np.flatnonzero(frequent)
    products = (A[:, rare] @ B[:, rare].T).toarray()
    for start in range(0, len(columns), DENSE_COLUMNS):
        left = A[:, columns[start : start + DENSE_COLUMNS]].toarray()
        right = left if B is A else B[:, columns[start : start + DENSE_COLUMNS]].toarray()
        products += left @ right.T
    return products
