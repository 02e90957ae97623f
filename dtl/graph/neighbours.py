"""Exact nearest neighbours over blocks of prepared rows: {"X": ..., "n_rows": ...}."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from dtl.execution.workspace import Workspace
from dtl.graph.maths.search import Points, search
from dtl.graph.maths.topk import Nearest, merge, within
from dtl.numerics.arrays import FloatArray, IntArray, Matrix, stack_rows
from dtl.spaces.table import block_starts, rows_by_block
from dtl.store.records import Block


def unbounded(n_rows: int) -> FloatArray:
    return np.full(n_rows, np.inf)


def points(block: Block, start: int, bounds: FloatArray, k: int) -> Points:
    rows: IntArray = np.arange(start, start + block["n_rows"], dtype=np.int32)
    return Points(block["X"], rows, within(bounds, k))


def _take(block: Block, rows: IntArray) -> Block:
    return {"X": block["X"][rows]}


def take_rows(workspace: Workspace, blocks: Sequence[Block], rows: IntArray) -> Matrix:
    distinct, order = np.unique(rows, return_inverse=True)
    parts = workspace.map(_take, *rows_by_block(blocks, distinct))
    return stack_rows([part["X"] for part in parts])[order]


def nearest_to(block: Block, start: int, X: Matrix, rows: IntArray, k: int, cosine: bool) -> Block:
    """Return the lists, within one block, of a few rows from anywhere."""
    others = points(block, start, -unbounded(block["n_rows"]), 1)
    if "rows" in block:
        others = others._replace(rows=block["rows"].astype(np.int32))
    search(
        own := Points(X, rows.astype(np.int32), within(unbounded(len(rows)), k + 1)), others, cosine
    )
    kept = np.argsort(own.nearest.rows == rows[:, None], axis=1, kind="stable")[:, :k]
    return {key: np.take_along_axis(each, kept, 1) for key, each in own.nearest._asdict().items()}


def _search_within(block: Block, start: int, k: int, cosine: bool) -> Block:
    own = points(block, start, unbounded(block["n_rows"]), k)
    search(own, own, cosine)
    return own.nearest._asdict()


def _search_across(
    pair: Sequence[tuple[Block, int, Block]], k: int, cosine: bool
) -> Iterator[Block]:
    """What a row found in its own block bounds the search, so few candidates pass the filter."""
    left, right = (points(block, start, own["gaps"][:, -1], k) for block, start, own in pair)
    search(left, right, cosine)
    return (side.nearest._asdict() for side in (left, right))


def _merge_lists(own: Block, others: Sequence[Block]) -> Block:
    nearest = Nearest(own["gaps"].copy(), own["rows"].copy())
    for other in others:
        merge(nearest, np.arange(len(nearest.rows)), Nearest(**other))
    return nearest._asdict()


def exact_neighbours(
    workspace: Workspace, blocks: Sequence[Block], k: int, cosine: bool
) -> list[Block]:
    """Return each block's lists, as the fields of `Nearest`."""
    starts = block_starts(blocks)[:-1].tolist()
    own = workspace.map(_search_within, blocks, starts, k=k, cosine=cosine)
    if len(blocks) == 1:
        return own
    sides = list(zip(blocks, starts, own, strict=True))
    across = workspace.expand(_search_across, combinations(sides, 2), k=k, cosine=cosine)
    others: list[list[Block]] = [[] for _ in blocks]
    for numbers, found in zip(combinations(range(len(blocks)), 2), across, strict=True):
        for number, lists in zip(numbers, found, strict=True):
            others[number].append(lists)
    return workspace.map(_merge_lists, own, others)
