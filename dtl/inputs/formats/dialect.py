"""The one sniff of a CSV file: how its first lines separate and quote their cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from dtl.inputs.columns.names import fold
from dtl.inputs.formats.grid import HEAD_ROWS, NUMBER, is_blank
from dtl.settings.limits import MAX_CELL_BYTES
from dtl.settings.tables import TableSettings

# Of those that fit equally, the first is taken: a comma is the likeliest to belong to a cell.
_DELIMITERS = "\t;|,"


@dataclass(frozen=True)
class Dialect:
    delimiter: str = ","
    quoting: str | None = None  # as in the setting; None is "double", but not stated
    padded: bool = False  # spaces follow each delimiter

    def head(self, lines: Sequence[str]) -> list[list[str]]:
        """Return the first rows, as far as they can be read."""
        rows: list[list[str]] = []
        with suppress(csv.Error):  # reading the rows will explain
            rows.extend(islice(self._sniffer(lines, strict=False), HEAD_ROWS))
        return rows

    def count(self, lines: Sequence[str]) -> int:
        """Return about how many rows the lines hold."""
        rows = self.head(lines)
        n_breaks = sum(cell.count("\n") for row in rows for cell in row)
        return round(len(lines) * len(rows) / max(len(rows) + n_breaks, 1))

    def reach(self, lines: Sequence[str]) -> int:
        """Return how many lines are whole rows, before the first quote that does not close."""
        reader, end = self._sniffer(lines, strict=True), 0
        with suppress(csv.Error):
            for _ in reader:
                end = reader.line_num
        return end

    def starts_row(self, width: int, window: bytes) -> bool:
        """Return whether the window starts at a row, and not inside a quoted cell.

        It does if whole rows follow: from inside a cell, the closing quote has no partner. If this
        is ever wrong, the span before ends in an open quote, which is an error and never a
        misreading.
        """
        if self.quoting == "none" or b'"' not in window:
            return True
        lines = io.StringIO(window.decode(errors="replace"), newline="").readlines()
        reader, end = self._sniffer(lines, strict=True), 0
        try:
            for row in reader:
                n_quotes = sum(line.count('"') for line in lines[end : reader.line_num])
                if n_quotes % 2 or (len(row) != width and not is_blank(row)):
                    return False
                end = reader.line_num
        except csv.Error as error:
            return end > 1 and "unexpected end" in str(error)
        return True

    def _sniffer(self, lines: Sequence[str], *, strict: bool) -> Any:
        """Return a `csv.reader`, which unlike Arrow's takes rows of any width.

        A title, or a wrong guess at the delimiter, gives such rows.
        """
        csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_BYTES))
        return csv.reader(
            lines,
            delimiter=self.delimiter,
            quoting=csv.QUOTE_NONE if self.quoting == "none" else csv.QUOTE_MINIMAL,
            escapechar="\\" if self.quoting == "backslash" else None,
            skipinitialspace=self.padded,
            strict=strict,
        )


def find_dialect(lines: Sequence[str], settings: TableSettings, known: set[str]) -> Dialect:
    """Return the dialect that gives the most rows one width; then, the most `known` names."""
    delimiter = settings.delimiter
    if delimiter is None and (stated := re.fullmatch(r'"?sep=(.)"?\s*', lines[0])):
        delimiter = stated[1]
    if delimiter is None and fold(lines[0].strip().strip('"')) in known:
        delimiter = ","  # one column, whatever its cells hold
    if delimiter is not None:
        return _dialect(lines, delimiter, settings.quoting)
    dialects = [_dialect(lines, mark, settings.quoting) for mark in _DELIMITERS]
    fits = {dialect: _fit(dialect.head(lines), known) for dialect in dialects}
    best = max(dialects, key=fits.__getitem__)
    agreement, _ = fits[best]
    if agreement < 0.5:
        spaces = _dialect(lines, " ", settings.quoting)
        if _is_table(spaces.head(lines), known):
            return spaces
    return best if agreement else dialects[-1]


def _fit(rows: Sequence[Sequence[str]], known: set[str]) -> tuple[float, int]:
    """Return the share of rows with the commonest width, and the header's `known` names' count."""
    widths = [len(row) for row in rows if len(row) > 1 or not is_blank(row)]
    counts = Counter(width for width in widths if width > 1)
    if not counts:
        return 0, 0
    header = next(row for row in rows if len(row) > 1)
    return max(counts.values()) / len(widths), len(known.intersection(map(fold, header)))


def _is_table(rows: Sequence[Sequence[str]], known: set[str]) -> bool:
    """Return whether rows that were split at spaces are a table, and not just sentences.

    They must all have one width, and have numbers or a known column's name.
    """
    rows = [row for row in rows if not is_blank(row)]
    if len({len(row) for row in rows[1:]}) != 1 or len(rows[0]) < 2:
        return False
    has_numbers = any(NUMBER.fullmatch(cell) for cell in rows[1])
    is_named = not known.isdisjoint(map(fold, rows[0]))
    return abs(len(rows[0]) - len(rows[1])) <= 1 and (has_numbers or is_named)


def _dialect(lines: Sequence[str], delimiter: str, quoting: str | None) -> Dialect:
    rows = Dialect(delimiter, quoting).head(lines)
    later_cells = [cell for row in rows for cell in row[1:] if cell]
    padded = 2 * sum(cell.startswith(" ") for cell in later_cells) > len(later_cells)
    aligned = delimiter == " " and len({len(row) for row in rows if row}) > 1
    dialect = Dialect(delimiter, quoting, padded or aligned)
    if quoting or not any('"' in line for line in lines):
        return dialect
    candidates = [dialect]
    # Most programs that write tabs never quote, so a quotation mark is just text.
    if delimiter == "\t" and len({line.count("\t") for line in lines if "\t" in line}) == 1:
        candidates.append(replace(dialect, quoting="none"))
    if any('\\"' in line for line in lines):
        candidates.insert(1, replace(dialect, quoting="backslash"))
    return max(candidates, key=lambda candidate: candidate.reach(lines))
