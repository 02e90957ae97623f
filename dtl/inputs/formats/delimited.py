"""CSV and TSV, read by Arrow a chunk of whole rows at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from dtl.errors import InputError
from dtl.inputs.columns.names import clean_names, fold, is_unnamed, quoted
from dtl.inputs.files import File
from dtl.inputs.formats import grid, lines
from dtl.inputs.formats.dialect import Dialect, find_dialect
from dtl.inputs.formats.quotes import standard, whole_rows
from dtl.inputs.formats.scan import Scan
from dtl.numerics.arrays import BoolArray, IntArray
from dtl.settings.tables import TableSettings

_WIDE = 4096  # columns; each costs a call a chunk, so a wider table has longer chunks
_MOST_RATINGS = 11  # from 0 to 5 in halves
_STAND_IN = "\x1f"  # for a delimiter beyond ASCII, which Arrow does not take


@dataclass(frozen=True)
class Records:
    span: lines.Span
    dialect: Dialect
    names: tuple[str, ...]
    header_rows: int  # the header and what lies above it, in this span

    @property
    def size(self) -> int:
        return self.span.size

    def batches(self, columns: Sequence[str], n_rows: int) -> Iterator[tuple[pa.Table, IntArray]]:
        last = None
        for done, rows in self._chunks():
            skipped = max(self.header_rows - done, 0)
            if rows := rows[skipped:]:
                self._refuse_joined_lines(rows, done + skipped)
                batch = self._parse(rows, done + skipped)
                blank = _blank_rows(batch, rows)
                if not blank.all():
                    last = batch.filter(~blank) if blank.any() else batch
                    yield last, done + skipped + np.flatnonzero(~blank) + 1
        if last is not None and self.span.stop is None:
            grid.refuse_total([cells[-1].as_py() for cells in last.columns], self.span.file.name)

    def place(self, number: int) -> str:
        if self.span.start:
            number += sum(len(rows) for _, rows in replace(self, span=self.span.before)._chunks())
        return f"{self.span.file.name}, row {number}"

    @property
    def _ascii(self) -> Dialect:
        dialect = self.dialect
        return dialect if dialect.delimiter.isascii() else replace(dialect, delimiter=_STAND_IN)

    def _chunks(self) -> Iterator[tuple[int, list[bytes]]]:
        """Yield (the number of earlier rows in the span, whole rows) for each chunk."""
        size = lines.CHUNK_CHARACTERS * min(max(len(self.names) // _WIDE, 1), 8)
        done, rest = 0, b""
        for chunk in self.span.chunks(size):
            text = chunk.replace(self.dialect.delimiter, self._ascii.delimiter).encode()
            text += b"" if text.endswith((b"\n", b"\r")) else b"\n"
            rows, rest = whole_rows(rest + text, self._ascii)
            yield done, rows
            done += len(rows)
            if len(rest) > lines.LONGEST_ROW:
                break
        if rest:
            raise InputError(
                f"{self.place(done + 1)}: a cell starts with a quote that is not closed at the "
                'cell\'s end. Put the whole cell in quotes, and double the quotes inside it (""). '
                "If the file never quotes its cells, use --set quoting=none; if it writes a quote "
                'as \\", --set quoting=backslash.'
            )

    def _refuse_joined_lines(self, rows: Sequence[bytes], done: int) -> None:
        """Raise if a quoted cell of a TSV spans lines that each look like a row.

        A sentence may open a quote that a later row happens to close.
        """
        if self.dialect.delimiter != "\t" or self.dialect.quoting is not None:
            return
        n_tabs = len(self.names) - 1
        for number, row in enumerate(rows, done + 1):
            if b'"' not in row or row.count(b"\t") <= n_tabs:
                continue
            joined = [line for line in row.splitlines() if line]
            if len(joined) > 1 and all(line.count(b"\t") == n_tabs for line in joined):
                raise InputError(
                    f"{self.place(number)}: a quote opens on this line and closes {len(joined) - 1}"
                    " lines on, but each of those lines looks like a row. If they are rows, use "
                    "--set quoting=none; if they are one cell, --set quoting=double."
                )

    def _parse(self, rows: list[bytes], done: int) -> pa.Table:
        uneven: list[pyarrow.csv.InvalidRow] = []

        def keep(row: pyarrow.csv.InvalidRow) -> str:
            uneven.append(row)
            return "skip"

        dialect = self._ascii
        text = standard(b"".join(rows), dialect)
        batch = pyarrow.csv.read_csv(
            pa.BufferReader(text),
            pyarrow.csv.ReadOptions(
                column_names=self.names, use_threads=False, block_size=len(text) + 1
            ),
            pyarrow.csv.ParseOptions(
                delimiter=dialect.delimiter,
                quote_char=False if dialect.quoting == "none" else '"',
                newlines_in_values=True,
                ignore_empty_lines=False,  # so that rows keep their numbers
                invalid_row_handler=keep,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(self.names, pa.string())),
        )
        for row in uneven:
            rows[row.number - 1] = self._evened(rows[row.number - 1], row, done)
        if uneven:
            return self._parse(rows, done)
        if dialect == self.dialect:
            return batch
        restored = (pc.replace_substring(c, _STAND_IN, self.dialect.delimiter) for c in batch)
        return pa.table(list(restored), self.names)

    def _evened(self, text: bytes, row: pyarrow.csv.InvalidRow, done: int) -> bytes:
        """Give a row the header's width, where only empty or unnamed cells make the difference."""
        mark, text = self._ascii.delimiter.encode(), text.rstrip(b"\r\n")
        extra = row.actual_columns - len(self.names)
        if not text.strip(mark + b' \t"'):
            return b"\r\n"
        if extra < 0 and all(map(is_unnamed, self.names[extra:])):
            return text + (mark + b'""') * -extra + b"\n"
        if extra > 0:
            kept, *cut = text.rsplit(mark, extra)
            if all(cell.strip() in (b"", b'""') for cell in cut):
                return kept + b"\n"
        raise InputError(
            f"{self.place(done + row.number)}: the row {quoted(row.text)} has "
            f"{row.actual_columns:,} cells, and the header has {len(self.names):,}. Fix or delete "
            "the row; a cell that holds the delimiter needs quotes. The `delimiter` and `quoting` "
            "settings say how cells are separated."
        )


