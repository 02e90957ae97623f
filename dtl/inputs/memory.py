"""Arrays, frames and texts that a Python caller holds, as parts like those of a file."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, cast

import numpy as np
import pandas as pd
import pyarrow as pa
import scipy.sparse as sp

from dtl.errors import InputError, LackingColumns
from dtl.inputs.columns.cells import CellError, as_categories, is_list, plain
from dtl.inputs.columns.kinds import SAMPLE_ROWS, are_codes, kind_of_type
from dtl.inputs.columns.layout import Layout
from dtl.inputs.columns.leaving_out import narrowed
from dtl.inputs.columns.missing import without_codes, without_words
from dtl.inputs.columns.names import Header, listing
from dtl.inputs.columns.numbers import find_unusable, fits_float32
from dtl.inputs.columns.roles import Roles
from dtl.inputs.columns.times import as_times
from dtl.numerics.arrays import Matrix, stack_rows
from dtl.settings.limits import MAX_MAGNITUDE
from dtl.settings.tables import TableSettings
from dtl.spaces.rows import Schema

TEXT = "text"
_DEFAULTS = TableSettings()
_ANY_NUMBERS = pa.chunked_array([[0.0]])  # stands in for a column whose type says enough


def is_dask_array(X: Any) -> bool:
    """Return whether X is a Dask array, without importing Dask.

    Serving imports neither Dask nor scikit-learn unless it must, as each takes about a second.
    """
    return "dask.array" in sys.modules and isinstance(X, sys.modules["dask.array"].Array)


@dataclass(frozen=True)
class HeldTable:
    schema: Schema
    named: bool  # whether the columns' names are the caller's own
    n_rows: int
    columns: dict[str, Any]  # as in `Rows`, but numbers may still be a Dask array
    spared: Sequence[str] = ()  # columns that it lacked, and has as empty ones
    units: Mapping[str, str] = field(default_factory=dict)  # of the columns whose cells have one
    notes: Sequence[str] = ()  # what the user should be told

    @property
    def lazy_numbers(self) -> Any:
        numbers = self.columns.get("numbers")
        return numbers if is_dask_array(numbers) else None

    def computed(self) -> "HeldTable":
        if (numbers := self.lazy_numbers) is not None:
            import dask

            from dtl.execution.arrays import from_callers_array

            chunks = dask.compute(*from_callers_array(numbers).to_delayed().ravel())
            return replace(self, columns=self.columns | {"numbers": stack_rows(chunks)})
        return self

    def cleaned(self, missing: Sequence[str]) -> "HeldTable":
        """Return the table with the `missing` codes read as empty cells.

        A Dask array is left as it is, since each of its chunks is cleaned when it is scored.
        """
        if self.lazy_numbers is not None:
            return self
        return replace(self, columns=dict(without_codes(cast(Any, self.columns), missing)))

    def narrowed(self, kept: Schema) -> "HeldTable":
        if kept == self.schema:
            return self
        columns = narrowed(cast(Any, self.columns), self.schema, kept)
        return replace(self, schema=kept, columns=dict(columns))

    def with_cells(self, key: str, cells: Any) -> "HeldTable":
        """Return the table with each row's group, batch or time added under `key`."""
        if cells is None:
            return self
        if np.shape(cells) != (self.n_rows,):
            raise InputError(f"{key} has shape {np.shape(cells)}, for {self.n_rows:,} rows.")
        convert: Any = as_times if key == "times" else as_categories
        try:
            column = convert(pa.chunked_array([spelt(cells)]))
        except CellError as error:
            raise InputError(f"{key}, position {error.index}: {error.problem}") from None
        return replace(self, columns=self.columns | {key: column})

    def blocks(self, size: int) -> list[Any]:
        return [
            {name: values[start : start + size] for name, values in self.columns.items()}
            for start in range(0, self.n_rows, size)
        ]


def checked_numbers(X: Any, missing: bool = True) -> Matrix:
    """Return a float matrix, CSR with sorted and distinct entries if it was sparse."""
    ready = type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype in (np.float32, np.float64)
    if not (ready and (not np.isinf(X).any() if missing else np.isfinite(X).all())):
        from sklearn.utils import check_array

        finite = "allow-nan" if missing else True
        X = check_array(
            X, "csr", dtype=[np.float64, np.float32], ensure_all_finite=finite, input_name="X"
        )
    if find_unusable(X):
        raise InputError(f"X has a value beyond {MAX_MAGNITUDE:g}. Rescale that column.")
    if not sp.issparse(X):
        return np.ascontiguousarray(X)
    X = sp.csr_array(X, copy=not X.has_canonical_format)
    X.sum_duplicates()
    return X


def spelt(values: Any) -> pa.Array:
    """Return Python's own spelling of each value, and null where it is missing."""
    cells = [str(value).encode(errors="replace") for value in values]  # text cut within an emoji
    return pa.array(cells, pa.large_string(), mask=np.asarray(pd.isna(values)))


