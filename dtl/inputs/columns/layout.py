"""The role of each column, and how a batch of those columns becomes `Rows`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import pyarrow as pa

from dtl.inputs.columns import cells
from dtl.inputs.columns.missing import without_codes, without_words
from dtl.inputs.columns.numbers import Notation, as_matrix, find_unusable
from dtl.inputs.columns.times import as_times
from dtl.inputs.columns.units import without_unit
from dtl.inputs.labelling.label_cells import as_label_cells
from dtl.spaces.rows import Rows, Schema


@dataclass(frozen=True)
class Layout:
    ids: str | None = None
    labels: str | None = None
    keys: str | None = None
    text: str | None = None
    numbers: tuple[tuple[str, int | None], ...] = ()  # each with its lists' length, if any
    order: tuple[int, ...] | None = None  # where a model wants the numbers in another order
    categories: tuple[str, ...] = ()
    dtype: str = "float64"
    notation: Notation = Notation()  # noqa: RUF009 (frozen)
    unlabeled: tuple[str, ...] = ()
    more_text: tuple[str, ...] = ()
    task: str = "classes"
    label_notation: Notation = Notation()  # noqa: RUF009 (frozen)
    missing: tuple[str, ...] = ()
    groups: str | None = None
    batches: str | None = None
    times: str | None = None
    time_notation: Notation | None = None  # where the times are numbers
    units: tuple[tuple[str, str], ...] = ()  # each column whose numbers have one, with that unit

    @property
    def columns(self) -> list[str]:
        roles = self.ids, self.labels, self.keys, self.groups, self.batches, self.times
        numbers = (name for name, _ in self.numbers)
        names = (*roles, self.text, *self.more_text, *numbers, *self.categories)
        return [name for name in dict.fromkeys(names) if name is not None]

    @property
    def number_names(self) -> tuple[str, ...]:
        names = [name for column in self.numbers for name in spread(*column)]
        return tuple(names if self.order is None else (names[i] for i in self.order))

    @property
    def schema(self) -> Schema:
        return Schema(self.number_names, self.categories, self.text, self.more_text)

    def convert(self, batch: pa.Table) -> Rows:
        """Return the batch as `Rows`. A bad cell raises a CellError that names its column."""
        rows = Rows()
        if self.ids is not None:
            rows["ids"] = _convert(batch, self.ids, cells.as_ids)
            if (empty := rows["ids"] == "").any():
                problem = "the id is empty. Give the row an id, or delete it."
                raise cells.CellError(int(empty.argmax()), problem, self.ids)
        if self.labels is not None:
            with cells.in_column(self.labels):
                rows["labels"] = as_label_cells(
                    batch[self.labels], self.task, self.unlabeled, self.label_notation
                )
        if self.keys is not None:
            rows["keys"] = _convert(batch, self.keys, cells.as_ids)
        if self.groups is not None:
            rows["groups"] = _convert(batch, self.groups, cells.as_ids)
        if self.batches is not None:
            rows["batches"] = _convert(batch, self.batches, cells.as_categories)
        if self.times is not None:
            rows["times"] = _convert(batch, self.times, lambda c: as_times(c, self.time_notation))
        if self.text is not None:
            rows["text"] = _convert(batch, self.text, cells.as_text)
        self._refuse_header(rows)
        for name in self.more_text:
            more = _convert(batch, name, cells.as_text)
            both = (rows["text"] != "") & (more != "")
            rows["text"] = rows["text"] + np.where(both, "\n", "").astype(object) + more
        if self.categories:
            columns = [_convert(batch, name, cells.as_categories) for name in self.categories]
            rows["categories"] = np.stack(columns, axis=1)
        if self.numbers:
            if self.missing or self.units:
                batch = self._amounts(batch)
            numbers = as_matrix(batch, self.numbers, self.dtype, self.notation)
            rows["numbers"] = numbers if self.order is None else numbers[:, list(self.order)].copy()
            if fault := find_unusable(rows["numbers"]):
                raise cells.CellError(fault[0], fault[2], self.number_names[fault[1]])
        return without_codes(rows, self.missing)

    def _amounts(self, batch: pa.Table) -> pa.Table:
        """Return the columns of numbers, without their units and their words for "missing"."""
        amounts = {name: without_words(batch[name], self.missing) for name, _ in self.numbers}
        for name, unit in self.units:
            with cells.in_column(name):
                amounts[name] = without_unit(amounts[name], unit)
        return pa.table(amounts)

    def _refuse_header(self, rows: Rows) -> None:
        """Raise if a row repeats the header, as in joined files. It would become a class."""
        for role, name in (("ids", self.ids), ("text", self.text)):
            if name is not None and self.labels is not None:
                suspects = np.flatnonzero(rows["labels"] == self.labels)
                for index in suspects[cast(Any, rows)[role][suspects] == name]:
                    problem = "the row repeats the header. Delete it."
                    raise cells.CellError(int(index), problem, self.labels)


def spread(name: str, width: int | None) -> list[str]:
    """Return the features of a column: itself, or one for each place in its lists."""
    return [name] if width is None else [f"{name}[{place}]" for place in range(width)]


def _convert(batch: pa.Table, name: str, convert: Callable[[pa.ChunkedArray], Any]) -> Any:
    with cells.in_column(name):
        return convert(batch[name])
