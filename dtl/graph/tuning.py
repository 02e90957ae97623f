"""What approximate search learns from a sample: its cells, how many to visit, and its recall."""

from collections.abc import Sequence
from typing import NamedTuple, TypedDict

import numpy as np
from dask.array.core import Array

from dtl.execution.arrays import blockwise, reduction, row_ranges
from dtl.execution.workspace import Workspace
from dtl.graph.maths.cells import Cells, fit_cells, probes_needed
from dtl.graph.maths.search import nearest_among
from dtl.graph.neighbours import Lists, merge_lists, numbers, stored
from dtl.numerics.arrays import FloatArray, IntArray, Matrix, stack_rows
from dtl.numerics.sampling import sample

AIMED_RECALL = 0.965
QUERIES = 1000  # half to tune on, half to report on
ROWS_A_CENTRE = 40


class Taken(TypedDict):
    """Some rows, ascending."""

    X: Matrix
    rows: IntArray


class Tuning(NamedTuple):
    cells: Cells
    n_probes: int  # 0 where so many are needed that exact search is no dearer


class Recall(TypedDict):
    recall: float | None


def count_cells(n_rows: int) -> int:
    return int(np.sqrt(n_rows))


def _among(wanted: IntArray, rows: range) -> IntArray:
    return wanted[(wanted >= rows.start) & (wanted < rows.stop)]


def _take(X: Matrix, rows: range, wanted: IntArray) -> Taken:
    own = _among(np.unique(wanted), rows)
    return {"X": X[own - rows.start], "rows": own}


def _rows_of(parts: Sequence[Taken], wanted: IntArray) -> Matrix:
    held = np.concatenate([part["rows"] for part in parts])
    return stack_rows([part["X"] for part in parts])[np.searchsorted(held, wanted)]


def _collect(parts: Sequence[Taken], wanted: IntArray) -> Taken:
    return {"X": _rows_of(parts, wanted), "rows": wanted}


def _fit_cells(parts: Sequence[Taken], fitted: IntArray, n_cells: int, seed: int) -> Cells:
    return fit_cells(_rows_of(parts, fitted), n_cells, seed)


def _true_lists(X: Matrix, rows: range, queries: Taken, k: int, cosine: bool) -> Lists:
    return stored(nearest_among(X, numbers(rows), queries["X"], queries["rows"], k, cosine))


def _tuned_on(true: Lists) -> IntArray:
    rows = true["rows"]
    return rows[::2, :: -(-rows.shape[1] // 16)].ravel()


def _take_neighbours(X: Matrix, rows: range, true: Lists) -> Taken:
    return _take(X, rows, _tuned_on(true))


def _count_probes(cells: Cells, queries: Taken, true: Lists, parts: Sequence[Taken]) -> Tuning:
    neighbours = _rows_of(parts, _tuned_on(true))
    n_probes = probes_needed(cells, queries["X"][::2], neighbours, AIMED_RECALL)
    return Tuning(cells, n_probes if n_probes <= len(cells.centres) / 4 else 0)


def _reported_gaps(lists: Lists, rows: range, queries: Taken) -> FloatArray:
    return lists["gaps"][_among(queries["rows"][1::2], rows) - rows.start]


def _recall(gaps: Sequence[FloatArray], true: Lists, tuning: Tuning) -> Recall:
    """Return the share of the true neighbours that were found, or None for an exact search.

    Neighbours are compared by distance, so any of several tied rows is as good as another.
    """
    found = np.concatenate(gaps) <= true["gaps"][1::2, -1:] * (1 + 1e-6)
    return {"recall": float(found.mean()) if tuning.n_probes else None}


class Sample(NamedTuple):
    """Arrays of one block each."""

    queries: Array
    true: Array  # their exact lists
    tuning: Array
    spare: Array  # rows that fill a list where its cells were too small

    @classmethod
    def of(cls, workspace: Workspace, X: Array, k: int, cosine: bool, seed: int) -> "Sample":
        n_rows, blocks, kept = X.shape[0], (X, "ic", row_ranges(X), "i"), workspace.kept
        n_cells, asked = count_cells(n_rows), sample(n_rows, QUERIES, seed)
        fitted = sample(n_rows, max(ROWS_A_CENTRE * n_cells, k + 1), seed + 1)
        taken = blockwise(kept(_take, wanted=np.r_[asked, fitted]), "ic", *blocks), "ic"
        queries = blockwise(kept(_collect, wanted=asked), "c", *taken)
        spare = blockwise(kept(_collect, wanted=fitted[: k + 1]), "c", *taken)
        cells = blockwise(kept(_fit_cells, fitted=fitted, n_cells=n_cells, seed=seed), "c", *taken)
        found = blockwise(kept(_true_lists, k=k, cosine=cosine), "ic", *blocks, queries, "c")
        true = reduction(kept(merge_lists), found, axis=0)
        neighbours = blockwise(kept(_take_neighbours), "ic", *blocks, true, "c")
        given = cells, "c", queries, "c", true, "c", neighbours, "ic"
        return cls(queries, true, blockwise(kept(_count_probes), "c", *given), spare)

    def recall(self, workspace: Workspace, lists: Array) -> Array:
        """Return one block, the `Recall` of these lists."""
        given = lists, "ic", row_ranges(lists), "i", self.queries, "c"
        gaps = blockwise(workspace.kept(_reported_gaps), "ic", *given)
        return blockwise(workspace.kept(_recall), "c", gaps, "ic", self.true, "c", self.tuning, "c")
