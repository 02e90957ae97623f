"""What learners leave: maps from rows in some space to scores, each with its own stored record.

A predictor's `kind` and the names of its fields are part of the model's format.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse as sp

from dtl.errors import StoreError
from dtl.numerics.arrays import FloatArray, IntArray, Matrix, Sparse, dense, unit_rows
from dtl.numerics.compiled import compiled
from dtl.numerics.kernels import rbf

ROW_CHUNK = 1024
_KINDS: dict[str, type["Predictor"]] = {}


@dataclass(frozen=True)
class Predictor(ABC):
    """Its fields are arrays and plain values. A row's score does not depend on its batch."""

    kind: ClassVar[str]

    def __init_subclass__(cls) -> None:
        _KINDS[cls.kind] = cls

    @abstractmethod
    def __call__(self, X: Matrix, precision: Any = np.float64) -> FloatArray:
        """Return shape (n_rows, n_targets)."""

    def combined(self, own: FloatArray, other: "Predictor", theirs: FloatArray) -> Self | None:
        """Return one predictor for own * self + theirs * other, or None if there is none."""
        return None

    def record(self) -> dict[str, Any]:
        return {"kind": self.kind} | {each.name: getattr(self, each.name) for each in fields(self)}

    @staticmethod
    def of_record(record: Mapping[str, Any]) -> "Predictor":
        if (kind := _KINDS.get(record["kind"])) is None:
            raise StoreError(f"This dtl has no predictor of the kind {record['kind']!r}.")
        return kind(**{each.name: record[each.name] for each in fields(kind)})


@dataclass(frozen=True)
class Linear(Predictor):
    kind = "linear"
    weights: FloatArray  # (columns, targets)

    def __call__(self, X: Matrix, precision: Any = np.float64) -> FloatArray:
        if isinstance(X, np.ndarray) or X.nnz > len(self.weights):
            return X @ self.weights.astype(precision, copy=False)
        # A few sparse rows need only a few of the weights.
        used = sp.csr_array((X.data, np.arange(X.nnz), X.indptr), (X.shape[0], X.nnz))
        return used @ self.weights[X.indices].astype(precision)

    def combined(self, own: FloatArray, other: Predictor, theirs: FloatArray) -> Self | None:
        if not isinstance(other, Linear):
            return None
        weights = own * self.weights + theirs * other.weights
        return replace(self, weights=weights.astype(self.weights.dtype))


def reweighted(X: Sparse, factors: FloatArray) -> Sparse:
    values = (X.data * factors[X.indices]).astype(np.float32)
    return unit_rows(sp.csr_array((values, X.indices, X.indptr), X.shape))


@dataclass(frozen=True)
class Reweighted(Predictor):
    """Linear, once the sparse columns are multiplied by `factors` and rows have unit length."""

    kind = "reweighted"
    factors: FloatArray
    weights: FloatArray

    def __call__(self, X: Matrix, precision: Any = np.float64) -> FloatArray:
        return Linear(self.weights)(reweighted(sp.csr_array(X), self.factors), precision)


@dataclass(frozen=True)
class Kernel(Predictor):
    """A weighted sum of Gaussian bumps."""

    kind = "kernel"
    weights: FloatArray  # (landmarks, targets)
    landmarks: FloatArray
    sharpness: float
    axes: FloatArray | None = None  # onto which rows are projected first

    def __call__(self, X: Matrix, precision: Any = np.float64) -> FloatArray:
        weights = self.weights.astype(precision, copy=False)
        X = X if self.axes is None else X @ self.axes.astype(precision)
        scores = np.empty((X.shape[0], weights.shape[1]))
        for start in range(0, len(scores), ROW_CHUNK):
            rows = X[start : start + ROW_CHUNK].astype(precision)
            scores[start : start + ROW_CHUNK] = rbf(rows, self.landmarks, self.sharpness) @ weights
        return scores

    def combined(self, own: FloatArray, other: Predictor, theirs: FloatArray) -> Self | None:
        if not isinstance(other, Kernel) or other.sharpness != self.sharpness:
            return None
        if not np.array_equal(self.landmarks, other.landmarks):
            return None
        return replace(self, weights=own * self.weights + theirs * other.weights)


@compiled
def _sum_leaves(
    X: FloatArray, nodes: IntArray, values: FloatArray, roots: IntArray, sums: FloatArray
) -> None:
    for start in range(0, len(X), 64):  # so that both a tree and the rows stay in the cache
        for tree in range(len(roots)):
            for row in range(start, min(start + 64, len(X))):
                at = roots[tree, 0]
                while nodes[at, 0] >= 0:
                    at = nodes[at, 1 + (X[row, nodes[at, 0]] > values[at])]
                sums[row, roots[tree, 1]] += values[at]


@dataclass(frozen=True)
class Trees(Predictor):
    """Sums of decision trees, one sum for each of some directions among the targets."""

    kind = "trees"
    nodes: IntArray  # (nodes, 3): the column, or -1 at a leaf; the left child; the right child
    values: FloatArray  # of each node: the most that goes left, or what the leaf adds
    roots: IntArray  # (trees, 2): the first node, and the direction
    directions: FloatArray  # (directions, targets)

    def __call__(self, X: Matrix, precision: Any = np.float64) -> FloatArray:
        sums = np.zeros((X.shape[0], len(self.directions)))
        rows = np.ascontiguousarray(dense(X), np.float32)
        _sum_leaves(rows, self.nodes.copy(), self.values.copy(), self.roots.copy(), sums)
        return sums @ self.directions
