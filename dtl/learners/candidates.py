"""Ways to score a domain's rows, each with held-out scores on the same evidence, and blends."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dtl.domain import View
from dtl.graph.propagation import Seeds, Solver, StoredGraph, propagate
from dtl.learners.maths.blending import blend_weights
from dtl.learners.maths.fits import Scorer, merged
from dtl.learners.scoring import score_rows
from dtl.numerics.arrays import BoolArray, FloatArray, IntArray
from dtl.problem import Evidence


@dataclass(frozen=True, eq=False)
class Candidate:
    """Its scores are on the scale of probabilities. It has a `scorer`, or else `solve`."""

    family: str
    detail: str
    held_out: FloatArray  # (checked rows, n_classes)
    scorer: Scorer | None = None
    solve: Callable[[], tuple[FloatArray, BoolArray]] | None = None  # all scores, and `supported`


def on_graphs(
    family: str,
    view: View,
    graphs: Sequence[StoredGraph],
    evidence: Evidence,
    seeds_without: Callable[[IntArray], Seeds],
    prior: FloatArray,
    solver: Solver,
) -> Candidate:
    """Propagate once with no row held out, and beside that once for each fold."""
    runs = [seeds_without(rows)._replace(wanted=rows) for rows in evidence.held_out_rows]
    runs.append(seeds_without(evidence.rows[:0]))
    *folds, whole = propagate(view.workspace, graphs, runs, prior, solver)

    def solve() -> tuple[FloatArray, BoolArray]:
        return whole["scores"], whole["supported"]

    return Candidate(family, "graph", evidence.joined([f["scores"] for f in folds]), solve=solve)


def spreading(
    family: str, view: View, taught: Evidence, evidence: Evidence, prior: FloatArray, solver: Solver
) -> Candidate:
    """Propagate `taught` over the domain's own graph, and check it on `evidence`."""

    def seeds_without(held_out: IntArray) -> Seeds:
        kept = ~np.isin(taught.rows, held_out)
        return Seeds(taught.rows[kept], taught.targets[kept])

    return on_graphs(family, view, [view.connect()], evidence, seeds_without, prior, solver)


@dataclass(frozen=True)
class Blend:
    candidates: Sequence[Candidate]
    weights: FloatArray

    @classmethod
    def of(cls, candidates: Sequence[Candidate], evidence: Evidence) -> "Blend":
        held_out, families = [c.held_out for c in candidates], [c.family for c in candidates]
        return cls(candidates, blend_weights(held_out, evidence.truth, families))

    @property
    def members(self) -> list[tuple[Candidate, float]]:
        return [(c, float(w)) for c, w in zip(self.candidates, self.weights, strict=True) if w]

    @cached_property
    def held_out(self) -> FloatArray:
        return sum((weight * each.held_out for each, weight in self.members), np.zeros(1))

    @property
    def scorers(self) -> list[Scorer]:
        return merged([each.scorer.scaled(weight) for each, weight in self.members if each.scorer])

    def on_graphs(self) -> tuple[FloatArray | None, BoolArray]:
        """Return the part of all rows' scores that has no scorer, and the rows that it reaches."""
        solved = [(weight, *each.solve()) for each, weight in self.members if each.solve]
        if not solved:
            return None, np.zeros(1, bool)
        total = sum((weight * scores for weight, scores, _ in solved), np.zeros(1, np.float32))
        return total, np.logical_or.reduce([reached for _, _, reached in solved])

    def scores(self, view: View, rows: IntArray | None = None) -> tuple[FloatArray, BoolArray]:
        """Score the ascending rows, or all, and say which of them any evidence reaches."""
        scores, supported = self.on_graphs()
        if scores is not None and rows is not None:
            scores, supported = scores[rows], supported[rows]
        if scores is not None and not self.scorers:
            return scores, supported
        fitted, filled = score_rows(view.workspace, view.side, self.scorers, rows)
        return fitted if scores is None else fitted + scores, supported | filled
