"""The cells that the setting `missing` names, read as empty ones."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtl.inputs.columns.cells import canonical
from dtl.numerics.arrays import Matrix
from dtl.spaces.rows import Rows


def without_words(column: pa.ChunkedArray, missing: Sequence[str]) -> pa.ChunkedArray:
    """Return the column with the `missing` words emptied, so that its numbers can be parsed."""
    if not missing or column.type not in (pa.string(), pa.large_string()):
        return column
    named = pc.is_in(pc.utf8_trim_whitespace(column), pa.array(missing, column.type))
    return pc.if_else(named, pa.scalar("", column.type), column)


def _without_codes(numbers: Matrix, missing: Sequence[str]) -> Matrix:
    codes = []
    for cell in missing:
        with suppress(ValueError):
            codes.append(float(cell))
    numbers = numbers.copy()
    values = numbers if isinstance(numbers, np.ndarray) else numbers.data
    values[np.isin(values, np.array(codes, values.dtype))] = np.nan
    return numbers


def without_codes(rows: Rows, missing: Sequence[str]) -> Rows:
    """Return the rows with the `missing` codes emptied. `-99` also matches `-99.0`."""
    if not missing:
        return rows
    rows = rows.copy()
    if "numbers" in rows:
        rows["numbers"] = _without_codes(rows["numbers"], missing)
    if "categories" in rows:
        named = np.isin(rows["categories"], np.array([*map(canonical, missing)], object))
        rows["categories"] = np.where(named, "", rows["categories"])
    return rows
