"""Hypotheses from a view: learners that were fitted on the source score the target's rows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from dtl.bridges.link import Link, View
from dtl.constants import DRIFT_MARGIN, NEIGHBOURS, Z
from dtl.domain import COMPONENTS, Dataset
from dtl.hypotheses.hypothesis import Hypothesis, LinkFit, prior_probabilities
from dtl.learners import catalogue
from dtl.learners.candidates import Candidate, RowScores
from dtl.learners.maths.scorer import Scorer, summed
from dtl.learners.source_fit import SourceFit
from dtl.numerics.arrays import BoolArray, FloatArray, Matrix, squared_norms
from dtl.numerics.components import leading_axes
from dtl.numerics.sampling import sample
from dtl.numerics.strangeness import Strangeness, among_neighbours, beside_known

SPREAD_ROWS = 300  # enough to tell a variance to a tenth
TOO_WIDE = 2  # times the expected deviation. Up to it, the target's labels may truly vary more


class Rescaled(NamedTuple):
    scorers: Sequence[Scorer]
    retention: float


def restored(
    scorers: Sequence[Scorer], on_target: FloatArray, on_source: FloatArray, drift: float
) -> Rescaled:
    """Return scorers rescaled to spread the target's rows as widely as the source's.

    The retention is the ratio of the two spreads before rescaling, at most 1. The scores' mean may
    have moved because the class shares differ, or because the language does. `drift` measures the
    second cause, and only the part of the move beyond it is kept.
    """
    mean, usual = on_target.mean(axis=0), on_source.mean(axis=0)
    variance, moved = on_target.var(axis=0).sum(), np.square(mean - usual).sum()
    kept = max(1 - DRIFT_MARGIN * drift * variance / moved, 0) if moved and variance else 0
    ratio = float(np.sqrt((variance + kept**2 * moved) / (on_source.var(axis=0).sum() or 1)))
    scaled = [each.scaled(1 / (ratio or 1)) for each in scorers]
    scaled[0] = scaled[0].shifted(usual + (kept * (mean - usual) - mean) / (ratio or 1))
    return Rescaled(scaled, min(ratio, 1))


def shrunk(
    scorers: Sequence[Scorer], on_target: FloatArray, on_source: FloatArray, warranted: float
) -> Rescaled:
    """Return the scorers and their retention, shrunk if their variance is far over `warranted`.

    That is their variance on the target. A close fit may rely on a faint difference between
    columns, which a slight drift then swamps.
    """
    if (variance := float(on_target.var(axis=0).sum())) <= TOO_WIDE**2 * warranted:
        return Rescaled(scorers, 1.0)
    factor = float(np.sqrt(warranted / variance))
    scaled = [each.scaled(factor) for each in scorers]
    scaled[0] = scaled[0].shifted((1 - factor) * on_source.mean(axis=0))
    return Rescaled(scaled, factor**2)


def _widening(own: Matrix, known: Matrix) -> float:
    """Return the largest factor by which a column's variance has grown, and at least 1."""
    both = own.astype(np.float64), known.astype(np.float64)
    ours, theirs = (squared_norms(X.T) / X.shape[0] - X.mean(axis=0) ** 2 for X in both)
    varies = theirs > 1e-6 * abs(theirs).max()
    return float(np.max(ours[varies] / theirs[varies], initial=1))


def _distances(own: Matrix, known: Matrix, seed: int, spares_tight: bool) -> FloatArray:
    """Return how far each row lies from the `known` ones, in at most COMPONENTS dimensions."""
    if own.shape[1] > COMPONENTS:
        axes = leading_axes(own, COMPONENTS, seed)
        own, known = own @ axes, known @ axes
    return beside_known(own, known, spares_tight)


def _strangeness(view: View, target: Dataset, spares_tight: bool = True) -> Strangeness:
    """Return how far each row of the target's sample lies from the source's labelled rows."""
    source = view.training.source
    rows = sample(view.training.labels.rows, source.sizes.exact, source.seed)
    placed = view.space.apply(target.sample), view.training.space.apply(source.encoded(rows))
    levels = target.workspace.once(_distances, *placed, target.seed, spares_tight)
    return Strangeness(target.sample_rows, levels)


def _readable(view: View, target: Dataset) -> BoolArray:
    """Return a mask of the target's sample, without regions that lie far from the source.

    Rows in a second language would move the scores' mean, and self-training would put them all in
    one class. They have few known words, and so lie tightly together.
    """
    X = target.reduced(target.space).apply(target.sample)
    levels = _strangeness(view, target, spares_tight=False).levels
    return target.workspace.once(among_neighbours, X, levels, NEIGHBOURS) < Z


