"""Arrays, frames and texts that a Python caller holds, as parts like those of a file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import dask
import dask.array as da
import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.utils import check_array

from dtl.errors import InputError
from dtl.inputs.names import listing
from dtl.numerics.arrays import Matrix, TextArray, stack_rows
from dtl.settings.limits import MAX_MAGNITUDE
from dtl.spaces.rows import Schema

TEXT = "text"


@dataclass(frozen=True)
class HeldTable:
    schema: Schema
    named: bool  # whether the columns' names are the caller's own
    n_rows: int
    columns: dict[str, Any]  # as in `Rows`, but numbers may still be a Dask array

    def computed(self) -> "HeldTable":
        if isinstance(numbers := self.columns.get("numbers"), da.Array):
            chunks = dask.compute(*numbers.to_delayed().ravel())
            return replace(self, columns={"numbers": stack_rows(chunks)})
        return self

    def blocks(self, size: int) -> list[dict[str, Any]]:
        return [
            {name: values[start : start + size] for name, values in self.columns.items()}
            for start in range(0, self.n_rows, size)
        ]


def checked_numbers(X: Any, missing: bool = True) -> Matrix:
    """Return a float matrix, CSR with sorted and distinct entries if it was sparse."""
    X = check_array(
        X,
        accept_sparse="csr",
        dtype=[np.float64, np.float32],
        ensure_all_finite="allow-nan" if missing else True,
        input_name="X",
    )
    values = X.data if sp.issparse(X) else X
    if (
        values.size
        and max(np.fmax.reduce(values, None), -np.fmin.reduce(values, None)) > MAX_MAGNITUDE
    ):
        raise InputError(f"X has a value beyond {MAX_MAGNITUDE:g}. Rescale that column.")
    if not sp.issparse(X):
        return np.ascontiguousarray(X)
    X = sp.csr_array(X, copy=not X.has_canonical_format)
    X.sum_duplicates()
    return X


def _texts(values: Any) -> TextArray:
    cells = np.array(values, object)
    cells[pd.isna(cells)] = ""
    return np.frompyfunc(str, 1, 1)(cells)


def _is_text(X: Any) -> bool:
    if isinstance(X, str):
        raise InputError("X is a single string. Give a sequence of texts, one a row.")
    listed = isinstance(X, list | tuple) or getattr(X, "ndim", 0) == 1
    return listed and not sp.issparse(X) and any(isinstance(cell, str) for cell in X)


def _frame_schema(frame: pd.DataFrame) -> Schema:
    if TEXT in frame and not pd.api.types.is_numeric_dtype(frame[TEXT]):
        text, frame = TEXT, frame.drop(columns=TEXT)
    else:
        text = None
    numeric = frame.infer_objects().dtypes.map(pd.api.types.is_numeric_dtype).to_numpy(bool)
    return Schema(tuple(frame.columns[numeric]), tuple(frame.columns[~numeric]), text)


def _from_frame(frame: pd.DataFrame, expected: Schema | None, name: str) -> HeldTable:
    frame = frame.rename(columns=str)
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"{name} has two columns named {repeated!r}. Give each its own name.")
    schema = expected or _frame_schema(frame)
    if lacking := [column for column in schema.columns if column not in frame]:
        raise InputError(
            f"{name} lacks columns that the model was fitted on: {listing(lacking)}. "
            "The model classifies the target's rows, not the source's."
        )
    if not schema.columns or frame.empty:
        raise InputError(f"{name} is empty: it has shape {frame.shape}.")
    columns: dict[str, Any] = {}
    if schema.numbers:
        numbers = frame[list(schema.numbers)]
        columns["numbers"] = checked_numbers(numbers.where(numbers.notna(), np.nan))
    if schema.categories:
        columns["categories"] = _texts(frame[list(schema.categories)])
    if schema.text:
        columns["text"] = _texts(frame[schema.text])
    return HeldTable(schema, True, len(frame), columns)


def held_table(
    X: Any, name: str, expected: Schema | None = None, by_name: bool = True
) -> HeldTable:
    """Take an array, a sparse matrix, a frame, a Dask array, or a sequence of texts.

    With `expected`, a frame's columns are taken `by_name`, and anything else's by position.
    """
    if _is_text(X):
        X = pd.DataFrame({(expected and expected.text) or TEXT: np.array(X, object)})
    elif not by_name and isinstance(X, pd.DataFrame):
        X = X.to_numpy()
    if isinstance(X, pd.DataFrame):
        return _from_frame(X, expected, name)
    if isinstance(X, da.Array) and X.ndim == 2:
        X = X.compute_chunk_sizes() if np.isnan(X.shape).any() else X
        X = X.rechunk({1: -1}).map_blocks(checked_numbers, meta=np.empty((0, 0)))
    else:
        X = checked_numbers(X)
    names: Sequence[str] = [f"x{i}" for i in range(X.shape[1])]
    if expected and (expected.text or expected.categories):
        raise InputError(f"The model was fitted on text or categories, and {name} is only numbers.")
    if expected and len(expected.numbers) != len(names):
        raise InputError(
            f"X has {len(names)} features, but {name} is expecting {len(expected.numbers)} "
            "features as input. It classifies the target's rows, not the source's."
        )
    return HeldTable(expected or Schema(tuple(names)), False, X.shape[0], {"numbers": X})
