"""How a CSV file separates and quotes its cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from dtl.inputs.grid import HEAD_ROWS, is_blank
from dtl.inputs.names import fold
from dtl.settings.limits import MAX_CELL_BYTES

_DELIMITERS = ",\t;|"
_SNIFFED_CHARACTERS = 5_000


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
    """Keep the delimiters that give the most rows one width, and let CleverCSV choose among them.

    Given all of them, it takes minutes over a wide table, and is misled by punctuation in text.
    """
    if delimiter is None and (stated := re.fullmatch(r'"?sep=(.)"?\s*', lines[0])):
        delimiter = stated[1]
    if delimiter is None and fold(lines[0].strip().strip('"')) in known:
        delimiter = ","  # one column, whatever its cells hold
    dialects = {mark: _dialect(lines, mark) for mark in delimiter or _DELIMITERS}
    scores = {mark: _agreement(dialect, lines) for mark, dialect in dialects.items()}
    best = [mark for mark, score in scores.items() if score == max(scores.values())]
    if len(best) > 1 and scores[best[0]]:
        import clevercsv

        sniffed = clevercsv.Sniffer().sniff("".join(lines)[:_SNIFFED_CHARACTERS], delimiters=best)
        if sniffed is not None and sniffed.delimiter in best:
            return dialects[sniffed.delimiter]
    return dialects[best[0]]


def _agreement(dialect: Dialect, lines: Sequence[str]) -> float:
    widths = [len(row) for row in dialect.head(lines) if len(row) > 1 or not is_blank(row)]
    counts = Counter(width for width in widths if width > 1)
    return max(counts.values()) / len(widths) if counts else 0


def _dialect(lines: Sequence[str], delimiter: str) -> Dialect:
    dialect = Dialect(delimiter)
    later_cells = [cell for row in dialect.head(lines) for cell in row[1:] if cell]
    if 2 * sum(cell.startswith(" ") for cell in later_cells) > len(later_cells):
        dialect = replace(dialect, padded=True)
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
