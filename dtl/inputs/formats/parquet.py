"""Parquet, split between row groups and, where one is huge, within it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dtl.inputs.columns.cells import is_number
from dtl.inputs.columns.names import clean_names
from dtl.inputs.files import File
from dtl.inputs.formats import scan
from dtl.inputs.parts import group_by_size
from dtl.numerics.arrays import IntArray

# A huge row group is read through a buffer for each column, so that it is never held whole.
_BUFFER_BYTES = 1 << 16
# Arrow cannot jump into a row group, so each share of one decodes the rows before it too. That is
# cheap beside converting and storing them, but with many shares it would be most of the work.
_MOST_SHARES = 4
_BATCH_BYTES = 8 << 20


@dataclass(frozen=True)
class RowGroups:
    file: File
    groups: range
    first_row: int  # of the groups, in the file
    rows: range  # this piece's share of the groups' rows
    size: int

    def batches(self, columns: Sequence[str], n_rows: int) -> Iterator[tuple[pa.Table, IntArray]]:
        remote = "://" in self.file.url  # where each read is a request
        # Each batch costs a call for each column, so short ones are slow.
        n_rows = max(n_rows, min(_BATCH_BYTES * len(self.rows) // self.size, 1 << 16))
        buffer_size = _BUFFER_BYTES
        if remote:
            buffer_size = max(buffer_size, scan.PART_BYTES // max(len(columns), 1))
        with self.file.open(seekable=True) as stream:
            reader = pq.ParquetFile(
                stream,
                buffer_size=buffer_size,
                pre_buffer=remote and self.size < 2 * scan.PART_BYTES,
                page_checksum_verification=True,
            )
            schema = reader.schema_arrow
            names = dict(zip(schema.names, clean_names(schema.names, self.file.name), strict=True))
            wanted = set(columns)
            read = [name for name in names if names[name] in wanted] or schema.names[:1]
            ranges, codes = _range_indexes(schema), _numeric_categories(schema)
            end = 0
            for batch in reader.iter_batches(n_rows, self.groups, read, use_threads=False):
                start, end = end, end + len(batch)
                if end <= self.rows.start:
                    continue
                positions = self.first_row + np.arange(start, end)
                cells = {
                    names[name]: column.dictionary_encode() if name in codes else column
                    for name, column in zip(batch.schema.names, batch.columns, strict=True)
                }
                cells |= {name: first + step * positions for name, (first, step) in ranges.items()}
                share = slice(max(self.rows.start - start, 0), self.rows.stop - start)
                yield pa.table(cells)[share], positions[share] + 1
                if end >= self.rows.stop:
                    return

    def place(self, number: int) -> str:
        return f"{self.file.name}, row {number}"


def scan_parquet(file: File) -> scan.Scan:
    with file.open(seekable=True) as stream:
        reader = pq.ParquetFile(stream)
        schema, footer = reader.schema_arrow, reader.metadata
    codes = _numeric_categories(schema)
    kinds = [pa.dictionary(pa.int32(), f.type) if f.name in codes else f.type for f in schema]
    types = dict(zip(clean_names(schema.names, file.name), kinds, strict=True))
    types |= dict.fromkeys(_range_indexes(schema), pa.int64())
    groups = [footer.row_group(i) for i in range(footer.num_row_groups)]
    starts = np.cumsum([0] + [group.num_rows for group in groups]).tolist()
    # Runs of one value take almost no room in the file, but do once read.
    sizes = [max(group.total_byte_size, 4 * group.num_rows * len(types)) for group in groups]
    pieces = []
    # Each piece of a compressed file would unpack all of it.
    most = sum(sizes) + 1 if file.compression else scan.PART_BYTES
    for run in group_by_size(sizes, most):
        n_rows, size = starts[run.stop] - starts[run.start], sum(sizes[run.start : run.stop])
        shares = max(1, min(_MOST_SHARES, size // (2 * most)))
        edges = sorted({n_rows * share // shares for share in range(shares + 1)})
        pieces += [
            RowGroups(file, run, starts[run.start], range(start, stop), size // shares)
            for start, stop in pairwise(edges)
        ]
    return scan.Scan(file, types, pieces, footer.num_rows)


def _numeric_categories(schema: pa.Schema) -> set[str]:
    """Parquet keeps categories only of text. Of others, pandas leaves a note."""
    notes = (schema.pandas_metadata or {}).get("columns", [])
    noted = {note.get("field_name") for note in notes if note["pandas_type"] == "categorical"}
    return {field.name for field in schema if field.name in noted and is_number(field.type)}


def _range_indexes(schema: pa.Schema) -> dict[str, tuple[int, int]]:
    """pandas stores a named index of evenly spaced integers as a note, and not as a column."""
    indexes = (schema.pandas_metadata or {}).get("index_columns", [])
    return {
        str(index["name"]): (index["start"], index["step"])
        for index in indexes
        if isinstance(index, dict) and index["name"] is not None
        if str(index["name"]) not in schema.names
    }
