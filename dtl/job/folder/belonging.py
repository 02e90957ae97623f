"""Refuses a filled sheet if its ids now name other rows than those that it showed."""

import posixpath
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from dtl.errors import InputError
from dtl.inputs.columns.names import quoted
from dtl.inputs.labelling.more_labels import LabelTable
from dtl.job.folder.glimpses import TEXT, Glimpse, difference
from dtl.numerics.arrays import TextArray
from dtl.store.files import is_local
from dtl.store.folder import RunFolder
from dtl.store.sheets import EDITS

MOST_COMPARED = 1_000  # of one table's rows; no sheet is that long
# Returns what the rows of these ids hold now, in the columns of these glimpses; {} if unknown.
Look = Callable[[TextArray, Sequence[Glimpse]], Sequence[Glimpse]]


def _shown_beside(path: str) -> Mapping[str, Glimpse]:
    """Return the glimpses on record in the local run folder that holds this sheet, or {}."""
    folder = posixpath.dirname(path).removesuffix(f"/{EDITS}")
    return RunFolder(folder).sheets().shown if is_local(folder) else {}


def _shown(table: LabelTable, recorded: Mapping[str, Glimpse]) -> list[tuple[int, Glimpse]]:
    """Return (position in the table, glimpse) for some of its rows, as they were shown."""
    recorded = _shown_beside(table.columns.path) or recorded
    some = range(0, len(table.ids), -(-len(table.ids) // MOST_COMPARED))
    shown = [(i, recorded[table.ids[i]]) for i in some if table.ids[i] in recorded]
    if table.texts is not None:
        shown += [(i, {TEXT: table.texts[i]}) for i in some if table.texts[i]]
    return shown


def refuse_other_rows(table: LabelTable, recorded: Mapping[str, Glimpse], look: Look) -> None:
    """Raise if a labelled row differs from what the sheet showed under its id.

    `recorded` has the glimpses, by id, of the rows in the run's own sheets.
    """
    shown = _shown(table, recorded)
    places = np.array([place for place, _ in shown], np.int64)
    now = look(table.ids[places], [glimpse for _, glimpse in shown])
    for (place, then), row in zip(shown, now, strict=True):
        if found := difference(then, row):
            raise other_rows(
                f"{table.place(place)}: the id {quoted(table.ids[place])} is now another row: "
                f"{found}"
            )


def other_rows(sign: str) -> InputError:
    """Return the error for a sheet of other rows. `sign` says how that was noticed."""
    return InputError(
        f"{sign}. A sheet's labels are valid only for the rows that it showed. If these are new "
        "rows, give another --out, or move the sheet out of the run's folder. If they are the same "
        "rows with changed cells, move the sheet out, keep just its columns `id` and `label`, and "
        "give that file as the labels."
    )
