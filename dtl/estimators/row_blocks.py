"""Whatever matrix a caller has, as a Dask array of checked blocks of rows."""

from itertools import pairwise
from typing import Any

import dask.array as da
import numpy as np
import scipy.sparse as sp
from dask.array.core import Array
from dask.array.optimization import optimize
from sklearn.utils import check_array

from dtl.errors import InputError
from dtl.execution.arrays import blockwise, from_blocks, from_callers_array
from dtl.inputs.memory import checked_numbers
from dtl.numerics.arrays import Matrix

# Smaller blocks cost more to schedule than to compute, most of all where every pair of them meets.
SMALL_ROWS, SMALL_VALUES = 2048, 2**21


def _checked(X: Any) -> Matrix:
    return checked_numbers(X, missing=False)


def _checked_in_any_order(X: Any) -> Matrix:
    """Return the checked block, without sorting a sparse matrix's entries.

    Sorting them would take longer than the sums that they are needed for.
    """
    if not (isinstance(X, sp.csr_array | sp.csr_matrix) and X.nnz):
        return _checked(X)
    return _with_entries(X.shape, _checked(X.data[:, None])[:, 0], X.indices, X.indptr)


def _with_entries(shape: tuple[int, ...], *entries: Any) -> sp.csr_array:
    """Return a CSR array that shares these data, indices and indptr.

    SciPy's constructor would copy them if they are parts of larger arrays.
    """
    X = sp.csr_array(shape)
    X.data, X.indices, X.indptr = entries
    return X


def _rows(X: Matrix, start: int, stop: int) -> Matrix:
    """Return consecutive rows without copying their values."""
    if isinstance(X, np.ndarray):
        return X[start:stop]
    values, indptr = slice(X.indptr[start], X.indptr[stop]), X.indptr[start : stop + 1]
    shape = stop - start, X.shape[1]
    return _with_entries(shape, X.data[values], X.indices[values], indptr - indptr[0])


def _cut(X: Any, n_blocks: int) -> Array:
    X = check_array(X, accept_sparse="csr", ensure_all_finite=False, input_name="X")
    n_blocks = max(1, min(n_blocks, X.shape[0] // SMALL_ROWS))
    ends = np.linspace(0, X.shape[0], n_blocks + 1).astype(int).tolist()
    blocks = [_rows(X, *each) for each in pairwise(ends)]
    return from_blocks(blocks, np.diff(ends).tolist(), X.shape[1])


def _in_whole_rows(X: da.Array) -> da.Array:
    """Return a Dask array rechunked so that each block has every column, with small ones merged."""
    if X.ndim != 2:
        raise InputError(f"X has {X.ndim} dimensions; give rows and columns.")
    X = X.copy().compute_chunk_sizes() if np.isnan(X.shape).any() else X
    if not X.size:
        raise InputError(f"X is empty: it has shape {X.shape}.")
    enough, sizes = min(SMALL_ROWS, SMALL_VALUES // X.shape[1]), [0]
    for size in filter(None, X.chunks[0]):
        if sizes[-1] and sizes[-1] + size > enough:
            sizes.append(0)
        sizes[-1] += size
    return X.rechunk({0: tuple(sizes), 1: -1}, method="tasks")


def in_row_blocks(X: Any, n_blocks: int, ordered: bool = True) -> Array:
    """Return a matrix as a Dask array of at most `n_blocks` blocks of rows.

    A Dask array keeps its own blocks, and is not computed. With `ordered`, sparse rows have sorted
    and distinct entries. Otherwise they stay as they were given.
    """
    X = from_callers_array(_in_whole_rows(X)) if isinstance(X, da.Array) else _cut(X, n_blocks)
    checked = blockwise(_checked if ordered else _checked_in_any_order, "ic", X, "ic")
    fused = optimize(checked.dask, checked.__dask_keys__())
    return Array(fused, checked.name, checked.chunks, meta=np.empty((0, 0), object))
