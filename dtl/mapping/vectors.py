"""Tables that hold one dense vector a row, as they are read and written."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from dtl.errors import InputError
from dtl.inputs.columns.layout import spread
from dtl.inputs.columns.names import listing
from dtl.numerics.arrays import FloatArray
from dtl.spaces.rows import Schema


def refuse_other_columns(schema: Schema, name: str) -> None:
    """Raise an `InputError` if a table has columns beside its vectors.

    A year or a price would otherwise be mapped as part of the vector.
    """
    if others := [*schema.categories, *schema.texts]:
        raise InputError(
            f"{name} has {listing(others)}, but a map takes numbers only. Name the columns of "
            "the vectors with the setting `columns`, or give those alone."
        )
    in_lists = [each for each in schema.numbers if re.search(r"\[\d+\]$", each)]
    if in_lists and _list_column(schema.numbers) is None:
        columns = dict.fromkeys(re.sub(r"\[\d+\]$", "", each) for each in schema.numbers)
        raise InputError(
            f"{name} has {listing(list(columns))}, but a map takes one vector a row. Name its "
            "column with the setting `columns`, or give that alone."
        )


def dense_vectors(schema: Schema, rows: Mapping[str, Any], name: str) -> FloatArray:
    """Return the rows' vectors, (rows, width). Other columns and sparse rows are refused."""
    refuse_other_columns(schema, name)
    if not isinstance(X := rows["numbers"], np.ndarray):
        raise InputError(f"{name} is sparse, and a map takes dense vectors, such as embeddings.")
    return X


def _list_column(names: Sequence[str]) -> str | None:
    """Return `v` if the features are exactly `v[0]`, `v[1]` and so on, and otherwise None."""
    column = names[0].removesuffix("[0]")
    return column if list(names) == spread(column, len(names)) else None


def as_table(mapped: FloatArray, names: Sequence[str], in_lists: bool) -> pa.Table:
    """Return the mapped rows as a table with these column names.

    With `in_lists`, features that were read from one column of lists become that column again.
    """
    if in_lists and (column := _list_column(names)):
        return pa.table({column: pa.FixedSizeListArray.from_arrays(mapped.ravel(), len(names))})
    return pa.table(list(np.asfortranarray(mapped).T), list(names))