def _as_arrow(column: pd.Series) -> pa.ChunkedArray:
    """Return a column typed as in Parquet. One with no usable type is turned into text."""
    sparse = isinstance(column.dtype, pd.SparseDtype)
    try:
        cells = pa.array(np.asarray(column) if sparse else column, from_pandas=True)
        cells = cells.cast(pa.string()) if cells.type == pa.binary() else cells
    except (pa.ArrowException, TypeError, ValueError, OverflowError):
        cells = spelt(column)
    if kind_of_type(plain(cells[:0]).type) == "other" or pa.types.is_null(cells.type):
        cells = spelt(column)
    if isinstance(column.dtype, pd.CategoricalDtype):
        cells = cells.dictionary_encode()  # even where its levels had to be spelt
    return pa.chunked_array([cells]) if isinstance(cells, pa.Array) else cells


def as_pandas(X: Any) -> Any:
    """Return any other library's frame or series as pandas', and all else as it is."""
    if X is None:
        raise InputError("X is None. Give rows: an array, a frame, a list of dicts, or texts.")
    if hasattr(X, "__dask_graph__") and not is_dask_array(X):
        X = X.compute()
    if hasattr(X, "collect_schema") and hasattr(X, "collect"):  # Polars' LazyFrame
        X = X.collect()
    if isinstance(X, list | tuple) and X and all(isinstance(row, Mapping) for row in X):
        return pd.DataFrame(list(map(dict, X)))
    if isinstance(X, Mapping) and not sp.issparse(X):
        raise InputError("X is a dict. Give a list with a dict for each row, or a frame.")
    if isinstance(X, pd.DataFrame | pd.Series):
        return X
    if not hasattr(X, "__arrow_c_stream__") and not hasattr(X, "__arrow_c_array__"):
        return X
    if not isinstance(X, pa.Table):  # whose metadata may say which columns are pandas' index
        X = pa.chunked_array(X if hasattr(X, "__arrow_c_stream__") else [pa.array(X)])
        X = pa.Table.from_struct_array(X) if pa.types.is_struct(X.type) else X
    # Lists stay in Arrow, where they take no Python object a row.
    return X.to_pandas(types_mapper=lambda kind: pd.ArrowDtype(kind) if is_list(kind) else None)


def _is_text(X: Any) -> bool:
    if isinstance(X, str):
        raise InputError("X is a single string. Give a sequence of texts, one a row.")
    listed = isinstance(X, list | tuple) or getattr(X, "ndim", 0) == 1
    return listed and not sp.issparse(X) and any(isinstance(cell, str) for cell in X)


def _are_plain_texts(X: Any) -> bool:
    """Return whether X is a list of printable strings.

    Such rows need no frame, and building one would take longer than scoring a row.
    """
    return isinstance(X, list) and bool(X) and all(type(t) is str and t.isprintable() for t in X)


def _are_missing_texts(X: Any, expected: Schema | None) -> bool:
    only_text = expected is not None and expected.columns == expected.texts
    return only_text and isinstance(X, list | tuple) and bool(X) and all(each is None for each in X)


def _features_of(roles: Roles) -> Layout:
    """Return the layout of a frame's features.

    They are chosen as in a file, except that all of a frame's sentences are read as its text.
    """
    header, settings = roles.header, roles.settings
    changes: dict[str, Any] = {"columns": settings.columns or ("*",)}
    if not any(header.find(str(n)) for n in (settings.text_column, *settings.text_columns)):
        changes["text_column"] = TEXT  # the setting is for another table
    ids, labels = header.find(settings.id_column), header.find(settings.label_column)
    if labels is not None:
        roles.notes.append(f"{header.path}: left out {labels!r}, as labels are given in `y`.")
    roles = replace(roles, settings=settings.model_copy(update=changes))
    return replace(roles.features(Layout(ids, labels)), ids=None, labels=None)


