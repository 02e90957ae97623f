"""Ways to score a table's rows, and weighted sums of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dtl.domain import Dataset
from dtl.evidence import Evidence
from dtl.labels import Predictions
from dtl.learners.maths.scorer import Scorer, merged, summed
from dtl.learners.maths.stacking import stack
from dtl.learners.scoring import score_rows
from dtl.numerics.arrays import BoolArray, FloatArray, IntArray
from dtl.tasks.estimate import once_a_group


class RowScores(NamedTuple):
    """Scores of some of a table's rows."""

    rows: IntArray  # ascending
    scores: FloatArray  # (len(rows), targets)

    def write_into(self, scores: FloatArray, rows: IntArray) -> FloatArray:
        """Return `scores`, of the ascending `rows`, overwritten where this has the same rows."""
        scores[np.isin(rows, self.rows)] = self.scores[np.isin(self.rows, rows)]
        return scores


@dataclass(frozen=True, eq=False)
class Candidate:
    """One way to score a table's rows, on the scale of the targets. It has `scorers` or `solve`."""

    family: str
    detail: str
    scorers: Sequence[Scorer] = ()  # their scores are added
    solve: Callable[[], Predictions] | None = None  # returns the scores of all rows, from a graph
    held_out: RowScores | None = None  # of rows that it was fitted to, by fits without them
    additions: RowScores | None = None  # to the scorers' sum, in rows that it has self-trained on

    def added(self, rows: IntArray) -> FloatArray | float:
        """Return what self-training adds to the scorers' sum in these rows; 0 without it."""
        if not self.additions:
            return 0.0
        width = self.additions.scores.shape[1]
        return self.additions.write_into(np.zeros((len(rows), width), np.float32), rows)

    def scores(self, domain: Dataset, rows: IntArray) -> FloatArray:
        """Return the scores of a few ascending rows, computed on the single node."""
        if self.solve:
            return self.solve().values[rows]
        return summed(self.scorers, domain.encoded(rows), np.float32) + self.added(rows)

    def held_out_scores(self, domain: Dataset, rows: IntArray) -> FloatArray:
        """Return scores of a few ascending rows. None depends on the row's own label."""
        scores = np.zeros((len(rows), len(domain.task.names)))
        unseen = ~np.isin(rows, self.held_out.rows if self.held_out else [])
        if unseen.any():
            scores[unseen] = self.scores(domain, rows[unseen])
        return self.held_out.write_into(scores, rows) if self.held_out else scores


@dataclass(frozen=True)
class Blend:
    """A weighted sum of candidates' scores, plus an offset."""

    candidates: Sequence[Candidate]
    shares: FloatArray  # (candidates, targets): the weight of each for each target
    offset: FloatArray  # (targets,)

    @property
    def _counting(self) -> list[tuple[Candidate, FloatArray]]:
        """The candidates with a share; else the first, to tell which rows are supported."""
        every = list(zip(self.candidates, self.shares, strict=True))
        return [(each, own) for each, own in every if own.any()] or every[:1]

    @cached_property
    def scorers(self) -> list[Scorer]:
        """The part of the sum that can score new rows. Unless empty, it includes the offset."""
        found = merged([s.scaled(share) for each, share in self._counting for s in each.scorers])
        return [found[0].shifted(self.offset), *found[1:]] if found else []

    def on_graphs(self) -> Predictions | None:
        """Return the part of the sum that comes from graphs, for all rows; None without one."""
        solved = [(share, *each.solve()) for each, share in self._counting if each.solve]
        if not solved:
            return None
        parts = (share.astype(np.float32) * scores for share, scores, _ in solved)
        reached = np.logical_or.reduce([reached for _, _, reached in solved])
        offset = self.offset.astype(np.float32) * (not self.scorers)
        return Predictions(sum(parts, offset), reached)

    def scores(self, domain: Dataset, rows: IntArray) -> Predictions:
        """Return the scores of the ascending rows, computed on the workers."""
        parts = [score_rows(domain, self.scorers, rows)] if self.scorers else []
        if solved := self.on_graphs():
            parts.append(solved.where(rows))
        scores, supported = zip(*parts, strict=True)
        total = sum(scores[1:], scores[0])
        for each, share in self._counting:
            total += share.astype(np.float32) * each.added(rows)
        return Predictions(total, np.logical_or.reduce(supported))


def stacked(
    candidates: Sequence[Candidate], domain: Dataset, evidence: Evidence
) -> tuple[Blend, FloatArray]:
    """Return the blend that fits the checked rows best, and its held-out scores on those rows.

    No row's held-out score comes from weights that its own label helped to choose.
    """
    mean, even = evidence.truth.mean(axis=0), np.full(len(candidates), 1 / len(candidates))
    scores = np.stack([c.held_out_scores(domain, evidence.checked_rows) for c in candidates]) - mean
    truth, counts = evidence.truth - mean, once_a_group(evidence.groups, evidence.weights)

    def held_out(others: BoolArray, own: BoolArray) -> FloatArray:
        found = stack(even, scores[:, others], truth[others], mean, counts[others])
        return mean + found.offset + np.tensordot(found.weights, scores[:, own], 1)

    weights, offset, *_ = stack(even, scores, truth, mean, counts)
    blend = Blend(candidates, np.outer(weights, mean * 0 + 1), offset + (1 - weights.sum()) * mean)
    return blend, evidence.in_turns(held_out)
