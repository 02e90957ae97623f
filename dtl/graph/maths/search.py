"""Exact nearest neighbours between two blocks of rows.

Each distance is computed once and offered to both of its rows. Its value depends on those two
rows alone, to the last bit, so ties break the same way under any chunking.
"""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from dtl.graph.maths.topk import Nearest, offer, within
from dtl.numerics.arrays import FloatArray, IntArray, Matrix, Sparse, squared_norms
from dtl.numerics.compiled import compiled, vectorised

DENSE_TILE = 512
SPARSE_TILE = 2048
RUN = 64  # products that are tested together, in SIMD lanes, before any is looked at
FREQUENT = 1 / 16  # a column in more than this share of a tile's rows is cheaper held dense


class Points(NamedTuple):
    """Rows to search, with their numbers in the whole table and their lists so far."""

    X: Matrix  # of unit length or zero, for the cosine
    rows: IntArray
    nearest: Nearest


@vectorised
def half_squared_distance(X: FloatArray, i: int, Y: FloatArray, j: int) -> float:
    total = 0.0
    for column in range(X.shape[1]):
        difference = np.float64(X[i, column]) - np.float64(Y[j, column])
        total += difference * difference
    return total / 2


@compiled
def _any_near(
    products: FloatArray, halves: FloatArray, limits: FloatArray, half: float, limit: float
) -> bool:
    found = False
    for j in range(len(products)):
        gap = (half + halves[j]) - products[j]
        found |= (gap <= limit) | (gap <= limits[j])
    return found


class _Tile(NamedTuple):
    X: FloatArray
    rows: IntArray
    gaps: FloatArray
    neighbours: IntArray
    halves: FloatArray  # half the squared length, less the product's rounding error
    extras: FloatArray


@compiled
def _scan_dense(products: FloatArray, a: _Tile, b: _Tile, scale: float, same: bool) -> None:
    """Use the rounded products as a filter only, and measure whatever passes exactly."""
    last = a.gaps.shape[1] - 1
    limits = (b.gaps[:, last] * scale).astype(np.float32)
    for i in range(len(a.rows)):
        limit = np.float32(a.gaps[i, last] * scale)
        for begin in range(i + 1 if same else 0, len(b.rows), RUN):
            end = min(begin + RUN, len(b.rows))
            if not _any_near(
                products[i, begin:end], b.halves[begin:end], limits[begin:end], a.halves[i], limit
            ):
                continue
            for j in range(begin, end):
                rough = (a.halves[i] + b.halves[j]) - products[i, j]
                if rough > limit and rough > limits[j]:
                    continue
                gap = half_squared_distance(a.X, i, b.X, j) + (a.extras[i] + b.extras[j])
                offer(a.gaps, a.neighbours, i, gap, b.rows[j])
                offer(b.gaps, b.neighbours, j, gap, a.rows[i])
                limit = np.float32(a.gaps[i, last] * scale)
                limits[j] = b.gaps[j, last] * scale


def _dense_tiles(
    points: Points, cosine: bool, centre: FloatArray, unit: float
) -> list[tuple[FloatArray, _Tile]]:
    X = np.ascontiguousarray(points.X)
    rounded = ((X - centre) * unit).astype(np.float32, copy=False)
    rounding = np.finfo(np.float32).eps * (8 + 4 * np.sqrt(X.shape[1]))
    # A zero row is at cosine distance 1 from every row: half of it is not in the difference.
    extras = 0.5 * ~X.any(axis=1) if cosine else np.zeros(len(X))
    halves = (squared_norms(rounded) / 2 + extras * unit**2) * (1 - rounding)
    fields: list[Any] = [X, points.rows, *points.nearest, halves.astype(np.float32), extras]
    cuts = [slice(start, start + DENSE_TILE) for start in range(0, len(X), DENSE_TILE)]
    return [(rounded[cut], _Tile(*(field[cut] for field in fields))) for cut in cuts]


def _search_dense(left: Points, right: Points, cosine: bool) -> None:
    # Centred and scaled, so that neither an offset nor a unit defeats single precision.
    centre = left.X[:DENSE_TILE].mean(axis=0)
    spread = max(float(side.X.max()) - float(side.X.min()) for side in (left, right))
    unit = 2.0 ** -np.ceil(np.log2(spread)) if spread else 1.0
    tiles = _dense_tiles(left, cosine, centre, float(unit))
    others = tiles if right is left else _dense_tiles(right, cosine, centre, float(unit))
    for first, (A, a) in enumerate(tiles):
        for B, b in others[first if right is left else 0 :]:
            _scan_dense(A @ B.T, a, b, unit**2, a is b)


class _Index(NamedTuple):
    """A tile's columns: the rare ones as posting lists, the frequent ones dense."""

    indptr: IntArray
    rows: IntArray
    data: FloatArray
    slots: IntArray
    frequent: FloatArray