def scan_delimited(file: File, settings: TableSettings, known: set[str]) -> Scan:
    whole = lines.Span(file, settings.encoding)
    head = whole.head()
    if not head:
        raise InputError(f"{file.name} is empty. Export it again.")
    if head[0].startswith("__label__"):
        raise InputError(
            f"{file.name} is in fastText's format, with `__label__` and no header. Convert it to "
            "a table with the columns `label` and `text`."
        )
    dialect = find_dialect(head, settings, known)
    rows = dialect.head(head) or [["?"]]  # reading the rows will explain
    header, header_rows, notes = grid.find_header(rows, known, settings.header, file.name)
    body = [row for row in rows[header_rows:] if not grid.is_blank(row)]
    if header[0] == "#" and dialect.delimiter == " ":  # NumPy's mark of a header
        header = header[1:]
    if _may_have_row_names(header, body, dialect, settings.id_column):
        if _last_cell_is_a_column(header, body, settings.label_column):
            has_ids = fold(settings.id_column) in map(fold, header)
            header = ["" if has_ids else "id", *header]
            outcome = "so each row starts with its name"
        else:
            outcome = "so each row's empty last cell is dropped. If rows start with a name, "
            outcome += "put `id` first in the header"
        notes += (f"{file.name}: the header is one cell short, {outcome}.",)
    names = clean_names(header, file.name)
    spans = whole.split(partial(dialect.starts_row, len(names)))
    pieces = [Records(span, dialect, names, 0 if span.start else header_rows) for span in spans]
    n_rows = whole.estimate(dialect.count(head) - header_rows, head)
    types = dict.fromkeys(names, pa.string())
    return Scan(file, types, pieces, n_rows, notes, semicolons=dialect.delimiter == ";")


def _may_have_row_names(
    header: list[str], body: list[list[str]], dialect: Dialect, id_column: str
) -> bool:
    """Return whether each row seems to start with a name that has no heading, as R writes."""
    if len(body) < 2 or any(len(row) != len(header) + 1 for row in body):
        return False
    if dialect.delimiter not in "\t " and fold(header[0]) == fold(id_column):
        return False  # likelier is a comma that lacks its quotes
    first_cells = {row[0] for row in body}
    return len(first_cells) == len(body) and not any(map(grid.FRACTION.fullmatch, first_cells))


def _last_cell_is_a_column(header: list[str], body: list[list[str]], label_column: str) -> bool:
    """Return whether the rows' last cells are data, and not left by a trailing delimiter.

    Empty ones are data only if the labels would otherwise be a column of measurements.
    """
    if any(row[-1].strip() for row in body):
        return True
    numbers = {row[-2].strip() for row in body if grid.NUMBER.fullmatch(row[-2].strip())}
    varied = len(numbers) > min(_MOST_RATINGS, len(body) / 2)
    measured = varied and any(map(grid.FRACTION.fullmatch, numbers))
    return fold(header[-1]) == fold(label_column) and measured


def _blank_rows(batch: pa.Table, rows: Sequence[bytes]) -> BoolArray:
    if batch.num_columns == 1:  # where "" is how an empty cell is told from a blank line
        return np.array([not row.strip(b"\r\n") for row in rows])
    blank = np.ones(len(batch), bool)
    for column in batch.itercolumns():
        blank &= pc.equal(pc.utf8_trim_whitespace(column), "").to_numpy()
        if not blank.any():
            break
    return blank
