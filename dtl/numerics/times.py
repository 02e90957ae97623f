"""The times of rows, and the smoothing of scores over rows that are close in time."""

from typing import NamedTuple

import numpy as np

from dtl.numerics.arrays import FloatArray, IntArray
from dtl.numerics.kernels import correlation, skill

WIDTHS = 2.0 ** np.arange(8)  # a window's half-widths, in median gaps between consecutive rows
WEIGHTS = 4.0 ** np.arange(-3, 1)  # the weights of another row in it, if the row's own is 1


class Times(NamedTuple):
    values: FloatArray  # of each row; NaN where it has none
    series: IntArray  # of each row: only rows of one group and batch follow each other

    def where(self, rows: IntArray) -> "Times":
        return Times(self.values[rows], self.series[rows])

    def blocks(self) -> IntArray:
        """Return the number of each row's block of time. n rows make about sqrt(n) blocks.

        So both their number and their length grow with the table. A row with no time is alone.
        """
        known, blocks = ~np.isnan(self.values), -1 - np.arange(len(self.values))
        if known.any():
            edges = np.sort(self.values[known])[:: int(np.sqrt(known.sum()))]
            blocks[known] = np.searchsorted(edges, self.values[known], "right")
        return blocks

    def usual_gap(self) -> float:
        """Return the median time from a row to the next later one of its series; 0 if none is."""
        order = np.lexsort((self.values, self.series))
        gaps = np.diff(self.values[order])[np.diff(self.series[order]) == 0]
        return float(np.median(gaps[gaps > 0])) if (gaps > 0).any() else 0.0

    def whitening(self, X: FloatArray) -> FloatArray:
        """Return a square matrix that shrinks the directions in which X changes quickly over time.

        Its effect grows with how much closer consecutive rows are than random ones. So where the
        times mean nothing, it only rotates the rows, and changes no distance between them.
        """
        order = np.lexsort((self.values, self.series))
        follows = (np.diff(self.series[order]) == 0) & (np.diff(self.values[order]) > 0)
        steps = np.diff(X[order].astype(np.float64), axis=0)[follows]
        if len(steps) <= X.shape[1] or not steps.any():
            return np.eye(X.shape[1])
        variances, axes = np.linalg.eigh(steps.T @ steps / len(steps))
        slowness = max(1 - variances.sum() / (2 * X.var(axis=0).sum()), 0)
        return axes / np.sqrt(slowness * variances.clip(0) / variances.mean() + 1 - slowness)

    def pulls(self, scores: FloatArray, width: float) -> tuple[FloatArray, FloatArray]:
        """Return the sum of (other row's scores - own scores) within `width`, and their count.

        The sums have shape (rows, targets), and the counts (rows, 1). Only rows of one series
        count.
        """
        rows = np.flatnonzero(~np.isnan(self.values))
        keys = self.series[rows] + 1j * self.values[rows]  # NumPy sorts by the real part first
        order = np.argsort(keys, kind="stable")
        rows, keys, reach = rows[order], keys[order], 1.001j * width  # even steps are rounded
        first = np.searchsorted(keys, keys - reach)
        end = np.searchsorted(keys, keys + reach, "right")
        totals = np.vstack([0 * scores[:1], scores[rows]]).cumsum(axis=0, dtype=np.float64)
        pulls, counts = np.zeros(scores.shape), np.zeros((len(scores), 1))
        counts[rows, 0] = end - first - 1
        pulls[rows] = totals[end] - totals[first] - (counts[rows] + 1) * scores[rows]
        return pulls, counts


class Window(NamedTuple):
    """A row's scores become a weighted mean of its own and those of the rows about it."""

    width: float
    weight: float

    def moves(self, times: Times, scores: FloatArray) -> FloatArray:
        """Return the change that the smoothing makes to the scores, shape (rows, targets)."""
        pulls, counts = times.pulls(scores, self.width)
        return self.weight * pulls / (1 + self.weight * counts)

    def persistence(self, times: Times, scores: FloatArray) -> float:
        """Return the correlation of rows' scores with the mean of the others in their windows."""
        pulls, counts = times.pulls(scores, self.width)
        if (rows := counts[:, 0] > 0).sum() < 2:
            return 0.0
        return correlation(scores[rows] + pulls[rows] / counts[rows], scores[rows])


def best_window(times: Times, scores: FloatArray, truth: FloatArray) -> Window:
    """Return the window that brings these held-out scores nearest to the truth; perhaps none."""
    widths = times.usual_gap() * WIDTHS
    windows = [Window(0.0, 0.0), *(Window(width, weight) for width in widths for weight in WEIGHTS)]
    return max(windows, key=lambda each: skill(scores + each.moves(times, scores), truth))
