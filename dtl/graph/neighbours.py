"""Exact nearest neighbours over blocks of rows."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import TypedDict

import numpy as np

from dtl.execution.workspace import Workspace
from dtl.graph.maths.search import Points, search
from dtl.graph.maths.topk import Nearest, merge, within
from dtl.numerics.arrays import FloatArray, IntArray, Matrix, stack_rows
from dtl.spaces.table import block_starts, rows_by_block


class Placed(TypedDict):
    """A block of rows in the space where they are compared."""

    X: Matrix
    n_rows: int


class Lists(TypedDict):
    """A block's `Nearest`, as it is stored."""

    gaps: FloatArray
    rows: IntArray


def stored(nearest: Nearest) -> Lists:
    return {"gaps": nearest.gaps, "rows": nearest.rows}


def loaded(lists: Lists) -> Nearest:
    """Return a copy, which may be changed."""
    return Nearest(lists["gaps"].copy(), lists["rows"].copy())


def unbounded(n_rows: int) -> FloatArray:
    return np.full(n_rows, np.inf)


def points(block: Placed, start: int, bounds: FloatArray, k: int) -> Points:
    rows: IntArray = np.arange(start, start + block["n_rows"], dtype=np.int32)
    return Points(block["X"], rows, within(bounds, k))


def _take(block: Placed, rows: IntArray) -> Matrix:
    return block["X"][rows]


def take_rows(workspace: Workspace, blocks: Sequence[Placed], rows: IntArray) -> Matrix:
    distinct, order = np.unique(rows, return_inverse=True)
    parts = workspace.map(_take, *rows_by_block(blocks, distinct))
    return stack_rows(parts)[order]


def nearest_among(
    others: Matrix, numbers: IntArray, X: Matrix, rows: IntArray, k: int, cosine: bool
) -> Nearest:
    """Return the lists of a few rows from anywhere, among `others`, whose rows are `numbers`."""
    own = Points(X, rows.astype(np.int32), within(unbounded(len(rows)), k + 1))
    hosts = Points(others, numbers.astype(np.int32), within(-unbounded(len(numbers)), 1))
    search(own, hosts, cosine)
    kept = np.argsort(own.nearest.rows == rows[:, None], axis=1, kind="stable")[:, :k]
    gaps, found = own.nearest
    return Nearest(np.take_along_axis(gaps, kept, 1), np.take_along_axis(found, kept, 1))


def nearest_to(
    block: Placed, start: int, X: Matrix, rows: IntArray, k: int, cosine: bool
) -> Nearest:
    return nearest_among(block["X"], start + np.arange(block["n_rows"]), X, rows, k, cosine)


def _search_within(block: Placed, start: int, k: int, cosine: bool) -> Lists:
    own = points(block, start, unbounded(block["n_rows"]), k)
    search(own, own, cosine)
    return stored(own.nearest)


def _search_across(
    pair: Sequence[tuple[Placed, int, Lists]], k: int, cosine: bool
) -> Iterator[Lists]:
    """What a row found in its own block bounds the search, so few candidates pass the filter."""
    left, right = (points(block, start, own["gaps"][:, -1], k) for block, start, own in pair)
    search(left, right, cosine)
    return (stored(side.nearest) for side in (left, right))


def _merge_lists(own: Lists, others: Sequence[Lists]) -> Lists:
    nearest = loaded(own)
    for other in others:
        merge(nearest, np.arange(len(nearest.rows)), loaded(other))
    return stored(nearest)


def exact_neighbours(
    workspace: Workspace, blocks: Sequence[Placed], k: int, cosine: bool
) -> list[Lists]:
    starts = block_starts(blocks)[:-1].tolist()
    own = workspace.map(_search_within, blocks, starts, k=k, cosine=cosine)
    if len(blocks) == 1:
        return own
    sides = list(zip(blocks, starts, own, strict=True))
    across = workspace.expand(_search_across, combinations(sides, 2), k=k, cosine=cosine)
    others: list[list[Lists]] = [[] for _ in blocks]
    for numbers, found in zip(combinations(range(len(blocks)), 2), across, strict=True):
        for number, lists in zip(numbers, found, strict=True):
            others[number].append(lists)
    return workspace.map(_merge_lists, own, others)
