"""The ways to fit a map: a rotation, a regression, and their refinement on unpaired rows."""

from typing import NamedTuple

import numpy as np

from dtl.bridges.shape import searches
from dtl.bridges.shape.alignment import ANCHOR_ROWS, Anchors, partners_of, procrustes
from dtl.learners.maths.ridges import LINEAR_PENALTIES
from dtl.mapping.linear_map import LinearMap
from dtl.numerics.arrays import FloatArray, IntArray, squared_norms, unit_rows
from dtl.numerics.components import leading_axes
from dtl.numerics.ridge import Ridge, linear_ridge
from dtl.numerics.sampling import sample

MOST_COMPONENTS = 512  # a rotation is fitted in this many; its time grows with their cube
ROUNDS, PARTNERS = 3, 3  # rounds of refinement, and target rows averaged into each partner
# Ridge penalties, for rows of unit length. PARTNER_PENALTY is multiplied by the number of rows.
PAIR_PENALTY, PARTNER_PENALTY = 0.3, 0.01


class Cloud(NamedTuple):
    """A sample of one table, centred, in its leading components, and with rows of unit length."""

    rows: FloatArray
    mean: FloatArray
    axes: FloatArray
    radius: float  # the mean length of a centred row
    spreads: FloatArray  # the standard deviation of each column

    def leading(self, width: int, rows: IntArray) -> FloatArray:
        """Return these rows in the first `width` components, at unit length, (rows, width)."""
        return unit_rows(self.rows[rows, :width])


def cloud_of(X: FloatArray, seed: int) -> Cloud:
    centred = X - (mean := X.mean(axis=0, dtype=np.float64).astype(X.dtype))
    axes = leading_axes(centred, min(MOST_COMPONENTS, *X.shape), seed)
    radius = float(np.sqrt(squared_norms(centred)).mean())
    rows = unit_rows(centred @ axes).astype(np.float32)
    return Cloud(rows, mean, axes, radius, X.std(axis=0, dtype=np.float64))


class Clouds(NamedTuple):
    source: Cloud
    target: Cloud

    @property
    def width(self) -> int:
        """The number of leading components in which the rotation is searched for."""
        return min(searches.WIDTH, *(each.rows.shape[1] for each in self))

    def for_search(self, target_rows: IntArray, seed: int) -> tuple[FloatArray, FloatArray]:
        """Return samples of the target, which stays fixed, and of the source, which is rotated."""
        pools = target_rows, np.arange(len(self.source.rows))
        theirs, ours = (sample(each, searches.MOST_ROWS, seed) for each in pools)
        return self.target.leading(self.width, theirs), self.source.leading(self.width, ours)

    def anchors(self, pairs: IntArray) -> Anchors:
        """Return the paired rows for a search. `pairs` is (pairs, 2), with the source row first."""
        ours, theirs = pairs.T
        return Anchors(
            self.target.leading(self.width, theirs), self.source.leading(self.width, ours)
        )

    def as_map(self, weights: FloatArray) -> LinearMap:
        """Return the map that has these weights between the two clouds' components.

        Each mapped column is shrunk so that it varies no more than it does in the target. Some
        models leave a column almost constant, and a classifier that standardises it would magnify
        any noise there.
        """
        source, target = self
        to_columns = weights @ target.axes.T
        spreads = target.radius * unit_rows(source.rows @ to_columns).std(axis=0, dtype=np.float64)
        shrunk = to_columns * (target.spreads / spreads.clip(1e-300)).clip(max=1)
        whole = (source.axes @ shrunk).astype(np.float32)
        return LinearMap(source.mean, whole, target.mean, target.radius / source.radius)


def _corrected(weights: FloatArray, X: FloatArray, Y: FloatArray, penalty: float) -> FloatArray:
    """Return the weights plus a ridge regression of their residuals, Y - X @ weights, on X."""
    return weights + Ridge((X.T @ X).astype(np.float64), penalty).solve(X.T @ (Y - X @ weights))


def refined(clouds: Clouds, turn: FloatArray, pairs: IntArray, target_rows: IntArray) -> FloatArray:
    """Return weights, (source components, target components), refined from the rotation `turn`.

    `turn` covers only the leading components. In each round, every source row gets the mean of its
    nearest `target_rows` as a partner, and the rotation is fitted again (Artetxe et al. 2018). A
    ridge regression on those partners then lets the weights depart a little from a rotation.
    """
    S, T = clouds.source.rows, clouds.target.rows
    weights, hosts = np.zeros((S.shape[1], T.shape[1]), np.float32), T[target_rows]
    weights[: len(turn), : len(turn)] = turn
    root = np.float32(np.sqrt(max(ANCHOR_ROWS / max(len(pairs), 1), 1)))
    X = np.vstack([S, root * S[pairs[:, 0]]])
    for _ in range(ROUNDS):
        nearest = partners_of(hosts, unit_rows(S @ weights), PARTNERS)
        Y = np.vstack([unit_rows(hosts[nearest].mean(axis=1)), root * T[pairs[:, 1]]])
        weights = procrustes(X.T @ Y)
    return _corrected(weights, X, Y, PARTNER_PENALTY * len(S))


def _regression(X: FloatArray, Y: FloatArray) -> LinearMap:
    """Return the ridge regression of Y on X, with the penalty of least leave-one-out error."""
    size, everyone = len(X) * float(X.var(axis=0).mean()) or 1.0, np.arange(len(X))
    checked = sample(everyone, searches.FEWEST_ROWS, 0)
    options = linear_ridge(X, Y, [size * each for each in LINEAR_PENALTIES[::2]], checked, checked)
    best = min(options, key=lambda each: np.square(each.held_out - Y[checked]).sum())
    return LinearMap(X.mean(axis=0), best.weights.astype(np.float32), Y.mean(axis=0), None)


def from_pairs(
    clouds: Clouds, X: FloatArray, Y: FloatArray, pairs: IntArray, target_rows: IntArray, seed: int
) -> dict[str, LinearMap]:
    """Return a map for each method, by its name. X and Y are the clouds' original vectors."""
    ours, theirs = clouds.source.rows[pairs[:, 0]], clouds.target.rows[pairs[:, 1]]
    turn = searches.search(None, clouds.anchors(pairs), seed, *clouds.for_search(target_rows, seed))
    weights = refined(clouds, turn.matrix, pairs, target_rows)
    return {
        "rotation": clouds.as_map(procrustes(ours.T @ theirs)),
        "regression": _regression(X[pairs[:, 0]], Y[pairs[:, 1]]),
        "refined rotation": clouds.as_map(weights),
        "refined regression": clouds.as_map(_corrected(weights, ours, theirs, PAIR_PENALTY)),
    }
