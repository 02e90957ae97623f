"""The whole pair-free method: match, translate, classify, propagate."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dtl.methods.analogy.classifiers import classify
from dtl.methods.analogy.expansion import expand
from dtl.methods.analogy.matching import Analogy, find_analogy
from dtl.methods.analogy.propagation import propagated
from dtl.methods.candidates import Blend, Candidate
from dtl.methods.problem import Evidence, Problem
from dtl.methods.view import View
from dtl.numerics.arrays import FloatArray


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

    with target.workspace.stage("bridge"):
        fitted = classify(target, expand(problem, analogy.translation, source, target, evidence))
        blend, unseen = fitted.blend, fitted
        if problem.settings.analogy.propagate:
            if evidence:  # or a checked row's neighbours would hand it its own label back
                unseen = classify(
                    target, expand(problem, analogy.translation, source, target, None)
                )
            graph, weight = propagated(problem, source, target, unseen, evidence)
            blend = Blend([*blend.candidates, graph], np.r_[blend.weights * (1 - weight), weight])
    return Transfer(analogy, evidence, blend, fitted.source_held_out, fitted.source_truth)
