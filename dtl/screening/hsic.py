"""Each column's unbiased HSIC with the labels (Wang and Yang, eq. 7), with no n-by-n matrix.

With the same-class label kernel, eq. 7 is the sum over i != j of k(x_i, x_j) M(y_i, y_j), where
M(c, d) = [c = d] - a_c - a_d. So it needs only each class's sum in the kernel's feature space.
"""

from collections.abc import Sequence
from typing import NamedTuple, TypedDict

import numpy as np
import scipy.sparse as sp

from dtl.errors import InputError
from dtl.numerics.arrays import FloatArray, IntArray, Matrix, Sparse, dense
from dtl.numerics.compiled import compiled

MIN_ROWS = 4

# exp(-(x - y)^2 / 2) is proportional to the integral over u of exp(-(x - u)^2) exp(-(y - u)^2).
# The trapezoid rule on this grid makes that a finite feature map, with an error under 1e-9.
GRID_STEP = 0.45
GRID_REACH = 10
COUNTED_VALUES = 16


class ClassSums(TypedDict):
    """What linear HSIC needs of some rows. Sums of disjoint rows add up."""

    sums: Sparse  # (n_classes, n_features)
    self_terms: FloatArray  # (n_features,): the i = j terms, which eq. 7 leaves out


def add_sums(parts: Sequence[ClassSums]) -> ClassSums:
    sums, terms = zip(*((part["sums"], part["self_terms"]) for part in parts), strict=True)
    return {"sums": sum(sums[1:], sums[0]), "self_terms": np.sum(terms, axis=0)}


def _centring(counts: IntArray) -> FloatArray:
    n = float(counts.sum())
    if n < MIN_ROWS:
        raise InputError(f"Screening needs at least {MIN_ROWS} labelled rows, and there are {n:g}.")
    same_class_pairs = float(counts @ (counts - 1.0))
    return (counts - 1) / (n - 2) - same_class_pairs / (2 * (n - 1) * (n - 2))


def _pairs(counts: IntArray) -> float:
    n = float(counts.sum())
    return n * (n - 3)


@compiled
def _dense_sums(
    X: FloatArray, origin: FloatArray, labels: IntArray, weights: FloatArray
) -> tuple[FloatArray, FloatArray]:
    sums, self_terms = np.zeros((len(weights), X.shape[1])), np.zeros(X.shape[1])
    for row, label in enumerate(labels):
        if label >= 0:
            for column in range(X.shape[1]):
                value = X[row, column] - origin[column]
                sums[label, column] += value
                self_terms[column] += weights[label] * value * value
    return sums, self_terms


class _Stored(NamedTuple):
    """A CSR matrix, in the form that compiled loops take."""

    data: FloatArray
    indices: IntArray
    indptr: IntArray


@compiled
def _sparse_sums(
    X: _Stored, rows: IntArray, ends: IntArray, weights: FloatArray, state: FloatArray, out: _Stored
) -> bool:
    """Sum the rows of each class in turn into `out`. Return False if a row repeats a column.

    `state` has each column's sum, its self term and the last row to use it, so a class costs only
    the columns that it uses, and they need no order.
    """
    filled, repeats = np.uint64(0), 0
    for label in range(len(weights)):
        first, weight = ends[label], weights[label]
        for position in range(first, ends[label + 1]):
            row = rows[position]
            for at in range(np.uint64(X.indptr[row]), np.uint64(X.indptr[row + 1])):
                column, value = np.uint64(X.indices[at]), np.float64(X.data[at])
                out.indices[filled] = column
                filled += np.uint64(state[column, 2] <= first)
                repeats += state[column, 2] == position + 1
                state[column, 0] += value
                state[column, 1] += weight * value * value
                state[column, 2] = position + 1
        out.indptr[label + 1] = filled
        for at in range(out.indptr[label], out.indptr[label + 1]):
            out.data[at], state[out.indices[at], 0] = state[out.indices[at], 0], 0
    return repeats == 0


def class_sums(
    X: Matrix, labels: IntArray, counts: IntArray, origin: FloatArray | None = None
) -> ClassSums:
    """Sum one block of rows by class, skipping the label -1.

    `counts` has the size of each class over all blocks. HSIC ignores a column's offset, and a large
    one would cancel the digits that matter: so give dense blocks one of their rows as the `origin`.
    """
    weights, width = 1 - 2 * _centring(counts), X.shape[1]
    if isinstance(X, np.ndarray) or origin is not None:
        origin = np.zeros(width) if origin is None else origin.astype(np.float64)
        sums, self_terms = _dense_sums(dense(X), origin, labels, weights)
        return {"sums": sp.csr_array(sums), "self_terms": self_terms}
    rows = np.argsort(labels, kind="stable")
    ends = np.searchsorted(labels[rows], np.arange(len(counts) + 1))
    room, index = min(X.nnz, len(counts) * width) + 1, X.indices.dtype
    out = _Stored(np.empty(room), np.empty(room, index), np.zeros(len(ends), index))
    state = np.zeros((width, 3))
    if not _sparse_sums(_Stored(X.data, X.indices, X.indptr), rows, ends, weights, state, out):
        X = X.copy()
        X.sum_duplicates()
        return class_sums(X, labels, counts)
    sums = sp.csr_array(tuple(out), shape=(len(counts), width))
    return {"sums": sums, "self_terms": state[:, 1].copy()}


