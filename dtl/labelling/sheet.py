"""One of a run's two sheets, as the page fills it in. The file is the only record of an answer."""

import re
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dtl.inputs.labelling.more_labels import open_label_table
from dtl.inputs.links.pairs import find_ids
from dtl.inputs.spreadsheet import guard, unguard
from dtl.job.folder.sheet_cells import SheetCells
from dtl.numerics.arrays import TextArray
from dtl.settings.tables import TableSettings
from dtl.store import files

# The column that numbers the page's answers. A number beside no label stands for "can't tell".
ANSWERED = "answered"
_COLUMNS = ["id", "score", "prediction", "label"]


class Entry(NamedTuple):
    label: str
    number: int  # the answer's serial number, or 0 if the row was not answered on the page
    prediction: str

    @property
    def is_done(self) -> bool:
        return bool(self.label or self.number)


class AnswerSheet:
    """A sheet of answers. Its file is read again whenever it changes, so edits by hand are kept."""

    def __init__(self, url: str, settings: TableSettings, ids: TextArray) -> None:
        """`ids` are those that the sheet may have, as the target spells them."""
        self.url, self._settings, self._ids = url, settings, ids
        self._content: bytes | None = None

    def _read(self) -> SheetCells:
        try:
            content = files.read_bytes(self.url)
        except FileNotFoundError:
            content = b""
        if content != self._content:
            if len(content.splitlines()) < 2:  # every row has a label or a pair already
                self._cells = SheetCells(pd.DataFrame(columns=_COLUMNS), "id", "label", ",")
            else:
                self._cells = SheetCells.of(open_label_table(self.url, self._settings))
            self._content, self._rows = content, find_ids(self._cells.ids, self._ids)
        return self._cells

    def entries(self) -> dict[str, Entry]:
        """Return each row's entry by its id, in the sheet's order."""
        cells = self._read()
        names = cells.label_column, ANSWERED, "prediction"
        columns = cells.frame.reindex(columns=names, fill_value="").to_numpy(object)
        return {
            self._ids[row]: Entry(unguard(label.strip()), int(n) if n.isdecimal() else 0, said)
            for row, (label, n, said) in zip(self._rows.tolist(), columns, strict=True)
            if row >= 0
        }

    def _in_own_notation(self, label: str) -> str:
        """Return a number with a decimal comma, if a spreadsheet has saved the sheet with those."""
        cells = self._cells
        if self._settings.task != "number" or cells.delimiter == ",":
            return label
        numbers = cells.frame.reindex(columns=[cells.label_column, "prediction"], fill_value="")
        has_commas = any(re.search(r"\d,\d", cell) for cell in numbers.to_numpy().ravel())
        return label.replace(".", ",") if has_commas else label

    def write(self, name: str, label: str, number: int) -> None:
        """Save the answer for the row whose id is `name`, adding the row if the sheet lacks it.

        An empty label with the number 0 takes an answer back.
        """
        cells, row = self._read(), int(np.argmax(self._ids == name))
        frame, rows = cells.frame.copy(), self._rows
        if ANSWERED not in frame:
            frame[ANSWERED] = ""
        if row not in rows:
            added: Any = {cells.id_column: guard(name)}
            frame.loc[len(frame)] = [added.get(column, "") for column in frame]
            rows = np.r_[rows, row]
        answer = guard(self._in_own_notation(label)), str(number or "")
        frame.loc[rows == row, [cells.label_column, ANSWERED]] = answer
        content = (cells := replace(cells, frame=frame)).content()
        with files.whole_file(self.url) as file:
            file.write(content)
        self._cells, self._rows, self._content = cells, rows, content
