"""A fitted regression."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from dtl.numerics.arrays import FloatArray, Matrix
from dtl.numerics.kernels import rbf
from dtl.spaces.codebook import Encoded
from dtl.spaces.space import Space

ROW_CHUNK = 1024


@dataclass(frozen=True)
class Scorer:
    """Encoded rows to scores. A row's score does not depend on its batch."""

    space: Space
    weights: FloatArray  # (landmarks or the space's columns, targets)
    bias: FloatArray
    landmarks: FloatArray | None = None  # training rows in the space; None for a linear scorer
    sharpness: float = 0.0

    def in_space(self, X: Matrix, precision: Any = np.float64) -> FloatArray:
        weights = self.weights.astype(precision, copy=False)
        if self.landmarks is None:
            return X @ weights + self.bias
        scores = np.empty((X.shape[0], len(self.bias)))
        for start in range(0, len(scores), ROW_CHUNK):
            rows = X[start : start + ROW_CHUNK].astype(precision)
            scores[start : start + ROW_CHUNK] = rbf(rows, self.landmarks, self.sharpness) @ weights
        return scores + self.bias

    def __call__(self, rows: Encoded, precision: Any = np.float64) -> FloatArray:
        return self.in_space(self.space.apply(rows), precision)

    def scaled(self, factor: float) -> "Scorer":
        return replace(self, weights=self.weights * factor, bias=self.bias * factor)

    def shifted(self, offset: FloatArray) -> "Scorer":
        return replace(self, bias=self.bias + offset)


class Fit(NamedTuple):
    scorer: Scorer
    held_out: FloatArray  # its scores on the evidence's checked rows


def merged(scorers: Sequence[Scorer]) -> list[Scorer]:
    """Return scorers with the same sum, of which no two share a sparse space."""
    alike: dict[Any, Scorer] = {}
    for number, scorer in enumerate(scorers):
        space = scorer.space
        key = (space.columns.tobytes(), space.weights.tobytes()) if space.sparse else number
        if other := alike.get(key):
            scorer = replace(scorer, weights=scorer.weights + other.weights).shifted(other.bias)
        alike[key] = scorer
    return list(alike.values())
