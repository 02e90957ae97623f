"""Encoded source rows, as if they were rows of the target."""

from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import scipy.sparse as sp

from dtl.bridges.analogy.profiles import Chosen
from dtl.constants import STRICT
from dtl.numerics.arrays import BoolArray, FloatArray, IntArray, Matrix, Sparse, dense
from dtl.spaces.codebook import FEATURES, Encoded
from dtl.spaces.space import Space


def _in_the_same_units(shift: FloatArray, ratio: FloatArray, n_rows: int) -> BoolArray:
    """Return a mask of the columns whose mean and spread agree within sampling error.

    Unless most columns agree, none is marked.
    """
    same = np.maximum(np.abs(shift), np.abs(np.log(ratio))) < STRICT * np.sqrt(2 / n_rows)
    return same & (same.mean() > 0.5)


@dataclass(frozen=True)
class Renaming:
    """For tables: each matched column takes the mean and spread of its counterpart.

    Columns that seem to share their units are copied, since a small target's moments are noisy.
    """

    source: IntArray
    target: IntArray  # ascending
    scale: FloatArray
    offset: FloatArray
    mean: FloatArray  # of the translated columns
    deviation: FloatArray

    @classmethod
    def of(
        cls, source: Chosen, target: Chosen, left: IntArray, right: IntArray, n_rows: int
    ) -> "Renaming":
        order = np.argsort(target.features[right])
        left, right = left[order], right[order]
        mean, deviation = np.asarray(source.mean)[left], np.asarray(source.deviation)[left]
        new_mean = np.asarray(target.mean)[right]
        ratio = np.asarray(target.deviation)[right] / deviation
        same = _in_the_same_units((new_mean - mean) / deviation, ratio, n_rows)
        scale, new_mean = np.where(same, 1, ratio), np.where(same, mean, new_mean)
        features = source.features[left], target.features[right]
        return cls(*features, scale, new_mean - mean * scale, new_mean, deviation * scale)

    def translate(self, X: Matrix) -> FloatArray:
        """Return the values of the columns `target`."""
        return dense(X[:, self.source]) * self.scale + self.offset


@dataclass(frozen=True)
class Glossary:
    """For documents: each word's count is shared out among its likely counterparts."""

    source: IntArray
    target: IntArray  # ascending
    shares: Sparse  # (len(source), len(target))

    @classmethod
    def of(cls, source: Chosen, target: Chosen, soft: Sparse) -> "Glossary":
        used = np.unique(soft.indices)
        used = used[np.argsort(target.features[used])]
        return cls(source.features[: soft.shape[0]], target.features[used], soft[:, used])

    def translate(self, X: Matrix) -> Sparse:
        """Return the counts of the words `target`."""
        return sp.csr_array(X[:, self.source], dtype=np.float32) @ self.shares


Translation: TypeAlias = Renaming | Glossary


@dataclass(frozen=True)
class Translated:
    """Source rows, placed as a `view` of the target's matched columns places the target's own."""

    translation: Translation
    view: Space
    matrices = (FEATURES,)

    @property
    def name(self) -> str:
        return self.view.name

    @property
    def sparse(self) -> bool:
        return self.view.sparse

    @property
    def width(self) -> int:
        return self.view.width

    def apply(self, rows: Encoded) -> Matrix:
        X = self.translation.translate(rows[FEATURES])
        return replace(self.view, columns=np.arange(X.shape[1])).apply({FEATURES: X})