@compiled
def _half_squares(indptr: IntArray, data: FloatArray) -> FloatArray:
    """Summed in the order of the products, so that duplicate rows are at distance 0 exactly."""
    sums = np.zeros(len(indptr) - 1, data.dtype)
    for row in range(len(sums)):
        for at in range(indptr[row], indptr[row + 1]):
            sums[row] += data[at] * data[at]
        sums[row] /= 2
    return sums


@compiled
def _add_multiple(total: FloatArray, weight: float, column: FloatArray) -> None:
    for j in range(len(total)):
        total[j] += weight * column[j]


@compiled
def _scan_sparse(
    indptr: IntArray, indices: IntArray, index: _Index, a: _Tile, b: _Tile, shift: int
) -> None:
    """Row i of `a` meets the rows of `b` from i + shift on."""
    last, n = a.gaps.shape[1] - 1, len(b.rows)
    products, limits = np.empty(n, a.X.dtype), b.gaps[:, last].astype(a.X.dtype)
    own = np.empty(1, a.X.dtype)
    for i in range(min(len(a.rows), n - shift)):
        first = max(i + shift, 0)
        products[:] = 0
        for at in range(indptr[i], indptr[i + 1]):
            column, weight = indices[at], a.X[at]
            if index.slots[column] >= 0:
                _add_multiple(products[first:], weight, index.frequent[index.slots[column], first:])
                continue
            for post in range(np.uint64(index.indptr[column]), np.uint64(index.indptr[column + 1])):
                products[np.uint64(index.rows[post])] += weight * index.data[post]
        own[0] = a.gaps[i, last]
        for begin in range(first, n, RUN):
            end = min(begin + RUN, n)
            if not _any_near(
                products[begin:end], b.halves[begin:end], limits[begin:end], a.halves[i], own[0]
            ):
                continue
            for j in range(begin, end):
                gap = (a.halves[i] + b.halves[j]) - products[j]
                if gap <= own[0]:
                    offer(a.gaps, a.neighbours, i, max(gap, 0.0), b.rows[j])
                    own[0] = a.gaps[i, last]
                if gap <= limits[j]:
                    offer(b.gaps, b.neighbours, j, max(gap, 0.0), a.rows[i])
                    limits[j] = b.gaps[j, last]


def _index(X: Sparse) -> _Index:
    columns = sp.csc_array(X)
    frequent = np.flatnonzero(np.diff(columns.indptr) > FREQUENT * X.shape[0])
    slots = np.full(X.shape[1], -1, np.int32)
    slots[frequent] = np.arange(len(frequent))
    held_dense = np.ascontiguousarray(columns[:, frequent].T.toarray())
    return _Index(columns.indptr, columns.indices, columns.data, slots, held_dense)


def _sparse_tile(points: Points, cut: slice, X: Sparse, cosine: bool) -> _Tile:
    halves = np.full(X.shape[0], 0.5, X.dtype) if cosine else _half_squares(X.indptr, X.data)
    gaps, neighbours = points.nearest
    return _Tile(X.data, points.rows[cut], gaps[cut], neighbours[cut], halves, halves)


def _search_sparse(left: Points, right: Points, cosine: bool) -> None:
    A: Sparse = left.X
    a = _sparse_tile(left, slice(None), A, cosine)
    for start in range(0, right.X.shape[0], SPARSE_TILE):
        cut = slice(start, start + SPARSE_TILE)
        B = right.X[cut]
        shift = 1 - start if right is left else -A.shape[0]
        _scan_sparse(A.indptr, A.indices, _index(B), a, _sparse_tile(right, cut, B, cosine), shift)


def search(left: Points, right: Points, cosine: bool) -> None:
    """Update both blocks' lists in place. Pass one object twice to search within a block.

    Sparse rows must have sorted indices and no repeated entry.
    """
    if len(left.rows) and len(right.rows):
        (_search_sparse if sp.issparse(left.X) else _search_dense)(left, right, cosine)


def nearest_among(
    others: Matrix, numbers: IntArray, X: Matrix, rows: IntArray, k: int, cosine: bool
) -> Nearest:
    """Return the lists of a few rows from anywhere, among `others`, whose rows are `numbers`."""
    own = Points(X, rows.astype(np.int32), within(np.full(len(rows), np.inf), k + 1))
    hosts = Points(others, numbers.astype(np.int32), within(np.full(len(numbers), -np.inf), 1))
    search(own, hosts, cosine)
    kept = np.argsort(own.nearest.rows == rows[:, None], axis=1, kind="stable")[:, :k]
    gaps, found = own.nearest
    return Nearest(np.take_along_axis(gaps, kept, 1), np.take_along_axis(found, kept, 1))
