"""A domain's rows to its normalised neighbour graph, block by block."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, TypedDict

import numpy as np
import scipy.sparse as sp
from dask.array.core import Array

from dtl.execution.arrays import blockwise, from_blocks, pieces, row_ranges, row_starts
from dtl.execution.workspace import Workspace
from dtl.graph.approximate import approximate_neighbours, worth_approximating
from dtl.graph.maths.weights import edge_weights, normalised
from dtl.graph.neighbours import Lists, exact_neighbours, loaded
from dtl.numerics.arrays import FloatArray, IntArray, Matrix, Sparse, stack_rows, unit_rows
from dtl.spaces.codebook import Codebook, RowBlock
from dtl.spaces.space import Space
from dtl.spaces.table import StoredTable

# Up to these rows, approximate search saves nothing; see docs/benchmarks.md
DENSE_CROSSOVER, SPARSE_CROSSOVER = 30_000, 200_000
FEW_BLOCKS, ROWS_A_PARCEL = 32, 1000  # storing a parcel costs as much as about 50 rows


class GraphRows(TypedDict):
    affinity: Sparse
    degrees: FloatArray


class _Weights(TypedDict):
    weights: Sparse
    sums: FloatArray


class _Edges(TypedDict):
    edges: IntArray  # (n_edges, 3): the end, the origin, and the weight's bits


class GraphBlocks(NamedTuple):
    """Row blocks of S = D^-1/2 W D^-1/2. The Laplacian is diag(S 1) - S."""

    blocks: Sequence[GraphRows]
    recall: float | None = None  # of the neighbour search, on a sample; None if it was exact

    def affinity(self) -> Sparse:
        return stack_rows([block["affinity"] for block in self.blocks])

    def degrees(self) -> FloatArray:
        """Return D, the degrees before normalisation."""
        return np.concatenate([block["degrees"] for block in self.blocks])


def usual_neighbours(n_rows: int, documents: bool, unreduced: bool) -> int:
    """Return the default number of neighbours of each row in the graph.

    Documents get more, as similarity between them is noisy, most of all on `unreduced` words.
    """
    if unreduced:
        return int(np.clip(1.5 * np.sqrt(n_rows), 30, 100))
    return 30 if documents else 10


def _joined(blocks: Sequence[RowBlock]) -> list[list[RowBlock]]:
    """Return the blocks in consecutive groups, so that very many small ones are joined.

    Every block of a graph sends a parcel of edges to every other. Once they are joined, the number
    of parcels grows no faster than the rows.
    """
    starts = np.cumsum([0, *(block["n_rows"] for block in blocks)])
    most = max(FEW_BLOCKS, int(np.sqrt(starts[-1] / ROWS_A_PARCEL)))
    if len(blocks) <= most:
        return [[block] for block in blocks]
    firsts = np.unique(starts[:-1] * most // starts[-1], return_index=True)[1]
    return [list(blocks[a:b]) for a, b in pairwise([*firsts, len(blocks)])]


def _place(blocks: Sequence[RowBlock], codebook: Codebook, space: Space, cosine: bool) -> Matrix:
    X = stack_rows([space.apply(codebook.encode(each, wanted=[space.reads])) for each in blocks])
    return unit_rows(X) if cosine else X


def _send_edges(lists: Lists, starts: IntArray, cosine: bool) -> Iterator[_Edges]:
    """Yield, for each block, the edges that end in it."""
    edges = edge_weights(loaded(lists), int(starts[-1]), cosine).tocsc().tocoo()
    packed = np.stack([edges.col, edges.row, edges.data.view(np.int32)], axis=1, dtype=np.int32)
    return ({"edges": packed[a:b]} for a, b in pairwise(np.searchsorted(edges.col, starts)))


def _symmetrise(
    lists: Lists, incoming: Sequence[_Edges], rows: range, starts: IntArray, cosine: bool
) -> _Weights:
    outgoing = edge_weights(loaded(lists), int(starts[-1]), cosine)
    edges = [piece["edges"] for piece in incoming]
    ends, origins, bits = np.ascontiguousarray(np.concatenate(edges).T)
    origins += np.repeat(starts[:-1], [len(piece) for piece in edges]).astype(np.int32)
    entries = bits.view(np.float32), (ends - rows.start, origins)
    weights = outgoing.sorted_indices() + sp.csr_array(entries, shape=outgoing.shape)
    weights *= np.float32(0.5)
    return {"weights": weights, "sums": weights.astype(np.float64).sum(axis=1)}


def _all_degrees(blocks: Sequence[_Weights]) -> FloatArray:
    return np.concatenate([block["sums"] for block in blocks])


def _normalise(block: _Weights, rows: range, degrees: FloatArray) -> GraphRows:
    affinity = normalised(block["weights"], rows.start, degrees)
    return {"affinity": affinity, "degrees": block["sums"]}


def normalised_graph(workspace: Workspace, lists: Array, cosine: bool) -> Array:
    """Return shape (n_rows, n_rows), cut as the lists are, with the `GraphRows` of each block."""
    rows, shared = row_ranges(lists), {"starts": row_starts(lists), "cosine": cosine}
    sent = blockwise(workspace.kept(_send_edges, **shared), "ic", lists, "ic")
    given = lists, "ic", pieces(sent, lists.numblocks[0]), "jic", rows, "i"
    weights = blockwise(workspace.kept(_symmetrise, **shared), "ic", *given, c=lists.shape[0])
    degrees = blockwise(workspace.kept(_all_degrees), "c", weights, "ic")
    return blockwise(workspace.kept(_normalise), "ic", weights, "ic", rows, "i", degrees, "c")


def _graph_blocks(
    workspace: Workspace,
    blocks: Sequence[RowBlock],
    codebook: Codebook,
    space: Space,
    k: int,
    cosine: bool,
    seed: int | None,
) -> list[Any]:
    """Return the graph's blocks. With a seed the search is approximate, and its recall follows."""
    joined = _joined(blocks)
    sizes = [sum(block["n_rows"] for block in each) for each in joined]
    place = workspace.kept(_place, codebook=codebook, space=space, cosine=cosine)
    width = len(space.columns) if space.components is None else space.components.shape[1]
    X = blockwise(place, "ic", from_blocks(joined, sizes, codebook.n_features), "ic", c=width)
    if seed is None:
        (lists,), recall = workspace.compute(exact_neighbours(workspace, X, k, cosine)), []
    else:
        lists, recall = workspace.compute(*approximate_neighbours(workspace, X, k, cosine, seed))
    with workspace.stage("laplacian"):
        graph = normalised_graph(workspace, from_blocks(lists, sizes, k), cosine)
        return workspace.compute(graph)[0] + recall


def build_graph(
    workspace: Workspace, table: StoredTable, space: Space, k: int, cosine: bool, seed: int
) -> GraphBlocks:
    n_rows, search = table.codebook.n_rows, table.settings.search
    k, crossover = max(1, min(k, n_rows - 1)), SPARSE_CROSSOVER if space.sparse else DENSE_CROSSOVER
    wanted = search == "approximate" or (search == "auto" and n_rows > crossover)
    approximate = wanted and worth_approximating(n_rows, k)
    given = table.blocks, table.codebook, space, k, cosine, seed if approximate else None
    with workspace.stage("knn"):
        blocks = workspace.once_in_blocks(_graph_blocks, workspace, *given)
    return GraphBlocks(blocks[:-1], blocks[-1]["recall"]) if approximate else GraphBlocks(blocks)
