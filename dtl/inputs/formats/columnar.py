"""Tables with named columns, in one file or many: Parquet, CSV, JSON and workbooks."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain

import pyarrow as pa

from dtl.errors import InputError
from dtl.inputs.columns.cells import CellError, as_ids, is_list, is_number
from dtl.inputs.columns.kinds import SAMPLE_ROWS, evident_mark, kind_of
from dtl.inputs.columns.layout import Layout
from dtl.inputs.columns.missing import without_words
from dtl.inputs.columns.names import Header, fold, listing, quoted
from dtl.inputs.columns.numbers import Notation, as_matrix, fits_float32
from dtl.inputs.columns.roles import Roles
from dtl.inputs.columns.vectors import stays_sparse
from dtl.inputs.files import File
from dtl.inputs.formats import grid, scan
from dtl.inputs.formats.delimited import scan_delimited
from dtl.inputs.formats.json_records import scan_json
from dtl.inputs.formats.parquet import scan_parquet
from dtl.inputs.formats.workbook import scan_workbook
from dtl.inputs.parts import Part, Table, fingerprint, group_by_size, join
from dtl.inputs.sizes import STRING_BYTES, check_rows
from dtl.numerics.arrays import IntArray
from dtl.settings.tables import TableSettings
from dtl.spaces.rows import Rows, Schema

COLUMNAR_FORMATS = ("parquet", "csv", "jsonl", "xlsx")
_SAMPLE_CELLS = 1_000_000


@dataclass(frozen=True)
class FileRows:
    """A piece of one file, under the names that the whole table gives its columns."""

    file: File
    piece: scan.Piece
    aliases: tuple[tuple[str, str], ...]  # the table's name and this file's, where they differ
    layout: Layout = Layout()  # noqa: RUF009 (frozen)

    def batches(self, columns: Sequence[str], n_rows: int) -> Iterator[tuple[pa.Table, IntArray]]:
        own = dict(self.aliases)
        names = [own.get(name, name) for name in columns]
        for batch, numbers in self.piece.batches(names, n_rows):
            for name, value in self.file.partition:
                if name not in batch.column_names:
                    batch = batch.append_column(name, pa.repeat(value, len(batch)))
            if len(batch):
                yield batch.select(names).rename_columns(columns) if own else batch, numbers

    def read(self, block_rows: int) -> Iterator[Rows]:
        for batch, numbers in self.batches(self.layout.columns, block_rows):
            try:
                yield self.layout.convert(batch)
            except CellError as error:
                place = self.piece.place(numbers[error.index])
                if self.layout.ids not in (None, error.column):
                    with suppress(CellError):
                        name = as_ids(batch[self.layout.ids].slice(error.index, 1))[0]
                        place += f" (id {quoted(name)})"
                raise InputError(f"{place}, column {error.column!r}: {error.problem}") from None


class ColumnarFiles:
    """The files of one table, scanned. `known` names columns that help to find a header."""

    def __init__(
        self, path: str, files: Sequence[File], settings: TableSettings, known: Iterable[str] = ()
    ) -> None:
        roles = (settings.id_column, settings.label_column, *settings.text_columns)
        self.path, self.settings = path, settings
        self.scans = _scan(files, settings, {fold(name) for name in (*roles, *known)})
        self.types = _types(self.scans[0])
        self.header = Header(self.types, path)
        self.n_rows = sum(found.n_rows for found in self.scans)
        self._exact = files[0].format == "parquet"
        self.pieces: list[FileRows] = []
        self._wide = set()
        for found in self.scans:
            aliases, types = self._aliases(found), _types(found)
            own = dict(aliases)
            self._wide |= {n for n in self.types if not fits_float32(types[own.get(n, n)])}
            self.pieces += [FileRows(found.file, piece, aliases) for piece in found.pieces]
        self._sample = self._read_sample()
        self.roles = Roles(self.header, self.sample, settings)

    def sample(self, name: str) -> pa.ChunkedArray:
        """Return a column's first cells. A column of a numeric type gives just one dummy cell."""
        if name in self._sample:
            return self._sample[name]
        return pa.chunked_array([[0.0]])

    def read(self, layout: Layout) -> Iterator[Rows]:
        """Yield the whole table in blocks, read in this process and not on workers."""
        check_rows(self.n_rows, self.path, exact=self._exact)
        if layout.task == "number" and layout.labels is not None:
            layout = replace(layout, label_notation=self._notation_of_labels(layout))
        for piece in self.pieces:
            yield from replace(piece, layout=layout).read(1 << 16)

    def whole(self, layout: Layout) -> Rows:
        return join(list(self.read(layout)))

    def place(self, index: int) -> str:
        """Return "file, row N" for a position in the table. This reads the files again."""
        for piece in self.pieces:
            for _, numbers in piece.batches(self.header.names[:1], 1 << 16):
                if index < len(numbers):
                    return piece.piece.place(numbers[index])
                index -= len(numbers)
        return self.path

    def table(self, layout: Layout, expected: Schema | None) -> Table:
        """Return the plan for reading the features, and the ids, labels and keys in `layout`."""
        n_rows, exact = self.n_rows, self._exact
        # Where rows are only estimated, `check_ids` applies the limit exactly, once they are read.
        check_rows(n_rows, self.path, exact=exact)
        if expected is None:
            layout = self.roles.features(layout)
        else:
            layout = self.roles.expected_features(layout, expected)
        names, semicolons = [name for name, _ in layout.numbers], self.scans[0].semicolons
        layout = self._with_label_notation(layout)
        if layout.times is not None and kind_of(self.sample(layout.times)) == "number":
            notation = self.roles.notation([layout.times, *names], semicolons)
            layout = replace(layout, time_notation=notation)
        layout = self.roles.with_spelling(layout, semicolons, new_rows=expected is not None)
        layout = replace(layout, dtype="float32" if self._wide.isdisjoint(names) else "float64")
        if self.scans[0].file.format in ("csv", "xlsx"):
            self._refuse_second_header(layout)
        segments = [replace(piece, layout=layout) for piece in self.pieces]
        shared = fingerprint(layout)
        parts = []
        for run in group_by_size((s.piece.size for s in segments), scan.PART_BYTES):
            # A piece's `repr` holds its file's stamp, its range and how it is parsed.
            pieces = [(p.piece, p.aliases) for p in self.pieces[run.start : run.stop]]
            parts.append(Part(tuple(segments[run.start : run.stop]), fingerprint(shared, pieces)))
        return Table(
            self.path,
            expected or layout.schema,
            tuple(parts),
            tuple(found.file.url for found in self.scans),
            n_rows,
            round(n_rows * self._row_bytes(layout)),
            (*self.scans[0].notes, *self.roles.notes),
            self.header.names,
            layout.ids,
            layout.labels,
            exact,
            units=dict(layout.units),
        )

    def _refuse_second_header(self, layout: Layout) -> None:
        first = {name: self.sample(name)[: grid.HEAD_ROWS] for name, _ in layout.numbers[:100]}
        with suppress(CellError, pa.ArrowInvalid):  # reading the rows will explain
            if first:
                numbers = as_matrix(pa.table(first), layout.numbers[:100], "f8", layout.notation)
                grid.refuse_axis(numbers, lambda: self.place(0))

    def _notation_of_labels(self, layout: Layout) -> Notation:
        """Return the decimal notation of a sheet's numeric labels.

        Someone else may have saved the sheet than the table, so the mark that its own numbers show
        overrides the `decimal` setting.
        """
        labels, named = str(layout.labels), (layout.ids, layout.keys)
        others = (self.sample(name) for name in self.header.names if name not in named)
        numbers = (column for column in others if kind_of(column) == "number")
        if mark := evident_mark([self.sample(labels)]) or evident_mark(numbers):
            return Notation(mark, stated=mark == self.settings.decimal)
        return self.roles.notation([labels], self.scans[0].semicolons)

    def _with_label_notation(self, layout: Layout) -> Layout:
        """Return the layout, giving numeric labels the decimal mark of the other numbers."""
        if layout.task != "number" or layout.labels is None:
            return layout
        names = [layout.labels, *(name for name, _ in layout.numbers)]
        return replace(layout, label_notation=self.roles.notation(names, self.scans[0].semicolons))

    def _aliases(self, found: scan.Scan) -> tuple[tuple[str, str], ...]:
        """Return (the table's name, this file's name) for each column that is spelt otherwise."""
        own = Header(_types(found), found.file.name)
        spelt = {name: own.find(name) for name in self.types}
        odd = [name for name, match in spelt.items() if match is None]
        if odd := odd + sorted(set(own.names) - set(spelt.values())):
            raise InputError(
                f"{self.scans[0].file.name} and {found.file.name} are read as one table, but only "
                f"one of them has {listing(odd)}. Give every file the same columns."
            )
        return tuple((name, match) for name, match in spelt.items() if match and match != name)

    def _read_sample(self) -> dict[str, pa.ChunkedArray]:
        names = [name for name, kind in self.types.items() if not is_number(kind)]
        wanted = min(SAMPLE_ROWS, max(20, _SAMPLE_CELLS // max(len(names), 1)))
        batches: list[pa.Table] = []
        n_rows, size, step = 0, 0, min(wanted, 500)
        for batch, _ in chain.from_iterable(p.batches(names, step) for p in self.pieces):
            batches.append(batch.slice(0, wanted - n_rows))
            n_rows, size = n_rows + len(batches[-1]), size + batch.get_total_buffer_size()
            if n_rows >= wanted or size >= _SAMPLE_CELLS * 32:
                break
        if not n_rows:
            raise InputError(f"{self.path} has no rows, only a header. Export it again.")
        gathered = {name: _gather([batch[name] for batch in batches]) for name in names}
        return {n: without_words(cells, self.settings.missing) for n, cells in gathered.items()}

    def _row_bytes(self, layout: Layout) -> float:
        numbers = 0.0
        for name, width in layout.numbers:
            if width and stays_sparse(self.types[name], width):
                numbers += self.sample(name).nbytes / len(self.sample(name)) / 8
            else:
                numbers += width or 1
        size = float(numbers * (4 if layout.dtype == "float32" else 8))
        size += 8 * (len(layout.categories) + 1)
        for name in filter(None, (layout.ids, layout.keys, layout.text, *layout.more_text)):
            size += STRING_BYTES + self.sample(name).nbytes / len(self.sample(name))
        return size


def _scan(files: Sequence[File], settings: TableSettings, known: set[str]) -> list[scan.Scan]:
    match files[0].format:
        case "parquet":
            return [scan_parquet(file, known, settings.label_column) for file in files]
        case "csv":
            return [scan_delimited(file, settings, known) for file in files]
        case "jsonl":
            return scan_json(files, settings)
        case "xlsx":
            return [scan_workbook(file, settings, known) for file in files]
    raise InputError(
        f"{files[0].name} is a matrix, where a table with named columns is needed. "
        "Give it as CSV, Parquet, JSON Lines or xlsx."
    )


def _types(found: scan.Scan) -> dict[str, pa.DataType]:
    folders = {name: pa.string() for name, _ in found.file.partition if name not in found.types}
    return found.types | folders


def _gather(columns: Sequence[pa.ChunkedArray]) -> pa.ChunkedArray:
    """Join one column's batches, whose types can differ from file to file, and within JSON."""
    filled = [column for column in columns if column.null_count < len(column)] or columns
    kinds = [column.type for column in filled]
    kind = next((k for k in kinds if is_list(k) and not pa.types.is_null(k.value_type)), None)
    kind = kind or next((k for k in kinds if not is_number(k)), kinds[0])
    return pa.chunked_array([part for c in filled if c.type == kind for part in c.chunks], kind)
