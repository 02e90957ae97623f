"""Values so far from the rest of their column that they would drown it, such as 2147483647."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from dtl.numerics.arrays import BoolArray, FloatArray, IntArray, Matrix

GAP = 30  # an extreme value is this many times as far from the median as the ordinary ones
RARE = 0.1  # values that more of the rows have are a second mode, however far out
THIN = 20  # with fewer values off its median, a column says little of its own range
EDGE = 2  # tamed values go to this multiple of the reach, where they still stand out


class Range(NamedTuple):
    """Where each column's ordinary values lie."""

    centre: FloatArray
    reach: FloatArray  # infinite where nothing is tamed

    @classmethod
    def unlimited(cls, width: int) -> "Range":
        return cls(np.zeros(width), np.full(width, np.inf))

    def _of(self, X: Matrix) -> tuple[FloatArray, FloatArray, FloatArray]:
        if isinstance(X, np.ndarray):
            return X, self.centre, self.reach
        return X.data, self.centre[X.indices], self.reach[X.indices]

    def exceeded(self, X: Matrix) -> BoolArray:
        """Mark the extreme cells; of sparse rows, the extreme stored values."""
        values, centre, reach = self._of(X)
        return (values > centre + GAP * reach) | (values < centre - GAP * reach)

    def counts(self, X: Matrix) -> IntArray:
        """Return how many extreme cells each column has."""
        extreme = self.exceeded(X)
        if isinstance(X, np.ndarray):
            return extreme.sum(axis=0)
        return np.bincount(X.indices[extreme], minlength=X.shape[1])

    def tamed(self, X: Matrix) -> Matrix:
        """Return X with each extreme value moved to EDGE times the reach from the centre."""
        if not (extreme := self.exceeded(X)).any():
            return X
        values, centre, reach = self._of(X)
        edges = centre + np.copysign(EDGE * reach, values - centre)
        tame = np.where(extreme, edges, values).astype(values.dtype)
        if isinstance(X, np.ndarray):
            return tame
        return sp.csr_array((tame, X.indices, X.indptr), X.shape)


def _before_the_gap(distances: FloatArray, floor: FloatArray) -> FloatArray:
    """Return, for each sorted column, the last distance before a jump by a factor of over GAP.

    Only the largest RARE share is searched, each raised to `floor`. With no jump, it is the
    largest.
    """
    top = np.maximum(distances[-int(RARE * len(distances)) - 2 :], floor)
    leaps = np.vstack([top[1:] > GAP * top[:-1], np.ones(top.shape[1], bool)])
    return top[leaps.argmax(axis=0), np.arange(top.shape[1])]


def _reach(values: FloatArray) -> FloatArray:
    """Return the largest ordinary size in each centred column; infinite where it would be 0."""
    distances = np.sort(np.nan_to_num(np.abs(values)), axis=0)
    counts = np.count_nonzero(distances, axis=0)
    middle = distances[-1 - counts // 2, np.arange(len(counts))]
    floor = np.where(counts > 2, middle, 0)
    filled = _before_the_gap(distances, floor)[counts >= THIN]
    floor = np.where(counts >= THIN, floor, np.maximum(floor, filled.max(initial=0)))
    reach = _before_the_gap(distances, floor)
    return np.where(reach > 0, reach, np.inf)


def ordinary_range(sample: Matrix) -> Range:
    """Return the range of ordinary values in each column of the sample.

    Sparse columns have too few values to be judged alone, so they share one range.
    """
    width = sample.shape[1]
    if not isinstance(sample, np.ndarray):
        largest = abs(sample).nanmax(axis=0).data.astype(float)[:, None]
        reach = _reach(largest)[0] if len(largest) >= THIN else np.inf
        return Range(np.zeros(width), np.full(width, reach))
    ordered = np.sort(sample.astype(float), axis=0)  # missing cells come last
    centre = np.nan_to_num(ordered[(~np.isnan(ordered)).sum(axis=0) // 2, np.arange(width)])
    return Range(centre, _reach(ordered - centre))
