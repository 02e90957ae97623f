"""Ways to score a domain's rows, each with held-out scores on the same evidence, and blends."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dtl.domain import Domain
from dtl.evidence import Evidence
from dtl.labels import Predictions
from dtl.learners.maths.blending import blend_weights
from dtl.learners.maths.scorer import Scorer, merged
from dtl.learners.scoring import score_rows
from dtl.numerics.arrays import BoolArray, FloatArray, IntArray


class LeftOut(NamedTuple):
    """Scorers that were fitted on a domain's own rows, and would hand those their answers back."""

    scorers: Sequence[Scorer]
    rows: IntArray  # ascending
    corrections: FloatArray  # what turns their sum on those rows into what the others say


@dataclass(frozen=True, eq=False)
class Candidate:
    """Its scores are on the scale of the targets. It has a `scorer`, `solve` or `left_out`."""

    family: str
    detail: str
    held_out: FloatArray  # (checked rows, targets)
    scorer: Scorer | None = None
    solve: Callable[[], Predictions] | None = None  # the scores of all known rows
    left_out: LeftOut | None = None
    standing: float = 1.0  # how much its family counts before any evidence


@dataclass(frozen=True)
class Blend:
    candidates: Sequence[Candidate]
    weights: FloatArray
    held_out: FloatArray  # of each checked row, under weights that its own label did not choose

    @classmethod
    def of(cls, candidates: Sequence[Candidate], evidence: Evidence) -> "Blend":
        each, families = np.stack([c.held_out for c in candidates]), [c.family for c in candidates]
        standings = [c.standing for c in candidates]

        def weights(rows: BoolArray) -> FloatArray:
            return blend_weights(
                each[:, rows], evidence.truth[rows], families, evidence.groups[rows], standings
            )

        def blended(others: BoolArray, own: BoolArray) -> FloatArray:
            return np.tensordot(weights(others), each[:, own], 1)

        return cls(candidates, weights(np.ones(each.shape[1], bool)), evidence.in_turns(blended))

    @property
    def members(self) -> list[tuple[Candidate, float]]:
        return [(c, float(w)) for c, w in zip(self.candidates, self.weights, strict=True) if w]

    @property
    def scorers(self) -> list[Scorer]:
        found = [each.scorer.scaled(weight) for each, weight in self.members if each.scorer]
        for left_out, weight in self._left_out:
            found += [scorer.scaled(weight) for scorer in left_out.scorers]
        return merged(found)

    @property
    def _left_out(self) -> list[tuple[LeftOut, float]]:
        return [(each.left_out, weight) for each, weight in self.members if each.left_out]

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
        total = sum(scores[1:], scores[0])
        for (_, fitted, corrections), weight in self._left_out:
            total[np.isin(rows, fitted)] += weight * corrections[np.isin(fitted, rows)]
        return Predictions(total, np.logical_or.reduce(supported))
