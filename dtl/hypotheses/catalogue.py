"""The one loop that turns the sources' links into hypotheses, each with a prior probability."""

from collections import ChainMap
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from dtl.bridges.link import Link
from dtl.constants import LEAST_WEIGHT
from dtl.domain import Dataset
from dtl.evidence import Evidence
from dtl.grouping import grouped_evidence
from dtl.hypotheses.carried import carry
from dtl.hypotheses.corpus import through_corpus
from dtl.hypotheses.fitted import from_lent_labels
from dtl.hypotheses.hypothesis import Hypothesis, LinkFit, held_out_scores, prior_probabilities
from dtl.hypotheses.published_analogy import as_published
from dtl.hypotheses.self_trained import self_trained
from dtl.labels import Labels, averaged_by_row
from dtl.learners.maths.conditioning import without_slight
from dtl.learners.source_model import fit_source_model
from dtl.numerics.arrays import FloatArray, IntArray
from dtl.problem import Problem
from dtl.tasks.task import SourceCheck


class FromSources(NamedTuple):
    """All that the sources say of the target, before its own labels are looked at."""

    fits: Mapping[Link, LinkFit]  # of the links that were worth learning
    hypotheses: Sequence[Hypothesis]
    probabilities: FloatArray  # of each, beforehand
    check: SourceCheck  # how the learners do on held-out source rows
    lent: Evidence  # the target rows to which pairs lend a label

    def scores(
        self, target: Dataset, rows: IntArray, weights: FloatArray | None = None
    ) -> FloatArray:
        """Return the weighted sum of the hypotheses' held-out scores, shape (rows, targets).

        The weights default to the prior. Any `weights` beyond these hypotheses' are ignored.
        """
        prior, mean = self.probabilities, self.check.truth.mean(axis=0)
        each = held_out_scores(self.hypotheses, prior, target, rows, mean)
        return mean + np.tensordot(
            without_slight(prior) if weights is None else weights[: len(prior)], each, 1
        )


def link_shares(hypotheses: Sequence[Hypothesis], weights: FloatArray) -> dict[Link, float]:
    """Return how much of these weights rests on each link."""
    shares = {link: 0.0 for each in hypotheses for link in each.links}
    for each, weight in zip(hypotheses, weights.tolist(), strict=True):
        for link, part in each.links.items():
            shares[link] += weight * part
    return shares


def _worth_learning(links: Sequence[Link], problem: Problem) -> list[Link]:
    """Return the links from sources that could earn a weight.

    Labels that refuted pairs lend would spoil the known rows, so they are only a last resort.
    """
    links = [each for each in links if each.has_source]
    best = max((each.test.probability for each in links), default=0)
    links = [each for each in links if each.test.probability >= LEAST_WEIGHT * best]
    others = [each for each in links if not (each.loan and each.test.refuted)]
    has_labels = problem.settings.blends and len(problem.target.labels.rows)
    return others if others or has_labels else links


def _lent_evidence(problem: Problem, links: Sequence[Link]) -> Evidence:
    """Return the rows that are lent a label. The paper's method takes the target's labels too."""
    target = problem.target
    loans = [each.loan for each in links if each.loan and not each.loan.off_topic]
    parts = [target.labels.where(target.labels.rows[:0]), *(each.labels for each in loans)]
    labels = averaged_by_row(Labels.joined(parts))
    if loans and not problem.settings.blends:
        labels = target.labels.overriding(labels)
    evidence = grouped_evidence(target, labels)
    # Rows that choose the features cannot also judge them, so fewer are checked.
    screens = any(target.drops_features(each.width) for each in loans)
    return evidence.checking_fewer() if screens else evidence


def _learn(link: Link, lent: Evidence) -> LinkFit:
    """Return the hypotheses of one link, by the method that suits its view or its loan."""
    if link.view and not link.crossing.settings.blends:
        return as_published(link, link.view)
    if link.view:
        return carry(link, link.view, link.view.training.fit)
    assert link.loan
    if link.loan.off_topic:
        return through_corpus(link, link.loan)
    return from_lent_labels(link, link.loan, lent)


def _learn_all(problem: Problem, links: Sequence[Link], lent: Evidence) -> dict[Link, LinkFit]:
    """Return each link's fit. One bridge's links may share a training set, so they take turns."""

    def of_bridge(bridge: str) -> dict[Link, LinkFit]:
        return {link: _learn(link, lent) for link in links if link.bridge == bridge}

    calls = (partial(of_bridge, bridge) for bridge in dict.fromkeys(k.bridge for k in links))
    fits = ChainMap(*problem.crossings[0].side_by_side(*calls))
    return {link: fits[link] for link in links}


def _by_nearness(fits: Mapping[Link, LinkFit]) -> list[Hypothesis]:
    """Return all hypotheses, with a lower prior for sources that lie further from the target.

    Any source looks near once it is rescaled. So the distance is taken before any rescaling, as in
    Mansour, Mohri and Rostamizadeh (2008).
    """
    near = {link: link.view.nearness for link in fits if link.view and link.view.nearness}
    factors = {link: own / max(near.values()) for link, own in near.items()}
    return [
        replace(each, probability=each.probability * factors.get(link, 1))
        for link, fit in fits.items()
        for each in fit.hypotheses
    ]


def _source_check(
    problem: Problem, fits: Mapping[Link, LinkFit], shares: Mapping[Link, float]
) -> SourceCheck:
    """Return the held-out source scores of the link with the highest prior probability.

    If its source lacks a label that another source has, all sources' scores are pooled.
    """
    ranked = sorted(shares, key=lambda link: shares[link])
    checks = {link.crossing.name: fits[link].check for link in ranked}
    leading = fits[ranked[-1]].check
    if all(leading.covers(each) for each in checks.values()):
        return leading
    return SourceCheck.pooled(problem.task, list(checks.values()))


def from_sources(problem: Problem, links: Sequence[Link]) -> FromSources:
    """Return the hypotheses of these links. They do not depend on the target's own labels.

    The exceptions are the papers' methods, and a match or a rotation that labels helped to find.
    """
    lent = _lent_evidence(problem, links := _worth_learning(links, problem))
    fits = _learn_all(problem, links, lent)
    if not (hypotheses := _by_nearness(fits)):
        return FromSources({}, [], np.zeros(0), fit_source_model(problem.crossings[0]).check, lent)
    probabilities = prior_probabilities(hypotheses)
    check = _source_check(problem, fits, shares := link_shares(hypotheses, probabilities))
    is_carried = np.array([not each.fitted for each in hypotheses])
    if is_carried.any() and problem.settings.blends:
        carried = [each for each in hypotheses if not each.fitted]
        leading = max((link for each in carried for link in each.links), key=lambda k: shares[k])
        if found := self_trained(problem, carried, leading, fits[leading], check):
            hypothesis, share = found
            taken = share * probabilities * is_carried
            hypotheses.append(hypothesis)
            probabilities = np.r_[probabilities - taken, taken.sum()]
    return FromSources(fits, hypotheses, probabilities, check, lent)
