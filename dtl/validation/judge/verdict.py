"""Whether a transfer can be trusted."""

from typing import NamedTuple

import numpy as np

from dtl.constants import LEAST_SKILL, SIGNIFICANCE
from dtl.evidence import FULL_FOLD, Evidence, Origin
from dtl.numerics.arrays import FloatArray, IntArray
from dtl.tasks.estimate import Estimate, clearly_positive
from dtl.tasks.task import SourceCheck, Task

SHUFFLES = 999
VERDICTS = {"passes": "reliable", "target_labels_suffice": "no_gain"}


class Case(NamedTuple):
    """All that the verdict goes by."""

    linked: bool  # the predictions rest on a link from a source that has passed its test
    refuted: bool  # but only from sources whose given pairs have failed theirs
    source: SourceCheck
    evidence: Evidence
    held_out: FloatArray  # the predictions of its checked rows
    with_sources: FloatArray  # the same, calibrated as those below are
    alone: FloatArray | None  # the same, from the target's own labels alone
    error: Estimate
    constant: float  # the error of a constant guess


def _beats_shuffles(predicted: FloatArray, truth: FloatArray, weights: FloatArray) -> bool:
    """Whether the predictions follow the truth better than they do in almost any other order."""
    rng, gaps = np.random.default_rng(0), truth - np.average(truth, axis=0, weights=weights)
    products = predicted @ (weights[:, None] * gaps).T
    orders = rng.permuted(np.tile(rows := np.arange(len(truth)), (SHUFFLES, 1)), axis=1)
    as_good = products[orders, rows].sum(axis=1) >= products.trace() - 1e-9
    return bool((1 + as_good.sum()) / (1 + SHUFFLES) <= SIGNIFICANCE)


def _beats_constant(
    task: Task, predicted: FloatArray, truth: FloatArray, groups: IntArray, weights: FloatArray
) -> bool:
    """By a proper loss: where one class is large, a model can know much and seldom name another.

    Few rows cannot show the size of a gain, but an exact test can still show that it is no luck.
    """
    if not weights.any():
        return False
    constant = np.broadcast_to(np.average(truth, axis=0, weights=weights), truth.shape)
    gains = task.loss(constant, truth) - task.loss(predicted, truth)
    rows = np.flatnonzero(weights)[np.unique(groups[weights > 0], return_index=True)[1]]
    if clearly_positive(gains, groups, weights):
        return True
    few = len(rows) < FULL_FOLD and float(weights @ gains) > 0
    return few and _beats_shuffles(predicted[rows], truth[rows], weights[rows])


def _source_adds(task: Task, case: Case) -> bool:
    """Compare losses on the labelled rows: pairs would favour the transfer."""
    evidence = case.evidence
    assert case.alone is not None
    gains = task.loss(case.alone, evidence.truth) - task.loss(case.with_sources, evidence.truth)
    own = np.isin(evidence.origins, [Origin.LABEL, Origin.DOUBTED])
    return any(clearly_positive(gains, evidence.groups, rows * 1.0) for rows in (own, own | True))


def reason_for(task: Task, case: Case) -> str:
    """Weak evidence is not evidence against: only rows that rule out a fair result make it red."""
    source, evidence = case.source, case.evidence
    rows = evidence.truth, evidence.groups, evidence.weights
    works = _beats_constant(task, case.held_out, *rows)
    informative = _beats_constant(
        task, source.predicted, source.truth, source.evidence.groups, source.evidence.weights
    )
    if case.refuted or not (case.linked or works):
        return "link_fails_test"
    if not (informative or (works and evidence.certain.all())):
        return "source_uninformative"
    checked = evidence.weights.any()
    if not works and case.error.low > (1 - LEAST_SKILL if checked else 1) * case.constant:
        return "no_better_than_largest_class"
    if case.alone is None or _source_adds(task, case):
        return "passes"
    suffice = not case.linked or _beats_constant(task, case.alone, *rows)
    return "target_labels_suffice" if suffice else "passes"
