"""Parquet, split between row groups."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dtl.inputs import scan
from dtl.inputs.files import File
from dtl.inputs.names import clean_names
from dtl.inputs.parts import group_by_size

# Pages are read through a buffer, one a column, so that a huge row group is never held whole.
_BUFFER_BYTES = 1 << 16


@dataclass(frozen=True)
class RowGroups:
    file: File
    groups: range
    first_row: int
    size: int

    def batches(self, columns: Sequence[str], n_rows: int) -> Iterator[pa.Table]:
        with self.file.open(seekable=True) as stream:
            reader = pq.ParquetFile(
                stream, buffer_size=_BUFFER_BYTES, pre_buffer=False, page_checksum_verification=True
            )
            stored = reader.schema_arrow.names
            cleaned = dict(zip(stored, clean_names(stored, self.file.name), strict=True))
            wanted = set(columns)
            read = [name for name in stored if cleaned[name] in wanted] or stored[:1]
            ranges = _range_indexes(reader.schema_arrow)
            row = self.first_row
            for batch in reader.iter_batches(n_rows, self.groups, read, use_threads=False):
                names = [cleaned[name] for name in batch.schema.names]
                table = pa.table(batch.columns, names=names)
                for name, (start, step) in ranges.items():
                    values = start + step * np.arange(row, row + len(table))
                    table = table.append_column(name, pa.array(values))
                row += len(table)
                yield table

    def row_number(self, index: int) -> int:
        return self.first_row + index + 1


def scan_parquet(file: File) -> scan.Scan:
    with file.open(seekable=True) as stream:
        reader = pq.ParquetFile(stream)
        schema, footer = reader.schema_arrow, reader.metadata
    types = dict(zip(clean_names(schema.names, file.name), schema.types, strict=True))
    types |= dict.fromkeys(_range_indexes(schema), pa.int64())
    groups = [footer.row_group(i) for i in range(footer.num_row_groups)]
    starts = np.cumsum([0] + [group.num_rows for group in groups]).tolist()
    # Runs of one value take almost no room in the file, but do once read.
    sizes = [max(group.total_byte_size, 4 * group.num_rows * len(types)) for group in groups]
    pieces = [
        RowGroups(file, run, starts[run.start], sum(sizes[run.start : run.stop]))
        for run in group_by_size(sizes, scan.PART_BYTES)
        if starts[run.stop] > starts[run.start]
    ]
    return scan.Scan(file, types, pieces, footer.num_rows)


def _range_indexes(schema: pa.Schema) -> dict[str, tuple[int, int]]:
    """pandas stores a named index of evenly spaced integers as a note, and not as a column."""
    indexes = json.loads((schema.metadata or {}).get(b"pandas", "{}")).get("index_columns", [])
    return {
        str(index["name"]): (index["start"], index["step"])
        for index in indexes
        if isinstance(index, dict) and index["name"] is not None
        if str(index["name"]) not in schema.names
    }
