"""Transfer with no usable pairs: the analogy, beside the target's own labels if it has any."""

from dtl.bridges.analogy.bridge import by_analogy
from dtl.bridges.bridge import Trial
from dtl.bridges.own_labels import own_label_candidates
from dtl.domain import View
from dtl.learners.candidates import Blend
from dtl.problem import Evidence, Problem

LEAST_CHECKED = 3  # rows a class; fewer can neither weigh candidates nor calibrate them


def without_pairs(problem: Problem, source: View, target: View) -> Trial:
    labels = None
    if len(problem.target.labelled):
        labels = Evidence.of_labels(problem.target, problem.n_classes, target.seed)
    transfer = by_analogy(problem, source, target, labels, problem.feature_kernels)
    evidence, blend = transfer.evidence, transfer.blend
    if evidence is None or len(evidence.checked) < LEAST_CHECKED * problem.n_classes:
        return Trial(blend, transfer=transfer)
    own = own_label_candidates(problem, target, evidence)
    rivals = own if problem.settings.method == "auto" else []
    blend = Blend.of([*transfer.candidates, *rivals], evidence)
    return Trial(blend, evidence, Blend.of(own, evidence) if own else None, transfer=transfer)
