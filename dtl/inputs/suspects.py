"""Feature columns that would teach a model nothing, or give the answer away."""

import numpy as np

from dtl.encoding.rows import Rows, Schema
from dtl.inputs.labels import factorize
from dtl.inputs.names import listing
from dtl.numerics.arrays import BoolArray, FloatArray, IntArray

_FEWEST_ROWS = 10  # with fewer, chance alone draws warnings


def suspect_columns(rows: Rows, schema: Schema) -> list[str]:
    """Return a warning for columns that look like a row number, and for copies of the label."""
    numbers = rows.get("numbers")
    counters, copies = [], []
    # Neither kind of column is mostly zero, so sparse rows have none.
    if isinstance(numbers, np.ndarray) and len(numbers) >= _FEWEST_ROWS:
        counters = [schema.numbers[i] for i in np.flatnonzero(_count_rows(numbers))]
    if "labels" in rows:
        known = rows["labels"] != ""
        classes, codes = factorize(rows["labels"][known])
        if len(classes) > 1 and len(codes) >= max(_FEWEST_ROWS, 2 * len(classes)):
            if isinstance(numbers, np.ndarray):
                copied = _follow_labels(numbers[known], codes)
                copies += [schema.numbers[i] for i in np.flatnonzero(copied)]
            for position, name in enumerate(schema.categories):
                _, values = factorize(rows["categories"][known, position])
                if _follow_labels(values[:, None].astype(float), codes)[0]:
                    copies.append(name)
    return [
        f"The column {listing(names)} looks like {what}. "
        f"If it is, leave it out with the `ignore` setting."
        for names, what in ((counters, "a row number"), (copies, "a copy of the label"))
        if names
    ]


def _count_rows(numbers: FloatArray) -> BoolArray:
    """Whole numbers that rise in small steps, or fill a range in any order."""
    found = np.zeros(numbers.shape[1], bool)
    head = np.sort(numbers[:_FEWEST_ROWS], axis=0)
    likely = (head == np.rint(head)).all(axis=0) & (np.diff(head, axis=0) > 0).all(axis=0)
    for position in np.flatnonzero(likely):
        values = numbers[:, position]
        steps = np.diff(np.sort(values))
        if (values == np.rint(values)).all() and (steps > 0).all():
            rising = (np.diff(values) > 0).all()
            found[position] = np.median(steps) <= (3 if rising else 1)
    return found


def _follow_labels(values: FloatArray, codes: IntArray) -> BoolArray:
    """Columns with one value for each class, and another for every other class."""
    by_class = values[np.unique(codes, return_index=True)[1]]
    distinct = (np.diff(np.sort(by_class, axis=0), axis=0) > 0).all(axis=0)
    return distinct & (values == by_class[codes]).all(axis=0)
