"""What every figure of the report needs of its numbers."""

from typing import Any

import numpy as np
from scipy.cluster.hierarchy import leaves_list, linkage

from dtl.numerics.arrays import FloatArray, IntArray

MOST_ORDERED = 60


def plain(values: FloatArray) -> list[Any]:
    return np.asarray(values, np.float64).round(4).tolist()


def histogram(shares: FloatArray) -> list[int]:
    """Count values from 0 to 1 in twenty bins."""
    return np.histogram(shares.clip(0, 1), np.linspace(0, 1, 21))[0].tolist()


def alike_adjacent(rows: FloatArray) -> IntArray:
    """Return an order in which similar rows are neighbours."""
    if not 3 < len(rows) <= MOST_ORDERED:
        return np.arange(len(rows))
    return leaves_list(linkage(rows, "average", optimal_ordering=True))
