"""Labels, ids and feature names, in files beside a matrix."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import PurePosixPath

import pyarrow as pa
import pyarrow.csv

from dtl.errors import InputError
from dtl.inputs.columns.layout import Layout
from dtl.inputs.columns.names import fold
from dtl.inputs.files import File
from dtl.inputs.formats.columnar import ColumnarFiles
from dtl.inputs.formats.lines import Span
from dtl.inputs.matrices.arrays import read_array
from dtl.inputs.matrices.stored import as_column
from dtl.settings.tables import TableSettings

FEATURE_COLUMN = "feature"
_TITLE_LINES = 10


def read_beside(
    files: Sequence[File], column: str, wanted: set[str], length: int, encoding: str
) -> dict[str, pa.Array]:
    """Return a table's columns, or a bare list or array as `column`.

    `wanted` holds the folded names of the columns to read, which also tell a header from a value.
    `length` is how many values there should be: blank lines past it are dropped.
    """
    file = files[0]
    if file.format == "npy" and len(files) == 1:
        with file.open(seekable=True) as stream:
            return {column: as_column(read_array(stream, file.name))}
    if file.format == "csv" and len(files) == 1:
        lines = list(Span(file, encoding).counted_as_wc_does().lines())
        if not any(_is_header(line, wanted) for line in lines[:_TITLE_LINES]):
            values = _values(file, lines)
            if values and fold(values[0]) in wanted:
                column = values.pop(0).strip()
            while len(values) > length and not values[-1].strip():
                values.pop()
            return {column: pa.array(values, pa.string())}
    table = ColumnarFiles(file.name, files, TableSettings(encoding=encoding), wanted)
    names = [name for name in table.header.names if fold(name) in wanted]
    names = names or [table.header.require(column, "which the matrix needs")]
    return {name: pa.array(table.whole(Layout(text=name))["text"]) for name in names}


def _is_header(line: str, wanted: set[str]) -> bool:
    cells = re.split("[,;\t|]", line)
    return len(cells) > 1 and any(fold(cell.strip().strip('"')) in wanted for cell in cells)


def _values(file: File, lines: Sequence[str]) -> list[str]:
    """Return the values of a file with one on each line. A blank line is an unknown value.

    Quotes are removed only in a `.csv` file.
    """
    if ".csv" in PurePosixPath(file.url.lower()).suffixes:
        with suppress(pa.ArrowInvalid):
            table = pyarrow.csv.read_csv(
                pa.BufferReader("".join(lines).encode()),
                pyarrow.csv.ReadOptions(column_names=["value"]),
                pyarrow.csv.ParseOptions(ignore_empty_lines=False, newlines_in_values=True),
                pyarrow.csv.ConvertOptions(column_types={"value": pa.string()}),
            )
            return table["value"].to_pylist()
    elif not any("\t" in line.strip() for line in lines):
        return [line.strip() for line in lines]
    raise InputError(
        f"{file.name} has several columns, and no header that says which to read. Name them "
        f"`id` and `label`, or `{FEATURE_COLUMN}`; or give one value to a line."
    )
