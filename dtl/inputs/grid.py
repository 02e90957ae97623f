"""What CSV files and worksheets share: a grid of text, with a header somewhere near the top."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import pairwise

import pyarrow as pa

from dtl.errors import InputError
from dtl.inputs.names import fold, is_unnamed, listing, quoted

HEAD_ROWS = 100
_BATCH_CELLS = 500_000
_BATCH_CHARACTERS = 16 << 20
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_TOTAL = re.compile(r"(grand |sub)?totals?:?|summe?:?|gesamt:?", re.IGNORECASE)


def is_blank(row: Sequence[str]) -> bool:
    return not any(cell.strip() for cell in row)


def find_header(rows: Sequence[Sequence[str]], known: Collection[str], path: str) -> int:
    """Return the header's position among a grid's first rows, below any title.

    `known` holds the folded names of columns that the table is likely to have.
    """
    filled = {
        position: {i: cell.strip() for i, cell in enumerate(row) if cell.strip()}
        for position, row in enumerate(rows)
        if not is_blank(row)
    }
    if not filled:
        raise InputError(f"{path} is empty. Export it again.")
    used = set().union(*filled.values())
    # The cell above pandas' index is empty.
    wide = [at for at, cells in filled.items() if 2 * len({min(used), *cells}) > len(used)]
    hits = {at: len({fold(cell) for cell in filled[at].values()} & {*known}) for at in filled}
    certain = (at for at in filled if hits[at] >= min(2, len(used)))
    position = next(certain, wide[0] if wide else min(filled))
    names = list(filled[position].values())
    if not hits[position] and _looks_like_data(names):
        raise InputError(
            f"{path}, row {position + 1}: the table starts with the values {listing(names, 4)}, "
            "where a header should be. Add a row that names the columns."
        )
    return position


def title_note(rows_above: Sequence[Sequence[str]], path: str) -> tuple[str, ...]:
    if all(is_blank(row) for row in rows_above):
        return ()
    return (f"{path}: the header is row {len(rows_above) + 1}; the rows above it were skipped.",)


def fit_row(row: list[str], names: Sequence[str], place: Callable[[], str]) -> list[str]:
    """Give a row the header's width, where only empty or unnamed cells make the difference."""
    if is_blank(row[len(names) :]) and all(is_unnamed(name) for name in names[len(row) :]):
        return row[: len(names)] + [""] * (len(names) - len(row))
    raise InputError(
        f"{place()}: the row that starts {quoted(row[0])} has {len(row):,} cells, and the header "
        f"has {len(names):,}. Mend or delete the row; a cell that holds the delimiter needs quotes."
    )


def refuse_total(last_row: Sequence[str], place: str) -> None:
    """A spreadsheet's last line of sums would pass for one more row, with enormous values."""
    words = [cell.strip() for cell in last_row if cell.strip()]
    numbers = [cell for cell in words[1:] if _NUMBER.fullmatch(cell)]
    if numbers and len(numbers) == len(words) - 1 and _TOTAL.fullmatch(words[0]):
        raise InputError(f"{place}: the last row, {words[0]!r}, looks like totals. Delete it.")


def to_batches(rows: Iterable[Sequence[str]], names: Sequence[str]) -> Iterator[pa.Table]:
    held: list[Sequence[str]] = []
    size = 0
    for row in rows:
        held.append(row)
        size += sum(map(len, row))
        if size >= _BATCH_CHARACTERS or (len(held) >= 64 and len(held) * len(row) >= _BATCH_CELLS):
            yield _to_table(held, names)
            held, size = [], 0
    if held:
        yield _to_table(held, names)


def _to_table(rows: Sequence[Sequence[str]], names: Sequence[str]) -> pa.Table:
    return pa.table([pa.array(cells, pa.string()) for cells in zip(*rows, strict=True)], names)


def _looks_like_data(names: Sequence[str]) -> bool:
    numbers = [name for name in names if _NUMBER.fullmatch(name)]
    # pandas numbers its columns, and years make good names too.
    counted = all(name.isdecimal() for name in numbers) and all(
        int(a) + 1 == int(b) for a, b in pairwise(numbers)
    )
    return 2 * len(numbers) >= len(names) and not counted
