"""Approximate nearest neighbours: each row is compared exactly with the rows of a few cells.

Rows are regrouped by cell, so that every comparison is the exact search's dense product. A sample
of true neighbours sets how many cells a row visits, and another measures the recall reached.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TypedDict

import numpy as np

from dtl.execution.workspace import Workspace
from dtl.graph.maths.cells import Cells, fit_cells, probes_needed
from dtl.graph.maths.search import Points, search
from dtl.graph.maths.topk import NOBODY, Nearest, merge, within
from dtl.graph.neighbours import (
    Lists,
    Placed,
    exact_neighbours,
    loaded,
    nearest_among,
    nearest_to,
    stored,
    take_rows,
    unbounded,
)
from dtl.numerics.arrays import FloatArray, IntArray, Matrix, stack_rows
from dtl.numerics.sampling import sample
from dtl.spaces.table import block_starts

AIMED_RECALL = 0.965
QUERIES = 1000  # half to tune on, half to report on
ROWS_A_CENTRE = 40
GROUP_ROWS = 131_072
FEWEST_ROWS = 4 * QUERIES


class _Probes(TypedDict):
    probes: IntArray  # each row's nearest cells


class _Group(TypedDict):
    """The rows of some cells, sorted by cell."""

    X: Matrix
    rows: IntArray
    probes: IntArray  # the other cells that each row visits
    ends: IntArray  # of each cell
    lists: Lists  # what each row found in its own cell
    bounds: FloatArray


class _Finds(Lists):
    owners: IntArray


def _assign(block: Placed, cells: Cells, n_probes: int) -> _Probes:
    return {"probes": cells.nearest(block["X"], n_probes)}


def _cut(points: Points, cut: slice | IntArray) -> Points:
    gaps, rows = points.nearest
    return Points(points.X[cut], points.rows[cut], Nearest(gaps[cut], rows[cut]))


def _search_homes(
    group: range, blocks: Sequence[Placed], assigned: Sequence[_Probes], k: int, cosine: bool
) -> _Group:
    """Collect the rows of a group of cells, sorted by cell, and search within each cell."""
    pieces = []
    for block, start, own in zip(blocks, block_starts(blocks), assigned, strict=False):
        probes = own["probes"]
        members = np.flatnonzero((probes[:, 0] >= group.start) & (probes[:, 0] < group.stop))
        pieces.append((block["X"][members], (start + members).astype(np.int32), probes[members]))
    X, rows, probes = map(stack_rows, zip(*pieces, strict=True))
    order = np.argsort(probes[:, 0], kind="stable")
    points = Points(X[order], rows[order], within(unbounded(len(rows)), k))
    ends = np.searchsorted(probes[order, 0], np.arange(group.start, group.stop + 1))
    for start, stop in pairwise(ends):
        search(cell := _cut(points, slice(start, stop)), cell, cosine)
    lists, bounds = stored(points.nearest), points.nearest.gaps[:, -1]
    visits = probes[order, 1:]
    return _Group(
        X=points.X, rows=points.rows, probes=visits, ends=ends, lists=lists, bounds=bounds
    )


def _visit(own: _Group, groups: Sequence[_Group], k: int, cosine: bool) -> Iterator[_Finds]:
    """Take a group's rows to the cells that they probe. Yield the hosts' finds, then their own."""
    visitors, probes = Points(own["X"], own["rows"], within(own["bounds"], k)), own["probes"]
    order = np.argsort(probes, axis=None, kind="stable")
    cells, callers = probes.ravel()[order], order // max(probes.shape[1], 1)
    first_cell = 0
    for group in groups:
        hosts, ends = Points(group["X"], group["rows"], within(group["bounds"], k)), group["ends"]
        calls = np.searchsorted(
            cells, np.arange(first_cell, first_cell + len(ends), dtype=cells.dtype)
        )
        for members, calling in zip(pairwise(ends), pairwise(calls), strict=True):
            if len(who := callers[slice(*calling)]):
                party = _cut(visitors, who)
                search(party, _cut(hosts, slice(*members)), cosine)
                visitors.nearest.gaps[who], visitors.nearest.rows[who] = party.nearest
        first_cell += len(ends) - 1
        yield _finds(hosts.nearest)
    yield _finds(visitors.nearest)


def _finds(nearest: Nearest) -> _Finds:
    owners = np.flatnonzero(nearest.rows[:, 0] != NOBODY)
    width = max(1, np.count_nonzero((nearest.rows != NOBODY).any(axis=0)))
    return {
        "owners": owners,
        "gaps": nearest.gaps[owners, :width],
        "rows": nearest.rows[owners, :width],
    }


def _merge_finds(own: _Group, finds: Sequence[_Finds], starts: IntArray) -> Iterator[_Finds]:
    """Yield a group's finished lists, cut by the block that their rows came from."""
    nearest, rows = loaded(own["lists"]), own["rows"]
    for found in finds:
        merge(nearest, found["owners"], loaded(found))
    order = np.argsort(rows)
    for members in np.split(order, np.searchsorted(rows[order], starts[1:-1])):
        yield {
            "owners": rows[members],
            "gaps": nearest.gaps[members],
            "rows": nearest.rows[members],
        }


