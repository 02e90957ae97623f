"""What the target's own rows add: the links' scores and the known rows, self-trained."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dtl.bridges.known_rows import capped, expected_from
from dtl.bridges.link import Learnt
from dtl.bridges.own_labels import FAMILY as OWN
from dtl.constants import LEAST_WEIGHT, PRIOR_ROWS
from dtl.domain import Domain
from dtl.evidence import Evidence, Origin
from dtl.learners.candidates import Blend, Candidate
from dtl.learners.maths.blending import Prior
from dtl.learners.maths.scorer import Scorer, summed
from dtl.learners.refining import FEWEST_ROWS, Start, can_refine, refine, share_on_source
from dtl.numerics.arrays import FloatArray
from dtl.problem import Problem
from dtl.spaces.codebook import EMBEDDING
from dtl.tasks.task import SourceCheck

FIRST = "first scores"


def _of_blend(blend: Blend) -> Prior:
    weights, priors = blend.weights, [each.prior for each in blend.candidates]
    return Prior(FIRST, *weights @ np.array([(p.skill, p.variance, p.odds) for p in priors]))


def _from_links(
    problem: Problem, first: Blend, learnt: Learnt, sources: SourceCheck, known: Prior
) -> tuple[Start, Prior]:
    """The source shows how much the rows' own structure adds to scores that have lost so much."""
    target, check, retention = problem.target, learnt.check, learnt.retention
    assert check
    scores, prior = summed(first.scorers, target.sample, np.float32), _of_blend(first)
    shares = target.task.carried(sources, scores, retention)(scores).mean(axis=0)
    share = share_on_source(learnt.source, check, retention, len(scores), _embeds(first.scorers))
    odds = prior.odds * share / max(1 - share, LEAST_WEIGHT)
    return Start(FIRST, first.scorers, prior, known, shares), prior._replace(odds=odds)


def remixed(target: Domain, evidence: Evidence, others: Sequence[Candidate]) -> FloatArray:
    """Return how much commoner each class seems among the target's rows than among the known.

    Rows that are unlike the known in other ways would pass for another mix.
    """
    rows = np.setdiff1d(target.sample_rows, evidence.rows)
    few = min(len(rows), len(evidence.checked)) < FEWEST_ROWS
    if few or not others or not can_refine(target, evidence):
        return np.ones(len(target.task.names))
    blend = Blend.of(others, evidence)
    scores = summed(blend.scorers, target.encoded(rows), np.float32)
    check = SourceCheck.of(target.task, blend.held_out, evidence, evidence.targets.mean(axis=0))
    moved = target.task.carried(check, scores, 1.0)
    return np.exp(evidence.reach**2 * (moved.bias - check.calibration.bias))


def _from_known_rows(
    evidence: Evidence, usual: FloatArray, factors: FloatArray, known: Prior
) -> tuple[Start, Prior]:
    own = np.isin(evidence.origins, [Origin.LABEL, Origin.DOUBTED]).all()
    family = f"{OWN if own else 'pairs'} and rows"
    shares = factors * (evidence.targets.sum(axis=0) + len(usual) * PRIOR_ROWS * usual)
    prior = known._replace(group=family, speaks=evidence.labels.present)
    return Start(family, [], known, known, shares), prior


def _embeds(scorers: Sequence[Scorer]) -> bool:
    """An encoder that does not know the language would put unlike rows side by side."""
    return any(each.space.reads == EMBEDDING for each in scorers)


def self_trained(
    problem: Problem,
    carried: Sequence[Candidate],
    factors: FloatArray,
    leading: Learnt,
    sources: SourceCheck,
    evidence: Evidence,
) -> list[Candidate]:
    """Return a candidate that starts from the `carried` ones, and one from the known rows alone.

    `leading` is of the link that counts for most, with the retention of them all.
    """
    target, given, tried = problem.target, problem.given_prior, []
    if not can_refine(target, evidence):
        return []
    known = capped(expected_from(OWN, evidence.labels, 1.0), [leading.check])._replace(speaks=None)
    if carried and leading.faded:
        tried.append(_from_links(problem, Blend.expected(carried), leading, sources, known))
    if len(np.unique(target.task.strata(evidence.targets))) > 1:
        usual = sources.evidence.targets.mean(axis=0)
        tried.append(_from_known_rows(evidence, usual, factors, known))
    if not (tried := [(start, prior) for start, prior in tried if prior.odds > 0]):
        return []
    starts = []
    for start, _ in tried:
        shares = start.shares * problem.possible + 1e-12 if given is None else given
        starts.append(start._replace(shares=shares / shares.sum()))
    found = refine(target, starts, evidence, any(_embeds(each.scorers) for each in starts))
    return [replace(each, given_prior=prior) for each, (_, prior) in zip(found, tried, strict=True)]
