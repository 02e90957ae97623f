"""Ways to score a domain's rows, each with held-out scores on the same evidence, and blends."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dtl.domain import Domain
from dtl.evidence import Evidence
from dtl.labels import Predictions
from dtl.learners.maths.blending import Prior, prior_weights, shares_of_targets, stacked_weights
from dtl.learners.maths.scorer import Scorer, merged, summed
from dtl.learners.scoring import score_rows
from dtl.numerics.arrays import BoolArray, FloatArray, IntArray


class LeftOut(NamedTuple):
    """For scorers that were fitted on a domain's own rows, and would hand those their answers."""

    rows: IntArray  # ascending
    corrections: FloatArray  # what turns their sum on those rows into what the others say


@dataclass(frozen=True, eq=False)
class Candidate:
    """Its scores are on the scale of the targets. It has `scorers`, or else `solve`."""

    family: str
    detail: str
    held_out: FloatArray  # (checked rows, targets)
    scorers: Sequence[Scorer] = ()  # their scores are added
    solve: Callable[[], Predictions] | None = None  # the scores of all the domain's rows
    left_out: LeftOut | None = None
    given_prior: Prior | None = None

    @property
    def prior(self) -> Prior:
        return self.given_prior or Prior(self.family)

    def corrections(self, rows: IntArray) -> FloatArray:
        found = np.zeros((len(rows), self.held_out.shape[1]), np.float32)
        if self.left_out:
            fitted, corrections = self.left_out
            found[np.isin(rows, fitted)] = corrections[np.isin(fitted, rows)]
        return found

    def scores(self, domain: Domain, rows: IntArray) -> FloatArray:
        """Score a few ascending rows, on the single node."""
        if self.solve:
            return self.solve().values[rows]
        return summed(self.scorers, domain.encoded(rows), np.float32) + self.corrections(rows)


def _filled(candidates: Sequence[Candidate]) -> FloatArray:
    """Return the held-out scores. Where a candidate does not speak, the others do for it."""
    each, priors = np.stack([c.held_out for c in candidates]), [c.prior for c in candidates]
    shares = shares_of_targets(priors, prior_weights(priors), each.shape[2])
    others = np.einsum("ck,crk->rk", shares, each)
    for own, prior in zip(each, priors, strict=True):
        if prior.speaks is not None:
            own[:, ~prior.speaks] = others[:, ~prior.speaks]
    return each


@dataclass(frozen=True)
class Blend:
    candidates: Sequence[Candidate]
    shares: FloatArray  # (candidates, targets): how much each counts for each target
    held_out: FloatArray  # of each checked row, under weights that its own label did not choose

    @classmethod
    def expected(cls, candidates: Sequence[Candidate]) -> "Blend":
        """Weigh the candidates by their priors alone."""
        each, priors = np.stack([c.held_out for c in candidates]), [c.prior for c in candidates]
        shares = shares_of_targets(priors, prior_weights(priors), each.shape[2])
        return cls(candidates, shares, np.einsum("ck,crk->rk", shares, each))

    @classmethod
    def of(cls, candidates: Sequence[Candidate], evidence: Evidence) -> "Blend":
        """Held-out rows decide for as much of the target as they reach."""
        if not len(evidence.checked):
            return cls.expected(candidates)
        each, priors, truth = _filled(candidates), [c.prior for c in candidates], evidence.truth

        def shares(rows: BoolArray) -> FloatArray:
            held = each[:, rows], truth[rows], evidence.groups[rows], evidence.weights[rows]
            stacked, expected = stacked_weights(priors, *held)
            weights = evidence.reach * stacked + (1 - evidence.reach) * expected
            return shares_of_targets(priors, weights, truth.shape[1])

        def blended(others: BoolArray, own: BoolArray) -> FloatArray:
            return np.einsum("ck,crk->rk", shares(others), each[:, own])

        return cls(candidates, shares(np.ones(len(truth), bool)), evidence.in_turns(blended))

    @property
    def weights(self) -> FloatArray:
        return self.shares.sum(axis=1) / self.shares.sum()

    @property
    def members(self) -> list[tuple[Candidate, float]]:
        return [(c, float(w)) for c, w in zip(self.candidates, self.weights, strict=True) if w]

    @property
    def _counting(self) -> list[tuple[Candidate, FloatArray]]:
        return [(c, own) for c, own in zip(self.candidates, self.shares, strict=True) if own.any()]

    @cached_property
    def scorers(self) -> list[Scorer]:
        return merged([s.scaled(share) for each, share in self._counting for s in each.scorers])

    def on_graphs(self) -> Predictions | None:
        """Return the part of all rows' scores that has no scorer."""
        solved = [(share, *each.solve()) for each, share in self._counting if each.solve]
        if not solved:
            return None
        parts = (share.astype(np.float32) * scores for share, scores, _ in solved)
        reached = np.logical_or.reduce([reached for _, _, reached in solved])
        return Predictions(sum(parts, np.zeros(1, np.float32)), reached)

    def scores(self, domain: Domain, rows: IntArray) -> Predictions:
        """Score the ascending rows."""
        parts = [score_rows(domain, self.scorers, rows)] if self.scorers else []
        if solved := self.on_graphs():
            parts.append(solved.where(rows))
        scores, supported = zip(*parts, strict=True)
        total = sum(scores[1:], scores[0])
        for each, share in self._counting:
            if each.left_out:
                total += share.astype(np.float32) * each.corrections(rows)
        return Predictions(total, np.logical_or.reduce(supported))
