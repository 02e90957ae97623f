"""How far rows lie from those that a label reaches, in standard deviations of an ordinary row."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from dtl.numerics.arrays import FloatArray, IntArray, Matrix
from dtl.numerics.kernels import squared_distances

NEAREST = 3
GRAIN = 0.05  # of the usual distance: closer than this is as close as can be


class Strangeness(NamedTuple):
    rows: IntArray
    levels: FloatArray


def log_distance(squared: FloatArray, k: int, usual: float) -> FloatArray:
    """Return the logarithm of each row's mean distance to its k nearest."""
    k = min(k, squared.shape[1])
    nearest = np.sqrt(np.partition(squared, k - 1, axis=1)[:, :k])
    return np.log(nearest.mean(axis=1, dtype=np.float64) + GRAIN * usual)


def among(X: Matrix) -> tuple[FloatArray, float]:
    """Return the squared distances between rows, (rows, rows), and the root of their mean.

    The diagonal is then set to the largest distance, so that no row is its own neighbour.
    """
    squared = squared_distances(X, X)
    usual = float(np.sqrt(squared.mean())) or 1.0
    np.fill_diagonal(squared, squared.max())
    return squared, usual


def spread_below(values: FloatArray) -> float:
    """Return a standard deviation from the lower half, which strange rows do not reach."""
    low, middle = np.quantile(values, [0.1, 0.5])
    return max(float((low - middle) / ndtri(0.1)), GRAIN)


def beside_known(X: Matrix, known: Matrix, spares_tight: bool = False) -> FloatArray:
    """Return how much further each row lies from the known rows than from rows of its own table.

    The result is a robust z-score of the log ratio, shape (rows,). Both distances are to the same
    share of each set, so a sparse region scores high only if the known rows are missing from it.
    The median is subtracted, so a shift of all rows does not count. With `spares_tight`, a cluster
    does not score high just for being tight, which suits known rows that a link has blurred.
    """
    squared, usual = among(X)
    ratio = X.shape[0] / known.shape[0]
    own_count, known_count = (round(NEAREST * max(each, 1)) for each in (ratio, 1 / ratio))
    to_known = log_distance(squared_distances(X, known), known_count, usual)
    to_own = log_distance(squared, own_count, usual)
    gaps = to_known - (np.maximum(to_own, np.median(to_own)) if spares_tight else to_own)
    return (gaps - np.median(gaps)) / spread_below(gaps)


def among_neighbours(X: Matrix, levels: FloatArray, k: int) -> FloatArray:
    """Return the median level of each row's k nearest, which is high only in a strange region."""
    k = min(k, len(levels))
    return np.median(levels[np.argpartition(among(X)[0], k - 1, axis=1)[:, :k]], axis=1)
