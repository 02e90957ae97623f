"""The hypothesis that the links are right, and that target rows which are alike share a class."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dtl.bridges.link import Link, View
from dtl.constants import LEAST_WEIGHT
from dtl.domain import Dataset
from dtl.hypotheses.hypothesis import (
    Hypothesis,
    LinkFit,
    blend_of,
    held_out_scores,
    prior_probabilities,
)
from dtl.learners.candidates import RowScores
from dtl.learners.maths.scorer import Scorer, summed
from dtl.learners.self_training import (
    can_self_train,
    from_scores,
    share_in_rehearsal,
    structure_spaces,
)
from dtl.numerics.arrays import dense
from dtl.numerics.times import best_window
from dtl.problem import Problem
from dtl.spaces.codebook import EMBEDDING
from dtl.spaces.space import Space
from dtl.tasks.task import SourceCheck


def _directions(domain: Dataset, space: Space) -> list[Space]:
    """Return the reduced space with rows at unit length, as only their direction counts."""
    return [replace(domain.reduced(space), on_sphere=True)]


def _slow_directions(target: Dataset, space: Space, fit: LinkFit) -> Space:
    """Return the space, rescaled so that fast changes over time count for less.

    If the source shows that labels persist in time, such changes are noise within a class. Dividing
    by their spread is slow feature analysis (Wiskott and Sejnowski 2002). Otherwise the space is
    returned unchanged.
    """
    check, times = fit.check, fit.source.times
    if not (times and target.times):
        return space
    if not best_window(times.where(check.evidence.checked_rows), check.scores, check.truth).weight:
        return space
    whitening = target.times.where(target.sample_rows).whitening(dense(space.apply(target.sample)))
    axes = whitening if space.components is None else space.components @ whitening
    return replace(space, components=axes.astype(np.float32))


def _for_columns(target: Dataset, view: View, fit: LinkFit) -> tuple[float, list[Space]]:
    """Return self-training's weight across linked columns, and the target's spaces for it.

    The weight from the rehearsal is multiplied by 1 - overlap^2, since self-training can only win
    back what the shift has lost. It is capped at a half, because the rehearsal's noise is
    independent between rows, and so easier to undo than a shift.
    """
    if not view.own_space or (lost := 1 - view.overlap**2) < LEAST_WEIGHT:
        return 0.0, []
    assert isinstance(view.training.space, Space)
    spaces, n_rows = _directions(fit.source, view.training.space), len(target.sample_rows)
    earned = share_in_rehearsal(fit.source, fit.check, view.overlap, n_rows, spaces)
    if (share := min(lost * earned, 1 / 2)) < LEAST_WEIGHT:
        return 0.0, []
    return share, [_slow_directions(target, s, fit) for s in _directions(target, view.own_space)]


def _for_texts(
    target: Dataset, scorers: Sequence[Scorer], fit: LinkFit
) -> tuple[float, list[Space]]:
    """Return self-training's weight and spaces for a link that weakens scores, as between texts."""
    # An encoder that does not know the language would put unlike rows side by side.
    embeds = any(each.space.reads == EMBEDDING for each in scorers)
    spaces, n_rows = structure_spaces(fit.source, embeds), len(target.sample_rows)
    share = share_in_rehearsal(fit.source, fit.check, fit.retention, n_rows, spaces)
    return share, structure_spaces(target, embeds)


def self_trained(
    problem: Problem, carried: Sequence[Hypothesis], link: Link, fit: LinkFit, sources: SourceCheck
) -> tuple[Hypothesis, float] | None:
    """Return the self-trained hypothesis, and its share of the `carried` ones' probability.

    It starts from their scores. The share comes from a rehearsal on the source of the leading
    `link`, whose `fit` is given. The result is None if self-training does not apply or earns
    nothing.
    """
    target, prior = problem.target, prior_probabilities(carried)
    if not can_self_train(target):
        return None
    scorers = blend_of(carried, prior, prior, sources.truth.mean(axis=0)).scorers
    view = link.view if link.view and link.view.drift is None else None
    share, spaces = _for_columns(target, view, fit) if view else _for_texts(target, scorers, fit)
    if not share:
        return None
    if view:  # past the source's rows a linear fit may run far out of range, and drown the others
        mean = sources.truth.mean(axis=0)
        each = mean + held_out_scores(carried, prior, target, target.sample_rows, mean)
        scores = np.tensordot(prior, each.clip(0, 1), 1)
    else:
        scores = summed(scorers, target.sample, np.float32)[fit.readable]
    if problem.given_prior is not None:
        mixes = problem.given_prior[None]
    elif view:  # a shift may have changed the mix of classes, or only the scores
        mixes = np.stack([scores.mean(axis=0), sources.truth.mean(axis=0)])
    else:
        mixes = target.task.carried(sources, scores, fit.retention)(scores).mean(axis=0)[None]
    mixes = mixes * problem.possible + 1e-12
    first = RowScores(target.sample_rows[fit.readable], scores)
    candidate = from_scores("first scores", target, first, mixes / mixes.sum(1)[:, None], spaces)
    links = {link: 0.0 for each in carried for link in each.links}
    for each, probability in zip(carried, prior, strict=True):
        for own, part in each.links.items():
            links[own] += probability * part
    speaks = np.logical_or.reduce([each.speaks for each in carried])
    return Hypothesis(candidate, links, candidate.family, 0.0, speaks), share
