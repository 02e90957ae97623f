"""Candidates that use the target's own labels alone: the baselines that a transfer must beat."""

from dataclasses import replace

import numpy as np

from dtl.domain import View
from dtl.learners.candidates import Candidate, spreading
from dtl.learners.maths.fits import Scorer
from dtl.learners.maths.relevance import POWERS, fit_by_relevance
from dtl.learners.regression import regressions
from dtl.numerics.arrays import one_hot
from dtl.problem import Evidence, Problem
from dtl.spaces.codebook import Encoded
from dtl.spaces.space import Space
from dtl.store.records import Block

FAMILY = "target labels"


def _regress_by_relevance(space: Space, power: float, rows: Encoded, own: Evidence) -> Block:
    scorer, held_out = fit_by_relevance(space, rows, own.targets, own.checked, own.folds, power)
    return {"scorer": scorer.record(), "held_out": held_out}


def _by_relevance(target: View, own: Evidence) -> list[Candidate]:
    recipes = [(each, name) for each in target.spaces if each.sparse for name in POWERS]
    own = own.at_most(target.most_fitted, target.seed)
    fits = target.workspace.map(
        _regress_by_relevance,
        [space for space, _ in recipes],
        [POWERS[name] for _, name in recipes],
        rows=target.encoded(own.rows),
        own=own,
    )
    return [
        Candidate(FAMILY, f"{space.name}, {name}", fit["held_out"], Scorer.of(fit["scorer"]))
        for (space, name), fit in zip(recipes, fits, strict=True)
    ]


def own_label_candidates(problem: Problem, target: View, evidence: Evidence) -> list[Candidate]:
    """Fit on the labelled rows, and check on all of the evidence, which may include pairs."""
    labels, rows = problem.target.labels, problem.target.labelled
    if len(np.unique(labels[rows])) < 2:
        return []
    is_labelled = labels[evidence.checked_rows] >= 0
    checked = np.searchsorted(rows, evidence.checked_rows[is_labelled])
    if not len(checked):
        return []
    targets = one_hot(labels[rows], problem.n_classes)
    own = Evidence(rows, targets, checked, evidence.folds[is_labelled])
    fitted, space = regressions(FAMILY, target, own)
    fitted += _by_relevance(target, own)
    target.connect(space)
    candidates = [spreading(FAMILY, target, own, evidence, problem.source_prior, problem.solver)]
    paired = target.encoded(evidence.checked_rows[~is_labelled])
    for candidate in fitted:
        held_out = np.zeros(evidence.truth.shape)
        held_out[is_labelled] = candidate.held_out
        if candidate.scorer and not is_labelled.all():
            held_out[~is_labelled] = candidate.scorer(paired)
        candidates.append(replace(candidate, held_out=held_out))
    return candidates
