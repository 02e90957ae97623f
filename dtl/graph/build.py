"""A domain's rows to its normalised neighbour graph, block by block."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, TypedDict

import numpy as np
import scipy.sparse as sp

from dtl.execution.workspace import Workspace
from dtl.graph.approximate import approximate_neighbours
from dtl.graph.maths.weights import edge_weights, normalised
from dtl.graph.neighbours import Lists, Placed, exact_neighbours, loaded
from dtl.numerics.arrays import FloatArray, IntArray, Sparse, stack_rows, unit_rows
from dtl.spaces.codebook import Codebook, RowBlock
from dtl.spaces.space import Space
from dtl.spaces.table import StoredTable, block_starts

# Up to these rows, approximate search saves nothing; see docs/benchmarks.md
DENSE_CROSSOVER, SPARSE_CROSSOVER = 30_000, 200_000


class GraphRows(TypedDict):
    affinity: Sparse
    degrees: FloatArray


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
    """Similarity between documents is noisy, most of all on raw words, so they need more."""
    if unreduced:
        return int(np.clip(1.5 * np.sqrt(n_rows), 30, 100))
    return 30 if documents else 10


def _place(block: RowBlock, codebook: Codebook, space: Space, cosine: bool) -> Placed:
    X = space.apply(codebook.encode(block, wanted=[space.reads]))
    return {"X": unit_rows(X) if cosine else X, "n_rows": block["n_rows"]}


def _send_edges(lists: Lists, starts: IntArray, cosine: bool) -> Iterator[_Edges]:
    """Yield, for each block, the edges that end in it."""
    edges = edge_weights(loaded(lists), int(starts[-1]), cosine).tocsc().tocoo()
    packed = np.stack([edges.col, edges.row, edges.data.view(np.int32)], axis=1, dtype=np.int32)
    return ({"edges": packed[a:b]} for a, b in pairwise(np.searchsorted(edges.col, starts)))


def _symmetrise(
    lists: Lists, incoming: Sequence[_Edges], start: int, starts: IntArray, cosine: bool
) -> GraphRows:
    outgoing = edge_weights(loaded(lists), int(starts[-1]), cosine)
    pieces = [piece["edges"] for piece in incoming]
    ends, origins, bits = np.ascontiguousarray(np.concatenate(pieces).T)
    origins += np.repeat(starts[:-1], [len(piece) for piece in pieces]).astype(np.int32)
    back = sp.csr_array((bits.view(np.float32), (ends - start, origins)), shape=outgoing.shape)
    weights = (outgoing.sorted_indices() + back) * np.float32(0.5)
    return {"affinity": weights, "degrees": weights.astype(np.float64).sum(axis=1)}


def _normalise(block: GraphRows, start: int, degrees: FloatArray) -> GraphRows:
    return {"affinity": normalised(block["affinity"], start, degrees), "degrees": block["degrees"]}


def laplacian_blocks(
    workspace: Workspace, lists: Sequence[Lists], starts: IntArray, cosine: bool
) -> list[GraphRows]:
    firsts, shared = starts[:-1].tolist(), {"starts": starts, "cosine": cosine}
    incoming = zip(*workspace.expand(_send_edges, lists, **shared), strict=True)
    weights = workspace.map(_symmetrise, lists, incoming, firsts, **shared)
    degrees = np.concatenate([block["degrees"] for block in weights])
    return workspace.map(_normalise, weights, firsts, degrees=degrees)


def build_graph(
    workspace: Workspace, table: StoredTable, space: Space, k: int, cosine: bool, seed: int
) -> GraphBlocks:
    k = max(1, min(k, table.codebook.n_rows - 1))
    with workspace.stage("knn"):
        placed = workspace.map(
            _place, table.blocks, codebook=table.codebook, space=space, cosine=cosine
        )
        search = table.settings.search
        crossover = SPARSE_CROSSOVER if space.sparse else DENSE_CROSSOVER
        if search == "exact" or (search == "auto" and table.codebook.n_rows <= crossover):
            lists, recall = exact_neighbours(workspace, placed, k, cosine), None
        else:
            lists, recall = approximate_neighbours(workspace, placed, k, cosine, seed)
    with workspace.stage("laplacian"):
        return GraphBlocks(laplacian_blocks(workspace, lists, block_starts(placed), cosine), recall)
