"""Propagations as tasks: each loads the sparse graphs and their factors onto one node."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from dtl.errors import warn_not_converged
from dtl.execution.workspace import Workspace
from dtl.graph.build import GraphBlocks
from dtl.graph.maths.completion import Cross, Pairs, low_rank, walk_coefficients, walked
from dtl.graph.maths.laplacian import Graph, Laplacian, reached
from dtl.graph.maths.margin_loss import margin_loss
from dtl.graph.maths.spectral import Spectrum
from dtl.graph.maths.squared_loss import Solution, squared_loss
from dtl.numerics.arrays import FloatArray, IntArray
from dtl.store.records import Block

FOLD_TOLERANCE = 1e-2  # for runs with `wanted` rows: which rows a fold lacks matters more


class StoredGraph(NamedTuple):
    rows: GraphBlocks
    spectrum: Block

    def load(self) -> Graph:
        spectrum = Spectrum(*(self.spectrum[name] for name in Spectrum._fields))
        return Graph(self.rows.affinity(), self.rows.degrees(), spectrum)


class Seeds(NamedTuple):
    """What one propagation starts from. Two graphs' rows are numbered on from the source's."""

    rows: IntArray
    targets: FloatArray  # (len(rows), n_classes): one-hot labels, or probabilities
    links: Pairs | None = None  # between two graphs
    wanted: IntArray | None = None  # the rows of the last graph to return; None for all


@dataclass(frozen=True)
class Solver:
    """The settings that a propagation depends on, and no others."""

    gamma: float
    tolerance: float
    loss: str = "squared"
    completion: str = "low_rank"
    steps: int = 0
    alphas: tuple[float, float] = (1.0, 1.0)

    def cross(self, source: Graph, target: Graph, links: Pairs) -> Cross:
        if self.completion == "low_rank":
            return low_rank(source.spectrum, target.spectrum, links, self.alphas)
        coefficients = walk_coefficients(self.completion, self.steps, self.alphas)
        return walked(source.affinity, target.affinity, links, coefficients)

    def solve(self, laplacian: Laplacian, seeds: Seeds) -> Solution:
        n_rows = len(laplacian.diagonal)
        weights = np.zeros(n_rows, np.float32)
        targets = np.zeros((n_rows, seeds.targets.shape[1]), np.float32)
        weights[seeds.rows] = 1
        if self.loss == "squared":  # centred, so that 0 means "no evidence" for every class
            targets[seeds.rows] = seeds.targets - seeds.targets.sum(axis=0) / (weights.sum() or 1)
            return squared_loss(laplacian, targets, weights, self.gamma, self.tolerance)
        classes = np.arange(targets.shape[1])
        targets[seeds.rows] = np.where(seeds.targets.argmax(axis=1)[:, None] == classes, 1, -1)
        start = squared_loss(laplacian, targets, weights, self.gamma, self.tolerance).scores
        return margin_loss(laplacian, targets, start, self.loss, self.gamma, self.tolerance)


def _as_shares(scores: FloatArray, typical: FloatArray, prior: FloatArray) -> FloatArray:
    """Give each class's scores the mean and spread that its 0/1 indicator has under the prior.

    Raw scores rank rows well within a class, but are not comparable between classes.
    """
    mean, spread = typical.mean(axis=0, dtype=np.float64), typical.std(axis=0, dtype=np.float64)
    varies = spread > 1e-4 * np.abs(typical).max(axis=0)
    if not varies.any():
        return scores + prior
    scale = np.sqrt(prior * (1 - prior)) / np.where(varies, spread, np.inf)
    return prior + (scores - mean) * scale


def _propagate(
    seeds: Seeds, graphs: Sequence[StoredGraph], prior: FloatArray, solver: Solver
) -> Block:
    if seeds.wanted is not None:
        solver = replace(
            solver, tolerance=max(solver.tolerance, min(10 * solver.tolerance, FOLD_TOLERANCE))
        )
    loaded = [graph.load() for graph in graphs]
    cross = None if seeds.links is None else solver.cross(loaded[0], loaded[1], seeds.links)
    laplacian = Laplacian(loaded, cross)
    solution, last = solver.solve(laplacian, seeds), laplacian.cuts[-1]
    seeded = np.zeros(len(solution.scores), bool)
    seeded[seeds.rows] = True
    supported = reached([g.spectrum["component"] for g in graphs], seeds.links, seeded)[last]
    scores, typical = solution.scores[last], supported & ~seeded[last]
    scores = _as_shares(scores, scores[typical] if typical.sum() > 1 else scores, prior)
    scores[~supported] = prior
    wanted = slice(None) if seeds.wanted is None else seeds.wanted
    return {
        "scores": scores[wanted].astype(np.float32),
        "supported": supported[wanted],
        "iterations": solution.iterations,
        "error": solution.error,
        "tolerance": solver.tolerance,
    }


def propagate(
    workspace: Workspace,
    graphs: Sequence[StoredGraph],
    runs: Sequence[Seeds],
    prior: FloatArray,
    solver: Solver,
) -> list[Block]:
    """Return, for each run, `scores` on the scale of probabilities, and `supported`."""
    with workspace.stage("propagation"):
        results = workspace.map(_propagate, runs, graphs=graphs, prior=prior, solver=solver)
    for result in results:
        workspace.most_iterations = max(workspace.most_iterations, result["iterations"])
    if short := [result for result in results if not result["error"] <= result["tolerance"]]:
        worst = max(short, key=lambda result: result["error"])
        warn_not_converged(
            f"Propagation did not converge: after {worst['iterations']:,} iterations its error is "
            f"{worst['error']:.1e}, above tolerance={solver.tolerance:g}."
        )
    return results
