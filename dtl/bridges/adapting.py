"""What the target's own rows add: the links' scores and the known rows, self-trained."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dtl.bridges.known_rows import expected_from, learnt_share
from dtl.bridges.own_labels import FAMILY as OWN
from dtl.constants import LEAST_WEIGHT, ROWS_A_CLASS
from dtl.evidence import Evidence, Origin
from dtl.learners.candidates import Blend, Candidate
from dtl.learners.maths.blending import Prior
from dtl.learners.maths.scorer import summed
from dtl.learners.refining import Start, can_refine, refine
from dtl.numerics.arrays import FloatArray
from dtl.problem import Problem
from dtl.spaces.codebook import EMBEDDING
from dtl.tasks.task import SourceCheck

FIRST = "first scores"


def _of_blend(blend: Blend) -> Prior:
    weights, priors = blend.weights, [each.prior for each in blend.candidates]
    skill, variance = weights @ np.array([(each.skill, each.variance) for each in priors])
    return Prior(FIRST, skill, variance, max(each.odds for each in priors))


def _odds(problem: Problem, retention: float) -> float:
    """The more a start has lost, the more the target's own structure counts, if it has the rows."""
    crowded = len(problem.target.sample_rows) / (ROWS_A_CLASS * problem.possible.sum())
    return min(crowded, 1) ** 2 * (1 - retention) / max(retention, LEAST_WEIGHT)


def self_trained(
    problem: Problem,
    carried: Sequence[Candidate],
    retention: float,
    check: SourceCheck,
    evidence: Evidence,
) -> list[Candidate]:
    """Return a candidate that starts from the `carried` ones, and one from the known rows alone."""
    target, given = problem.target, problem.given_prior
    if not can_refine(target, evidence):
        return []
    known = expected_from(OWN, evidence.labels, odds=1.0)._replace(speaks=None)
    usual: FloatArray = check.truth.mean(axis=0) * problem.possible
    starts, priors = [], []
    if carried:
        first = Blend.expected(carried)
        scores = summed(first.scorers, target.sample, np.float32)
        shares = target.task.carried(check, scores, retention)(scores).mean(axis=0)
        prior = _of_blend(first)
        starts.append(Start(FIRST, first.scorers, prior, known, shares * problem.possible))
        priors.append(prior._replace(odds=prior.odds * _odds(problem, retention)))
    if len(np.unique(target.task.strata(evidence.targets))) > 1:
        shares = (
            evidence.targets.sum(axis=0) + len(usual) * ROWS_A_CLASS * usual
        ) * problem.possible
        own = np.isin(evidence.origins, [Origin.LABEL, Origin.DOUBTED]).all()
        family = f"{OWN if own else 'pairs'} and rows"
        starts.append(Start(family, [], known, known, shares))
        odds = _odds(problem, learnt_share(evidence.labels))
        priors.append(known._replace(group=family, odds=odds, speaks=evidence.labels.present))
    worth = [
        i for i, prior in enumerate(priors) if prior.odds >= LEAST_WEIGHT or len(evidence.rows)
    ]
    if not worth:
        return []
    starts = [starts[i] for i in worth]
    starts = [
        s._replace(shares=s.shares / s.shares.sum() if given is None else given) for s in starts
    ]
    embeddings = any(s.space.reads == EMBEDDING for each in starts for s in each.scorers)
    found = refine(target, starts, evidence, embeddings)
    return [replace(each, given_prior=priors[i]) for each, i in zip(found, worth, strict=True)]
