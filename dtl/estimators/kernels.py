"""The pipeline's kernels as plain functions. They use the active Dask client, else threads."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
import scipy.sparse as sp
from dask.system import CPU_COUNT

from dtl.errors import InputError
from dtl.estimators.supervision import known_labels
from dtl.execution.workspace import Workspace
from dtl.graph.approximate import approximate_neighbours
from dtl.graph.eigensolve import eigenpairs
from dtl.graph.maths.spectral import working_precision
from dtl.graph.neighbours import Placed, exact_neighbours, loaded
from dtl.inputs.memory import checked_numbers
from dtl.numerics.arrays import FloatArray, IntArray, Matrix, unit_rows
from dtl.screening.ranking import cut_columns, linear_scores, rbf_scores

SMALL_BLOCK = 2048


def _matrix(X: Any) -> Matrix:
    return checked_numbers(X.compute() if isinstance(X, da.Array) else X, missing=False)


def _one_of(name: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise InputError(f"{name} is {value!r}; give {' or '.join(map(repr, choices))}.")


def _cuts(n_rows: int, n_blocks: int) -> list[slice]:
    ends = np.linspace(0, n_rows, max(1, min(n_blocks, n_rows // SMALL_BLOCK)) + 1).astype(int)
    return [slice(start, stop) for start, stop in pairwise(ends.tolist())]


def _rows(X: Matrix, cut: slice) -> Matrix:
    """Return consecutive rows without copying their values."""
    if isinstance(X, np.ndarray):
        return X[cut]
    values, rows = slice(X.indptr[cut.start], X.indptr[cut.stop]), sp.csr_array((0, X.shape[1]))
    rows.resize(cut.stop - cut.start, X.shape[1])
    rows.data, rows.indices = X.data[values], X.indices[values]
    rows.indptr = X.indptr[cut.start : cut.stop + 1] - values.start
    return rows


def hsic_scores(X: Any, y: Any, kernel: str = "linear") -> FloatArray:
    """Return each column's unbiased HSIC with the labels, shape (n_features,).

    Wang and Yang, eq. 7, with the same-class kernel on `y` and the columns as given. "rbf" is
    exp(-(x - x')^2 / (2 s^2)), where s is the column's standard deviation. Rows whose label is
    None or NaN are skipped. Scores can be negative.
    """
    _one_of("kernel", kernel, ("linear", "rbf"))
    X = _matrix(X)
    values, known = known_labels(y, X.shape[0], None, "table")
    codes = np.full(len(known), -1, np.int32)
    codes[known] = pd.factorize(values)[0]
    cuts = _cuts(X.shape[0], CPU_COUNT)
    blocks, labels = [_rows(X, cut) for cut in cuts], [codes[cut] for cut in cuts]
    if kernel == "rbf":
        pieces = Workspace().expand(cut_columns, blocks, n_groups=CPU_COUNT)
        return rbf_scores(Workspace(), pieces, codes)
    origin = X[0].astype(np.float64) if isinstance(X, np.ndarray) else None
    return linear_scores(Workspace(), blocks, labels, origin)


def nearest_neighbors(
    X: Any, k: int, metric: str = "euclidean", exact: bool = True
) -> tuple[FloatArray, IntArray]:
    """Return `(distances, indices)`, each of shape (n_rows, k), nearest first.

    The row itself is left out, and of two at the same distance the earlier row comes first. A row
    of zeros is at cosine distance 1 from all. With `exact=False`, about 95% or more are found.
    """
    _one_of("metric", metric, ("euclidean", "cosine"))
    X, cosine = _matrix(X), metric == "cosine"
    if not (isinstance(k, int | np.integer) and 1 <= k < X.shape[0]):
        raise InputError(f"k is {k!r}; give from 1 to {X.shape[0] - 1}, one less than the rows.")
    X, cuts = unit_rows(X) if cosine else X, _cuts(X.shape[0], 2 * CPU_COUNT)
    blocks = [Placed(X=_rows(X, cut), n_rows=cut.stop - cut.start) for cut in cuts]
    if exact:
        lists = exact_neighbours(Workspace(), blocks, int(k), cosine)
    else:
        lists, _ = approximate_neighbours(Workspace(), blocks, int(k), cosine, seed=0)
    gaps, rows = map(np.concatenate, zip(*map(loaded, lists), strict=True))
    return gaps.clip(max=2) if cosine else np.sqrt(2 * gaps), rows.astype(np.int64)


def top_eigenpairs(
    S: Any, rank: int, *, tol: float = 1e-6, random_state: int = 0
) -> tuple[FloatArray, FloatArray]:
    """Return `(values, vectors)` of a symmetric matrix, algebraically largest first.

    Shapes are (rank,) and (n, rank). It stops when every |S v - value v| is within `tol` times the
    spectral radius of |S|, and warns if that is never reached. From 1e-4 up it works in float32.
    """
    S = sp.csr_array(_matrix(S))
    if S.shape[0] != S.shape[1] or abs(S - S.T).max() > 1e-5 * abs(S).max():
        raise InputError(f"S, of shape {S.shape}, is not symmetric. Pass (S + S.T) / 2.")
    if not (isinstance(rank, int | np.integer) and rank >= 1 and tol > 0):
        raise InputError(f"rank is {rank!r} and tol is {tol!r}; both must be above 0.")
    S = S.astype(working_precision(tol))
    values, vectors, _ = eigenpairs(Workspace(), S, int(rank), tol, random_state)
    return values, vectors
