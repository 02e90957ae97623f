"""k-means cells, so that a row need only be compared with the rows of the cells nearest to it."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.cluster.hierarchy import leaves_list, linkage

from dtl.numerics.arrays import FloatArray, IntArray, Matrix, dense, squared_norms, unit_rows

ROUNDS = 6
MOST_COLUMNS = 8192  # of sparse rows, the commonest; centres are dense
ROW_CHUNK = 1024
NOWHERE = -1  # a probe that visits no cell


class Cells(NamedTuple):
    centres: FloatArray  # (n_cells, len(columns)), with like cells side by side
    columns: IntArray
    origin: FloatArray  # taken off dense rows first, so that an offset costs no digits

    def seen(self, X: Matrix) -> Matrix:
        X = X if len(self.columns) == X.shape[1] else X[:, self.columns]
        return (X - self.origin if isinstance(X, np.ndarray) else X).astype(np.float32)

    def nearest(self, X: Matrix, count: int) -> IntArray:
        """Return each row's `count` nearest cells, nearest first."""
        found = np.empty((X.shape[0], count), np.int16)
        across, halves = np.ascontiguousarray(self.centres.T), squared_norms(self.centres) / 2
        for start in range(0, X.shape[0], ROW_CHUNK):
            gaps = self.seen(X[start : start + ROW_CHUNK]) @ across
            np.subtract(halves, gaps, out=gaps)
            if count == 1:
                found[start : start + ROW_CHUNK, 0] = gaps.argmin(axis=1)
                continue
            near = np.argpartition(gaps, count - 1, axis=1)[:, :count]
            order = np.take_along_axis(gaps, near, 1).argsort(axis=1)
            found[start : start + ROW_CHUNK] = np.take_along_axis(near, order, 1)
        return found


def fit_cells(X: Matrix, n_cells: int, seed: int) -> Cells:
    """Lloyd's iteration, which unlike scikit-learn's gives the same bits on any thread count."""
    columns, origin = np.arange(X.shape[1]), np.zeros(0)
    if isinstance(X, np.ndarray):
        origin = X.mean(axis=0)
    else:
        commonest = np.argsort(-np.bincount(X.indices, minlength=X.shape[1]), kind="stable")
        columns = np.sort(commonest[:MOST_COLUMNS])
    cells, n_rows = Cells(origin, columns, origin), X.shape[0]
    rows = cells.seen(X)
    centres = dense(rows[np.random.default_rng(seed).choice(n_rows, n_cells, replace=False)])
    for _ in range(ROUNDS):
        homes = cells._replace(centres=centres).nearest(X, 1)[:, 0]
        sizes = np.bincount(homes, minlength=n_cells)
        means = (1 / sizes[homes]).astype(np.float32), (homes, np.arange(n_rows))
        centres = dense(sp.csr_array(means, shape=(n_cells, n_rows)) @ rows)
        if sp.issparse(X):  # or the largest cell, whose mean is the shortest, would take every row
            centres = unit_rows(centres)
    return cells._replace(centres=centres[leaves_list(linkage(centres, "ward"))])


def probes_needed(cells: Cells, rows: Matrix, neighbours: Matrix, recall: float) -> int:
    """Return how many cells a row must visit to find this share of a sample's true neighbours.

    `neighbours` has each row's, one row after another. A visit either way finds both rows.
    """
    visits = [cells.nearest(X, len(cells.centres)) for X in (rows, neighbours)]
    owner = np.arange(len(visits[1])) // (len(visits[1]) // len(visits[0]))
    forth = (visits[0][owner] == visits[1][:, :1]).argmax(axis=1)
    back = (visits[1] == visits[0][owner, :1]).argmax(axis=1)
    return int(np.quantile(np.minimum(forth, back), recall, method="higher")) + 1


def every_pair_once(rows: IntArray, cells: IntArray) -> IntArray:
    """Return probes that make a search exact: rows are dealt to the cells, and all cells meet."""
    count, homes = len(cells), rows % len(cells)
    probes = cells[(homes[:, None] + np.arange(count // 2 + 1)) % count].astype(np.int16)
    if count % 2 == 0:  # opposite cells would each visit the other
        probes[homes >= count // 2, -1] = NOWHERE
    return probes
