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


class Surroundings(NamedTuple):
    nearest: IntArray  # (rows, NEAREST): positions among the sampled rows
    oddness: FloatArray  # of each row in itself, in standard deviations; NaN if it is empty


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

    def measured(self, X: FloatArray, lost: FloatArray) -> tuple[IntArray, FloatArray]:
        """Return each row's nearest sampled rows, and two measures of its oddness.

        The measures are the log distance to those rows, and `lost`. The distance skips the very
        nearest, which may be the row itself.
        """
        numbers, k = np.arange(len(self.sampled)), min(NEAREST + 1, len(self.sampled))
        gaps, nearest = nearest_among(self.sampled, numbers, X, np.full(X.shape[0], -1), k, False)
        distance = np.log(np.sqrt(2 * gaps[:, 1:]).mean(axis=1) + GRAIN * self.usual)
        return nearest[:, :NEAREST], np.c_[distance, lost]

    def surroundings(self, block: RowBlock, codebook: Codebook) -> Surroundings:
        """Return the rows' places among the sampled ones. They do not depend on the `levels`."""
        block, n_rows = RowBlock(**block), block["n_rows"]
        nearest = np.empty((n_rows, min(NEAREST, len(self.sampled))), np.int32)
        oddness = np.empty(n_rows)
        for start in range(0, n_rows, ROW_CHUNK):
            rows = np.arange(start, min(start + ROW_CHUNK, n_rows))
            nearest[rows], both = self.measured(*placed(block, rows, codebook, self.space))
            oddness[rows] = ((both - self.centre) / self.spread).max(axis=1)
        return Surroundings(nearest, oddness)

    def of(self, rows: Surroundings) -> FloatArray:
        """Return each row's novelty, from 0 to 1. That of an empty row is 1."""
        excess = np.maximum(self.levels[rows.nearest].mean(axis=1) - STRANGE, rows.oddness - ODD)
        return np.nan_to_num((1 + np.tanh(excess)) / 2, nan=1)

    def of_block(self, block: RowBlock, codebook: Codebook) -> FloatArray:
        return self.of(self.surroundings(block, codebook))