def _held_out(view: View, target: Dataset, scorers: Sequence[Scorer]) -> RowScores | None:
    """Return scores of the rows that helped to fit the view, each from a fit without that row."""
    if not view.without:
        return None
    parts = [
        summed([replace(each, space=space) for each in scorers], target.encoded(rows), np.float32)
        for rows, space in view.without
    ]
    order = np.argsort(rows := np.concatenate([rows for rows, _ in view.without]))
    return RowScores(rows[order], np.vstack(parts)[order])


def carried_hypothesis(link: Link, candidate: Candidate, skill: float) -> Hypothesis:
    """Return the hypothesis of a candidate that is expected to have this skill on the target."""
    family, speaks = f"{link.crossing.name} {link.bridge}", link.crossing.source.labels.present
    odds = link.view.odds if link.view else 1.0
    return Hypothesis(candidate, {link: 1.0}, family, skill, speaks, odds, link.test.probability)


def _without_narrow_kernel(fit: SourceFit, view: View) -> SourceFit:
    """Return the fit without its narrow-kernel learner, if the target's rows have moved.

    A narrow kernel says little about a row far from all source rows, and would only dilute the
    other learners. It is kept on a wide table, since it alone ignores the minor components, where
    shifts often lie.
    """
    kept = np.array([each.learner != catalogue.NARROW_KERNEL for each in fit.fitted])
    has_moved = view.nearness is not None and not view.same_population
    if not (has_moved and view.space.width <= COMPONENTS and kept.any()):
        return fit
    return fit._replace(fitted=list(compress(fit.fitted, kept)), skills=fit.skills[kept])


def _sharper_if_weak(fit: SourceFit, view: View) -> SourceFit:
    """Return the fit with the gaps between its skills widened, if the best is under a half.

    This applies only if both tables are of one population. A rare class leaves every learner with a
    low skill, so one with half the best skill would otherwise get nearly the same prior.
    """
    if not view.same_population or not 0 < (best := fit.skills.max()) < 1 / 2:
        return fit
    return fit._replace(skills=best - (best - fit.skills) / (2 * best))


def _extrapolating(hypotheses: list[Hypothesis], fit: SourceFit, beyond: float) -> list[Hypothesis]:
    """Return the hypotheses, with the `beyond` share of their odds moved to the linear learner.

    Held-out source rows only show how well a learner interpolates. Past the source's rows a kernel
    falls back to the mean and trees stay level, whatever the trend was.
    """
    linear = np.array([each.learner == catalogue.LINEAR for each in fit.fitted])
    if not (beyond and linear.any()):
        return hypotheses
    factors = 1 - beyond + beyond * linear / prior_probabilities(hypotheses)
    return [replace(h, odds=h.odds * factor) for h, factor in zip(hypotheses, factors, strict=True)]


def carry(link: Link, view: View, fit: SourceFit) -> LinkFit:
    """Return a hypothesis for each learner of the `fit`, with scores rescaled for the target."""
    source, target, truth = view.training.source, link.crossing.target, fit.check.truth
    ours, theirs = (d.encoded(sample(d.sample_rows, SPREAD_ROWS, d.seed)) for d in (source, target))
    # Scores may vary as much as the source's labels; a number's more, if the columns do too.
    placed = view.space.apply(theirs), view.training.space.apply(ours)
    widening = _widening(*placed) if source.task.fine_grained else 1.0
    readable = slice(None) if view.drift is None else _readable(view, target)
    fit = _sharper_if_weak(_without_narrow_kernel(fit, view), view)
    hypotheses, retentions = [], []
    for fitted, skill in zip(fit.fitted, fit.skills, strict=True):
        scorers, on_source = fitted.scorers(view.space), fitted.held_out[: len(truth)]
        if view.drift is None:
            warranted = widening * float(truth.var(axis=0).sum())
            found = shrunk(scorers, summed(scorers, theirs, np.float32), on_source, warranted)
        else:
            on_target = summed(scorers, target.sample, np.float32)[readable]
            found = restored(scorers, on_target, on_source, view.drift)
        detail = ", ".join(filter(None, [link.variant, fitted.learner.name]))
        held_out = _held_out(view, target, found.scorers)
        candidate = Candidate(link.bridge, detail, found.scorers, held_out=held_out)
        retentions.append(view.retention * found.retention)
        hypotheses.append(carried_hypothesis(link, candidate, retentions[-1] * float(skill)))
    hypotheses = _extrapolating(hypotheses, fit, view.beyond)
    retention, strangeness = float(np.mean(retentions)), partial(_strangeness, view, target)
    return LinkFit(hypotheses, source, target, fit.check, retention, strangeness, readable)
