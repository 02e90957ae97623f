"""Stored matrices, with what lies beside them, as one table."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import pyarrow as pa

from dtl.errors import InputError
from dtl.inputs.columns.cells import CellError, as_strings
from dtl.inputs.columns.layout import Layout
from dtl.inputs.columns.names import Header, clean_names, fold, listing, made_distinct
from dtl.inputs.columns.roles import Roles
from dtl.inputs.files import File, find_files
from dtl.inputs.matrices.arrays import scan_matrix_market, scan_npy, scan_npz
from dtl.inputs.matrices.beside import FEATURE_COLUMN, read_beside
from dtl.inputs.matrices.chunked import scan_chunked
from dtl.inputs.matrices.segments import MatrixRows, Selection
from dtl.inputs.matrices.stored import Stored
from dtl.inputs.matrices.svmlight import scan_svmlight
from dtl.inputs.parts import Part, Table, cut, fingerprint
from dtl.inputs.sizes import check_rows, check_width
from dtl.settings.tables import TableSettings
from dtl.spaces.rows import Rows, Schema


class Matrices:
    """The files of one matrix, scanned, with the ids, labels and keys of all its rows."""

    def __init__(
        self, path: str, files: Sequence[File], settings: TableSettings, pair_on: str | None = None
    ) -> None:
        self.path, self.settings, self.pair_on = path, settings, pair_on
        self.files = list(files)
        self.notes: list[str] = []
        grouping = settings.group_column, settings.batch_column, settings.time_column
        roles = (settings.id_column, settings.label_column, pair_on, *grouping)
        self._wanted = {fold(name) for name in roles if name}
        self.stored = _scan(files, settings, self._wanted)
        first = self.stored[0]
        self.shape = sum(found.shape[0] for found in self.stored), first.shape[1]
        check_rows(self.shape[0], path)
        check_width(self.shape[1], path)
        for found in self.stored[1:]:
            if _columns_of(found) != _columns_of(first):
                raise InputError(
                    f"{first.file.name} and {found.file.name} are read as one matrix, but their "
                    "columns differ. Give every file the same ones, or name one file."
                )

    def annotations(self, *, new_rows: bool = False) -> tuple[Layout, Rows]:
        """Return the layout and the cells of the ids, labels and keys.

        Those in `labels_file` override those stored with the matrix.
        """
        place, settings = self.path, self.settings
        columns = {name: self._joined(name) for name in self.stored[0].annotations}
        if settings.labels_file:
            place = settings.labels_file
            beside = self._beside(place, settings.label_column, self._wanted, self.shape[0])
            replaced = {fold(name) for name in beside}
            columns = {n: cells for n, cells in columns.items() if fold(n) not in replaced} | beside
            for cells in beside.values():
                self._check_length(len(cells), 0, place)
        roles = Roles(Header(columns, place), columns.__getitem__, settings, self.notes)
        layout = roles.identity(self.pair_on, new_rows=new_rows)
        try:
            return layout, layout.convert(pa.table(columns))
        except CellError as error:
            raise InputError(f"{place}, data row {error.index + 1}: {error.problem}") from None

    def table(self, expected: Schema | None, *, annotated: bool = True) -> Table:
        layout, annotations = Layout(), Rows()
        if annotated:
            layout, annotations = self.annotations(new_rows=expected is not None)
        own, schema, selection = self._select(self._feature_names(), expected)
        first = self.stored[0]
        if first.vector and not self.settings.feature_names_file:
            own = (first.vector,)
        settings = self.settings.model_dump(include=set(TableSettings.model_fields))
        shared = fingerprint(settings, layout, schema, selection.dtype, self.files)
        parts, offset = [], 0
        for found in self.stored:
            for slab in found.slabs:
                rows = cut(annotations, offset + slab.start, offset + slab.stop)
                parts.append(Part((MatrixRows(slab, selection, rows),), fingerprint(shared, slab)))
            offset += found.shape[0]
        n_values = sum(found.n_values for found in self.stored)
        value_bytes = np.dtype(selection.dtype).itemsize
        if n_values < self.shape[0] * self.shape[1]:
            value_bytes += 4  # a sparse value's index
        return Table(
            self.path,
            schema,
            tuple(parts),
            tuple(file.url for file in self.files),
            self.shape[0],
            n_values * value_bytes + 70 * self.shape[0],
            tuple(self.notes),
            (*dict.fromkeys([*layout.columns, *first.annotations]), *own),
            layout.ids,
            layout.labels,
            exact_rows=True,
            other_names={} if first.vector else first.other_names,
        )

    def _joined(self, name: str) -> pa.Array:
        blocks = []
        for found in self.stored:
            if len(cells := found.annotations[name]) != found.shape[0]:
                raise InputError(
                    f"{found.file.name} has {found.shape[0]:,} rows, and {len(cells):,} values of "
                    f"{name!r}. Save one for each row, or transpose the matrix."
                )
            try:
                blocks.append(as_strings(cells))
            except CellError as error:
                raise InputError(
                    f"{found.file.name}, data row {error.index + 1}, {name!r}: {error.problem}"
                ) from None
        return pa.concat_arrays(blocks)

    def _beside(self, path: str, name: str, wanted: set[str], length: int) -> dict[str, pa.Array]:
        files = find_files(path)
        self.files += files
        return read_beside(files, name, wanted, length, self.settings.encoding)

    def _check_length(self, length: int, axis: int, place: str) -> None:
        if length == self.shape[axis]:
            return
        if axis == 0:
            given, needed, heading = "labels", "rows", self.settings.label_column
        else:
            given, needed, heading = "feature names", "columns", FEATURE_COLUMN
        if length in self.shape:
            mend = "Transpose the matrix, so that its columns are the features."
        else:
            mend = f"Give one for each, in order; a header must read `{heading}`."
        raise InputError(
            f"{place} has {length:,} {given}, and {self.path} has {self.shape[axis]:,} {needed}. "
            + mend
        )

    def _feature_names(self) -> tuple[str, ...] | None:
        first, place, width = self.stored[0], self.path, self.shape[1]
        names = first.feature_names
        if self.settings.feature_names_file:
            place = self.settings.feature_names_file
            (cells,) = self._beside(place, FEATURE_COLUMN, {FEATURE_COLUMN}, width).values()
            names = cast(list[str], as_strings(cells).to_pylist())
        if names is None:
            return None
        if first.file.format != "svmlight" or len(names) < width:
            self._check_length(len(names), 1, place)
        elif len(names) > width and first.first_index:
            raise InputError(
                f"{place} has {len(names):,} names, and {self.path} uses only the indexes 1 to "
                f"{width:,}, so the first name may belong to 0 or to 1. Add the entry `0:0` to a "
                f"line if it is 0, or `{len(names)}:0` if it is 1."
            )
        trimmed = [name.strip() for name in names]
        distinct = made_distinct(trimmed)
        if changed := [new for old, new in zip(trimmed, distinct, strict=True) if old != new]:
            self.notes.append(f"{place}: repeated feature names are read as {listing(changed)}.")
        return clean_names(distinct, place)

    def _select(
        self, names: tuple[str, ...] | None, expected: Schema | None
    ) -> tuple[tuple[str, ...], Schema, Selection]:
        """Return the names of all columns, the features' schema, and the features' positions."""
        first = self.stored[0]
        own = names or tuple(str(first.first_index + i) for i in range(self.shape[1]))
        if expected is not None and names is None and first.file.format == "svmlight":
            # A column that no row of this file uses is zero.
            used = set(own)
            features = (*expected.numbers, *expected.categories)
            own += tuple(name for name in features if name.isdecimal() and name not in used)
        # A model that was fitted on an array in Python has these names for its columns.
        if expected and not names and expected.numbers == tuple(f"x{i}" for i in range(len(own))):
            own = expected.numbers
        header = Header(own, self.path)
        schema = _choose(header, self.settings) if expected is None else expected
        if schema.text is not None:
            raise InputError(f"{self.path} is a matrix, and the model was fitted on text.")
        why = "which the model was fitted on (`feature_names_file` names a matrix's columns)"
        header.require_all(schema.columns, why)
        position = {name: i for i, name in enumerate(own)}
        numbers, categories = (
            [position[header.require(name, why)] for name in group]
            for group in (schema.numbers, schema.categories)
        )
        if expected is not None and (extra := len(own) - len(numbers) - len(categories)):
            self.notes.append(f"{self.path}: the model does not use {extra:,} of its columns.")
        narrow = all(np.can_cast(found.dtype, np.float32) for found in self.stored)
        selection = Selection(
            None if schema.numbers == own else np.array(numbers, np.int64),
            tuple(categories),
            len(own),
            "float32" if narrow else "float64",
            names,
            first.first_index,
            self.settings.missing,
        )
        return own, schema, selection


def _choose(header: Header, settings: TableSettings) -> Schema:
    chosen = header.matching(settings.columns, "columns")
    categorical = header.matching(settings.categorical, "categorical")
    ignored = header.matching(settings.ignore, "ignore")
    kept = [name for name in header.names if name not in ignored]
    numbers = [name for name in kept if name not in categorical and (name in chosen or not chosen)]
    categories = [name for name in kept if name in categorical]
    if not numbers and not categories:
        raise InputError(
            f"{header.path} has no feature columns once `ignore` leaves out "
            f"{listing(settings.ignore)}."
        )
    return Schema(tuple(numbers), tuple(categories))


def _columns_of(found: Stored) -> tuple[int, Sequence[str] | None, set[str]]:
    return found.shape[1], found.feature_names, set(found.annotations)


def _scan(files: Sequence[File], settings: TableSettings, wanted: set[str]) -> list[Stored]:
    match files[0].format:
        case "svmlight":
            return scan_svmlight(files, settings)
        case "npy":
            return [scan_npy(file) for file in files]
        case "npz":
            return [scan_npz(file, settings, wanted) for file in files]
        case "mtx":
            return [scan_matrix_market(file) for file in files]
    return [scan_chunked(file, settings, wanted) for file in files]
