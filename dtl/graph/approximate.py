"""Approximate nearest neighbours: each row is compared exactly with the rows of a few cells.

Rows are regrouped by cell, so that every comparison is the exact search's dense product. A sample
of true neighbours sets how many cells a row visits, and another measures the recall reached.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from dtl.execution.workspace import Workspace
from dtl.graph.maths.cells import Cells, fit_cells, probes_needed
from dtl.graph.maths.search import Points, search
from dtl.graph.maths.topk import NOBODY, Nearest, merge, within
from dtl.graph.neighbours import exact_neighbours, nearest_to, take_rows, unbounded
from dtl.numerics.arrays import IntArray, Matrix, stack_rows
from dtl.numerics.sampling import sample
from dtl.spaces.table import block_starts
from dtl.store.records import Block

AIMED_RECALL = 0.965
QUERIES = 1000  # half to tune on, half to report on
ROWS_A_CENTRE = 40
GROUP_ROWS = 131_072
FEWEST_ROWS = 4 * QUERIES


def _fit(X: Matrix, n_cells: int, seed: int) -> Block:
    return fit_cells(X, n_cells, seed)._asdict()


def _assign(block: Block, cells: Block, n_probes: int) -> Block:
    return {"probes": Cells(**cells).nearest(block["X"], n_probes)}


def _cut(points: Points, cut: slice | IntArray) -> Points:
    gaps, rows = points.nearest
    return Points(points.X[cut], points.rows[cut], Nearest(gaps[cut], rows[cut]))


def _search_homes(
    group: range, blocks: Sequence[Block], assigned: Sequence[Block], k: int, cosine: bool
) -> Block:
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
    found = {"lists": points.nearest._asdict(), "bounds": points.nearest.gaps[:, -1]}
    return {"X": points.X, "rows": points.rows, "probes": probes[order, 1:], "ends": ends, **found}


def _visit(own: Block, groups: Sequence[Block], k: int, cosine: bool) -> Iterator[Block]:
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


def _finds(nearest: Nearest) -> Block:
    owners = np.flatnonzero(nearest.rows[:, 0] != NOBODY)
    width = max(1, np.count_nonzero((nearest.rows != NOBODY).any(axis=0)))
    return {
        "owners": owners,
        "gaps": nearest.gaps[owners, :width],
        "rows": nearest.rows[owners, :width],
    }


def _merge_finds(own: Block, finds: Sequence[Block], starts: IntArray) -> Iterator[Block]:
    """Yield a group's finished lists, cut by the block that their rows came from."""
    nearest, rows = Nearest(*(own["lists"][key].copy() for key in Nearest._fields)), own["rows"]
    for found in finds:
        gaps, neighbours = (np.ascontiguousarray(found[key]) for key in Nearest._fields)
        merge(nearest, found["owners"], Nearest(gaps, neighbours))
    order = np.argsort(rows)
    for members in np.split(order, np.searchsorted(rows[order], starts[1:-1])):
        yield {
            "owners": rows[members],
            "gaps": nearest.gaps[members],
            "rows": nearest.rows[members],
        }


def _restore_order(
    pieces: Sequence[Block], block: Block, start: int, spare: Block, cosine: bool
) -> Block:
    order = np.argsort(np.concatenate([piece["owners"] for piece in pieces]))
    nearest = Nearest(*(np.concatenate([p[key] for p in pieces])[order] for key in Nearest._fields))
    if len(short := np.flatnonzero(nearest.rows[:, -1] == NOBODY)):  # their cells were too small
        k = nearest.rows.shape[1]
        found = nearest_to(spare, 0, block["X"][short], start + short, k, cosine)
        merge(nearest, short, Nearest(**found))
    return nearest._asdict()


def _listed(lists: Block, rows: IntArray) -> Block:
    return {"gaps": lists["gaps"][rows]}


def approximate_neighbours(
    workspace: Workspace, blocks: Sequence[Block], k: int, cosine: bool, seed: int
) -> tuple[list[Block], float | None]:
    """Return each block's lists and the sampled recall: None where exact search was no dearer."""
    starts = block_starts(blocks)
    n_rows, firsts, shared = int(starts[-1]), starts[:-1].tolist(), {"k": k, "cosine": cosine}
    if n_rows < max(FEWEST_ROWS, 20 * k):
        return exact_neighbours(workspace, blocks, k, cosine), None
    n_cells, queries = int(np.sqrt(n_rows)), sample(n_rows, QUERIES, seed)
    fitted = sample(n_rows, max(ROWS_A_CENTRE * n_cells, k + 1), seed + 1)
    X = take_rows(workspace, blocks, np.r_[queries, fitted])
    cells = workspace.once(_fit, X[QUERIES:], n_cells, seed)
    true = within(unbounded(QUERIES), k)
    for found in workspace.map(nearest_to, blocks, firsts, X=X[:QUERIES], rows=queries, **shared):
        merge(true, np.arange(QUERIES), Nearest(**found))
    tuned = true.rows[::2, :: -(-k // 16)]
    neighbours = take_rows(workspace, blocks, tuned.ravel())
    n_probes = probes_needed(Cells(**cells), X[:QUERIES:2], neighbours, AIMED_RECALL)
    if n_probes > n_cells / 4:
        return exact_neighbours(workspace, blocks, k, cosine), None

    assigned = workspace.map(_assign, blocks, cells=cells, n_probes=n_probes)
    ends = np.linspace(0, n_cells, max(4, round(n_rows / GROUP_ROWS)) + 1).astype(int).tolist()
    ranges = [range(start, stop) for start, stop in pairwise(ends)]
    groups = workspace.map(_search_homes, ranges, blocks=blocks, assigned=assigned, **shared)
    visits = workspace.expand(_visit, groups, groups=groups, **shared)
    finds = [[own[-1], *(other[i] for other in visits)] for i, own in enumerate(visits)]
    pieces = zip(*workspace.expand(_merge_finds, groups, finds, starts=starts), strict=True)
    spare = {"X": X[QUERIES : QUERIES + k + 1], "rows": fitted[: k + 1], "n_rows": k + 1}
    lists = workspace.map(_restore_order, pieces, blocks, firsts, spare=spare, cosine=cosine)

    within_blocks = np.split(queries[1::2], np.searchsorted(queries[1::2], starts[1:-1]))
    local = [rows - start for rows, start in zip(within_blocks, firsts, strict=True)]
    gaps = np.concatenate([block["gaps"] for block in workspace.map(_listed, lists, local)])
    # By distance, so that one of several rows at the same distance is as good as another.
    return lists, float(np.mean(gaps <= true.gaps[1::2, -1:] * (1 + 1e-6)))
