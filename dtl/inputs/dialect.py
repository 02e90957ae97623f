"""How a CSV file separates and quotes its cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from dtl.inputs.grid import HEAD_ROWS, is_blank
from dtl.settings.limits import MAX_CELL_BYTES

_DELIMITERS = ",\t;|"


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
    """Choose the delimiter that gives the most rows one width. CleverCSV breaks a tie."""
    if delimiter is None and (stated := re.fullmatch(r'"?sep=(.)"?\s*', lines[0])):
        delimiter = stated[1]
    if delimiter is None and lines[0].strip().strip('"').casefold() in known:
        delimiter = ","  # one column, whatever its cells hold
    scores = {mark: _agreement(_dialect(lines, mark), lines) for mark in delimiter or _DELIMITERS}
    best = [mark for mark, score in scores.items() if score == max(scores.values())]
    if len(best) > 1 and scores[best[0]]:
        import clevercsv

        sniffed = clevercsv.Sniffer().sniff("".join(lines[:20])[:20_000], delimiters=best)
        if sniffed is not None and sniffed.delimiter in best:
            best = [sniffed.delimiter]
    return _dialect(lines, best[0])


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


def _agreement(dialect: Dialect, lines: Sequence[str]) -> float:
    widths = [len(row) for row in dialect.head(lines) if len(row) > 1 or not is_blank(row)]
    counts = Counter(width for width in widths if width > 1)
    return max(counts.values()) / len(widths) if counts else 0
