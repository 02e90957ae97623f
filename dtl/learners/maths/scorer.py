"""A predictor with the space that it reads: encoded rows to scores."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from dtl.labels import Predictions
from dtl.learners.maths.predictors import Kernel, Linear, Predictor
from dtl.numerics.arrays import FloatArray, IntArray, Matrix
from dtl.numerics.kernels import scaled_sharpness
from dtl.spaces.blank import are_blank
from dtl.spaces.codebook import Codebook, Encoded, RowBlock, filled
from dtl.spaces.space import ROW_CHUNK, Space


@dataclass(frozen=True)
class Scorer:
    """Its scores are the predictor's, times `scale`, plus `bias`. Both have one entry a target."""

    space: Space
    predictor: Predictor
    bias: FloatArray
    scale: FloatArray

    @classmethod
    def of(cls, space: Space, predictor: Predictor, bias: FloatArray) -> "Scorer":
        return cls(space, predictor, bias, np.ones(len(bias)))

    def __call__(self, rows: Encoded, precision: Any = np.float64) -> FloatArray:
        return self.predictor(self.space.apply(rows), precision) * self.scale + self.bias

    def scaled(self, factor: float | FloatArray) -> "Scorer":
        return replace(self, scale=self.scale * factor, bias=self.bias * factor)

    def shifted(self, offset: FloatArray) -> "Scorer":
        return replace(self, bias=self.bias + offset)


def kernel_scorer(
    space: Space, X: Matrix, dual: FloatArray, sharpness: float | None = None
) -> Scorer:
    """Return the scorer whose scores are a row's `kernel_among` with the rows X, times `dual`."""
    bias = np.zeros(dual.shape[1])
    if isinstance(X, np.ndarray):
        return Scorer.of(space, Kernel(dual, X, sharpness or scaled_sharpness(X, 1.0)), bias)
    return Scorer.of(space, Linear(np.ascontiguousarray(X.T @ dual, np.float32)), bias)


def summed(scorers: Sequence[Scorer], rows: Encoded, precision: Any = np.float64) -> FloatArray:
    """Return the scorers' sum. Those that share a space place the rows in it once."""
    total = np.zeros((next(iter(rows.values())).shape[0], len(scorers[0].bias)))
    for space in {id(each.space): each.space for each in scorers}.values():
        X = space.apply(rows)
        for each in (each for each in scorers if each.space is space):
            total += each.predictor(X, precision) * each.scale + each.bias
    return total


def _same(space: Space, other: Space) -> bool:
    names = (each.name for each in fields(Space) if each.name != "name")
    return space is other or all(
        np.array_equal(getattr(space, n), getattr(other, n)) for n in names
    )


def merged(scorers: Sequence[Scorer]) -> list[Scorer]:
    """Return as few scorers as give the same sum. Equal spaces become one object."""
    kept: list[Scorer] = []
    for scorer in scorers:
        for position, other in enumerate(kept):
            if not _same(scorer.space, other.space):
                continue
            scorer = replace(scorer, space=other.space)
            if both := other.predictor.combined(other.scale, scorer.predictor, scorer.scale):
                kept[position] = Scorer.of(other.space, both, other.bias + scorer.bias)
                break
        else:
            kept.append(scorer)
    return kept


def summed_scores(
    block: RowBlock, rows: IntArray, codebook: Codebook, scorers: Sequence[Scorer], precision: Any
) -> Predictions:
    """Return the scorers' sum on some rows of a block. Those with any feature are supported."""
    block, wanted = RowBlock(**block), {scorer.space.reads for scorer in scorers}
    scores, supported = np.zeros((len(rows), len(scorers[0].bias))), np.empty(len(rows), bool)
    for start in range(0, len(rows), ROW_CHUNK):
        cut = slice(start, start + ROW_CHUNK)
        encoded = codebook.encode(block, rows[cut], wanted)
        supported[cut] = filled(encoded) & ~are_blank(block, rows[cut], codebook.blank)
        scores[cut] = summed(scorers, encoded, precision)
    return Predictions(scores, supported)
