"""Parquet, split between row groups and, where one is huge, within it."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dtl.errors import InputError
from dtl.inputs.columns.cells import is_list, is_number
from dtl.inputs.columns.names import clean_names, fold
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
    ranges: tuple[tuple[str, int, int], ...]  # each index that is a note: its name, start and step
    classes: tuple[tuple[str, tuple[str, ...]], ...]  # the names that a column's numbers stand for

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
            codes = _numeric_categories(schema)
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
                cells |= {name: first + step * positions for name, first, step in self.ranges}
                cells |= {n: _named(cells[n], own) for n, own in self.classes if n in cells}
                share = slice(max(self.rows.start - start, 0), self.rows.stop - start)
                yield pa.table(cells)[share], positions[share] + 1
                if end >= self.rows.stop:
                    return

    def place(self, number: int) -> str:
        return f"{self.file.name}, row {number}"


def scan_parquet(file: File, known: set[str], label_column: str) -> scan.Scan:
    """Return the file's columns and pieces. `known` has the folded names that have a role."""
    with file.open(seekable=True) as stream:
        reader = pq.ParquetFile(stream)
        schema, footer = reader.schema_arrow, reader.metadata
    codes = _numeric_categories(schema)
    kinds = [pa.dictionary(pa.int32(), f.type) if f.name in codes else f.type for f in schema]
    types = dict(zip(clean_names(schema.names, file.name), kinds, strict=True))
    ranges = tuple(_range_indexes(file, schema, footer.num_rows, known))
    types |= {name: pa.int64() for name, _, _ in ranges}
    classes = tuple(_class_names(schema, label_column))
    types |= {name: _named(pa.array([], types[name]), own).type for name, own in classes}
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
            RowGroups(
                file, run, starts[run.start], range(start, stop), size // shares, ranges, classes
            )
            for start, stop in pairwise(edges)
        ]
    return scan.Scan(file, types, pieces, footer.num_rows)


def _numeric_categories(schema: pa.Schema) -> set[str]:
    """Return the numeric columns that pandas' metadata marks as categorical.

    Parquet itself keeps categories only of text.
    """
    notes = (schema.pandas_metadata or {}).get("columns", [])
    noted = {note.get("field_name") for note in notes if note["pandas_type"] == "categorical"}
    return {field.name for field in schema if field.name in noted and is_number(field.type)}


def _range_indexes(
    file: File, schema: pa.Schema, n_rows: int, known: set[str]
) -> Iterator[tuple[str, int, int]]:
    """Yield the name, start and step of each named RangeIndex in pandas' metadata.

    pandas stores no column for such an index. A program that filters or splits the rows keeps the
    metadata, which then no longer fits them.
    """
    for index in (schema.pandas_metadata or {}).get("index_columns", []):
        if not isinstance(index, dict) or index["name"] is None:
            continue
        if (name := str(index["name"])) in schema.names:
            continue
        if (n_noted := len(range(index["start"], index["stop"], index["step"]))) == n_rows:
            yield name, index["start"], index["step"]
        elif fold(name) in known:
            raise InputError(
                f"{file.name} has lost its column {name!r}: pandas noted it for {n_noted:,} rows, "
                f"and the file has {n_rows:,}. Save the first table with index=True, which makes "
                "it a column, and filter or split it again."
            )


def _class_names(schema: pa.Schema, label_column: str) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Yield the label column and its class names, if Hugging Face's metadata has them.

    Its datasets store classes as numbers, which may differ from file to file.
    """
    note = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    for name, feature in note.get("info", {}).get("features", {}).items():
        if fold(name) != fold(label_column) or name not in schema.names:
            continue
        feature = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        kind = schema.field(name).type
        if feature.get("names") and pa.types.is_integer(kind.value_type if is_list(kind) else kind):
            yield name, tuple(feature["names"])


def _named(numbers: pa.Array, names: tuple[str, ...]) -> pa.Array:
    """Return the class name for each number. Hugging Face's -1, for unknown, becomes null."""
    if is_list(numbers.type):
        offsets = np.r_[0, numbers.value_lengths().fill_null(0).to_numpy().cumsum()]
        inner = _named(numbers.flatten(), names)
        return pa.ListArray.from_arrays(offsets, inner, mask=numbers.is_null())
    try:
        return pa.array(names, pa.string()).take(pc.if_else(pc.less(numbers, 0), None, numbers))
    except IndexError as error:
        raise ValueError("a label's number is not among the classes that the file names") from error
