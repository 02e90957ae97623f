"""The column that says when each row was seen."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dtl.inputs.columns.cells import CellError, as_strings, is_text
from dtl.inputs.columns.names import quoted
from dtl.inputs.columns.numbers import Notation, is_filled, parse
from dtl.numerics.arrays import FloatArray


def as_times(column: pa.Array | pa.ChunkedArray, notation: Notation | None = None) -> FloatArray:
    """Return numbers as they are, dates and times of day in seconds, and NaN for an empty cell.

    A column that is known to hold numbers comes with their `notation`, as `1,000` is ambiguous.
    """
    strings = pc.utf8_trim_whitespace(as_strings(column))
    if notation and is_text(column.type):
        return as_times(pa.array(parse(strings, notation), from_pandas=True))
    cells = pd.Series(strings.to_numpy(zero_copy_only=False)).str.replace(",", ".")
    times = pd.to_numeric(cells, errors="coerce").to_numpy(np.float64, copy=True)
    filled = is_filled(strings).to_numpy(zero_copy_only=False)
    if (left := filled & np.isnan(times)).any():
        dates = pd.to_datetime(cells[left], format="ISO8601", utc=True, errors="coerce")
        times[left] = (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    if (left := filled & np.isnan(times)).any():
        clocks = cells[left].str.replace(r"^(\d+:\d\d)$", r"\1:00", regex=True)
        clocks = clocks.where(clocks.str.fullmatch(r"(\d+ days? )?\d+:\d\d:\d\d(\.\d+)?"))
        times[left] = pd.to_timedelta(clocks, errors="coerce").dt.total_seconds()
    if (wrong := filled & ~np.isfinite(times)).any():
        raise CellError(
            index := int(wrong.argmax()),
            f"{quoted(strings[index].as_py())} is not a time. Write a number, or a date that "
            "starts with its year, as in 2024-03-31 14:05:00.",
        )
    return np.where(filled, times, np.nan)
