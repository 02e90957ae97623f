"""The whole pair-free method: match, translate, classify, propagate."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from dtl.bridges.analogy.classifiers import classify
from dtl.bridges.analogy.expansion import expand
from dtl.bridges.analogy.matching import Analogy, find_analogy
from dtl.bridges.analogy.propagation import propagated
from dtl.domain import View
from dtl.learners.candidates import Blend, Candidate
from dtl.numerics.arrays import FloatArray
from dtl.problem import Evidence, Problem

OUTNUMBERED = 4  # labelled target rows to each translated one, in the set that favours the target


@dataclass(frozen=True)
class Transfer:
    analogy: Analogy
    evidence: Evidence | None  # the target's labels; its checked rows did not shape the match
    blend: Blend  # weighted mostly on source rows, so it needs no target labels
    source_held_out: FloatArray  # of translated rows: what to calibrate on with no target labels
    source_truth: FloatArray

    @property
    def candidates(self) -> list[Candidate]:
        return list(self.blend.candidates)


def by_analogy(
    problem: Problem,
    source: View,
    target: View,
    evidence: Evidence | None,
    given: Sequence[FloatArray | None] = (None, None),
) -> Transfer:
    """Screen both views and score the target. `evidence` is the target's own labels, if any.

    A match of many features can be bent to fit a few labels, so those that are checked take no
    part in it, and the evidence comes back with fewer of them.
    """
    labels = problem.target.labels.copy()
    if evidence:
        evidence = evidence.checking_fewer()
        labels[evidence.checked_rows] = -1
    analogy = find_analogy(problem, (source, target), labels, given)
    expanded = partial(expand, problem, analogy.translation, source, target)

    with target.workspace.stage("bridge"):
        fitted = classify(target, expanded(evidence))
        candidates, weights = list(fitted.blend.candidates), fitted.blend.weights
        if problem.settings.analogy.propagate:
            # Fitted on target labels, a checked row's neighbours would hand it its own label back.
            unseen = classify(target, expanded(None)) if evidence else fitted
            graph, weight = propagated(problem, source, target, unseen, evidence)
            candidates, weights = [*candidates, graph], np.r_[weights * (1 - weight), weight]
        # Where the analogy is loose, many translated rows drown the target's own.
        if evidence and problem.n_classes <= (few := len(evidence.rows) // OUTNUMBERED):
            others = classify(target, expanded(evidence, few), ", few translated rows").blend
            candidates += others.candidates
            weights = np.r_[weights, np.zeros_like(others.weights)]
    blend = Blend(candidates, weights)
    return Transfer(analogy, evidence, blend, fitted.source_held_out, fitted.source_truth)
