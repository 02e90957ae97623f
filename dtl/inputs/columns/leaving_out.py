"""Leaves out columns whose lesson would not hold for the target, unless `columns` names them."""

import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, cast

import numpy as np

from dtl.errors import InputWarning
from dtl.inputs.columns import suspects
from dtl.inputs.columns.names import fold, listing
from dtl.numerics.arrays import IntArray
from dtl.numerics.sampling import sample
from dtl.spaces.rows import Rows, Schema

RECORD_NUMBER, LABEL_COPY = "a row's or record's number", "a copy of the label"
DATES = "dates or times"
UNPAIRED = "empty in the paired rows, though filled in others"
_SAMPLE_ROWS, _SAMPLE_CELLS = 1_000, 1_000_000


def feature_cells(block: Rows, rows: IntArray) -> Rows:
    cells: Any = block
    keys = ("numbers", "categories", "groups")
    return cast(Rows, {key: cells[key][rows] for key in keys if key in cells})


def labelled_rows(labels: np.ndarray) -> IntArray:
    """`labels` are as a task codes them."""
    if labels.dtype.kind == "f":
        return np.flatnonzero(~np.isnan(labels))
    return np.flatnonzero(labels != "" if labels.dtype == object else labels >= 0)


def find_suspects(
    fetch: Callable[[IntArray], Rows],
    n_rows: int,
    schema: Schema,
    labels: np.ndarray,
    paired: IntArray,
    seed: int,
) -> tuple[dict[str, str], list[str]]:
    """Return what each suspect column is, and remarks on the others. `fetch` gives some rows."""
    if not (width := len(schema.numbers) + len(schema.categories)):
        return {}, []
    size = int(np.clip(_SAMPLE_CELLS // width, 100, _SAMPLE_ROWS))
    # A table that is sorted by a measurement shows its ties only in neighbouring rows.
    first = np.arange(min(size, n_rows))
    spread = np.union1d(first, sample(n_rows, size, seed))
    known, paired = (
        sample(rows, size, seed) for rows in (labelled_rows(labels), np.unique(paired))
    )
    read = np.unique(np.r_[spread, known, paired])
    held = fetch(read)

    def cells(rows: IntArray) -> Rows:
        return feature_cells(held, np.searchsorted(read, rows))

    found: dict[str, str] = {}
    if len(paired) >= suspects.FEWEST_ROWS:
        in_pairs = set(suspects.filled_columns(cells(paired), schema))
        filled = suspects.filled_columns(cells(read), schema)
        found |= {name: UNPAIRED for name in filled if name not in in_pairs}
    found |= dict.fromkeys(suspects.label_copies(cells(known), schema, labels[known]), LABEL_COPY)
    counters = suspects.record_numbers(cells(spread), schema, whole=len(spread) == n_rows)
    found |= dict.fromkeys(counters, RECORD_NUMBER)
    found |= dict.fromkeys(suspects.dates(cells(spread), schema), DATES)
    remarks = suspects.remarks(cells(first), schema)
    if long := suspects.long_form(cells(spread), schema):
        remarks.append(
            f"there seems to be a row for each {long[0]!r} and {long[1]!r}. dtl predicts each row "
            f"from its own cells alone, so pivot the table: give each {long[0]!r} one row, and "
            f"each {long[1]!r} a column."
        )
    return found, remarks


def to_leave_out(
    found: Mapping[str, str], schema: Schema, named: Collection[str]
) -> dict[str, str]:
    """A table keeps what `columns` names, and all its columns if none would be left."""
    kept = set(map(fold, named))
    left_out = {name: found[name] for name in schema.columns if name in found}
    left_out = {name: what for name, what in left_out.items() if fold(name) not in kept}
    return left_out if len(left_out) < len(schema.columns) else {}


def left_out_notes(left_out: Mapping[str, str]) -> list[str]:
    return [
        f"left out {listing([name for name in left_out if left_out[name] == what])}, as {what}. "
        "The setting `columns` keeps a column that it names, as in 'columns=*,NAME'."
        for what in dict.fromkeys(left_out.values())
    ]


def warn_of(title: str, notes: Sequence[str]) -> None:
    for note in notes:
        warnings.warn(f"{title}: {note}", InputWarning, stacklevel=2)


def narrowed(block: Any, schema: Schema, kept: Schema) -> Any:
    """Return a block of the `schema`'s columns with the `kept` ones alone."""
    cells: Any = dict(block)
    for key in ("numbers", "categories"):
        wanted = set(getattr(kept, key))
        if positions := [i for i, name in enumerate(getattr(schema, key)) if name in wanted]:
            cells[key] = cells[key][:, positions].copy()
        else:
            cells.pop(key, None)
    return cells
