"""A row as the page shows it: its whole text, and its cells with the most important first."""

from typing import NamedTuple

import numpy as np

from dtl.job.folder.kept_rows import KeptRows
from dtl.model.model import Model
from dtl.numerics.arrays import FloatArray, dense

MOST_CELLS = 500  # of one row; nobody reads more


class ShownRow(NamedTuple):
    id: str
    text: str | None
    cells: list[tuple[str, str]]  # each column's name, and its value
    n_hidden: int  # the number of further cells, which are zero or matter least


def column_importance(model: Model) -> FloatArray:
    """Return each column's importance to the model, (columns,), with numeric columns first."""
    codebook = model.codebook
    n_columns = len(codebook.numbers) + len(codebook.categories)
    assert model.importance is not None
    return np.bincount(codebook.owners, model.importance[: len(codebook.owners)], n_columns) * 1.0


def shown_row(kept: KeptRows, row: int, importance: FloatArray) -> ShownRow:
    """Return a kept row for display. With over `MOST_CELLS` columns, zeros are left out."""
    rows, schema = kept.rows, kept.schema
    numbers = dense(rows["numbers"][[row]])[0] if schema.numbers else np.zeros(0)
    levels, names = rows["categories"][row] if schema.categories else [], schema.columns
    order = np.argsort(-importance, kind="stable")
    if len(order) > MOST_CELLS:
        order = order[np.r_[numbers != 0, np.ones(len(levels), bool)][order]]

    def value(column: int) -> str:
        if column >= len(numbers):
            return levels[column - len(numbers)]
        return "" if np.isnan(numbers[column]) else str(numbers[column]).removesuffix(".0")

    cells = [(names[column], value(column)) for column in order[:MOST_CELLS].tolist()]
    text = None if schema.text is None else rows["text"][row]
    return ShownRow(rows["ids"][row], text, cells, len(importance) - len(cells))