def linear_hsic(totals: ClassSums, counts: IntArray) -> FloatArray:
    """Return each column's score with the kernel x x', shape (n_features,). It can be negative."""
    sums = totals["sums"]
    across = sums.sum(axis=0) * (_centring(counts) @ sums)
    squares = np.bincount(sums.indices, np.square(sums.data), sums.shape[1])
    return (squares - 2 * across - totals["self_terms"]) / _pairs(counts)


def leading_classes(sums: Sparse, counts: IntArray) -> IntArray:
    """Return the class whose sum most exceeds its share of each column, shape (n_features,)."""
    leaders = np.full(sums.shape[1], np.flatnonzero(counts)[0], np.int32)
    sums = sums[:, used := np.unique(sums.indices)]
    mean, best = sums.sum(axis=0) / counts.sum(), np.full(len(used), -np.inf)
    for label in np.flatnonzero(counts):
        excess = sums[[label]].toarray()[0] - counts[label] * mean
        leaders[used[excess > best]] = label
        np.maximum(best, excess, out=best)
    return leaders


@compiled
def _spread(grid: FloatArray, bell: FloatArray, position: float, weight: float) -> int:
    """Add `weight` times a value's feature map to the grid; return the first node touched."""
    centre = int(position / GRID_STEP + 0.5)
    offset = position - centre * GRID_STEP
    ratio = np.exp(2 * offset * GRID_STEP)
    up = down = weight * np.exp(-offset * offset)
    grid[centre] += up
    for step in range(1, GRID_REACH + 1):
        up, down = up * ratio, down * (1 / ratio)
        grid[centre + step] += up * bell[step]
        grid[centre - step] += down * bell[step]
    return centre - GRID_REACH


@compiled
def _rbf_column(
    values: FloatArray, labels: IntArray, n_rows: int, centring: FloatArray, bell: FloatArray
) -> float:
    """Sum eq. 7 for one column, from its stored values in class order; the rest are zeros.

    Features are taken relative to those of one reference value, which HSIC ignores. With zero as
    the reference, only the stored values cost time.
    """
    reference = 0.0 if len(values) < n_rows else np.float64(values[0])
    low, high, total, squares = 0.0, 0.0, 0.0, 0.0
    for value in values:
        shifted = value - reference
        low, high = min(low, shifted), max(high, shifted)
        total, squares = total + shifted, squares + shifted * shifted
    width = np.sqrt(max(squares / n_rows - (total / n_rows) ** 2, 0.0))
    if width == 0:
        return 0.0
    origin = (GRID_REACH + 1) * GRID_STEP - low / width
    n_nodes = int((high - low) / width / GRID_STEP) + 2 * GRID_REACH + 4
    grid, everyone, centred = np.zeros(n_nodes), np.zeros(n_nodes), np.zeros(n_nodes)
    touched, starts = np.zeros(n_nodes, np.bool_), np.empty(n_nodes, np.int64)
    repeats = np.zeros(COUNTED_VALUES, np.int64)
    within, self_terms, begin = 0.0, 0.0, 0
    while begin < len(values):
        label, end, n_starts, next_repeat = labels[begin], begin, 0, 0
        while next_repeat < COUNTED_VALUES:
            # Word counts take few values, so each is counted first and spread once.
            if end < len(values) and labels[end] == label:
                shifted, weight = values[end] - reference, 1.0
                end += 1
                if 0 < shifted < COUNTED_VALUES and shifted == int(shifted):
                    repeats[int(shifted)] += 1
                    continue
            else:
                shifted = float(next_repeat)
                weight = float(repeats[next_repeat] if next_repeat else begin - end)
                repeats[next_repeat] = 0
                next_repeat += 1
                if weight == 0:
                    continue
            start = _spread(grid, bell, origin + shifted / width, weight)
            distance = 2 - 2 * np.exp(-0.5 * (shifted / width) ** 2)
            self_terms += weight * distance * (1 - 2 * centring[label])
            if not touched[start]:
                touched[start], starts[n_starts] = True, start
                n_starts += 1
        for start in starts[:n_starts]:
            touched[start] = False
            for node in range(start, start + 2 * GRID_REACH + 1):
                within += grid[node] ** 2
                everyone[node] += grid[node]
                centred[node] += centring[label] * grid[node]
                grid[node] = 0
        begin = end
    return GRID_STEP * np.sqrt(2 / np.pi) * (within - 2 * (everyone * centred).sum()) - self_terms


@compiled
def _rbf_columns(
    indptr: IntArray, rows: IntArray, data: FloatArray, labels: IntArray, centring: FloatArray
) -> FloatArray:
    bell = np.exp(-((np.arange(GRID_REACH + 1) * GRID_STEP) ** 2))
    sums = np.zeros(len(indptr) - 1)
    for column in range(len(sums)):
        begin, end = indptr[column], indptr[column + 1]
        if end > begin:
            members = labels[rows[begin:end]]
            sums[column] = _rbf_column(data[begin:end], members, len(labels), centring, bell)
    return sums


def rbf_hsic(X: Matrix, labels: IntArray) -> FloatArray:
    """Return each whole column's score with the kernel exp(-(x - x')^2 / (2 s^2)).

    The bandwidth s is the column's standard deviation (divisor n) over the labelled rows, so the
    score ignores units. A constant column scores 0. Rows with the label -1 are skipped.
    """
    order = np.argsort(labels, kind="stable")[np.count_nonzero(labels < 0) :]
    counts = np.bincount(labels[order])
    columns = sp.csc_array(X[order])
    sums = _rbf_columns(
        columns.indptr, columns.indices, columns.data, labels[order], _centring(counts)
    )
    return sums / _pairs(counts)
