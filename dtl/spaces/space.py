"""Encoded features to the space in which rows are compared."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import scipy.sparse as sp

from dtl.numerics.arrays import FEW_VALUES, FloatArray, IntArray, Matrix, Sparse, dense, unit_rows
from dtl.numerics.components import leading_axes
from dtl.spaces.codebook import FEATURES, Encoded

ROW_CHUNK = 4096
LIBRARY_SIZE = 1e4  # the customary total of a cell's counts


def log_shares(counts: Matrix) -> Matrix:
    """Return log(1 + count), once each row's counts have been scaled to one total."""
    counts = abs(counts)
    factors = LIBRARY_SIZE / counts.sum(axis=1, dtype=np.float64).clip(1e-12)
    if isinstance(counts, np.ndarray):
        return np.log1p(counts * factors[:, None].astype(counts.dtype))
    return sp.csr_array(sp.diags_array(factors) @ counts).log1p()


def compressed(X: FloatArray, knees: FloatArray | None) -> FloatArray:
    """Return arcsinh(x / knee) in each column whose knee is not 0, and the others as they are.

    Far above the knee that is a logarithm, and unlike one it takes zeros and negative values.
    """
    if knees is None:
        return X
    return np.where(knees > 0, np.arcsinh(X / np.where(knees > 0, knees, 1)), X)


class Placement(Protocol):
    """Anything that turns encoded rows into rows that a learner takes, as a `Space` does."""

    @property
    def name(self) -> str: ...

    @property
    def sparse(self) -> bool: ...

    @property
    def width(self) -> int: ...

    @property
    def matrices(self) -> tuple[str, ...]:
        """Which of the encoded rows' matrices it reads."""

    def apply(self, rows: Encoded) -> Matrix: ...


@dataclass(frozen=True)
class Space:
    """A fitted map from encoded rows to single-precision rows, each row on its own.

    With an `offset`, rows are centred and weighted. With none they stay sparse: damped where they
    are counts, weighted, and scaled to unit length. `components` project either kind to dense rows.
    """

    name: str
    columns: IntArray
    weights: FloatArray
    offset: FloatArray | None = None
    components: FloatArray | None = None  # (len(columns), dimensions)
    damped: bool = False
    reads: str = FEATURES  # which of the encoded rows' matrices
    directions: bool = False  # dense rows get unit length before they are centred
    beside: int = 0  # so many first columns are only weighted, and stand beside the projected rest
    logged: bool = False  # dense rows are counts, and become the logarithms of their shares
    on_sphere: bool = False  # dense rows get unit length after they are projected
    knees: FloatArray | None = None  # of dense columns that are `compressed` before all else

    @property
    def sparse(self) -> bool:
        return self.offset is None and self.components is None

    @property
    def width(self) -> int:
        if self.components is None:
            return len(self.columns)
        return self.beside + self.components.shape[1]

    @property
    def matrices(self) -> tuple[str, ...]:
        return (self.reads,)

    @cached_property
    def _in_order(self) -> bool:
        return bool((np.diff(self.columns) == 1).all())

    @cached_property
    def _ascending(self) -> bool:
        return bool(len(self.columns) and (np.diff(self.columns) > 0).all())

    def _own_columns(self, X: Matrix) -> Matrix:
        if isinstance(X, np.ndarray) or X.nnz > FEW_VALUES or not self._ascending:
            return X[:, self.columns]
        places = np.searchsorted(self.columns[:-1], X.indices.astype(self.columns.dtype))
        kept = self.columns[places] == X.indices
        starts = np.r_[0, np.cumsum(kept)][X.indptr]
        return sp.csr_array((X.data[kept], places[kept], starts), (X.shape[0], len(self.columns)))

    def apply(self, rows: Encoded) -> Matrix:
        X = rows[self.reads]
        if self.logged:
            X = log_shares(X)
        if len(self.columns) != X.shape[1] or not self._in_order:
            X = self._own_columns(X)
        if self.beside:
            return self._apply_beside(X)
        if self.offset is None:
            X = self._apply_sparse(sp.csr_array(X))
            return X if self.components is None else unit_rows(X @ self.components)
        starts = range(0, max(X.shape[0], 1), ROW_CHUNK)
        return np.vstack([self._apply_dense(X[start : start + ROW_CHUNK]) for start in starts])

    def _apply_beside(self, X: Matrix) -> FloatArray:
        k = self.beside
        rest = replace(self, columns=self.columns[k:], weights=self.weights[k:], beside=0)
        own = (dense(X[:, :k]) * self.weights[:k]).astype(np.float32)
        return np.hstack([own, dense(rest.apply({self.reads: X[:, k:]}))])

    def _apply_sparse(self, X: Sparse) -> Sparse:
        X = X.sorted_indices()
        values = np.sign(X.data) * np.log1p(np.abs(X.data)) if self.damped else X.data
        X.data = (values * self.weights[X.indices]).astype(np.float32)
        X.eliminate_zeros()
        return unit_rows(X)

    def _apply_dense(self, X: Matrix) -> FloatArray:
        # In double precision, so that the rounded result does not depend on the batch.
        rows: Any = compressed(dense(X), self.knees)
        rows = unit_rows(rows.astype(float)) if self.directions else rows
        centred = rows - self.offset
        if self.components is None:
            return (centred * self.weights).astype(np.float32)
        projected = centred @ (self.weights[:, None] * self.components)
        return (unit_rows(projected) if self.on_sphere else projected).astype(np.float32)

    def keeping(self, features: IntArray) -> "Space":
        """Return this space on some features only. It must not be projected yet."""
        kept = np.isin(self.columns, features)
        offset, knees = (None if each is None else each[kept] for each in (self.offset, self.knees))
        columns, weights = self.columns[kept], self.weights[kept]
        return replace(self, columns=columns, weights=weights, offset=offset, knees=knees)

    def projected(
        self, sample: Encoded, dimensions: int, seed: int, always: bool = False
    ) -> "Space":
        """Return this space followed by the sample's leading principal components.

        A space that has no more columns than that stays as it is, unless it is `always` turned.
        """
        if not (always or 0 < dimensions < len(self.columns)):
            return self
        axes = leading_axes(self.apply(sample), dimensions, seed)
        return replace(self, name=f"{self.name}, {axes.shape[1]} components", components=axes)
