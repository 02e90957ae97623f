"""Feature columns that must not teach, and values that stand for "not measured".

Each function takes a sample of rows in the table's order, and returns the names of columns.
"""

import re
from collections.abc import Iterator

import numpy as np
from scipy.special import gammaln

from dtl.inputs.columns.names import listing
from dtl.inputs.labelling.labels import factorize
from dtl.numerics.arrays import FloatArray
from dtl.spaces.rows import Rows, Schema

FEWEST_ROWS = 10  # with fewer, chance alone would make suspects
BY_CHANCE = 1e-3  # that any of a table's columns follows the classes exactly
ROUNDING = 0.01  # of the labels' deviation: a column that is this close to them in every row


def _columns(rows: Rows, schema: Schema) -> Iterator[tuple[str, FloatArray]]:
    """Yield categories as codes, and an empty cell as NaN. No suspect is in a sparse matrix."""
    if isinstance(numbers := rows.get("numbers"), np.ndarray):
        yield from zip(schema.numbers, np.array(numbers.T, float, order="C"), strict=True)
    for position, name in enumerate(schema.categories):
        cells = rows["categories"][:, position]
        yield name, np.where(cells == "", np.nan, factorize(cells)[1])


def _of_numbers(rows: Rows, schema: Schema) -> Iterator[tuple[str, FloatArray]]:
    return _columns(Rows(numbers=rows.get("numbers")), Schema(schema.numbers))


def _counts_rows(values: FloatArray, whole: bool) -> bool:
    if len(values) < FEWEST_ROWS or (values != np.rint(values)).any():
        return False
    steps = np.diff(np.sort(values))
    return bool((steps > 0).all() and ((np.diff(values) > 0).all() or (whole and steps.max() == 1)))


def record_numbers(rows: Rows, schema: Schema, whole: bool) -> list[str]:
    """Whole numbers that only rise; or, if the rows are the `whole` table, that fill a range."""
    return [name for name, values in _of_numbers(rows, schema) if _counts_rows(values, whole)]


def axis(rows: Rows, schema: Schema) -> str | None:
    """A first column in even steps, as the wavelengths are where each column is a sample."""
    for name, values in _of_numbers(rows, schema):
        steps = np.diff(values)
        even = len(steps) >= FEWEST_ROWS and np.allclose(steps, steps[0], rtol=0.01, atol=0)
        return name if even and abs(steps[0]) not in (0, 1) else None
    return None


def _copies_number(values: FloatArray, labels: FloatArray) -> bool:
    """The same but for rounding, or exactly the same in another unit."""
    if len(np.unique(labels)) < FEWEST_ROWS:
        return False
    same = np.abs(values - labels).max() <= ROUNDING * labels.std()
    return bool(same or (values.std() > 0 and abs(np.corrcoef(values, labels)[0, 1]) > 1 - 1e-9))


def _copies_classes(values: FloatArray, labels: np.ndarray, n_columns: int) -> bool:
    """One value for each class, and another for every other class."""
    _, first, codes, counts = np.unique(labels, True, True, True)
    by_class = values[first]
    if (values != by_class[codes]).any() or len(np.unique(by_class)) < len(counts):
        return False
    alike = np.unique(counts, return_counts=True)[1]  # classes of one size could change places
    log_chance = gammaln(counts + 1).sum() + gammaln(alike + 1).sum() - gammaln(len(labels) + 1)
    return bool(np.exp(log_chance) * n_columns < BY_CHANCE)


def label_copies(rows: Rows, schema: Schema, labels: np.ndarray) -> list[str]:
    """The rows are all labelled. Labels of a floating type are numbers."""
    if not (are_numbers := labels.dtype.kind == "f"):
        labels = np.unique(labels, return_inverse=True)[1]
    copies, width = [], len(schema.columns)
    for name, column in _columns(rows, schema):
        values, own = column[filled := ~np.isnan(column)], labels[filled]
        if len(values) < FEWEST_ROWS:
            continue
        if (are_numbers and _copies_number(values, own)) or _copies_classes(values, own, width):
            copies.append(name)
    return copies


def filled_columns(rows: Rows, schema: Schema) -> list[str]:
    return [name for name, values in _columns(rows, schema) if not np.isnan(values).all()]


def code_among(values: FloatArray) -> float | None:
    """Return a value such as -99 or 9999 that recurs far beyond all the others."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    for end, rest in ((0, distinct[1:]), (-1, distinct[:-1])) if len(distinct) > 3 else ():
        far = np.abs(rest - distinct[end]).min() > np.ptp(rest) / 2
        if far and counts[end] > 1 and re.fullmatch(r"(-9+|99+)(\.9+)?", f"{distinct[end]:.7g}"):
            return float(f"{distinct[end]:.7g}")
    return None


def remarks(rows: Rows, schema: Schema) -> list[str]:
    """Return warnings of what only the table's owner can settle."""
    coded: dict[float, list[str]] = {}
    for name, values in _of_numbers(rows, schema):
        if (code := code_among(values)) is not None:
            coded.setdefault(code, []).append(name)
    notes = [
        f"{code:.7g} recurs far beyond the other values of {listing(names, 40)}. If it means not "
        f"measured, use --set missing={code:.7g}"
        for code, names in coded.items()
    ]
    if even := axis(rows, schema):
        notes.append(
            f"{even!r} moves in even steps, as an axis does. If each column is a sample, "
            "transpose the table: a sample is a row."
        )
    return notes
