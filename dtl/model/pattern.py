"""The usual pattern of a row: where each column's values lie, and how the columns go together.

A stuck column, two swapped ones, a bad join and added noise may leave every mean as it was. They
do change how often a value lies in a tail, or far from what the other columns foretell.
"""

from typing import NamedTuple

import numpy as np

from dtl.numerics.arrays import BoolArray, FloatArray, IntArray, Matrix, dense, squared_norms

MOST_FEATURES, MOST_REGRESSED = 4096, 256
SURPRISING = 0.1  # the share of usual rows that count as surprising, in each feature and overall


class Marks(NamedTuple):
    tails: BoolArray  # (rows, 2 * features): in the lowest quarter, and then in the highest
    surprises: BoolArray  # (rows, regressed features + 1): in each feature, and then as a whole


class Pattern(NamedTuple):
    """Each field's name is part of the model's format."""

    features: IntArray  # the most important first
    quartiles: FloatArray  # (2, features): the lower and the upper
    centre: FloatArray  # of the first features, which are regressed on each other
    # A centred row times this gives each feature's residual in a regression on all the others.
    precision: FloatArray
    limits: FloatArray  # beyond which a residual is surprising, and last, a row's sum of squares

    @classmethod
    def of(cls, fitted: Matrix, held_out: Matrix, features: IntArray) -> "Pattern":
        """Return the pattern of some features. The quartiles and limits come from `held_out`."""
        X, others = (dense(each[:, features]).astype(np.float64) for each in (fitted, held_out))
        X = X[:, :MOST_REGRESSED]
        centre, spread = X.mean(axis=0), X.std(axis=0)
        spread[spread <= 1e-9 * np.abs(centre)] = np.inf
        Z = (X - centre) / spread
        variances, axes = np.linalg.eigh(Z.T @ Z / len(Z))
        # The penalty follows the faint directions, so slight noise shows in smooth spectra.
        penalty = SURPRISING * np.median(np.r_[variances[variances > 1e-12], 1]) + 1e-10
        precision = (axes / (variances.clip(0) + penalty)) @ axes.T
        precision = (precision / np.sqrt(precision.diagonal()) / spread[:, None]).astype(np.float32)
        quartiles = np.quantile(others, [1 / 4, 3 / 4], axis=0, method="nearest")
        unlimited = cls(features, quartiles, centre, precision, np.zeros(0))
        limits = np.quantile(unlimited._residuals(others), 1 - SURPRISING, axis=0, method="higher")
        return unlimited._replace(limits=limits)

    def _residuals(self, X: FloatArray) -> FloatArray:
        residuals = np.abs((X[:, : len(self.centre)] - self.centre) @ self.precision)
        return np.c_[residuals, squared_norms(residuals)]

    def marks(self, rows: Matrix) -> Marks:
        """Return where each row is unusual. Small margins keep rounding from splitting ties."""
        X, (lower, upper) = dense(rows[:, self.features]).astype(np.float64), self.quartiles
        tails = np.c_[lower + 1e-6 * np.abs(lower) >= X, upper - 1e-6 * np.abs(upper) <= X]
        return Marks(tails, self._residuals(X) > (1 + 1e-3) * self.limits)
