"""What CSV files and worksheets share: a grid of text, with a header somewhere near the top."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from dtl.errors import InputError
from dtl.inputs.columns.names import fold, listing
from dtl.numerics.arrays import FloatArray

HEAD_ROWS = 100
_FEWEST_CHANNELS = 5
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
FRACTION = re.compile(r"[+-]?\d*[.,]\d*[1-9]\d*([eE][+-]?\d+)?")
_TOTAL = re.compile(r"(grand |sub)?totals?:?|summe?:?|gesamt:?", re.IGNORECASE)


def is_blank(row: Sequence[str]) -> bool:
    return not any(cell.strip() for cell in row)


def find_header(
    rows: Sequence[list[str]], known: set[str], stated: bool | None, path: str
) -> tuple[list[str], int, tuple[str, ...]]:
    """Return a grid's header, how many rows come before the data, and any note of a title.

    `known` holds the folded names of columns that the table is likely to have, and `stated` is
    the `header` setting.
    """
    filled = {
        position: {i: cell.strip() for i, cell in enumerate(row) if cell.strip()}
        for position, row in enumerate(rows)
        if not is_blank(row)
    }
    if not filled:
        raise InputError(f"{path} is empty. Export it again.")
    used = set().union(*filled.values())
    if stated is False:
        return [str(i) if i in used else "" for i in range(max(map(len, rows)))], 0, ()
    # The cell above pandas' index is empty.
    wide = [at for at, cells in filled.items() if 2 * len({min(used), *cells}) > len(used)]
    hits = {at: len(known.intersection(map(fold, filled[at].values()))) for at in filled}
    certain = (at for at in filled if hits[at] >= min(2, len(used)))
    at = next(certain, wide[0] if wide else min(filled))
    below = [cells for position, cells in filled.items() if position > at]
    if not stated and not hits[at] and _looks_like_data(filled[at], below):
        raise InputError(
            f"{path}, row {at + 1}: there seems to be no header. The table starts with the values "
            f"{listing(list(filled[at].values()), 4)}, where a header should be. Add a row that "
            "names the columns, or use --set header=false, which numbers them from 0. If this row "
            "is the header, use --set header=true."
        )
    # NumPy writes `# ` before a header, but `# of rooms` is a name.
    header = [re.sub(r"^# (?=\S+$)", "", rows[at][0]), *rows[at][1:]]
    title = f"{path}: the header is row {at + 1}; the rows above it were skipped."
    return header, at + 1, (title,) if at > min(filled) else ()


def refuse_total(last_row: Sequence[str], place: str) -> None:
    """Raise if the last row holds totals, which would be read as a row of enormous values."""
    words = [cell.strip() for cell in last_row if cell.strip()]
    numbers = [cell for cell in words[1:] if NUMBER.fullmatch(cell)]
    if numbers and len(numbers) == len(words) - 1 and _TOTAL.fullmatch(words[0]):
        raise InputError(f"{place}: the last row, {words[0]!r}, looks like totals. Delete it.")


def refuse_axis(numbers: FloatArray, place: Callable[[], str]) -> None:
    """Raise if the first row is a second header, such as an instrument's wavenumbers."""
    if min(numbers.shape) < _FEWEST_CHANNELS:
        return
    first, low, high = numbers[0], np.fmin.reduce(numbers[1:]), np.fmax.reduce(numbers[1:])
    steps, outside = np.diff(first), np.maximum(first - high, low - first) > high - low
    if ((steps > 0).all() or (steps < 0).all()) and outside.all():
        raise InputError(
            f"{place()} looks like a second header: its numbers run from {first[0]:g} in one "
            "direction, far from every other row's. Delete it, or the header above it."
        )


def _looks_like_data(first: dict[int, str], below: Sequence[dict[int, str]]) -> bool:
    """Whether half of the first row's cells are numbers, or words that recur in their columns."""
    numbers = [cell for cell in first.values() if NUMBER.fullmatch(cell)]
    # pandas numbers its columns, and years make good names too.
    counted = all(name.isdecimal() for name in numbers) and all(
        int(a) + 1 == int(b) for a, b in pairwise(numbers)
    )
    n_values = 0 if counted else len(numbers)
    for column, cell in first.items():
        values = {row.get(column) for row in below}
        is_checkbox = values == {cell, None}  # a form's export repeats the heading where ticked
        if cell in values and not is_checkbox and not NUMBER.fullmatch(cell):
            n_values += 1
    return 2 * n_values >= len(first)
