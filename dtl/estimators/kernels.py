"""The pipeline's kernels as plain functions. They use the active Dask client, else threads."""

from collections.abc import Sequence
from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
import scipy.sparse as sp
from dask.array.core import Array
from dask.system import CPU_COUNT

from dtl.errors import InputError
from dtl.estimators.row_blocks import in_row_blocks
from dtl.estimators.supervision import known_labels
from dtl.execution.arrays import blockwise
from dtl.execution.workspace import Workspace
from dtl.graph.approximate import approximate_neighbours, worth_approximating
from dtl.graph.eigensolve import eigenpairs
from dtl.graph.maths.spectral import working_precision
from dtl.graph.neighbours import exact_neighbours, loaded
from dtl.inputs.memory import checked_numbers
from dtl.numerics.arrays import FloatArray, IntArray, Matrix, unit_rows
from dtl.screening.hsic import linear_hsic
from dtl.screening.scores import class_counts, class_totals, interleaved, rbf_scores

PASS_VALUES = 2**25  # the most values of a Dask array that the RBF kernel holds at a time


def _one_of(name: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise InputError(f"{name} is {value!r}; give {' or '.join(map(repr, choices))}.")


def _size(X: Matrix) -> int:
    return int(X.size)


def _every_nth_column(X: Matrix, first: int, step: int) -> Matrix:
    return X[:, first::step].copy()  # a view would keep the whole block


def _rbf_in_passes(X: Array, labels: IntArray, n_passes: int) -> FloatArray:
    """Return each column's HSIC under the RBF kernel, (features,).

    This kernel needs a column's values all at once. So each pass reads every row, and keeps only
    some of the columns.
    """
    workspace, scores = Workspace(), []
    n_groups = CPU_COUNT if n_passes == 1 else 4 * CPU_COUNT  # scoring a group takes a few copies
    for first in range(n_passes := min(n_passes, X.shape[1])):
        some, width = X, len(range(first, X.shape[1], n_passes))
        if n_passes > 1:
            cut = workspace.deferred(_every_nth_column, first=first, step=n_passes)
            some = blockwise(cut, "ic", X, "ic", c=width)
        scores += workspace.compute(rbf_scores(workspace, some, labels, n_groups))[0]
    return interleaved(scores)


def hsic_scores(X: Any, y: Any, kernel: str = "linear") -> FloatArray:
    """Return each column's unbiased HSIC with the labels, shape (n_features,).

    Wang and Yang, eq. 7, with the same-class kernel on `y` and the columns as given. "rbf" is
    exp(-(x - x')^2 / (2 s^2)), where s is the column's standard deviation. Rows whose label is
    None or NaN are skipped. Scores can be negative.

    A Dask array may be larger than memory. "linear" reads it once, and "rbf" once more for every
    33 million values.
    """
    _one_of("kernel", kernel, ("linear", "rbf"))
    lazy, workspace = isinstance(X, da.Array), Workspace()
    X = in_row_blocks(X, CPU_COUNT, ordered=kernel == "rbf")
    values, known = known_labels(y, X.shape[0], None, "table")
    labels = np.full(len(known), -1, np.int32)
    labels[known] = pd.factorize(values)[0]
    if kernel == "linear":
        ((totals,),) = workspace.compute(class_totals(workspace, X, labels, centred=False))
        return linear_hsic(totals, class_counts(labels))
    n_values = sum(workspace.compute(blockwise(_size, "ic", X, "ic"))[0]) if lazy else 0
    return _rbf_in_passes(X, labels, 1 + n_values // PASS_VALUES)


def nearest_neighbors(
    X: Any, k: int, metric: str = "euclidean", exact: bool = True
) -> tuple[FloatArray, IntArray]:
    """Return `(distances, indices)`, each of shape (n_rows, k), nearest first.

    The row itself is left out, and of two at the same distance the earlier row comes first. A row
    of zeros is at cosine distance 1 from all. With `exact=False`, about 95% or more of the true
    neighbours are found. A Dask array is searched block by block, and only the results come back.
    """
    _one_of("metric", metric, ("euclidean", "cosine"))
    X, cosine, workspace = in_row_blocks(X, 2 * CPU_COUNT), metric == "cosine", Workspace()
    if not (isinstance(k, int | np.integer) and 1 <= k < X.shape[0]):
        raise InputError(f"k is {k!r}; give from 1 to {X.shape[0] - 1}, one less than the rows.")
    if cosine:
        X = blockwise(unit_rows, "ic", X, "ic")
    if exact or not worth_approximating(X.shape[0], int(k)):
        found = exact_neighbours(workspace, X, int(k), cosine)
    else:
        found, _ = approximate_neighbours(workspace, X, int(k), cosine, seed=0)
    (lists,) = workspace.compute(found)
    gaps, rows = map(np.concatenate, zip(*map(loaded, lists), strict=True))
    return gaps.clip(max=2) if cosine else np.sqrt(2 * gaps), rows.astype(np.int64)


def top_eigenpairs(
    S: Any, rank: int, *, tol: float = 1e-6, random_state: int = 0
) -> tuple[FloatArray, FloatArray]:
    """Return `(values, vectors)` of a symmetric matrix, algebraically largest first.

    Shapes are (rank,) and (n, rank). It stops when every |S v - value v| is within `tol` times the
    spectral radius of |S|, and warns if that is never reached. From 1e-4 up it works in float32.
    """
    S = sp.csr_array(checked_numbers(S.compute() if isinstance(S, da.Array) else S, missing=False))
    if S.shape[0] != S.shape[1] or abs(S - S.T).max() > 1e-5 * abs(S).max():
        raise InputError(f"S, of shape {S.shape}, is not symmetric. Pass (S + S.T) / 2.")
    if not (isinstance(rank, int | np.integer) and rank >= 1 and tol > 0):
        raise InputError(f"rank is {rank!r} and tol is {tol!r}; both must be above 0.")
    S = S.astype(working_precision(tol))
    values, vectors, _ = eigenpairs(Workspace(), S, int(rank), tol, random_state)
    return values, vectors
