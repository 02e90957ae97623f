"""How unlike each row is to anything that the labels reach, from 0 to 1.

A sample of the target is judged once. Any row then takes the level of its nearest sampled rows,
unless it is odd in itself: far from them all, or made of what the sample's space does not hold.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from dtl.graph.maths.search import nearest_among
from dtl.numerics.arrays import FloatArray, IntArray, dense, squared_norms
from dtl.numerics.strangeness import GRAIN, NEAREST
from dtl.spaces.blank import are_blank
from dtl.spaces.codebook import FEATURES, Codebook, RowBlock, filled
from dtl.spaces.space import ROW_CHUNK, Space

NOVEL = 0.5  # a row above it is called novel
STRANGE, ODD = 3.0, 5.0  # the standard deviations at which novelty is a half


class Placed(NamedTuple):
    X: FloatArray
    lost: FloatArray  # the logarithm of how much of each row the space loses; NaN if it is empty


def placed(block: RowBlock, rows: IntArray, codebook: Codebook, space: Space) -> Placed:
    """Return some rows of a block in the space, and how much of each the space loses."""
    encoded = codebook.encode(block, rows, [space.reads])
    X, lost = dense(space.apply(encoded)), np.zeros(len(rows))
    if codebook.text is not None:
        written, known = block["run_counts"][rows].sum(axis=1), encoded[FEATURES].sum(axis=1)
        lost = np.log((written + 1) / (known.clip(0) + 1))
    elif space.offset is not None and space.components is not None:
        whole = squared_norms(replace(space, components=None).apply(encoded))
        lost = np.log((whole - squared_norms(X)).clip(0) + GRAIN**2) / 2
    if space.directions:  # it also loses a row's size
        lost += np.log(squared_norms(dense(encoded[FEATURES]).astype(float)) + 1e-300) / 2
    held = filled({FEATURES: encoded[FEATURES]}) & ~are_blank(block, rows, codebook.blank)
    return Placed(X, np.where(held, lost, np.nan))


@dataclass(frozen=True)
class Novelty:
    space: Space
    sampled: FloatArray  # rows in the space
    levels: FloatArray  # of each, in standard deviations
    usual: float  # the root mean squared distance between two rows
    centre: FloatArray  # of an ordinary row's two measures of oddness
    spread: FloatArray

    def measured(self, X: FloatArray, lost: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the rows' levels, shape (rows,), and two measures of oddness, shape (rows, 2).

        A level is the mean of the nearest sampled rows'. The measures are the log distance to those
        rows, and `lost`. The distance skips the very nearest, which may be the row itself.
        """
        numbers, k = np.arange(len(self.levels)), min(NEAREST + 1, len(self.levels))
        gaps, nearest = nearest_among(self.sampled, numbers, X, np.full(X.shape[0], -1), k, False)
        distance = np.log(np.sqrt(2 * gaps[:, 1:]).mean(axis=1) + GRAIN * self.usual)
        return self.levels[nearest[:, :NEAREST]].mean(axis=1), np.c_[distance, lost]

    def of_block(self, block: RowBlock, codebook: Codebook) -> FloatArray:
        """Return each row's novelty, from 0 to 1. That of an empty row is 1."""
        block, novelty = RowBlock(**block), np.empty(block["n_rows"])
        for start in range(0, len(novelty), ROW_CHUNK):
            rows = np.arange(start, min(start + ROW_CHUNK, len(novelty)))
            levels, oddness = self.measured(*placed(block, rows, codebook, self.space))
            odd = ((oddness - self.centre) / self.spread).max(axis=1)
            novelty[rows] = (1 + np.tanh(np.maximum(levels - STRANGE, odd - ODD))) / 2
        return np.nan_to_num(novelty, nan=1)
