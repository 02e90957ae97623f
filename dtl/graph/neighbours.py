"""Exact nearest neighbours, as an expression on a Dask array of rows."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, TypedDict

import numpy as np
from dask.array.core import Array

from dtl.execution.arrays import blockwise, reduction, row_ranges
from dtl.execution.steps import Step, opened
from dtl.execution.workspace import Workspace
from dtl.graph.maths.search import Points, search
from dtl.graph.maths.topk import Nearest, merge, within
from dtl.numerics.arrays import FloatArray, IntArray, Matrix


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


def numbers(rows: range) -> IntArray:
    return np.arange(rows.start, rows.stop, dtype=np.int32)


def merge_lists(parts: Sequence[Lists]) -> Lists:
    nearest = loaded(parts[0])
    for other in parts[1:]:
        merge(nearest, np.arange(len(nearest.rows)), loaded(other))
    return stored(nearest)


def _search_within(X: Matrix, rows: range, k: int, cosine: bool) -> Lists:
    own = Points(X, numbers(rows), within(unbounded(len(rows)), k))
    search(own, own, cosine)
    return stored(own.nearest)


def _search_across(left: Sequence[Any], right: Sequence[Any], cosine: bool) -> Iterator[Lists]:
    """Return, for each of two blocks, its rows' nearest neighbours in the other.

    The neighbours that a row has in its own block bound the search, so few candidates are kept.
    """
    sides = []
    for rows, X, own in (left, right):
        gaps = own["gaps"]
        sides.append(Points(X, numbers(rows), within(gaps[:, -1], gaps.shape[1])))
    search(sides[0], sides[1], cosine)
    return (stored(side.nearest) for side in sides)


def _above_diagonal(step: Step, *chunks: Any) -> Any:
    """Return the search across two blocks, or None unless the left one comes first.

    One search serves both blocks, so each pair is searched only once.
    """
    left, right = list(chunks[:3]), list(chunks[3:])
    return step(left, right) if left[0].start < right[0].start else None


def _found_for(own: Any, above: Any, below: Any) -> Any:
    """Return what block i found in block j."""
    if above is not None:
        return opened(above)[0]
    return own if below is None else opened(below)[1]


def exact_neighbours(workspace: Workspace, X: Array, k: int, cosine: bool) -> Array:
    """Return shape (n_rows, k), cut as `X` is, with the `Lists` of each block."""
    rows, step = row_ranges(X), workspace.kept(_search_within, k=k, cosine=cosine)
    own = blockwise(step, "ic", X, "ic", rows, "i", c=k)
    if X.numblocks[0] == 1:
        return own
    step = workspace.kept(_search_across, cosine=cosine)
    left, right = ((rows, i, X, f"{i}c", own, f"{i}c") for i in "ij")
    across = blockwise(
        partial(_above_diagonal, step), "ijc", *left, *right, name=step.__name__, c=k
    )
    found = blockwise(_found_for, "ijc", own, "ic", across, "ijc", across, "jic", j=1)
    return reduction(workspace.kept(merge_lists), found, axis=1)
