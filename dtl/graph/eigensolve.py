"""A graph's leading eigenpairs. Workers filter slabs of columns, then combine groups of rows."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TypedDict

import numpy as np
import scipy.linalg
from scipy.sparse.csgraph import connected_components, reverse_cuthill_mckee

from dtl.errors import warn_not_converged
from dtl.execution.tasks import in_this_thread
from dtl.execution.workspace import Workspace
from dtl.graph.build import GraphBlocks
from dtl.graph.maths import spectral
from dtl.graph.maths.spectral import SLAB, Filter, Spectrum
from dtl.numerics.arrays import FloatArray, IntArray, Sparse, stack_rows

GRAPH_TOLERANCE = 1e-2
MAX_ROUNDS = 300
DENSE_BELOW = 600
GROUP_ROWS, SPLIT_ABOVE = 65_536, 8192


class StoredSpectrum(TypedDict):
    values: FloatArray
    vectors: FloatArray
    residual: float
    components: int
    component: IntArray  # of each row


class _Renumbered(TypedDict):
    affinity: Sparse
    order: IntArray


class _Columns(TypedDict):
    """One group of rows of one slab."""

    values: FloatArray


def _renumber(S: Sparse) -> _Renumbered:
    """Return S with its rows and columns in reverse Cuthill-McKee order, and that order.

    Neighbours then lie close together, so a product finds more of them in the cache.
    """
    order = reverse_cuthill_mckee(S, symmetric_mode=True)
    S = S[order]
    S.indices = np.argsort(order).astype(S.indices.dtype)[S.indices]
    S.has_sorted_indices = False
    return {"affinity": S, "order": order}


def _by_group(basis: FloatArray, image: FloatArray) -> Iterator[_Columns]:
    n_groups = 2 * -(-len(basis) // (2 * GROUP_ROWS)) if len(basis) > SPLIT_ABOVE else 1
    for start, stop in pairwise(np.linspace(0, len(basis), n_groups + 1).astype(int)):
        yield {"values": np.stack([basis[start:stop], image[start:stop]])}


def _filter_random(
    number: int, graph: _Renumbered, radius: float, width: int, seed: int
) -> Iterator[_Columns]:
    rng = np.random.default_rng([seed, number])
    return _by_group(*spectral.first_slab(graph["affinity"], radius, width, rng))


def _filter(rows: Sequence[_Columns], graph: _Renumbered, damping: Filter) -> Iterator[_Columns]:
    return _by_group(*damping(graph["affinity"], stack_rows([each["values"] for each in rows])))


def _project(group: Sequence[_Columns]) -> FloatArray:
    return spectral.inner_sums([each["values"] for each in group])


def _rotate(group: Sequence[_Columns], values: FloatArray, turn: FloatArray) -> list[_Columns]:
    """Return the slabs of the Ritz vectors, and last their squared residuals."""
    slabs, squares = spectral.ritz_rows([each["values"] for each in group], values, turn)
    return [{"values": each} for each in (*slabs, squares)]


def _leading(
    slabs: Sequence[Sequence[_Columns]], order: IntArray, rank: int, like: Sparse
) -> FloatArray:
    vectors, start = np.empty((len(order), rank), like.dtype), 0
    for group in zip(*slabs[: -(-rank // SLAB)], strict=True):
        rows = np.hstack([each["values"] for each in group])[:, :rank]
        vectors[order[start : (start := start + len(rows))]] = rows
    return vectors


def eigenpairs(workspace: Workspace, S: Sparse, rank: int, tol: float, seed: int) -> Spectrum:
    """Iterate until every wanted pair's residual is at most `tol`; warn if it never is."""
    n = S.shape[0]
    rank, n_slabs = min(rank, n), -(-(rank + max(rank // 5, 8)) // SLAB)
    if n <= max(DENSE_BELOW, 2 * n_slabs * SLAB):
        values, vectors = scipy.linalg.eigh(S.toarray().astype(np.float64), driver="evd")
        return Spectrum(values[::-1][:rank].copy(), vectors[:, ::-1][:, :rank].copy(), 0.0)
    if (radius := spectral.radius_bound(S)) == 0:
        return Spectrum(np.zeros(rank), np.eye(n, rank), 0.0)
    if n <= SPLIT_ABOVE:  # storing and sending the slabs would cost more than filtering them
        workspace = Workspace(execute=in_this_thread)
    graph = workspace.once(_renumber, S)
    start = {"radius": radius, "width": n_slabs * SLAB, "seed": seed}
    filtered = workspace.expand(_filter_random, range(n_slabs), graph=graph, **start)
    for rounds_left in reversed(range(MAX_ROUNDS)):
        groups = list(zip(*filtered, strict=True))
        sums = np.sum(workspace.map(_project, groups), axis=0)
        values, turn = spectral.rayleigh_ritz(*sums)
        rotated = workspace.expand(_rotate, groups, values=values, turn=turn)
        *slabs, ends = zip(*rotated, strict=True)
        residuals = np.sqrt(sum(each["values"] for each in ends))
        residual = float(residuals[:rank].max()) / radius
        filtered, groups = [], []  # in memory, they are twice as large as the result
        if residual <= tol or not rounds_left:
            break
        cut = float(min(values[-1], values[rank - 1] - residuals[rank - 1] - 1e-3 * radius))
        damping = Filter(radius, cut, min(radius, float(values[0] + 2 * residuals[0])))
        filtered = workspace.expand(_filter, slabs, graph=graph, damping=damping)
    if not residual <= tol:
        message = f"The eigensolve stopped at a residual of {residual:.1e}, above tol={tol:g}."
        warn_not_converged(message)
    return Spectrum(
        values[:rank].astype(S.dtype), _leading(slabs, graph["order"], rank, S), residual
    )


def _spectrum(workspace: Workspace, graph: GraphBlocks, rank: int, seed: int) -> StoredSpectrum:
    found = eigenpairs(workspace, S := graph.affinity(), rank, GRAPH_TOLERANCE, seed)
    # On a symmetric graph the strong components are the same, and need no transposed copy.
    count, component = connected_components(S, connection="strong")
    return {
        "values": found.values,
        "vectors": found.vectors.astype("float32", copy=False),
        "residual": found.residual,
        "components": count,
        "component": component,
    }


def graph_spectrum(
    workspace: Workspace, graph: GraphBlocks, rank: int, seed: int
) -> StoredSpectrum:
    with workspace.stage("eigensolve"):
        return workspace.once(_spectrum, workspace, graph, rank, seed)
