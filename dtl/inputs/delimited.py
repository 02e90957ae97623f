"""CSV and TSV.

The standard library's strict reader says what a file means. Arrow reads the same several times
faster, but lets a stray quote swallow the lines below, so it is used only while each line is a row.
"""

import csv
import io
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from dtl.errors import InputError
from dtl.inputs import grid
from dtl.inputs.dialect import Dialect, find_dialect
from dtl.inputs.files import File
from dtl.inputs.lines import WINDOW_BYTES, Span
from dtl.inputs.names import clean_names
from dtl.inputs.scan import Scan
from dtl.settings.limits import MAX_CELL_BYTES
from dtl.settings.tables import TableSettings

CHUNK_BYTES = 8 << 20


@dataclass(frozen=True)
class Records:
    span: Span
    dialect: Dialect
    names: tuple[str, ...]
    header_rows: int  # the header and what lies above it, in this span

    @property
    def size(self) -> int:
        return self.span.size

    def batches(self, columns: Sequence[str], n_rows: int) -> Iterator[pa.Table]:
        done, last = 0, None
        for batch in self._quick_batches():
            if batch is None:
                rest = (row for _, row in islice(self._rows(), done, None))
                for last in grid.to_batches(rest, self.names):
                    yield last
            elif len(batch):
                done, last = done + len(batch), batch
                yield batch
        if last is not None and self.span.stop is None:
            grid.refuse_total([cells[-1].as_py() for cells in last.columns], self.span.file.name)

    def row_number(self, index: int) -> int:
        return self._rows_before() + next(islice(self._rows(), index, None))[0]

    def _rows_before(self) -> int:
        return sum(1 for _ in self.dialect.reader(self.span.before.lines(), strict=False))

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        """Yield each row that is not blank, with its number in the span."""
        number, width = 0, len(self.names)
        try:
            for number, row in enumerate(self.dialect.reader(self.span.lines()), 1):
                # In a table of one column, "" is how an empty cell is told from a blank line.
                if number <= self.header_rows or (
                    grid.is_blank(row) and not width == len(row) == 1
                ):
                    continue
                if len(row) != width:
                    row = grid.fit_row(row, self.names, partial(self._place, number))
                yield number, row
        except csv.Error as error:
            if "field limit" in str(error):
                problem = f"a cell is over the limit of {MAX_CELL_BYTES:,} bytes, or its quote"
            else:
                problem = "a cell starts with a quote that"
            raise InputError(
                f"{self._place(number + 1)}: {problem} is not closed at the cell's end. "
                'Put the whole cell in quotes, and double the quotes inside it ("").'
            ) from error

    def _place(self, number: int) -> str:
        return f"{self.span.file.name}, row {self._rows_before() + number}"

    def _quick_batches(self) -> Iterator[pa.Table | None]:
        """Yield Arrow's batches, and then None if the strict reader must take over."""
        if not self.span.is_utf8 or self.dialect.padded or not self.dialect.delimiter.isascii():
            yield None
            return
        size = min(max(CHUNK_BYTES, CHUNK_BYTES * len(self.names) // 4096), 8 * CHUNK_BYTES)
        with self.span.open() as stream:
            for _ in range(self.header_rows):
                line = stream.readline(MAX_CELL_BYTES)
                if not line.endswith(b"\n") or b"\r" in line[:-2] or line.count(b'"') % 2:
                    yield None
                    return
            while chunk := stream.read(size):
                rest = stream.readline(MAX_CELL_BYTES)
                batch = self._parse(chunk + rest) if len(rest) < MAX_CELL_BYTES else None
                yield batch
                if batch is None:
                    return

    def _parse(self, chunk: bytes) -> pa.Table | None:
        chunk += b"\n"  # so that an open quote on the last line shows as a line break too
        try:
            batch = pyarrow.csv.read_csv(
                pa.BufferReader(chunk),
                pyarrow.csv.ReadOptions(
                    column_names=self.names, use_threads=False, block_size=len(chunk) + 1
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.dialect.delimiter,
                    quote_char='"' if self.dialect.quoted else False,
                    newlines_in_values=True,
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(self.names, pa.string())),
            )
        except pa.ArrowInvalid:
            return None
        if b'"' in chunk and any(map(_has_line_break, batch.columns)):
            return None
        return batch if len(self.names) == 1 else _without_blank_rows(batch)


def scan_delimited(file: File, settings: TableSettings, known: set[str]) -> Scan:
    whole = Span(file, settings.encoding)
    lines = _first_lines(whole)
    if not lines:
        raise InputError(f"{file.name} is empty. Export it again.")
    if "\0" in lines[0]:
        raise InputError(
            f"{file.name} is not {settings.encoding} text. Check that its name ends as its format "
            "does, or name its encoding with the `encoding` setting, as in --set encoding=utf-16."
        )
    dialect = find_dialect(lines, settings.delimiter, known)
    rows = dialect.head(lines)
    at = grid.find_header(rows, known, file.name)
    names = clean_names(rows[at], file.name)
    spans = whole.split(partial(_starts_record, dialect, len(names)))
    pieces = [Records(span, dialect, names, 0 if span.start else at + 1) for span in spans]
    seen = max(sum(1 for row in rows[at + 1 :] if row), 0)
    if len(rows) == grid.HEAD_ROWS or sum(map(len, lines)) >= WINDOW_BYTES:
        row_bytes = sum(len(",".join(row).encode()) + 1 for row in rows[at + 1 :]) / max(seen, 1)
        seen = max(seen, round(whole.size / max(row_bytes, 1)))
    notes = grid.title_note(rows[:at], file.name)
    types = dict.fromkeys(names, pa.string())
    return Scan(file, types, pieces, seen, notes, semicolons=dialect.delimiter == ";")


def _first_lines(span: Span) -> list[str]:
    lines: list[str] = []
    size = 0
    with closing(span.lines()) as source:  # type: ignore[type-var]
        for line in source:
            lines.append(line)
            size += len(line)
            if size >= WINDOW_BYTES and len(lines) >= 10:
                break
    return lines


def _starts_record(dialect: Dialect, width: int, window: bytes) -> bool:
    """Tell a row's start from a line inside a quoted cell, by whether whole rows follow it.

    From inside a cell, the closing quote has no partner. Were this ever fooled, the span before
    would end in an open quote, which is an error and never a misreading.
    """
    if not dialect.quoted or b'"' not in window:
        return True
    lines = io.StringIO(window.decode(errors="replace"), newline="").readlines()
    reader = dialect.reader(lines)
    end = 0
    try:
        for row in reader:
            if len(row) != width and not grid.is_blank(row):
                return False
            if sum(line.count('"') for line in lines[end : reader.line_num]) % 2:
                return False
            end = reader.line_num
    except csv.Error as error:
        return end > 1 and "unexpected end" in str(error)
    return True


def _has_line_break(column: pa.ChunkedArray) -> bool:
    contents = (bytes(chunk.buffers()[2] or b"") for chunk in column.chunks)
    return any(b"\n" in content or b"\r" in content for content in contents)


def _without_blank_rows(batch: pa.Table) -> pa.Table:
    blank = np.ones(len(batch), bool)
    for column in batch.itercolumns():
        blank &= pc.equal(pc.utf8_trim_whitespace(column), "").to_numpy()
        if not blank.any():
            return batch
    return batch.filter(~blank)
