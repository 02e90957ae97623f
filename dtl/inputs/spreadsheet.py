"""CSV that a spreadsheet shows as it is, and never runs."""

import csv
import io
import re
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

# Leading apostrophes are part of the pattern, so that the guard can be undone exactly.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")
_NUMBER = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
# A spreadsheet that splits on semicolons or tabs starts a new cell there, quoted or not.
_INNER_FORMULA = re.compile(r"""(?<=[;\t\r\n])(?='*[ "]*[=+\-@＝＋－＠])""")
_INNER_GUARD = re.compile(r"""(?<=[;\t\r\n])'(?='*[ "]*[=+\-@＝＋－＠])""")


def guard(cell: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run. A number such as -1 stays."""
    if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        cell = "'" + cell
    return _INNER_FORMULA.sub("'", cell)


def unguard(cell: str) -> str:
    """Undo `guard`."""
    cell = _INNER_GUARD.sub("", cell)
    guarded = cell.startswith("'") and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell[1:])
    return cell[1:] if guarded else cell


def unguarded(cells: np.ndarray, file_format: str) -> np.ndarray:
    """Undo `guard` in the formats that a spreadsheet saves."""
    if file_format not in ("csv", "xlsx"):
        return cells
    return np.array([unguard(cell) if "'" in cell else cell for cell in cells], object)


def to_csv(frame: "pd.DataFrame", *, header: bool = True) -> str:
    """Return the frame as CSV, without its index; no cell or header runs as a formula."""
    out = io.StringIO()
    # With CRLF as the line end, the writer quotes a cell that holds either character.
    writer = csv.writer(out, lineterminator="\r\n")
    if header:
        writer.writerow(guard(str(name)) for name in frame.columns)
    writer.writerows(zip(*(_cells(column) for _, column in frame.items()), strict=True))
    return out.getvalue()


def _cells(column: "pd.Series[Any]") -> list[str]:
    plain = isinstance(column.dtype, np.dtype)  # a nullable integer would become a float
    values = column.to_numpy(dtype=None if plain else object)
    if values.dtype.kind in "biuf":
        cells = values.astype(str).tolist()
    else:
        cells = [guard(str(value)) for value in values]
    return ["" if missing else cell for cell, missing in zip(cells, column.isna(), strict=True)]
