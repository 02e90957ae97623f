"""The ways in which linked columns may have moved between two tables, which have them in one order.

The difference between the tables may be real, as between two populations. It may be an artefact,
as between two instruments. No test on the features can tell, so each is kept as a variant.
"""

from typing import NamedTuple

import numpy as np

from dtl.constants import SIGNIFICANCE, WITHIN_NOISE
from dtl.numerics.arrays import BoolArray, FloatArray
from dtl.numerics.sampling import sample
from dtl.numerics.two_samples import Discrepancy, discrepancy
from dtl.tasks.task import Task

EVEN_SPLIT = 0.5  # the deviation of a column of as many ones as zeros
COMPARED = 1000  # rows of each table
GRAIN = 0.05  # of a deviation: a column that varies less in the target is not blown up
FAR = 3  # standard deviations, and also a ratio of two of them, which populations seldom differ by
MOST_REGRESSORS = 200


class Scaling(NamedTuple):
    """Rows become (X - offset) * weights."""

    offset: FloatArray
    weights: FloatArray

    def __call__(self, X: FloatArray) -> FloatArray:
        return ((X - self.offset) * self.weights).astype(np.float32)

    def where(self, marked: BoolArray, other: "Scaling") -> "Scaling":
        """Return this scaling of the `marked` columns, and the other of the rest."""
        return Scaling(*(np.where(marked, *both) for both in zip(self, other, strict=True)))


class Variant(NamedTuple):
    """One way to bring the target's columns to the source's standard units."""

    scaling: Scaling
    distance: Discrepancy  # that is then left between the tables

    @property
    def fits(self) -> bool:
        """Whether the scaled tables differ by no more than noise, apart from their label mix."""
        return self.distance.value <= WITHIN_NOISE * self.distance.noise

    @property
    def nearness(self) -> float:
        """How alike the tables are: about 1 for one population, falling to SIGNIFICANCE.

        It has that floor because, among sources that are all of other populations, the distance
        says little about their worth.
        """
        excess = max(self.distance.unmixed - self.distance.noise, 0)
        return SIGNIFICANCE + (1 + excess / self.distance.target_noise) ** -2

    @property
    def retention(self) -> float:
        """The expected share of skill kept: it falls as the shift outgrows the labels' gaps."""
        excess = max(self.distance.value - WITHIN_NOISE * self.distance.noise, 0)
        return self.distance.between / (self.distance.between + excess + 1e-12)


class Shift(NamedTuple):
    standard: Scaling  # of the source's rows
    as_they_are: Variant  # but for any columns that plainly have another unit
    rescaled_for_mix: Variant
    rescaled: Variant
    other_unit: BoolArray  # marks those columns
    distinct: bool  # whether the tables could be told apart if the columns were mislinked
    beyond: float  # the share of the target's rows that lie past all the source's, as they are


def _standard(S: FloatArray) -> Scaling:
    """Return the scaling that gives the source's columns a mean of 0 and a deviation of about 1.

    A 0/1 column is divided by EVEN_SPLIT, and in a wide table the median deviation is added to
    each. Divided by its own deviation, a rare level or a silent gene would dominate the distances.
    """
    mean, deviation = S.mean(axis=0, dtype=np.float64), S.std(axis=0, dtype=np.float64)
    deviation[np.isclose(deviation**2, mean * (1 - mean), rtol=1e-6, atol=0)] = EVEN_SPLIT
    if S.shape[1] > len(S) / 2:
        deviation += np.median(deviation)
    return Scaling(mean, 1 / np.where(deviation > 1e-9 * np.abs(mean), deviation, np.inf))


def _onto(standard: Scaling, Z: FloatArray, shares: FloatArray, T: FloatArray) -> Scaling:
    """Return the scaling that gives T's columns the means and deviations of the weighted Z."""
    mean = shares @ Z / shares.sum()
    spread = np.sqrt(shares @ np.square(Z - mean) / shares.sum())
    own = T.std(axis=0, dtype=np.float64)
    grain = GRAIN * np.where(own > 0, np.minimum(own * standard.weights, 1), 1)
    weights = standard.weights * (spread + grain) / (own * standard.weights + grain + 1e-30)
    offset = T.mean(axis=0, dtype=np.float64) - mean / np.where(weights > 0, weights, np.inf)
    return Scaling(offset, weights)


