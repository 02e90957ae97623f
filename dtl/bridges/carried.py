"""Links that carry a source's learners over: target rows are brought into the source's space."""

from collections.abc import Sequence
from dataclasses import dataclass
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
from dtl.numerics.arrays import FloatArray, Matrix
from dtl.numerics.components import leading_axes
from dtl.numerics.sampling import sample
from dtl.numerics.strangeness import Strangeness, beside_known
from dtl.spaces.space import Space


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

    def _carried(self, scorers: Sequence[Scorer], on_source: FloatArray) -> Carried:
        if self.drift is None:
            return Carried(scorers, self.retention)
        on_target = summed(scorers, self.crossing.target.sample, np.float32)
        found = restored(scorers, on_target, on_source, self.drift)
        return found._replace(retention=self.retention * found.retention)

    def learnt(self, taught: Taught, evidence: Evidence) -> Learnt:
        """The learners have not seen the evidence, so their scores there are held out already."""
        target, truth = self.crossing.target, taught.check.truth
        checked, candidates, retentions = target.encoded(evidence.checked_rows), [], []
        for fitted, skill in zip(taught.fitted, taught.skills, strict=True):
            on_source = fitted.held_out[: len(truth)]
            scorers, retention = self._carried(fitted.scorers(self.view), on_source)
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
