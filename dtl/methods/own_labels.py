"""Candidates that use the target's own labels alone: the baselines that a transfer must beat."""

from dataclasses import replace

import numpy as np

from dtl.methods.candidates import Candidate, spreading
from dtl.methods.problem import Evidence, Problem
from dtl.methods.regression import regressions
from dtl.methods.view import View
from dtl.numerics.arrays import one_hot

FAMILY = "target labels"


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