def _unexplained_moves(Z: FloatArray, moves: FloatArray) -> FloatArray:
    """Return each column's move, less what a ridge regression on the others' moves expects."""
    some = np.argsort(-np.abs(moves), kind="stable")[:MOST_REGRESSORS]
    covariance = Z[:, some].T.astype(np.float64) @ Z[:, some] / len(Z)
    precision, left = np.linalg.inv(covariance + GRAIN * np.eye(len(some))), moves.copy()
    left[some] = precision @ moves[some] / precision.diagonal()
    return left


def has_other_unit(
    standard: Scaling, S: FloatArray, T: FloatArray, extrapolates: bool
) -> BoolArray:
    """Return a mask of the columns that seem to have another unit in the target.

    A real difference moves related columns together: large stones are heavier, longer and wider.
    Another unit moves one column alone, or scales its mean and its spread by the same factor.

    Only a numeric label `extrapolates` past the source's range. With classes, any column that lies
    past that range is marked. The exception is a range that starts just where the other ends, which
    shows that the rows were split by that column.
    """
    moves = np.median(standard(T), axis=0).astype(np.float64)
    outside = np.mean(T.clip(S.min(axis=0), S.max(axis=0)) != T, axis=0) > 1 / 2
    gaps = np.maximum(T.min(axis=0) - S.max(axis=0), S.min(axis=0) - T.max(axis=0))
    outside &= (gaps < 0) | (gaps * standard.weights > 1 / FAR)
    moved_alone = outside & (np.abs(_unexplained_moves(standard(S), moves)) > FAR * extrapolates)
    with np.errstate(divide="ignore", invalid="ignore"):
        spread, size = (np.log(f(abs(T), axis=0) / f(abs(S), axis=0)) for f in (np.std, np.mean))
        scaled = (np.abs(spread) > np.log(FAR)) & (np.abs(spread - size) < np.abs(spread) / FAR)
    mostly_tied = np.mean(np.median(T, axis=0) == T, axis=0) > 1 / 2
    return moved_alone | (scaled & ~mostly_tied)


def _share_beyond(Z: FloatArray, others: FloatArray) -> float:
    """Return the share of `others` that lie past all rows of Z, along the shift of the mean."""
    move = others.mean(axis=0) - Z.mean(axis=0)
    return float(np.mean(others @ move > (Z @ move).max()))


def read_shift(
    S: FloatArray, Y: FloatArray, T: FloatArray, task: Task, same_units: bool, seed: int
) -> Shift:
    """Return the variants for the source's rows S, with targets Y, and the target's rows T.

    A narrower spread may only mean fewer classes. So `rescaled_for_mix` gives each column the
    moments that the source would have, had it the mix of labels that is most like the target.
    """
    standard, some = _standard(S), sample(len(S), COMPARED, seed)
    Z, strata, others = standard(S), task.strata(Y), T[sample(len(T), COMPARED, seed)]

    def variant(scaling: Scaling, rows: FloatArray = others) -> Variant:
        return Variant(scaling, discrepancy(Z[some], strata[some], scaling(rows)))

    rescaled = variant(_onto(standard, Z, np.ones(len(Z)), T))
    other_unit = has_other_unit(standard, S, T, task.fine_grained) & (not same_units)
    as_they_are = variant(rescaled.scaling.where(other_unit, standard))
    for_mix = variant(_onto(standard, Z[some], as_they_are.distance.weights + 1e-9, T))
    distinct = not variant(standard, np.roll(others, 1, axis=1)).fits
    beyond = _share_beyond(Z, as_they_are.scaling(others))
    return Shift(standard, as_they_are, for_mix, rescaled, other_unit, distinct, beyond)
