"""Finds feature columns that must not be trained on, and values that mean "not measured".

Each function takes a sample of rows in the table's order, and most return the names of columns.
"""

import re
from collections.abc import Iterator
from itertools import permutations

import numpy as np
import pandas as pd
from scipy.special import gammaln

from dtl.inputs.columns.names import fold, listing
from dtl.inputs.labelling.labels import factorize
from dtl.numerics.arrays import FloatArray
from dtl.spaces.rows import Rows, Schema

FEWEST_ROWS = 10  # with fewer, chance alone would make suspects
BY_CHANCE = 1e-3  # the highest accepted chance that some column matches the classes by luck
ROUNDING = 0.01  # a column within this many standard deviations of every label is a copy
NEARLY_ALL = 0.9  # of a column's distinct values: the others may be codes for "unknown"
MOST_LONG_COLUMNS = 8  # a long table has a subject, a measure, a value and little else
_DATE_NAME = r"(^|[\W_])(date|datum|fecha|timestamp|datetime)([\W_]|$)"


def _columns(rows: Rows, schema: Schema) -> Iterator[tuple[str, FloatArray]]:
    """Yield each column's name and values, with categories as codes and NaN where empty.

    Sparse numbers are skipped, since a sparse matrix holds no such column.
    """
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
    """Return the columns that merely number the rows.

    They hold distinct whole numbers that only rise or, if `whole` says that the rows are the whole
    table, that fill a range.
    """
    return [name for name, values in _of_numbers(rows, schema) if _counts_rows(values, whole)]


def _are_dates(name: str, values: FloatArray) -> bool:
    """Return whether the values are dates such as 20230714, or Unix times (s, ms, µs or ns).

    A few values could look so by chance, and a spreadsheet's days since 1900 look like any count.
    Those two cases count as dates only if the column's name says so.
    """
    values = np.unique(values[values > 0])
    if not len(values) or values[-1] < 10_000:
        return False
    named = re.search(_DATE_NAME, fold(re.sub("(?<=[a-z])(?=[A-Z])", "_", name))) is not None
    if not named and (len(values) < FEWEST_ROWS or (values != np.rint(values)).any()):
        return False
    days = np.where(values > 1e13, values // 1e6, values)  # 20230714093000 has a time of day too
    year, month, day = days // 10_000, days // 100 % 100, days % 100
    dated = (year >= 1900) & (year < 2100) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
    for ticks in (1, 1e3, 1e6, 1e9):  # from 2001 to 2036; or if named, from 1973
        dated |= (values / ticks >= (1e8 if named else 1e9)) & (values / ticks < 2.1e9)
    return bool(np.mean(dated | (named & (values >= 10_000) & (values < 60_000))) >= NEARLY_ALL)


def dates(rows: Rows, schema: Schema) -> list[str]:
    """Return the columns of numbers that hold dates."""
    return [name for name, values in _of_numbers(rows, schema) if _are_dates(name, values)]


def _pairs_alike(*columns: FloatArray) -> float:
    """Return how many pairs of rows agree in all these columns."""
    counts = pd.DataFrame(np.column_stack(columns)).value_counts().to_numpy()
    return float(counts @ (counts - 1) / 2)


def long_form(rows: Rows, schema: Schema) -> tuple[str, str] | None:
    """Return the columns (subject, measure) if the table is in long format; else None.

    Such a table has a row for each subject and measure. Two rows of one subject then hardly ever
    have the same measure, though by chance many would. Just one column of numbers differs within a
    subject: the value.
    """
    if len(schema.columns) > MOST_LONG_COLUMNS:
        return None
    columns = dict(_columns(rows, schema))
    if "groups" in rows:
        columns["group"] = factorize(rows["groups"])[1].astype(float)
    for subject, measure in permutations(columns, 2):
        if measure not in schema.categories:
            continue
        subjects, measures = columns[subject], columns[measure]
        in_subject, in_measure = _pairs_alike(subjects), _pairs_alike(measures)
        by_chance = in_subject * in_measure / max(len(subjects) * (len(subjects) - 1) / 2, 1)
        if in_subject > in_measure or _pairs_alike(subjects, measures) + 2 > by_chance / 10:
            continue
        numbers = (columns[name] for name in schema.numbers if name in columns)
        if sum(_pairs_alike(subjects, each) < in_subject / 2 for each in numbers) == 1:
            return subject, measure
    return None


def axis(rows: Rows, schema: Schema) -> str | None:
    """Return the first column of numbers if it moves in even steps other than 1; else None.

    The wavelengths do so in a transposed table, where each column is a sample.
    """
    for name, values in _of_numbers(rows, schema):
        steps = np.diff(values)
        even = len(steps) >= FEWEST_ROWS and np.allclose(steps, steps[0], rtol=0.01, atol=0)
        return name if even and abs(steps[0]) not in (0, 1) else None
    return None


def _copies_number(values: FloatArray, labels: FloatArray) -> bool:
    """Return whether the values equal the labels, up to rounding or a change of unit."""
    if len(np.unique(labels)) < FEWEST_ROWS:
        return False
    same = np.abs(values - labels).max() <= ROUNDING * labels.std()
    return bool(same or (values.std() > 0 and abs(np.corrcoef(values, labels)[0, 1]) > 1 - 1e-9))


def _copies_classes(values: FloatArray, labels: np.ndarray, n_columns: int) -> bool:
    """Return whether each class has its own single value, and chance cannot explain that."""
    _, first, codes, counts = np.unique(labels, True, True, True)
    by_class = values[first]
    if (values != by_class[codes]).any() or len(np.unique(by_class)) < len(counts):
        return False
    alike = np.unique(counts, return_counts=True)[1]  # classes of one size could change places
    log_chance = gammaln(counts + 1).sum() + gammaln(alike + 1).sum() - gammaln(len(labels) + 1)
    return bool(np.exp(log_chance) * n_columns < BY_CHANCE)


def label_copies(rows: Rows, schema: Schema, labels: np.ndarray) -> list[str]:
    """Return the columns that are copies of the labels.

    Every row must be labelled. Floating-point labels are taken as numbers, and others as classes.
    """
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
    """Return warnings about possible codes for "missing", and about a transposed table."""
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