def _restore_order(
    pieces: Sequence[_Finds],
    block: Placed,
    start: int,
    spare: tuple[Matrix, IntArray],
    cosine: bool,
) -> Lists:
    order = np.argsort(np.concatenate([piece["owners"] for piece in pieces]))
    nearest = Nearest(
        *(np.concatenate(each)[order] for each in zip(*map(loaded, pieces), strict=True))
    )
    if len(short := np.flatnonzero(nearest.rows[:, -1] == NOBODY)):  # their cells were too small
        k = nearest.rows.shape[1]
        found = nearest_among(*spare, block["X"][short], start + short, k, cosine)
        merge(nearest, short, found)
    return stored(nearest)


def _listed(lists: Lists, rows: IntArray) -> FloatArray:
    return lists["gaps"][rows]


def approximate_neighbours(
    workspace: Workspace, blocks: Sequence[Placed], k: int, cosine: bool, seed: int
) -> tuple[list[Lists], float | None]:
    """Return each block's lists and the sampled recall: None where exact search was no dearer."""
    starts = block_starts(blocks)
    n_rows, firsts, shared = int(starts[-1]), starts[:-1].tolist(), {"k": k, "cosine": cosine}
    if n_rows < max(FEWEST_ROWS, 20 * k):
        return exact_neighbours(workspace, blocks, k, cosine), None
    n_cells, queries = int(np.sqrt(n_rows)), sample(n_rows, QUERIES, seed)
    fitted = sample(n_rows, max(ROWS_A_CENTRE * n_cells, k + 1), seed + 1)
    X = take_rows(workspace, blocks, np.r_[queries, fitted])
    cells = workspace.once(fit_cells, X[QUERIES:], n_cells, seed)
    true = within(unbounded(QUERIES), k)
    for found in workspace.map(nearest_to, blocks, firsts, X=X[:QUERIES], rows=queries, **shared):
        merge(true, np.arange(QUERIES), found)
    tuned = true.rows[::2, :: -(-k // 16)]
    neighbours = take_rows(workspace, blocks, tuned.ravel())
    n_probes = probes_needed(cells, X[:QUERIES:2], neighbours, AIMED_RECALL)
    if n_probes > n_cells / 4:
        return exact_neighbours(workspace, blocks, k, cosine), None

    assigned = workspace.map(_assign, blocks, cells=cells, n_probes=n_probes)
    ends = np.linspace(0, n_cells, max(4, round(n_rows / GROUP_ROWS)) + 1).astype(int).tolist()
    ranges = [range(start, stop) for start, stop in pairwise(ends)]
    groups = workspace.map(_search_homes, ranges, blocks=blocks, assigned=assigned, **shared)
    visits = workspace.expand(_visit, groups, groups=groups, **shared)
    finds = [[own[-1], *(other[i] for other in visits)] for i, own in enumerate(visits)]
    pieces = zip(*workspace.expand(_merge_finds, groups, finds, starts=starts), strict=True)
    spare = X[QUERIES : QUERIES + k + 1], fitted[: k + 1]
    lists = workspace.map(_restore_order, pieces, blocks, firsts, spare=spare, cosine=cosine)

    within_blocks = np.split(queries[1::2], np.searchsorted(queries[1::2], starts[1:-1]))
    local = [rows - start for rows, start in zip(within_blocks, firsts, strict=True)]
    gaps = np.concatenate(workspace.map(_listed, lists, local))
    # By distance, so that one of several rows at the same distance is as good as another.
    return lists, float(np.mean(gaps <= true.gaps[1::2, -1:] * (1 + 1e-6)))
