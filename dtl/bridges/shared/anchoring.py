"""Links between columns, checked against the data and extended to the columns that have none."""

from typing import NamedTuple

import numpy as np

from dtl.bridges.names import Links
from dtl.bridges.shared.maths.structure import (
    Agreement,
    against_searches,
    agreement,
    contradicted,
    counterparts,
    found_by_search,
    looks_searched_for,
    standard_ranks,
    without_order,
)
from dtl.numerics.arrays import BoolArray, FloatArray, IntArray, Matrix, dense, unit_rows
from dtl.numerics.sampling import sample

MOST_TESTED, MOST_FREE = 150, 1000
FEWEST_ANCHORS = 5
PERCENTS = np.arange(2, 99) / 100
SAME_SHAPE, SAME_SHARE = 0.93, 0.7  # with two values, a small change of share costs much more


class Sampled(NamedTuple):
    """One table's sample."""

    X: Matrix
    owners: IntArray  # see `Codebook.owners`
    frequency: FloatArray
    n_numbers: int


class Asked(NamedTuple):
    numbered: bool  # the links are between names that only count the columns
    given: bool  # mostly by a dictionary, which may have been made by a search
    extend: bool


class Anchored(NamedTuple):
    agreement: Agreement
    kept: Links  # those given, less any that the data contradict
    added: Links
    likeness: FloatArray  # of each added link


def _tested(sides: tuple[Sampled, Sampled], links: Links, seed: int) -> IntArray:
    """Of many links, take some whose columns are not nearly always zero."""
    frequency = np.minimum(sides[0].frequency[links.source], sides[1].frequency[links.target])
    if len(frequency) > 4 * MOST_TESTED:
        least = np.sort(frequency)[-4 * MOST_TESTED]
        return sample(np.flatnonzero(frequency >= least), MOST_TESTED, seed)
    return sample(len(frequency), MOST_TESTED, seed)


def _profiles(side: Sampled, columns: IntArray, anchors: IntArray) -> FloatArray:
    """Return the columns' rank correlations with the anchors, and 0 within one column's levels."""
    own, theirs = (standard_ranks(dense(side.X[:, each])) for each in (columns, anchors))
    return (own.T @ theirs) * (side.owners[columns][:, None] != side.owners[anchors])


def _free(side: Sampled, linked: IntArray) -> IntArray:
    free = np.setdiff1d(np.arange(len(side.owners)), linked)
    return free[np.argsort(-side.frequency[free], kind="stable")][:MOST_FREE]


def _same_shapes(sides: tuple[Sampled, Sampled], columns: list[IntArray]) -> BoolArray:
    """Compare columns' quantiles, which any change of unit leaves in a straight line."""
    shapes, two_valued = [], []
    for side, own in zip(sides, columns, strict=True):
        quantiles = np.quantile(dense(side.X[:, own]), PERCENTS, axis=0, method="nearest").T
        shapes.append(unit_rows(quantiles - quantiles.mean(axis=1, keepdims=True)))
        two_valued.append(np.count_nonzero(np.diff(quantiles), axis=1) == 1)
    return shapes[0] @ shapes[1].T > np.where(np.outer(*two_valued), SAME_SHARE, SAME_SHAPE)


def _extension(
    sides: tuple[Sampled, Sampled], links: Links, anchors: Links
) -> tuple[Links, FloatArray]:
    """A renamed column is sought only where the other columns are few enough to tell apart."""
    free = [_free(side, linked) for side, linked in zip(sides, links, strict=True)]
    n_anchors = len(np.unique(sides[0].owners[anchors.source]))
    n_free = [len(np.unique(side.owners[own])) for side, own in zip(sides, free, strict=True)]
    if n_anchors < FEWEST_ANCHORS or not 0 < n_free[0] * n_free[1] <= n_anchors**2:
        return links.where(links.source[:0]), np.zeros(0)
    S, T = (_profiles(*each) for each in zip(sides, free, anchors, strict=True))
    n_rows = sides[0].X.shape[0], sides[1].X.shape[0]
    left, right, likeness = counterparts(S, T, n_rows, _same_shapes(sides, free))
    return Links(free[0][left], free[1][right]), likeness


def _found_by_search(sides: tuple[Sampled, Sampled], links: Links, seed: int) -> bool:
    source, target = (dense(side.X[:, own]) for side, own in zip(sides, links, strict=True))
    return found_by_search(source, target, seed)


def anchor(sides: tuple[Sampled, Sampled], links: Links, asked: Asked, seed: int) -> Anchored:
    """Only the given links are tested: the added ones were chosen to agree."""
    tested = links.where(positions := _tested(sides, links, seed))
    S, T = (_profiles(side, own, own) for side, own in zip(sides, tested, strict=True))
    owners = sides[0].owners[tested.source], sides[1].owners[tested.target]
    found = agreement(
        (without_order(S), without_order(T)) if asked.numbered else (S, T), owners, seed
    )
    if asked.given and (looks_searched_for(S, T) or _found_by_search(sides, tested, seed)):
        found = found._replace(p_value=max(found.p_value, against_searches(S, T, seed)))
    wrong = contradicted(S, T, (sides[0].X.shape[0], sides[1].X.shape[0]))
    if 4 * wrong.sum() > len(wrong) or len(wrong) <= FEWEST_ANCHORS:  # no ground to tell them by
        wrong[:] = False
    kept = links.where(np.delete(np.arange(len(links.source)), positions[wrong]))
    if not asked.extend:
        return Anchored(found, kept, links.where(positions[:0]), np.zeros(0))
    return Anchored(found, kept, *_extension(sides, kept, tested.where(~wrong)))
