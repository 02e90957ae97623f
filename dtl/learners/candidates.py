"""Ways to score a domain's rows, each with held-out scores on the same evidence, and blends."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dtl.domain import Domain
from dtl.evidence import Evidence
from dtl.learners.maths.blending import blend_weights
from dtl.learners.maths.scorer import Scorer, merged
from dtl.learners.scoring import score_rows
from dtl.numerics.arrays import FloatArray, IntArray
from dtl.tasks.task import Predictions


@dataclass(frozen=True, eq=False)
class Candidate:
    """Its scores are on the scale of the targets. It has a `scorer`, or else `solve`."""

    family: str
    detail: str
    held_out: FloatArray  # (checked rows, targets)
    scorer: Scorer | None = None
    solve: Callable[[], Predictions] | None = None  # the scores of all known rows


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

    def on_graphs(self) -> Predictions | None:
        """Return the part of all rows' scores that has no scorer."""
        solved = [(weight, *each.solve()) for each, weight in self.members if each.solve]
        if not solved:
            return None
        total = sum((weight * scores for weight, scores, _ in solved), np.zeros(1, np.float32))
        return Predictions(total, np.logical_or.reduce([reached for _, _, reached in solved]))

    def scores(self, domain: Domain, rows: IntArray) -> Predictions:
        """Score the ascending rows."""
        parts = [score_rows(domain, self.scorers, rows)] if self.scorers else []
        if solved := self.on_graphs():
            parts.append(solved.where(rows))
        scores, supported = zip(*parts, strict=True)
        return Predictions(sum(scores[1:], scores[0]), np.logical_or.reduce(supported))