def _from_frame(
    frame: pd.DataFrame, expected: Schema | None, name: str, settings: TableSettings = _DEFAULTS
) -> HeldTable:
    frame = frame.rename(columns=str)
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"{name} has two columns named {repeated!r}. Give each its own name.")
    numeric = {c for c, dtype in frame.dtypes.items() if pd.api.types.is_numeric_dtype(dtype)}
    cells = cache(lambda column: _as_arrow(frame[column]))

    @cache
    def sample(column: str) -> pa.ChunkedArray:
        if column in numeric:
            return _ANY_NUMBERS
        first = without_words(cells(column)[:SAMPLE_ROWS], settings.missing)
        # Digits that a frame stores as text were meant as codes. In a CSV, all cells are text.
        return first.dictionary_encode() if are_codes(first) else first

    roles = Roles(Header(frame.columns, name), sample, settings)
    if expected and (lacking := roles.lacking(expected)):
        raise LackingColumns(
            f"{name} lacks columns that the model was fitted on: {listing(lacking)}. "
            "The model classifies the target's rows, not the source's.",
            lacking,
        )
    if frame.empty:
        raise InputError(f"{name} is empty: it has shape {frame.shape}.")
    layout = roles.expected_features(Layout(), expected) if expected else _features_of(roles)
    layout = roles.with_spelling(layout, semicolons=False, new_rows=expected is not None)
    schema = expected or layout.schema
    numbers = frame[[column for column, _ in layout.numbers]]
    columns: dict[str, Any] = {}
    if layout.numbers and numeric.issuperset(numbers):
        # Taken whole, they stay sparse if they are, and keep their precision.
        usual = all(dtype in (np.float32, np.float64) for dtype in numbers.dtypes)
        columns["numbers"] = checked_numbers(
            numbers.to_numpy() if usual else numbers.where(numbers.notna(), np.nan)
        )
        layout = replace(layout, numbers=())
    elif all(fits_float32(cells(column).type) for column in numbers):
        layout = replace(layout, dtype="float32")
    try:
        columns |= layout.convert(pa.table({column: cells(column) for column in layout.columns}))
    except CellError as error:
        place = f"{name}, position {error.index}, column {error.column!r}"
        raise InputError(f"{place}: {error.problem}") from None
    return HeldTable(schema, True, len(frame), columns, units=dict(layout.units), notes=roles.notes)


def _by_position(X: pd.DataFrame | pd.Series, name: str) -> Any:
    """Return the values as an array, in which an embedding takes a column for each number."""
    frame = pd.DataFrame(X).set_axis(range(X.shape[1] if X.ndim == 2 else 1), axis=1)
    others = frame.select_dtypes(exclude="number")
    if any(kind_of_type(_as_arrow(others[c]).type) == "embedding" for c in others):
        table = _from_frame(frame, None, name)
        if not table.schema.categories and not table.notes:
            return table.columns["numbers"]
    return X.to_numpy()


def _in_whole_rows(X: Any, name: str) -> Any:
    """Return a Dask array in chunks of whole rows, each checked when it is computed."""
    X = X.compute_chunk_sizes() if np.isnan(X.shape).any() else X
    if not X.size:
        raise InputError(f"{name} is empty: it has shape {X.shape}.")
    whole = X.rechunk({0: tuple(filter(None, X.chunks[0])), 1: -1}, method="tasks")
    return whole.map_blocks(checked_numbers, meta=np.empty((0, 0)))


def held_table(
    X: Any,
    name: str,
    expected: Schema | None = None,
    by_name: bool = True,
    settings: TableSettings = _DEFAULTS,
) -> HeldTable:
    """Return an array, sparse matrix, frame, Dask array or sequence of texts as a table.

    With an `expected` schema, a frame's columns are matched by name if `by_name` is set. All other
    columns are matched by position.
    """
    if expected and expected.columns == (expected.text,) and _are_plain_texts(X):
        return HeldTable(expected, True, len(X), {"text": np.array(X, object)})
    X = as_pandas(X)
    if _is_text(X) or _are_missing_texts(X, expected):
        first, *others = (expected and expected.texts) or [TEXT]
        # As objects, since pandas' own strings refuse a text that was cut within an emoji.
        X = pd.DataFrame({first: np.array(X, object)} | dict.fromkeys(others, ""), dtype=object)
        return _from_frame(X, expected, name)
    if isinstance(X, pd.Series) or (isinstance(X, pd.DataFrame) and not by_name):
        X = _by_position(X, name)
    if isinstance(X, pd.DataFrame):
        return _from_frame(X, expected, name, settings)
    X = _in_whole_rows(X, name) if is_dask_array(X) and X.ndim == 2 else checked_numbers(X)
    names = [f"x{i}" for i in range(X.shape[1])]
    if expected and (expected.text or expected.categories):
        raise InputError(f"The model was fitted on text or categories, and {name} is only numbers.")
    if expected and len(expected.numbers) != len(names):
        raise InputError(
            f"X has {len(names)} features, but {name} is expecting {len(expected.numbers)} "
            "features as input. It classifies the target's rows, not the source's."
        )
    return HeldTable(expected or Schema(tuple(names)), False, X.shape[0], {"numbers": X})


def held_features(
    X: Any,
    name: str,
    used: Schema,
    given: Schema,
    by_name: bool,
    reading: Mapping[str, Any] | None = None,
) -> HeldTable:
    """Return a table of the columns that the model `used`.

    If columns are matched by position, X must have all those that `fit` was `given`. `reading` has
    the settings that a model keeps for new rows.
    """
    settings = _DEFAULTS.model_copy(update=reading)
    if by_name and hasattr(X, "columns"):
        return held_table(X, name, used, settings=settings)
    return held_table(X, name, given, by_name, settings).narrowed(used)


def taken_out(X: Any, column: str | None) -> tuple[Any, Any]:
    """Return a frame without one of its columns, and that column's cells; None if it has none."""
    if column is None or not isinstance(X := as_pandas(X), pd.DataFrame) or column not in X:
        return X, None
    return X.drop(columns=column), X[column].to_numpy(object)
