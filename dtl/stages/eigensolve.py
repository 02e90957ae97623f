"""A graph's leading eigenpairs, with the filter's slabs of columns spread over the workers."""

from collections.abc import Sequence

from scipy.sparse.csgraph import connected_components

from dtl.numerics.arrays import FloatArray, Sparse, stack_rows
from dtl.numerics.spectral import Filter, Slabs, Spectrum, filter_slab, subspace_iteration
from dtl.stages.graph import GraphBlocks
from dtl.stages.workspace import Workspace
from dtl.store.records import Block

GRAPH_TOLERANCE = 1e-2


def _filter(slab: FloatArray, blocks: Sequence[Block], polynomial: Filter) -> Block:
    S = stack_rows([block["affinity"] for block in blocks])
    return dict(zip(("basis", "image"), filter_slab(S, slab, polynomial), strict=True))


def eigenpairs(
    workspace: Workspace, S: Sparse, blocks: Sequence[Block], rank: int, tol: float, seed: int
) -> Spectrum:
    """`blocks` hold the rows of S where the workers can read them."""

    def filter_slabs(slabs: Slabs, polynomial: Filter) -> list[tuple[FloatArray, FloatArray]]:
        filtered = workspace.map(_filter, slabs, blocks=blocks, polynomial=polynomial)
        slabs.clear()  # each is as large as a fifth of the result
        return [(block["basis"], block["image"]) for block in filtered]

    return subspace_iteration(S, rank, tol, seed, filter_slabs)


def _spectrum(workspace: Workspace, graph: GraphBlocks, rank: int, seed: int) -> Block:
    found = eigenpairs(workspace, S := graph.affinity(), graph.blocks, rank, GRAPH_TOLERANCE, seed)
    found = found._replace(vectors=found.vectors.astype("float32", copy=False))
    return found._asdict() | {"components": connected_components(S, connection="strong")[0]}


def graph_spectrum(workspace: Workspace, graph: GraphBlocks, rank: int, seed: int) -> Block:
    """Return the fields of `Spectrum`, and the number of the graph's `components`."""
    with workspace.stage("eigensolve"):
        return workspace.once(_spectrum, workspace, graph, rank, seed)
