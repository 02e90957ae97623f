"""Linked columns of source rows, in the target's units."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from dtl.bridges.analogy.translation import Glossary, Renaming
from dtl.bridges.names import Links
from dtl.domain import Domain
from dtl.numerics.arrays import BoolArray, FloatArray, Matrix, Sparse, dense
from dtl.spaces.codebook import FEATURES, Codebook

# Two sites' patients seldom differ by this much, and two units nearly always do.
MOST_RATIO, MOST_SHIFT = 2.0, 2.0
MOST_CODES, MOST_INSPECTED = 10, 200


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


def _same_codes(ours: Matrix, theirs: Matrix) -> bool:
    """Whether both columns hold a few codes, such as 0 and 1, and one has all of the other's.

    A missing cell has become the mean, which is no whole number.
    """
    whole = (np.unique(dense(column)) for column in (ours, theirs))
    few, many = sorted((set(values[values % 1 == 0]) for values in whole), key=len)
    return len(few) > 1 and len(many) <= MOST_CODES and few <= many


def same_units(source: Domain, target: Domain, links: Links) -> BoolArray:
    """Codes have no unit. Other columns that seem to share one do, unless many others do not."""
    ours, theirs = source.codebook, target.codebook
    spreads = ours.deviation[links.source], theirs.deviation[links.target]
    shift = np.abs(ours.mean[links.source] - theirs.mean[links.target])
    alike = np.abs(np.log(spreads[1] / spreads[0])) < np.log(MOST_RATIO)
    alike &= shift < MOST_SHIFT * np.sqrt(spreads[0] * spreads[1])
    levels = (links.source >= len(ours.numbers)) & (links.target >= len(theirs.numbers))
    S, T = source.sample[FEATURES], target.sample[FEATURES]
    for link in np.flatnonzero(~(alike | levels))[:MOST_INSPECTED]:
        alike[link] = _same_codes(S[:, [links.source[link]]], T[:, [links.target[link]]])
    return levels | alike if alike[~levels].sum() >= 2 / 3 * (~levels).sum() else levels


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
