"""Tags as a Python caller gives them: a collection for each row, or an indicator matrix."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import scipy.sparse as sp

from dtl.errors import InputError
from dtl.inputs.columns.cells import CellError, canonical
from dtl.inputs.labelling.label_cells import as_tags
from dtl.numerics.arrays import TextArray
from dtl.tasks.tags.task import tags_in

_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)


class GivenTags(NamedTuple):
    cells: TextArray  # as a file would hold them
    named: dict[str, Any]  # each tag's name in a file, and the caller's own value for it
    matrix: bool  # whether they came as an indicator matrix, whose columns are `named` in order


def _cells_of(y: Any) -> list[Any]:
    return y.to_pylist() if hasattr(y, "to_pylist") else list(y)


def _as_matrix(y: Any) -> np.ndarray | None:
    """Return the labels as an indicator matrix, (rows, tags), or None if they are not one.

    Lists of equal length count as a matrix only if they hold nothing but 0, 1 and NaN.
    """
    if sp.issparse(y):
        return y.toarray()
    if getattr(y, "ndim", None) == 2:
        return y.astype(object).to_numpy() if isinstance(y, pd.DataFrame) else np.asarray(y)
    if not isinstance(y, list | tuple) or not all(isinstance(row, list | np.ndarray) for row in y):
        return None
    if len({len(row) for row in y}) != 1 or len(y[0]) < 2:
        return None
    cells = np.array(y, object)
    return cells if all(pd.isna(cell) or cell in (0, 1) for cell in cells.ravel()) else None


def are_tags(y: Any) -> bool:
    """Return whether the labels are tags. A single column holds classes, as in scikit-learn."""
    if getattr(y, "ndim", None) == 2:
        return bool(y.shape[1] > 1)
    if y is None or not hasattr(y, "__iter__"):
        return False
    cells = _cells_of(y)
    if isinstance(y, list | tuple) and all(isinstance(c, list) and len(c) == 1 for c in cells):
        return False
    return any(isinstance(cell, _COLLECTIONS) for cell in cells)


def _from_matrix(
    marks: np.ndarray, columns: list[Any], unlabeled: Any, side: str
) -> list[list[Any] | None]:
    """Return each row's list of tags, or None for a row whose tags are unknown."""
    unknown = pd.isna(marks)
    marks = np.where(unknown, 0, marks)
    if unlabeled is not None:
        unknown |= marks == unlabeled
    rest = unknown.all(axis=1)
    if (wrong := (unknown | ((marks != 0) & (marks != 1))) & ~rest[:, None]).any():
        row, column = np.argwhere(wrong)[0]
        raise InputError(
            f"The {side}'s labels are read as an indicator matrix, and row {row}, column {column} "
            "is neither 0 nor 1. An unknown row is NaN in every column."
        )
    tags = np.array(columns, object)
    return [
        None if skip else tags[row == 1].tolist() for row, skip in zip(marks, rest, strict=True)
    ]


def _from_cell(cell: Any, unlabeled: Any) -> list[Any] | None:
    """Return one row's list of tags, or None if its tags are unknown."""
    if isinstance(cell, _COLLECTIONS):
        return [tag for tag in cell if not pd.isna(tag)]
    if pd.isna(cell) or cell in ("", unlabeled):
        return None
    return tags_in(cell) if isinstance(cell, str) else [cell]


def given_tags(
    y: Any, n_rows: int, unlabeled: Any, side: str, known: list[Any] | None = None
) -> GivenTags:
    """Return the tags of each row, from collections or from an indicator matrix.

    If a matrix has no column names, its columns are the `known` tags, or else 0, 1 and so on.
    """
    values: list[Any]
    if (marks := _as_matrix(y)) is not None:
        values = list(getattr(y, "columns", known or range(marks.shape[1])))
        if len(values) != marks.shape[1]:
            raise InputError(
                f"The {side}'s labels have {marks.shape[1]:,} columns, for {len(values):,} tags."
            )
        rows = _from_matrix(marks, values, unlabeled, side)
    else:
        rows = [None] * n_rows if y is None else [_from_cell(c, unlabeled) for c in _cells_of(y)]
        try:
            values = sorted({tag for row in rows for tag in row or ()})
        except TypeError:
            raise InputError(f"The {side}'s tags must be all strings, or all numbers.") from None
    if len(rows) != n_rows:
        raise InputError(f"The {side} has {n_rows:,} rows, but {len(rows):,} labels.")
    named = {name: value for value in values if (name := canonical(str(value)))}
    if marks is not None and len(named) < len(values):
        raise InputError(f"The columns of the {side}'s labels must each have a name of their own.")
    lists = pa.array([row and list(map(str, row)) for row in rows], pa.list_(pa.string()))
    try:
        return GivenTags(as_tags(pa.chunked_array([lists]), ()), named, marks is not None)
    except CellError as error:
        raise InputError(f"The {side}'s labels, position {error.index}: {error.problem}") from None
