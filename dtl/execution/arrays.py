"""Dask arrays that are cut by rows alone, and the expressions that stages are written in.

A chunk is a dense or sparse matrix, or a record of several with the same rows. Dask's arithmetic is
wrong on sparse chunks, so all of it happens in block functions. By custom the indices `i` and `j`
count blocks of rows, and `c` is the one block of columns.
"""

import uuid
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import dask.array as da
import numpy as np
from dask.task_spec import DataNode

from dtl.execution.steps import Step, opened

FAN_IN = 8  # of a reduction; fixed, so that sums do not depend on Dask's settings


def _meta(ndim: int) -> np.ndarray:
    return np.empty((0,) * ndim, object)


def from_blocks(blocks: Sequence[Any], sizes: Sequence[int], *width: int) -> da.Array:
    """Return the array whose chunks are these blocks, which have `sizes` rows."""
    name, column = f"blocks-{uuid.uuid4().hex}", (0,) * len(width)
    keys = [(name, i, *column) for i in range(len(blocks))]
    graph = {key: DataNode(key, block) for key, block in zip(keys, blocks, strict=True)}
    chunks = tuple(map(int, sizes)), *((int(each),) for each in width)
    return da.Array(graph, name, chunks, meta=_meta(len(chunks)))


def row_starts(array: da.Array) -> np.ndarray:
    """Return the first row of each block, and the number of rows last."""
    return np.cumsum([0, *array.chunks[0]])


def row_ranges(array: da.Array) -> da.Array:
    """Return the rows' numbers, cut as the array is. Each chunk is a `range`."""
    ends = row_starts(array).tolist()
    return from_blocks([range(*each) for each in pairwise(ends)], array.chunks[0])


def cut_like(values: np.ndarray, array: da.Array) -> da.Array:
    """Return one value a row, cut as the array is."""
    return from_blocks(np.split(values, row_starts(array)[1:-1]), array.chunks[0])


def blockwise(
    function: Callable[..., Any], out: str, *indexed: Any, name: str | None = None, **sizes: Any
) -> da.Array:
    """`da.blockwise`, with the chunk sizes of the indices that change.

    For an index that `out` lacks, the function is given the list of all its blocks.
    """
    options = {"adjust_chunks": sizes, "align_arrays": False, "meta": _meta(len(out))}
    return da.blockwise(function, out, *indexed, token=name, **options)


def _piece(sent: Any, number: int) -> Any:
    return opened(sent)[number]


def pieces(sent: da.Array, count: int) -> da.Array:
    """Spread the `count` records that each block's step yielded along a new axis: "ijc".

    A `blockwise` over `j` then gets piece j of every block, and nothing else travels.
    """
    return blockwise(_piece, "ijc", sent, "ic", from_blocks(range(count), [1] * count), "j")


def _unchanged(chunk: Any, axis: Any, keepdims: bool) -> Any:
    return chunk


def _combine(step: Step, chunks: list[Any], axis: Any, keepdims: bool) -> Any:
    return chunks[0] if len(chunks) == 1 else step(chunks)


def reduction(step: Step, array: da.Array, axis: int) -> da.Array:
    """Combine the blocks along an axis in a tree, always in the same order."""
    return da.reduction(
        array,
        _unchanged,
        partial(_combine, step),
        axis=axis,
        dtype=object,
        split_every={axis: FAN_IN},
        name=step.__name__,
        concatenate=False,
        meta=_meta(array.ndim - 1),
    )
