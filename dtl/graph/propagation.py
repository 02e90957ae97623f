"""Propagations as tasks: each loads the sparse graphs and their factors onto one node."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from dtl.errors import warn_not_converged
from dtl.execution.workspace import Workspace
from dtl.graph.build import GraphBlocks
from dtl.graph.eigensolve import StoredSpectrum
from dtl.graph.maths.completion import Cross, Pairs, low_rank, walk_coefficients, walked
from dtl.graph.maths.laplacian import Graph, Laplacian, reached
from dtl.graph.maths.margin_loss import margin_loss
from dtl.graph.maths.spectral import Spectrum
from dtl.graph.maths.squared_loss import Propagated, squared_loss
from dtl.labels import Predictions
from dtl.numerics.arrays import FloatArray, IntArray

FOLD_TOLERANCE = 1e-2  # which rows a fold lacks matters more than this


class StoredGraph(NamedTuple):
    rows: GraphBlocks
    spectrum: StoredSpectrum

    def load(self) -> Graph:
        stored = self.spectrum
        spectrum = Spectrum(stored["values"], stored["vectors"], stored["residual"])
        return Graph(self.rows.affinity(), self.rows.degrees(), spectrum)


class Seeds(NamedTuple):
    """What one propagation starts from. Two graphs' rows are numbered on from the source's."""

    rows: IntArray
    targets: FloatArray  # (len(rows), n_classes): one-hot labels, or probabilities
    pairs: Pairs | None = None  # between two graphs
    wanted: IntArray | None = None  # the rows of the last graph to return; None for all


@dataclass(frozen=True)
class Propagation:
    """The settings that a propagation depends on, and no others."""

    prior: FloatArray  # the scores where there is no seed at all
    gamma: float
    tolerance: float
    loss: str = "squared"
    completion: str = "low_rank"
    steps: int = 0
    alphas: tuple[float, float] = (1.0, 1.0)

    def for_folds(self) -> "Propagation":
        looser = max(self.tolerance, min(10 * self.tolerance, FOLD_TOLERANCE))
        return replace(self, tolerance=looser)

    def cross(self, source: Graph, target: Graph, pairs: Pairs) -> Cross:
        if self.completion == "low_rank":
            return low_rank(source.spectrum, target.spectrum, pairs, self.alphas)
        coefficients = walk_coefficients(self.completion, self.steps, self.alphas)
        return walked(source.affinity, target.affinity, pairs, coefficients)

    def solve(self, laplacian: Laplacian, seeds: Seeds) -> Propagated:
        n_rows = len(laplacian.diagonal)
        weights = np.zeros(n_rows, np.float32)
        targets = np.zeros((n_rows, seeds.targets.shape[1]), np.float32)
        weights[seeds.rows] = 1
        if self.loss == "squared":  # centred, so that 0 means "no evidence" for every class
            targets[seeds.rows] = seeds.targets
            mean = seeds.targets.sum(axis=0) / (weights.sum() or 1)
            np.subtract(targets, mean, out=targets, where=weights[:, None] > 0)
            return squared_loss(laplacian, targets, weights, self.gamma, self.tolerance)
        classes = np.arange(targets.shape[1])
        targets[seeds.rows] = np.where(seeds.targets.argmax(axis=1)[:, None] == classes, 1, -1)
        start = squared_loss(laplacian, targets, weights, self.gamma, self.tolerance).scores
        return margin_loss(laplacian, targets, start, self.loss, self.gamma, self.tolerance)


def _restore_spread(scores: FloatArray, typical: FloatArray, mean: FloatArray) -> None:
    """Centre the scores in place, and scale them to the variance of labels with this `mean`.

    Little of the labels' variance crosses to another graph. All classes share one factor, as a
    factor for each would blow up the noise in a class that the target lacks.
    """
    centre = typical.mean(axis=0, dtype=np.float64)
    spread = sum(column.var(dtype=np.float64) for column in typical.T)
    if spread > 1e-8 * max(typical.max(), -typical.min()) ** 2:
        scores -= centre
        scores *= np.sqrt((mean * (1 - mean)).sum() / spread)


class _Propagated(NamedTuple):
    scores: Predictions
    iterations: int
    error: float


def _propagate(seeds: Seeds, how: Propagation, graphs: Sequence[StoredGraph]) -> _Propagated:
    loaded = [graph.load() for graph in graphs]
    cross = None if seeds.pairs is None else how.cross(loaded[0], loaded[1], seeds.pairs)
    laplacian = Laplacian(loaded, cross)
    solution, last = how.solve(laplacian, seeds), laplacian.cuts[-1]
    seeded = np.zeros(len(solution.scores), bool)
    seeded[seeds.rows] = True
    supported = reached([g.spectrum["component"] for g in graphs], seeds.pairs, seeded)[last]
    scores, typical = solution.scores[last], supported & ~seeded[last]
    mean = seeds.targets.mean(axis=0) if len(seeds.rows) else how.prior
    if cross:
        _restore_spread(scores, scores[typical] if typical.sum() > 1 else scores, mean)
    scores += mean
    scores[~supported] = mean
    wanted = slice(None) if seeds.wanted is None else seeds.wanted
    found = Predictions(scores[wanted].astype(np.float32), supported[wanted])
    return _Propagated(found, solution.iterations, solution.error)


def propagate(
    workspace: Workspace, graphs: Sequence[StoredGraph], runs: Sequence[tuple[Seeds, Propagation]]
) -> list[Predictions]:
    """Return each run's scores, on the scale of probabilities."""
    with workspace.stage("propagation"):
        results = workspace.map(_propagate, *zip(*runs, strict=True), graphs=graphs)
    for (_, how), result in zip(runs, results, strict=True):
        workspace.most_iterations = max(workspace.most_iterations, result.iterations)
        if not result.error <= how.tolerance:
            warn_not_converged(
                f"Propagation did not reach its tolerance of {how.tolerance:g} in "
                f"{result.iterations:,} iterations."
            )
    return [result.scores for result in results]
