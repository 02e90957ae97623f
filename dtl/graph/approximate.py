"""Approximate nearest neighbours: each row is compared exactly with the rows of a few cells.

Rows are regrouped by cell, so that every comparison is the exact search's dense product. A row
travels to its own group of cells, then to the groups that it visits, and its finds travel back. So
the traffic grows with rows times probes, however many groups there are.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TypedDict

import numpy as np
from dask.array.core import Array

from dtl.execution.arrays import blockwise, from_blocks, pieces, row_ranges, row_starts
from dtl.execution.workspace import Workspace
from dtl.graph.maths.cells import NOWHERE, every_pair_once
from dtl.graph.maths.search import Points, nearest_among, search
from dtl.graph.maths.topk import NOBODY, Nearest, merge, within
from dtl.graph.neighbours import Lists, loaded, numbers, stored, unbounded
from dtl.graph.tuning import QUERIES, Sample, Taken, Tuning, count_cells
from dtl.numerics.arrays import FloatArray, IntArray, Matrix, stack_rows

GROUP_ROWS = 131_072
FEWEST_ROWS = 4 * QUERIES


class _Dealt(Taken):
    probes: IntArray  # each row's own cell, then those that it visits


class _Group(_Dealt):
    """The rows of some cells, sorted by cell."""

    ends: IntArray  # of each cell
    lists: Lists  # what each row found in its own cell


class _Party(Taken):
    """The rows of one group that visit another."""

    bounds: FloatArray
    callers: IntArray  # positions in the party, by the cell that they visit
    ends: IntArray  # of each cell's callers


class _Finds(TypedDict):
    """Candidates, one an entry."""

    owners: IntArray
    rows: IntArray
    gaps: FloatArray


def _deal(X: Matrix, rows: range, tuning: Tuning, firsts: IntArray) -> Iterator[_Dealt]:
    """Yield a block's rows by group. `firsts` has each group's first cell, and their count last."""
    own = numbers(rows)
    if tuning.n_probes:
        probes = tuning.cells.nearest(X, tuning.n_probes)
    else:
        probes = every_pair_once(own, firsts[:-1])
    for start, stop in pairwise(firsts):
        members = np.flatnonzero((probes[:, 0] >= start) & (probes[:, 0] < stop))
        yield {"X": X[members], "rows": own[members], "probes": probes[members]}


def _cut(points: Points, cut: slice | IntArray) -> Points:
    gaps, rows = points.nearest
    return Points(points.X[cut], points.rows[cut], Nearest(gaps[cut], rows[cut]))


def _search_homes(dealt: Sequence[_Dealt], cells: range, k: int, cosine: bool) -> _Group:
    X = stack_rows([each["X"] for each in dealt])
    rows = np.concatenate([each["rows"] for each in dealt])
    probes = np.concatenate([each["probes"] for each in dealt])
    order = np.argsort(probes[:, 0], kind="stable")
    points = Points(X[order], rows[order], within(unbounded(len(rows)), k))
    ends = np.searchsorted(probes[order, 0], np.arange(cells.start, cells.stop + 1))
    for start, stop in pairwise(ends):
        search(cell := _cut(points, slice(start, stop)), cell, cosine)
    lists = stored(points.nearest)
    return _Group(X=points.X, rows=points.rows, probes=probes[order], ends=ends, lists=lists)


def _send_parties(group: _Group, firsts: IntArray) -> Iterator[_Party]:
    X, rows, visits = group["X"], group["rows"], group["probes"][:, 1:]
    bounds, order = group["lists"]["gaps"][:, -1], np.argsort(visits, axis=None, kind="stable")
    callers = (order // max(visits.shape[1], 1)).astype(np.int32)
    cells = np.arange(NOWHERE + 1, firsts[-1] + 1, dtype=visits.dtype)
    calls = np.searchsorted(visits.ravel()[order], cells)
    for start, stop in pairwise(firsts):
        calling, going = callers[calls[start] : calls[stop]], np.zeros(len(rows), bool)
        going[calling] = True
        members, places = np.flatnonzero(going), np.cumsum(going, dtype=np.int32) - 1
        yield {
            "X": X[members],
            "rows": rows[members],
            "bounds": bounds[members],
            "callers": places[calling],
            "ends": calls[start : stop + 1] - calls[start],
        }


def _finds(points: Points) -> tuple[IntArray, IntArray, FloatArray]:
    gaps, rows = points.nearest
    found = rows != NOBODY
    return np.repeat(points.rows, found.sum(axis=1)), rows[found], gaps[found]


def _receive(
    group: _Group, parties: Sequence[_Party], starts: IntArray, k: int, cosine: bool
) -> Iterator[_Finds]:
    """Compare each cell with its visitors. Yield what both found, by the block of its owner."""
    hosts, cells = Points(group["X"], group["rows"], loaded(group["lists"])), group["ends"]
    found = []
    for party in parties:
        visitors = Points(party["X"], party["rows"], within(party["bounds"], k))
        callers = party["callers"]
        for members, calling in zip(pairwise(cells), pairwise(party["ends"]), strict=True):
            if len(who := callers[slice(*calling)]):
                search(some := _cut(visitors, who), _cut(hosts, slice(*members)), cosine)
                visitors.nearest.gaps[who], visitors.nearest.rows[who] = some.nearest
        found.append(_finds(visitors))
    owners, rows, gaps = map(np.concatenate, zip(_finds(hosts), *found, strict=True))
    order = np.argsort(owners, kind="stable")
    for own in np.split(order, np.searchsorted(owners[order], starts[1:-1])):
        yield {"owners": owners[own], "rows": rows[own], "gaps": gaps[own]}


def _merge_finds(
    finds: Sequence[_Finds], X: Matrix, rows: range, spare: Taken, k: int, cosine: bool
) -> Lists:
    nearest = within(unbounded(len(rows)), k)
    for each in finds:
        found = Nearest(each["gaps"].reshape(-1, 1), each["rows"].reshape(-1, 1))
        merge(nearest, each["owners"].astype(np.int64) - rows.start, found)
    if len(short := np.flatnonzero(nearest.rows[:, -1] == NOBODY)):  # their cells were too small
        found = nearest_among(spare["X"], spare["rows"], X[short], rows.start + short, k, cosine)
        merge(nearest, short, found)
    return stored(nearest)


def worth_approximating(n_rows: int, k: int) -> bool:
    return n_rows >= max(FEWEST_ROWS, 20 * k)


def approximate_neighbours(
    workspace: Workspace, X: Array, k: int, cosine: bool, seed: int
) -> tuple[Array, Array]:
    """Return the lists, as `exact_neighbours` does, and one block with their sampled recall."""
    sample, rows, kept = Sample.of(workspace, X, k, cosine, seed), row_ranges(X), workspace.kept
    n_groups, shared = max(4, round(X.shape[0] / GROUP_ROWS)), {"k": k, "cosine": cosine}
    firsts = np.linspace(0, count_cells(X.shape[0]), n_groups + 1).astype(int)
    cells = from_blocks([range(*each) for each in pairwise(firsts.tolist())], [1] * n_groups)

    dealt = blockwise(kept(_deal, firsts=firsts), "ic", X, "ic", rows, "i", sample.tuning, "c")
    given = pieces(dealt, n_groups), "ijc", cells, "j"
    groups = blockwise(kept(_search_homes, **shared), "jc", *given)
    parties = blockwise(kept(_send_parties, firsts=firsts), "ic", groups, "ic")
    given = groups, "jc", pieces(parties, n_groups), "ijc"
    finds = blockwise(kept(_receive, starts=row_starts(X), **shared), "jc", *given)
    returned = pieces(finds, X.numblocks[0]), "jic", X, "ic", rows, "i", sample.spare, "c"
    lists = blockwise(kept(_merge_finds, **shared), "ic", *returned, i=X.chunks[0], c=k)
    return lists, sample.recall(workspace, lists)
