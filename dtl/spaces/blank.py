"""Dense rows that hold nothing: every cell is empty, or an embedding failed and left zeros."""

from typing import Literal, TypeAlias

import numpy as np

from dtl.numerics.arrays import BoolArray, IntArray, Matrix
from dtl.spaces.rows import Rows

# Which rows of a table are blank. Sparse rows need no rule, as a blank one has no feature.
Blank: TypeAlias = Literal["none", "empty", "empty or zero"]
SHORTEST_VECTOR = 16  # fewer numbers may all be zero for a reason, as an idle customer's are


def blank_rule(numbers: Matrix) -> Blank:
    """Return which rows count as blank in a table, judged from a sample of its numbers.

    Zeros mean something among flags, codes and counts, but not in a long vector of fractions that
    are otherwise seldom zero.
    """
    if not isinstance(numbers, np.ndarray):
        return "none"
    filled = (values := np.nan_to_num(numbers))[values.any(axis=1)]
    is_vector = (
        numbers.shape[1] >= SHORTEST_VECTOR and 2 * np.count_nonzero(filled % 1) > filled.size
    )
    return "empty or zero" if is_vector else "empty"


def are_blank(block: Rows, rows: IntArray, rule: Blank) -> BoolArray:
    """Mark which of these rows of a block are blank."""
    blank = np.full(len(rows), rule != "none")
    if blank.any() and "categories" in block:
        blank &= (block["categories"][rows] == "").all(axis=1)
    if blank.any() and "numbers" in block:
        if not isinstance(numbers := block["numbers"][rows], np.ndarray):
            return np.zeros(len(rows), bool)
        blank &= (np.isnan(numbers) | ((numbers == 0) & (rule == "empty or zero"))).all(axis=1)
    return blank
