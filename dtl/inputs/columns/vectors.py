"""Columns with several numbers in each cell: lists, Arrow's tensors and Spark ML's vectors."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from dtl.inputs.columns.cells import CellError, is_list, is_number
from dtl.inputs.columns.names import quoted
from dtl.numerics.arrays import FloatArray, IntArray

_SPARK_FIELDS = ["type", "size", "indices", "values"]
_WIDEST_DENSE = 4096


def is_vector(kind: pa.DataType) -> bool:
    if isinstance(kind, pa.FixedShapeTensorType) or is_list(kind):
        return is_number(kind.value_type)
    return is_spark_vector(kind)


def is_spark_vector(kind: pa.DataType) -> bool:
    return pa.types.is_struct(kind) and [field.name for field in kind] == _SPARK_FIELDS


def stays_sparse(kind: pa.DataType, width: int) -> bool:
    """Return whether a column is kept sparse. Spark's hashed words would not fit otherwise."""
    return is_spark_vector(kind) and width > _WIDEST_DENSE


def lengths_of(cells: pa.Array) -> IntArray:
    """Return how many numbers each cell stands for, and 0 where it is missing."""
    if is_spark_vector(cells.type):
        _, sizes, _, values = cells.flatten()
        return pc.coalesce(sizes, pc.list_value_length(values)).fill_null(0).to_numpy()
    return pc.list_value_length(cells).fill_null(0).to_numpy()


def check_lengths(cells: pa.Array, width: int) -> IntArray:
    """Return the positions of the filled cells. Raise if one has not `width` numbers."""
    if not is_list(cells.type) and not is_spark_vector(cells.type):
        values = cells.to_pylist()  # a JSON column of mixed types, spelt as text
        index = next((i for i, cell in enumerate(values) if cell and str(cell)[0] != "["), 0)
        raise CellError(index, f"{quoted(values[index])} is not a list of {width:,} numbers.")
    lengths = lengths_of(cells)
    if (odd_rows := np.flatnonzero((lengths != width) & (lengths != 0))).size:
        raise CellError(
            int(odd_rows[0]),
            f"the list holds {lengths[odd_rows[0]]:,} numbers, where the first holds {width:,}. "
            "An embedding has one length in every row.",
        )
    return np.flatnonzero(lengths)


def from_spark(cells: pa.Array, width: int) -> sp.csr_array:
    """Return Spark ML's vectors as a sparse matrix, shape (cells, width).

    A dense vector has only values, and a sparse one also has an index for each.
    """
    _, sizes, indices, values = cells.flatten()
    counts = lengths_of(values)
    starts = np.r_[0, counts.cumsum()]
    columns = np.arange(starts[-1]) - np.repeat(starts[:-1], counts)
    is_sparse = sizes.is_valid().to_numpy(zero_copy_only=False)
    columns[np.repeat(is_sparse, counts)] = indices.flatten().to_numpy()
    numbers: FloatArray = values.flatten().to_numpy(zero_copy_only=False, writable=True)
    if (wild := np.flatnonzero((columns < 0) | (columns >= width))).size:
        row = int(np.searchsorted(starts, wild[0], "right")) - 1
        raise CellError(row, "the vector has an index beyond its size. Export it again.")
    return sp.csr_array((numbers, columns, starts), shape=(len(cells), width))
