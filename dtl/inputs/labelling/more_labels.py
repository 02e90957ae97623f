"""Target labels by id, in tables of their own, such as a filled-in pair_next.csv."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from dtl.errors import InputError
from dtl.inputs.columns.cells import is_rounded
from dtl.inputs.columns.layout import Layout
from dtl.inputs.columns.names import listing, quoted
from dtl.inputs.files import EncodingError, find_files
from dtl.inputs.formats.columnar import ColumnarFiles
from dtl.inputs.labelling.label_cells import unguarded_labels
from dtl.inputs.labelling.labels import data_row
from dtl.inputs.links.pairs import find_ids
from dtl.inputs.spreadsheet import unguarded
from dtl.numerics.arrays import BoolArray, IntArray, TextArray
from dtl.settings.tables import TableSettings

# A table is taken to be cut from pair_next.csv if that listed this share of its labelled rows.
MOSTLY = 0.9


@dataclass(frozen=True)
class LabelTable:
    """The rows of one table whose label is filled in."""

    columns: ColumnarFiles
    id_column: str
    label_column: str
    positions: IntArray  # in that table
    ids: TextArray
    labels: TextArray
    scored: BoolArray
    is_sheet: bool  # that a run wrote
    texts: TextArray | None  # that such a sheet shows

    def place(self, index: int) -> str:
        return self.columns.place(int(self.positions[index]))

    def requested(self, offered: Collection[str]) -> BoolArray:
        """Return a mask of the rows that pair_next.csv chose, known by a score or else by id.

        Ids count only if nearly all were `offered`. A random sample has some offered rows by
        chance, and would be too easy if those were set aside.
        """
        if self.scored.any():
            return self.scored
        listed = find_ids(self.ids, np.array(list(offered), object)) >= 0
        return listed & (listed.sum() >= MOSTLY * len(listed))

    def skips_none(self, offered: Collection[str]) -> bool:
        """Return whether these rows followed one another in pair_next.csv."""
        return "\0".join(["", *self.ids, ""]) in "\0".join(["", *offered, ""])


def _read(path: str, settings: TableSettings, encoding: str, own: bool) -> LabelTable | None:
    files = find_files(path)
    known = settings.id_column, settings.label_column, "score", "prediction"
    columns = ColumnarFiles(
        path, files, TableSettings(encoding=encoding, decimal=settings.decimal), known
    )
    header = columns.header
    if own and not (header.find("label") or header.find(settings.label_column)):
        return None
    ids, labels = (
        header.find(usual) or header.find(own) or header.require(usual, "which --labels needs")
        for usual, own in (("id", settings.id_column), ("label", settings.label_column))
    )
    # As keys, ids may be empty: a row that has no label is not looked at.
    layout = Layout(
        labels=labels,
        keys=ids,
        text=header.find("score"),
        unlabeled=settings.unlabeled,
        task=settings.task,
    )
    rows = columns.whole(layout)
    filled = np.flatnonzero(rows["labels"] != "")
    scored = rows["text"][filled] != "" if "text" in rows else np.zeros(len(filled), bool)
    cells = unguarded_labels(rows["labels"][filled], settings.task, files[0].format)
    named = unguarded(rows["keys"][filled], files[0].format)
    is_sheet, texts = own or bool(header.find("score") and header.find("prediction")), None
    if is_sheet and (text := header.find("text")):
        texts = columns.whole(Layout(text=text))["text"][filled]
    return LabelTable(columns, ids, labels, filled, named, cells, scored, is_sheet, texts)


def _in_any_encoding(path: str, settings: TableSettings, own: bool) -> LabelTable | None:
    try:
        return _read(path, settings, "utf-8", own)  # as dtl writes it, whatever the target is in
    except EncodingError:
        if settings.encoding == "utf-8":
            raise InputError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.") from None
        return _read(path, settings, settings.encoding, own)


def open_label_table(path: str, settings: TableSettings) -> LabelTable:
    """Return a table that has a column of labels, though none may be filled in."""
    table = _in_any_encoding(path, settings, own=False)
    assert table
    return table


def read_label_table(path: str, settings: TableSettings, own: bool = False) -> LabelTable | None:
    """Return the table's labelled rows; None if it has none. `settings` are the target's.

    One of the run's `own` sheets need not even have a column of labels.
    """
    table = _in_any_encoding(path, settings, own)
    return table if table and len(table.ids) else None


def read_sheet(path: str, settings: TableSettings) -> LabelTable | None:
    """Return the filled rows of a sheet that a run wrote, and None for any other table."""
    files = find_files(path)
    if files[0].format not in ("csv", "xlsx"):
        return None
    header = ColumnarFiles(path, files, settings).header
    is_sheet = all(map(header.find, ("id", "score", "prediction", "label")))
    return read_label_table(path, settings) if is_sheet else None


def _rows_of(table: LabelTable, ids: TextArray) -> IntArray:
    """Return the position in `ids` of each labelled row. Raise for an id that is not there."""
    rows = find_ids(table.ids, ids)
    if not (lost := np.flatnonzero(rows < 0)).size:
        return rows
    place, name = table.place(lost[0]), table.ids[lost[0]]
    if not name:
        raise InputError(f"{place} has a label but no id. Fill it in, or delete the row.")
    if alike := next((own for own in ids if own.lstrip("0") == name.lstrip("0")), None):
        mend = f"It has {quoted(alike)}: open the id column as text, to keep its leading zeros."
    elif is_rounded(name):
        mend = "A spreadsheet has rounded it: open the id column as text, and fill it in again."
    else:
        mend = f"Its ids look like {listing(ids[:3].tolist())}. Fix the id, or empty the label."
    raise InputError(
        f"{place}: the id {quoted(name)} is not in the target ({len(lost):,} of {len(rows):,} "
        f"labelled ids are not). {mend}"
    )


class MergedLabels:
    """The target's label cells, as text, with those of other tables filled in."""

    def __init__(
        self,
        path: str,
        ids: TextArray,
        cells: TextArray,
        tables: Sequence[LabelTable],
        offered: Collection[str] = (),
    ) -> None:
        self._path, self._origins = path, dict[int, tuple[LabelTable, int]]()
        self.cells = cells.copy() if tables else cells
        self.requested: IntArray = np.zeros(0, np.int64)  # the rows that pair_next.csv listed
        # Each of these sets of rows may have been chosen for its labels.
        self.sets: list[IntArray] = [np.flatnonzero(cells != "")]
        for table in tables:
            rows = _rows_of(table, ids)
            for index, row in enumerate(rows.tolist()):
                self._fill(row, table, index)
            self.requested = np.union1d(self.requested, rows[table.requested(offered)])
            if not table.skips_none(offered):
                self.sets.append(rows)

    def _fill(self, row: int, table: LabelTable, index: int) -> None:
        label, earlier = table.labels[index], self.cells[row]
        if not earlier:
            self.cells[row], self._origins[row] = label, (table, index)
        elif label != earlier:
            raise InputError(
                f"The id {quoted(table.ids[index])} has two labels: {quoted(earlier)} in "
                f"{self.place(row)}, and {quoted(label)} in {table.place(index)}. Make them the "
                "same, or empty one."
            )

    def place(self, row: int) -> str:
        """Return the file and the row in which a target row's label was written."""
        if row not in self._origins:
            return data_row(self._path)(row)
        table, index = self._origins[row]
        return table.place(index)
