"""Dask arrays that are cut by rows alone, and the expressions that stages are written in.

A chunk is a dense or sparse matrix, or a record of several with the same rows. Dask's arithmetic is
wrong on sparse chunks, so all of it happens in block functions. By custom the indices `i` and `j`
count blocks of rows, and `c` is the one block of columns.

They are always arrays of plain task graphs. Under Dask's `array.query-planning`, the names in
`dask.array` itself mean another class, which would rewrite the steps.
"""

import uuid
from collections.abc import Callable, Sequence
from itertools import pairwise, product
from typing import Any

import numpy as np
from dask.array.blockwise import blockwise as dask_blockwise
from dask.array.core import Array
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Alias, DataNode, List, Task, TaskRef

from dtl.execution.steps import Step, opened

FAN_IN = 8  # of a reduction; fixed, so that sums do not depend on Dask's settings


def _meta(ndim: int) -> np.ndarray:
    return np.empty((0,) * ndim, object)


def from_blocks(blocks: Sequence[Any], sizes: Sequence[int], *width: int) -> Array:
    """Return the array whose chunks are these blocks, which have `sizes` rows."""
    name, column = f"blocks-{uuid.uuid4().hex}", (0,) * len(width)
    keys = [(name, i, *column) for i in range(len(blocks))]
    graph = {key: DataNode(key, block) for key, block in zip(keys, blocks, strict=True)}
    chunks = tuple(map(int, sizes)), *((int(each),) for each in width)
    return Array(graph, name, chunks, meta=_meta(len(chunks)))


def row_starts(array: Array) -> np.ndarray:
    """Return the first row of each block, and the number of rows last."""
    return np.cumsum([0, *array.chunks[0]])


def row_ranges(array: Array) -> Array:
    """Return the rows' numbers, cut as the array is. Each chunk is a `range`."""
    ends = row_starts(array).tolist()
    return from_blocks([range(*each) for each in pairwise(ends)], array.chunks[0])


def cut_like(values: np.ndarray, array: Array) -> Array:
    """Return one value a row, cut as the array is."""
    return from_blocks(np.split(values, row_starts(array)[1:-1]), array.chunks[0])


def blockwise(
    function: Callable[..., Any], out: str, *indexed: Any, name: str | None = None, **sizes: Any
) -> Array:
    """Return `da.blockwise` of the function. `sizes` has the chunks of indices that change.

    For an index that `out` lacks, the function is given the list of all its blocks.
    """
    options = {"adjust_chunks": sizes, "align_arrays": False, "meta": _meta(len(out))}
    return dask_blockwise(function, out, *indexed, token=name, **options)


def _piece(sent: Any, number: int) -> Any:
    return opened(sent)[number]


def pieces(sent: Array, count: int) -> Array:
    """Spread the `count` records that each block's step yielded along a new axis: "ijc".

    A `blockwise` over `j` then gets piece j of every block, and nothing else travels.
    """
    return blockwise(_piece, "ijc", sent, "ic", from_blocks(range(count), [1] * count), "j")


def _with_layer(array: Any, name: str, layer: Any) -> HighLevelGraph:
    return HighLevelGraph.from_collections(name, layer, [array])


def _named(array: Array, name: str, keys: Sequence[Any], chunks: Any) -> Array:
    """Return the array whose blocks, in order, are the results of these keys of another."""
    places = product(*(range(len(sizes)) for sizes in chunks))
    layer = {(name, *at): Alias((name, *at), key) for at, key in zip(places, keys, strict=True)}
    graph = _with_layer(array, name, layer)
    return Array(graph, name, chunks, meta=_meta(len(chunks)))


def first_block(array: Array) -> Array:
    chunks = tuple(sizes[:1] for sizes in array.chunks)
    return _named(array, f"first-{array.name}", [(array.name, *[0] * array.ndim)], chunks)


def from_callers_array(X: Any) -> Array:
    """Return a Dask array of either class as an array of a plain graph."""
    if isinstance(X, Array):
        return X
    X = X.optimize()
    return Array(X.__dask_graph__(), X.name, X.chunks, meta=_meta(X.ndim))


def reduction(step: Step, array: Array, axis: int) -> Array:
    """Return the blocks combined along an axis, in a tree and always in the same order."""
    name, tree = f"{step.__name__}-{uuid.uuid4().hex}", dict[Any, Task]()

    def combined(keys: list[Any]) -> Any:
        if len(keys) > FAN_IN:
            return combined([combined(keys[i : i + FAN_IN]) for i in range(0, len(keys), FAN_IN)])
        if len(keys) == 1:
            return keys[0]
        key = name, len(tree)
        tree[key] = Task(key, step, List(*map(TaskRef, keys)))
        return key

    chunks = array.chunks[:axis] + array.chunks[axis + 1 :]
    roots = [
        combined([(array.name, *at[:axis], i, *at[axis:]) for i in range(array.numblocks[axis])])
        for at in product(*(range(len(sizes)) for sizes in chunks))
    ]
    if tree:
        graph = _with_layer(array, name, tree)
        array = Array(graph, name, ((1,) * len(tree),), meta=_meta(1))
    return _named(array, f"combined-{uuid.uuid4().hex}", roots, chunks)
