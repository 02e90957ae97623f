"""Candidates that use the target's own labels alone: the baselines that a transfer must beat."""

from dataclasses import replace

import numpy as np

from dtl.encoding.encoder import Encoded
from dtl.encoding.preparation import Preparation
from dtl.methods.candidates import Candidate, spreading
from dtl.methods.problem import Evidence, Problem
from dtl.methods.regression import regressions
from dtl.methods.view import View
from dtl.numerics.arrays import one_hot
from dtl.solvers.relevance import POWERS, fit_by_relevance
from dtl.solvers.ridge import Scorer
from dtl.store.records import Block

FAMILY = "target labels"


def _regress_by_relevance(
    preparation: Preparation, power: float, rows: Encoded, own: Evidence
) -> Block:
    scorer, held_out = fit_by_relevance(
        preparation, rows, own.targets, own.checked, own.folds, power
    )
    return {"scorer": scorer.record(), "held_out": held_out}


def _by_relevance(target: View, own: Evidence) -> list[Candidate]:
    recipes = [(each, name) for each in target.preparations if each.sparse for name in POWERS]
    own = own.at_most(target.most_fitted, target.seed)
    fits = target.workspace.map(
        _regress_by_relevance,
        [preparation for preparation, _ in recipes],
        [POWERS[name] for _, name in recipes],
        rows=target.encoded(own.rows),
        own=own,
    )
    return [
        Candidate(FAMILY, f"{preparation.name}, {name}", fit["held_out"], Scorer.of(fit["scorer"]))
        for (preparation, name), fit in zip(recipes, fits, strict=True)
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
    fitted, preparation = regressions(FAMILY, target, own)
    fitted += _by_relevance(target, own)
    target.connect(preparation)
    candidates = [spreading(FAMILY, target, own, evidence, problem.source_prior, problem.solver)]
    paired = target.encoded(evidence.checked_rows[~is_labelled])
    for candidate in fitted:
        held_out = np.zeros(evidence.truth.shape)
        held_out[is_labelled] = candidate.held_out
        if candidate.scorer and not is_labelled.all():
            held_out[~is_labelled] = candidate.scorer(paired)
        candidates.append(replace(candidate, held_out=held_out))
    return candidates
