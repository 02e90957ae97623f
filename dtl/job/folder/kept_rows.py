"""rows.zarr: the target rows that a run's folder keeps whole, because they have or may get a label.

Next month's target may lack them, and their labels would then be of no use. The labelling page
shows them too. docs/formats.md describes the store.
"""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, NamedTuple, cast

import numpy as np
import scipy.sparse as sp

from dtl.errors import InputError, StoreError
from dtl.execution.workspace import Workspace
from dtl.inputs.parts import Part, Table, join
from dtl.job.folder.listed_rows import ListedRows
from dtl.model.watching import widened
from dtl.numerics.arrays import BoolArray, FloatArray, IntArray, TextArray, dense
from dtl.spaces.codebook import RowBlock
from dtl.spaces.rows import Rows, Schema
from dtl.spaces.table import block_starts, rows_by_block
from dtl.store.archive import read_archive, write_archive
from dtl.store.files import names_in
from dtl.store.folder import ROWS, RunFolder

ROWS_FORMAT = 1
MOST_BYTES = 100 * 2**20  # of the rows that one run keeps for having a label or a pair
_NAMING = ("ids", "labels", "keys", "groups", "batches")  # which are kept beside the features


def _cells(block: RowBlock, rows: IntArray) -> Any:
    held: Any = block
    return {key: held[key][rows] for key in ("numbers", "categories", *_NAMING) if key in held}


def _texts(part: Part, rows: IntArray, block_rows: int) -> TextArray:
    found: list[str] = []
    for number, block in enumerate(part.read(block_rows)):
        found += block["text"][rows[rows // block_rows == number] % block_rows].tolist()
        if len(found) == len(rows):
            break
    return np.array(found, object)


def whole_rows(
    workspace: Workspace, table: Table, blocks: Sequence[RowBlock], rows: IntArray
) -> Rows:
    """Return the table's rows at these ascending positions, as they were read.

    Blocks hold no raw text, so any part of the table that has one of the rows is read again.
    """
    found = join([Rows(**each) for each in workspace.map(_cells, *rows_by_block(blocks, rows))])
    if table.schema.text is None:
        return found
    parts, first_blocks = np.unique([block["part"] for block in blocks], return_index=True)
    starts, size = block_starts(blocks)[first_blocks], max(block["n_rows"] for block in blocks)
    held = zip(parts, starts, np.split(rows, np.searchsorted(rows, starts[1:])), strict=True)
    calls = [(table.parts[part], own - start) for part, start, own in held if len(own)]
    texts = workspace.map(_texts, *zip(*calls, strict=True), block_rows=size) if calls else []
    return cast(Rows, {**found, "text": np.concatenate([np.zeros(0, object), *texts])})


class KeptRows(NamedTuple):
    schema: Schema
    rows: Rows  # with their ids
    known: BoolArray  # whether each had a label or a pair
    weights: FloatArray  # each row's sampling weight in check_next.csv; 0 if it was not listed
    n_lost: int  # known rows that were too many to keep
    listed: ListedRows  # the rows of the last run's check

    @classmethod
    def of(cls, folder: RunFolder) -> "KeptRows | None":
        """Return the rows that the folder keeps; None if it has none, as in earlier releases."""
        if ROWS not in names_in(folder.url):
            return None
        try:
            attributes, (record,) = read_archive(url := f"{folder.url}/{ROWS}")
        except (StoreError, ValueError) as error:
            raise InputError(
                f"{url} is damaged. Delete it, and run on a target that has all labelled rows."
            ) from error
        if attributes["format_version"] > ROWS_FORMAT:
            raise InputError(f"{url} was written by a later release. Upgrade dtl.")
        names: Any = {
            k: tuple(v) if isinstance(v, list) else v for k, v in record["schema"].items()
        }
        record = {**record, "schema": Schema(**names), "listed": ListedRows(**record["listed"])}
        return cls(**record)

    def save(self, url: str) -> None:
        record = self._asdict() | {"schema": asdict(self.schema), "listed": self.listed._asdict()}
        write_archive(url, [record], format="dtl-rows", format_version=ROWS_FORMAT)

    def where(self, kept: BoolArray) -> "KeptRows":
        positions = np.flatnonzero(kept)
        rows: Any = {key: cells[positions] for key, cells in cast(Any, self.rows).items()}
        return self._replace(rows=rows, known=self.known[kept], weights=self.weights[kept])

    def suits(self, schema: Schema) -> bool:
        """Return whether the rows can be appended to a table with these columns."""
        is_text, has_text = schema.text is not None, self.schema.text is not None
        shares_columns = not set(schema.columns).isdisjoint(self.schema.columns)
        return is_text == has_text and (is_text or shares_columns)

    def like(self, schema: Schema, others: Rows) -> "KeptRows":
        """Return the rows with this schema, and dense or sparse as the `others` are.

        A column that they lacked is empty.
        """
        ours: Any = widened(self.rows, self.schema, schema)
        empty = np.full(len(self.known), "", object)
        features = (key for key in ("numbers", "categories") if getattr(schema, key))
        rows = {key: ours[key] for key in (*features, *["text"] * (schema.text is not None))}
        rows |= {key: ours.get(key, empty) for key in _NAMING if key in others}
        if "numbers" in rows:
            kind = sp.csr_array if sp.issparse(others["numbers"]) else dense
            rows["numbers"] = kind(rows["numbers"])
        return self._replace(schema=schema, rows=cast(Rows, rows))

    def joined(self, older: "KeptRows") -> "KeptRows":
        """Return these rows, followed by the older ones."""
        older = older.like(self.schema, self.rows)
        known, weights = np.r_[self.known, older.known], np.r_[self.weights, older.weights]
        rows = join([self.rows, older.rows])
        n_lost = max(self.n_lost, older.n_lost)
        return self._replace(rows=rows, known=known, weights=weights, n_lost=n_lost)
