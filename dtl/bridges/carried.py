"""Links that carry a source's learners over: target rows are brought into the source's space."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dtl.bridges.link import Learnt, Link
from dtl.constants import DOUBT_OF_LOSS, DRIFT_MARGIN, LEAST_DOUBT
from dtl.domain import COMPONENTS
from dtl.evidence import Evidence
from dtl.learners.candidates import Candidate
from dtl.learners.lesson import Lesson, Taught
from dtl.learners.maths.blending import Prior
from dtl.learners.maths.scorer import Scorer, summed
from dtl.numerics.arrays import FloatArray, Matrix, squared_norms
from dtl.numerics.components import leading_axes
from dtl.numerics.sampling import sample
from dtl.numerics.strangeness import Strangeness, beside_known
from dtl.spaces.codebook import Encoded
from dtl.spaces.space import Space

SPREAD_ROWS = 300  # enough to tell a variance to a tenth
TOO_WIDE = 2  # times the expected deviation. Up to it, the target's labels may truly vary more


class Carried(NamedTuple):
    scorers: Sequence[Scorer]
    retention: float


def restored(
    scorers: Sequence[Scorer], on_target: FloatArray, on_source: FloatArray, drift: float
) -> Carried:
    """Give the target's scores the spread of the source's. How much they had is the retention.

    Their mean may move because the classes are mixed otherwise. Only the part of that move is kept
    which lies beyond the `drift` that a change of language causes alone.
    """
    mean, usual = on_target.mean(axis=0), on_source.mean(axis=0)
    variance, moved = on_target.var(axis=0).sum(), np.square(mean - usual).sum()
    kept = max(1 - DRIFT_MARGIN * drift * variance / moved, 0) if moved and variance else 0
    ratio = float(np.sqrt((variance + kept**2 * moved) / (on_source.var(axis=0).sum() or 1)))
    scaled = [each.scaled(1 / (ratio or 1)) for each in scorers]
    scaled[0] = scaled[0].shifted(usual + (kept * (mean - usual) - mean) / (ratio or 1))
    return Carried(scaled, min(ratio, 1))


def reined(
    scorers: Sequence[Scorer], on_target: FloatArray, on_source: FloatArray, warranted: float
) -> Carried:
    """Draw in scores whose variance is far over `warranted`. The excess is taken for noise.

    A close fit may lean on a faint difference between columns, which a slight drift swamps.
    """
    if (variance := float(on_target.var(axis=0).sum())) <= TOO_WIDE**2 * warranted:
        return Carried(scorers, 1.0)
    factor = float(np.sqrt(warranted / variance))
    scaled = [each.scaled(factor) for each in scorers]
    scaled[0] = scaled[0].shifted((1 - factor) * on_source.mean(axis=0))
    return Carried(scaled, factor**2)


def _widening(own: Matrix, known: Matrix) -> float:
    """Return the most by which a column's variance has grown, and at least 1."""
    both = own.astype(np.float64), known.astype(np.float64)
    ours, theirs = (squared_norms(X.T) / X.shape[0] - X.mean(axis=0) ** 2 for X in both)
    varies = theirs > 1e-6 * abs(theirs).max()
    return float(np.max(ours[varies] / theirs[varies], initial=1))


def _beside(own: Matrix, known: Matrix, seed: int) -> FloatArray:
    if own.shape[1] > COMPONENTS:
        axes = leading_axes(own, COMPONENTS, seed)
        own, known = own @ axes, known @ axes
    return beside_known(own, known)


def expected_of(link: Link, source_skill: float, retention: float, odds: float = 1.0) -> Prior:
    """Return the prior of a candidate that has this skill on the source."""
    doubt = LEAST_DOUBT + DOUBT_OF_LOSS * (1 - retention) * source_skill
    speaks = link.crossing.source.labels.present
    group = f"{link.crossing.name} {link.bridge}"
    return Prior(group, retention * source_skill, doubt**2, odds * link.test.credence, speaks)


@dataclass(frozen=True, eq=False, kw_only=True)
class CarriedLink(Link):
    lesson: Lesson
    view: Space  # brings target rows into the lesson's space
    retention: float = 1.0  # as far as the bridge can tell
    odds: float = 1.0  # of this reading, beside the bridge's others
    drift: float | None = None  # where scores fade in crossing, as texts' do: see `restored`

    @cached_property
    def _few_rows(self) -> Encoded:
        target = self.crossing.target
        return target.encoded(sample(target.sample_rows, SPREAD_ROWS, target.seed))

    @cached_property
    def _warranted_variance(self) -> float:
        """Scores may vary as the labels do, and more only as far as the rows themselves do."""
        source, truth = self.lesson.source, self.lesson.alone.check.truth
        rows = source.encoded(sample(source.sample_rows, SPREAD_ROWS, source.seed))
        widening = _widening(self.view.apply(self._few_rows), self.lesson.space.apply(rows))
        return widening * float(truth.var(axis=0).sum())

    def _carried(self, scorers: Sequence[Scorer], on_source: FloatArray, pooled: bool) -> Carried:
        if self.drift is not None:
            on_target = summed(scorers, self.crossing.target.sample, np.float32)
            found = restored(scorers, on_target, on_source, self.drift)
        elif pooled:  # their held-out scores come from the fit, and would not be drawn in with them
            found = Carried(scorers, 1.0)
        else:
            on_target = summed(scorers, self._few_rows, np.float32)
            found = reined(scorers, on_target, on_source, self._warranted_variance)
        return found._replace(retention=self.retention * found.retention)

    def learnt(self, taught: Taught, evidence: Evidence, pooled: bool = False) -> Learnt:
        """Unless `pooled` with the evidence, the learners' scores there are held out already."""
        target, truth = self.crossing.target, taught.check.truth
        checked, candidates, retentions = target.encoded(evidence.checked_rows), [], []
        for fitted, skill in zip(taught.fitted, taught.skills, strict=True):
            on_source = fitted.held_out[: len(truth)]
            scorers, retention = self._carried(fitted.scorers(self.view), on_source, pooled)
            prior = expected_of(self, float(skill), retention, self.odds)
            detail = ", ".join(filter(None, [self.reading, fitted.learner.name]))
            held_out = summed(scorers, checked, np.float32)
            candidates.append(Candidate(self.bridge, detail, held_out, scorers, given_prior=prior))
            retentions.append(retention)
        retention = float(np.mean(retentions))
        source, faded = self.lesson.source, self.drift is not None
        return Learnt(candidates, source, target, taught.check, retention, faded, self._strange)

    def learn(self, evidence: Evidence) -> Learnt:
        return self.learnt(self.lesson.alone, evidence)

    def _strange(self) -> Strangeness:
        """Say how far the target's sample lies from the source's labelled rows."""
        source, target = self.lesson.source, self.crossing.target
        rows = sample(self.lesson.labels.rows, source.sizes.exact, source.seed)
        placed = self.view.apply(target.sample), self.lesson.space.apply(source.encoded(rows))
        return Strangeness(target.sample_rows, target.workspace.once(_beside, *placed, target.seed))
