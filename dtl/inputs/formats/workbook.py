"""Excel workbooks: one sheet, read as the text that a CSV export of it would hold."""

import datetime
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from dtl.errors import InputError
from dtl.inputs.columns.names import clean_names, fold, listing
from dtl.inputs.files import File
from dtl.inputs.formats import grid
from dtl.inputs.formats.scan import Scan
from dtl.numerics.arrays import IntArray
from dtl.settings.tables import TableSettings

_EXACT_DIGITS = 1e15  # Excel keeps 15 digits
_BATCH_CELLS = 500_000
_CONTROL = re.compile(r"_x(00[01][0-9A-F])_")  # how a workbook stores a carriage return
_MERGED = re.compile(rb"""mergeCell\s+ref=["']([A-Z]+[0-9]+:[A-Z]+[0-9]+)["']""")


@dataclass(frozen=True)
class Sheet:
    file: File
    title: str
    names: tuple[str, ...]
    header_rows: int
    decimal: str

    @property
    def size(self) -> int:
        return 4 * self.file.size

    def batches(self, columns: Sequence[str], n_rows: int) -> Iterator[tuple[pa.Table, IntArray]]:
        rows, last = self._rows(), None
        while held := dict(islice(rows, max(64, _BATCH_CELLS // len(self.names)))):
            by_column = zip(*held.values(), strict=True)
            cells = [pa.array(column, pa.string()) for column in by_column]
            yield pa.table(cells, self.names), np.array(list(held))
            last = held[max(held)]
        if last is not None:
            grid.refuse_total(last, self.file.name)

    def place(self, number: int) -> str:
        return f"{self.file.name}, row {number}"

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        width = len(self.names)
        covering: dict[int, tuple[int, str]] = {}  # by column, a merged cell's last row and value
        with _open(self.file) as book:
            merged = _merged_cells(book[self.title])
            for number, row in enumerate(_cells(book[self.title], self.decimal), 1):
                if number <= self.header_rows or grid.is_blank(row):
                    continue
                if not grid.is_blank(row[width:]):
                    raise InputError(
                        f"{self.place(number)}: a cell lies to the right of the last named column. "
                        "Name its column, or delete it."
                    )
                row = row[:width] + [""] * (width - len(row))
                covering |= {i: (end, row[i]) for i, end in merged.get(number, ()) if i < width}
                for column, (end, value) in covering.items():
                    if number <= end:
                        row[column] = value
                yield number, row


def scan_workbook(file: File, settings: TableSettings, known: set[str]) -> Scan:
    decimal = settings.decimal or "."
    with _open(file) as book:
        sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        if settings.sheet is not None:
            sheets = [s for s in book.worksheets if fold(s.title) == fold(settings.sheet)]
            if not sheets:
                raise InputError(
                    f"{file.name} has no sheet {settings.sheet!r}, which the `sheet` setting "
                    f"names. Its sheets are {listing(book.sheetnames)}."
                )
        stated_rows = {sheet.title: sheet.max_row or 0 for sheet in sheets}
        heads = {s.title: list(islice(_cells(s, decimal), grid.HEAD_ROWS)) for s in sheets}
    title = _choose_sheet(heads, known, file)
    rows = heads[title]
    header, header_rows, notes = grid.find_header(rows, known, settings.header, file.name)
    _refuse_bare_formulas(file, title, rows, max(header_rows - 1, 0))
    width = max(map(len, [header, *rows[header_rows:]]))
    names = clean_names(header + [""] * (width - len(header)), file.name)
    if len(heads) > 1:
        notes += (f"{file.name}: read the sheet {title!r}; the `sheet` setting names another.",)
    n_rows = max(stated_rows[title], len(rows)) - header_rows
    pieces = [Sheet(file, title, names, header_rows, decimal)]
    return Scan(file, dict.fromkeys(names, pa.string()), pieces, n_rows, notes)


def _choose_sheet(heads: dict[str, list[list[str]]], known: set[str], file: File) -> str:
    """Take the only sheet with anything on it, or the only one that names a known column."""
    titles = [title for title, rows in heads.items() if not all(map(grid.is_blank, rows))]
    if not titles:
        raise InputError(f"{file.name} is empty. Export it again.")
    likely = [t for t in titles if any(fold(cell) in known for row in heads[t] for cell in row)]
    if len(likely or titles) > 1:
        raise InputError(
            f"{file.name} has the sheets {listing(titles)}. Choose one with the `sheet` setting, "
            f"as in --set 'source.sheet={titles[0]}', or save it as a file of its own."
        )
    return (likely or titles)[0]


def _refuse_bare_formulas(file: File, title: str, rows: list[list[str]], header: int) -> None:
    """Raise if a formula has no stored value, which would be read as a missing cell.

    Scripts write such workbooks.
    """
    with _open(file, values=False) as book, _open(file) as computed:
        for sheet in (book[title], computed[title]):
            sheet.reset_dimensions()
        both = zip(book[title].iter_rows(), computed[title].iter_rows(), strict=True)
        for written, shown in islice(both, header, len(rows)):
            for formula, cell in zip(written, shown, strict=True):
                if formula.data_type == "f" and cell.value is None and cell.data_type == "n":
                    raise InputError(
                        f"{file.name}, cell {formula.coordinate}: the formula has no stored value. "
                        "Open the workbook in a spreadsheet program and save it."
                    )


@contextmanager
def _open(file: File, *, values: bool = True) -> Iterator[Any]:
    import openpyxl

    with file.open(seekable=True) as stream, file.reading(KeyError, SyntaxError):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # about styles, which are not read
            book = openpyxl.load_workbook(stream, read_only=True, data_only=values)
        try:
            yield book
        finally:
            book.close()


def _merged_cells(sheet: Any) -> dict[int, list[tuple[int, int]]]:
    """Return, by their first row, the column position and the last row of merged cells.

    openpyxl lists them only for a sheet that it holds whole, so they are found in the sheet's XML.
    """
    from openpyxl.utils import range_boundaries

    ranges, tail = set(), b""
    with sheet._get_source() as stream:
        while block := stream.read(1 << 20):
            ranges.update(_MERGED.findall(tail + block))
            tail = block[-100:]
    merged: dict[int, list[tuple[int, int]]] = {}
    for column, first, _, last in (range_boundaries(cells.decode()) for cells in ranges):
        merged.setdefault(first, []).append((column - 1, last))
    return merged


def _cells(sheet: Any, decimal: str) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some programs state a wrong size, which would cut rows off
    for row in sheet.iter_rows():
        yield [_spell(cell, decimal) for cell in row]


def _spell(cell: Any, decimal: str) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, bool) or not isinstance(value, int | float):
        return _CONTROL.sub(lambda code: chr(int(code[1], 16)), str(value))
    if abs(value) < _EXACT_DIGITS and value == int(value):
        shown, digits = cell.number_format or "", str(int(value))
        return digits.zfill(len(shown)) if set(shown) == {"0"} else digits  # 7 shown as 007
    return repr(value).replace(".", decimal)
