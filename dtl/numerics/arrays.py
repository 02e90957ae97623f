"""Array types, and the few operations that dense and sparse rows spell differently."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

FloatArray: TypeAlias = NDArray[np.floating[Any]]
IntArray: TypeAlias = NDArray[np.integer[Any]]
BoolArray: TypeAlias = NDArray[np.bool_]
TextArray: TypeAlias = NDArray[np.object_]
Sparse: TypeAlias = sp.csr_array
Matrix: TypeAlias = FloatArray | Sparse

FEW_VALUES = 10_000  # in sparse rows, for which a pass over all columns would be the main cost


def dense(matrix: Matrix) -> FloatArray:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def stack_rows(parts: Sequence[Any]) -> Any:
    return sp.vstack(parts, format="csr") if sp.issparse(parts[0]) else np.concatenate(parts)


def squared_norms(matrix: Matrix) -> FloatArray:
    if isinstance(matrix, np.ndarray):
        return np.einsum("ij,ij->i", matrix, matrix)
    return np.asarray(matrix.power(2).sum(axis=1))


def unit_rows(matrix: Matrix) -> Any:
    """Scale each row to length one; a row of zeros stays as it is."""
    lengths = np.sqrt(squared_norms(matrix))
    lengths[lengths == 0] = 1
    if isinstance(matrix, np.ndarray):
        return matrix / lengths[:, None]
    data = matrix.data / np.repeat(lengths, np.diff(matrix.indptr))
    return sp.csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def one_hot(labels: IntArray, n_classes: int) -> FloatArray:
    """Return shape (n_rows, n_classes); an unknown label, -1, gives a row of zeros."""
    return (labels[:, None] == np.arange(n_classes)).astype(np.float32)


def ranked(X: FloatArray) -> FloatArray:
    """Return each column's ranks, from 1. Ties share their mean rank.

    It uses pandas, because scipy.stats takes a second to import.
    """
    import pandas as pd  # which a stored model does not need

    return pd.DataFrame(X).rank().to_numpy().reshape(X.shape)
