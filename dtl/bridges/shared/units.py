"""Linked columns of source rows, in the target's units."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from dtl.bridges.analogy.translation import Glossary, Renaming
from dtl.bridges.shared.names import Links
from dtl.numerics.arrays import BoolArray, FloatArray, Matrix, Sparse, dense
from dtl.spaces.codebook import Codebook

# Two sites' patients seldom differ by this much, and two units nearly always do.
MOST_RATIO, MOST_SHIFT = 2.0, 2.0


@dataclass(frozen=True)
class Averaging(Renaming):
    """A target column is the mean of the source columns that it is linked to."""

    mixing: Sparse  # (len(source), len(target))
    copied: bool  # every column is

    @property
    def keeps_units(self) -> bool:
        return self.copied

    def translate(self, X: Matrix) -> FloatArray:
        return dense(X[:, self.source]) @ self.mixing + self.offset


def same_units(source: Codebook, target: Codebook, links: Links) -> BoolArray:
    """Levels have no unit. Numbers that seem to share one do, unless most others do not."""
    ours, theirs = source.deviation[links.source], target.deviation[links.target]
    shift = np.abs(source.mean[links.source] - target.mean[links.target])
    alike = (np.abs(np.log(theirs / ours)) < np.log(MOST_RATIO)) & (
        shift < MOST_SHIFT * np.sqrt(ours * theirs)
    )
    levels = (links.source >= len(source.numbers)) & (links.target >= len(target.numbers))
    return levels | (alike & (alike.sum() >= 2 / 3 * (~levels).sum() + (alike & levels).sum()))


def averaging(
    source: Codebook, target: Codebook, links: Links, same: BoolArray, shifts: FloatArray
) -> Averaging:
    """A column in the `same` unit is copied, which keeps a real difference between the tables.

    Any other takes the target's spread, and its mean less `shifts` deviations.
    """
    columns, owners, counts = np.unique(links.target, return_inverse=True, return_counts=True)
    mean, deviation = source.mean[links.source], source.deviation[links.source]
    spread = target.deviation[links.target]
    scale = np.where(same, 1, spread / deviation)
    moved = np.where(same, mean, target.mean[links.target] - shifts * spread)

    def averaged(values: FloatArray) -> FloatArray:
        return np.bincount(owners, values) / counts

    mixing = sp.csr_array((scale / counts[owners], (np.arange(len(owners)), owners)))
    offset = averaged(moved - mean * scale)
    return Averaging(
        links.source,
        columns,
        averaged(scale),
        offset,
        averaged(moved),
        averaged(deviation * scale),
        mixing,
        bool(same.all()),
    )


def word_for_word(links: Links) -> Glossary:
    """For counts: each is shared out among the columns that it is linked to."""
    (source, rows, counts), (target, columns) = (
        np.unique(links.source, return_inverse=True, return_counts=True),
        np.unique(links.target, return_inverse=True),
    )
    return Glossary(
        source, target, sp.csr_array(((1 / counts[rows]).astype(np.float32), (rows, columns)))
    )
