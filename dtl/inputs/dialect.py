"""How a CSV file separates and quotes its cells."""

import csv
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from dtl.inputs.grid import HEAD_ROWS
from dtl.inputs.names import fold
from dtl.settings.limits import MAX_CELL_BYTES

_DELIMITERS = ",\t;|"
TITLE_LINES = 10
_SNIFFED_LINES = 30


@dataclass(frozen=True)
class Dialect:
    delimiter: str = ","
    quoted: bool = True
    padded: bool = False  # a space follows each delimiter

    def reader(self, lines: Iterable[str], *, strict: bool = True) -> Any:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_BYTES))
        return csv.reader(
            lines,
            delimiter=self.delimiter,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            skipinitialspace=self.padded,
            strict=strict,
        )

    def head(self, lines: Iterable[str]) -> list[list[str]]:
        """Return the first rows, as far as they can be read."""
        rows: list[list[str]] = []
        try:
            rows.extend(islice(self.reader(lines, strict=False), HEAD_ROWS))
        except csv.Error:
            return rows or [["?"]]  # reading the rows will explain
        return rows


def find_dialect(lines: Sequence[str], delimiter: str | None, known: set[str]) -> Dialect:
    """Take the delimiter that stands beside a known column's name, or else CleverCSV's choice."""
    if delimiter is None and (stated := re.fullmatch(r'"?sep=(.)"?\s*', lines[0])):
        delimiter = stated[1]
    if delimiter is None:
        marks = _beside_names(lines, known)
        delimiter = marks[0] if len(marks) == 1 else _sniff(lines, marks)
    return _dialect(lines, delimiter)


def _beside_names(lines: Sequence[str], known: set[str]) -> str:
    """Return the delimiters that cut the most known names out of one of the first lines."""
    if fold(lines[0].strip().strip('"')) in known:
        return ","  # one column, whatever its cells hold
    most = dict.fromkeys(_DELIMITERS, 0)
    for line in lines[:TITLE_LINES]:
        for mark in most:
            names = {fold(cell.strip().strip('"')) for cell in line.split(mark)} & known
            most[mark] = max(most[mark], len(names))
    return "".join(mark for mark in most if most[mark] == max(most.values()))


def _sniff(lines: Sequence[str], marks: str) -> str:
    import clevercsv

    sample = "".join(line for line in lines[:_SNIFFED_LINES] if line.strip())
    found = clevercsv.Sniffer().sniff(sample, delimiters=list(marks))
    return found.delimiter if found is not None and found.delimiter in list(marks) else marks[0]


def _dialect(lines: Sequence[str], delimiter: str) -> Dialect:
    some = next((line.rstrip() for line in lines if delimiter in line.rstrip()), "")
    padded = delimiter != "\t" and f"{delimiter} " in some
    padded = padded or (delimiter != "\t" and any(f'{delimiter} "' in line for line in lines[:20]))
    dialect = Dialect(delimiter, padded=padded)
    if delimiter == "\t" and not _quotes_balance(dialect, lines):
        # Most programs that write tabs never quote, so a quotation mark is just text.
        bare = replace(dialect, quoted=False)
        if len({len(row) for row in bare.head(lines) if len(row) > 1}) == 1:
            return bare
    return dialect


def _quotes_balance(dialect: Dialect, lines: Sequence[str]) -> bool:
    try:
        for _ in dialect.reader(lines):
            pass
    except csv.Error as error:
        return "unexpected end" in str(error)  # the sample may stop inside a cell
    return True
