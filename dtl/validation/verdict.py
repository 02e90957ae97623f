"""Whether a transfer can be trusted, and the figures that say so."""

from typing import Any, NamedTuple

import numpy as np

from dtl.bridges.bridge import SIGNIFICANCE
from dtl.bridges.trial import Trial
from dtl.evidence import Evidence
from dtl.learners.candidates import Blend
from dtl.numerics.arrays import FloatArray
from dtl.numerics.kernels import correlation
from dtl.problem import Problem
from dtl.tasks.task import Task
from dtl.validation.estimate import Estimate, clearly_positive, estimate_accuracy

ENOUGH_LABELS = 30  # to compare with the target's own labels on labelled rows alone
VERDICTS = {"passes": "reliable", "target_labels_suffice": "no_gain"}


class Judgement(NamedTuple):
    verdict: str
    grounds: dict[str, Any]  # the summary's `evidence`


def _accuracy(scores: FloatArray, truth: FloatArray) -> float:
    return float(np.mean(scores.argmax(axis=1) == truth.argmax(axis=1)))


def estimated(trial: Trial, evidence: Evidence, held_out: FloatArray) -> Estimate:
    documents = (
        trial.problem.source.codebook.like_counts and trial.problem.target.codebook.like_counts
    )
    on_source = _accuracy(trial.source_check.predicted, trial.source_check.truth)
    return estimate_accuracy(held_out, evidence.truth, evidence.certain, on_source, documents)


def _calibrated(problem: Problem, scores: FloatArray, truth: FloatArray) -> FloatArray:
    return problem.task.calibrate(scores, truth, scores, problem.source_prior)(scores)


def _gains_over_constant(task: Task, predicted: FloatArray, truth: FloatArray) -> FloatArray:
    constant = np.broadcast_to(truth.mean(axis=0), truth.shape)
    return task.right(predicted, truth) - task.right(constant, truth)


def _gains_over(baseline: Blend, trial: Trial, evidence: Evidence) -> FloatArray:
    """Compare losses, on labelled rows where there are enough: pairs favour the transfer."""
    problem = trial.problem
    rows = np.isin(evidence.checked_rows, problem.target.labels.rows)
    if rows.sum() < ENOUGH_LABELS:
        rows[:] = True
    truth = evidence.truth[rows]
    with_transfer, without = (
        problem.task.loss(_calibrated(problem, each.held_out[rows], truth), truth)
        for each in (trial.blend, baseline)
    )
    return without - with_transfer


def _reason(trial: Trial, held_out: FloatArray | None) -> str:
    task, evidence, check = trial.problem.task, trial.evidence, trial.source_check
    if not trial.found[0].passed:
        return "link_fails_test"
    informative = clearly_positive(_gains_over_constant(task, check.predicted, check.truth), 2)
    if not informative and (evidence is None or not evidence.certain.all()):
        return "source_uninformative"
    if evidence and held_out is not None:
        if not clearly_positive(_gains_over_constant(task, held_out, evidence.truth), 1):
            return "no_better_than_largest_class"
        if trial.baseline and not clearly_positive(_gains_over(trial.baseline, trial, evidence), 2):
            return "target_labels_suffice"
    return "passes"


def _candidates(trial: Trial, truth: FloatArray) -> list[dict[str, Any]]:
    weights = dict.fromkeys(trial.baseline.candidates if trial.baseline else (), 0.0)
    weights |= dict(zip(trial.blend.candidates, trial.blend.weights.tolist(), strict=True))
    return [
        {
            "name": each.family,
            "detail": each.detail,
            "weight": weight,
            "correlation": correlation(each.held_out, truth),
            "agreement": _accuracy(_calibrated(trial.problem, each.held_out, truth), truth),
        }
        for each, weight in weights.items()
    ]


def judge(trial: Trial, held_out: FloatArray | None) -> Judgement:
    """`held_out` has the checked rows' final predictions."""
    problem, reason = trial.problem, _reason(trial, held_out)
    (name, test), *fallbacks = [(each.name, each.test) for each in trial.found if each.test]
    verdict = VERDICTS.get(reason, "unreliable")
    grounds = {
        "reason": reason,
        "link": {"alpha": SIGNIFICANCE, "test": name, "p_value": test.p_value, **test.facts},
        "source_accuracy": _accuracy(trial.source_check.predicted, trial.source_check.truth),
        "source_largest_class": float(problem.source_prior.max()),
        "held_out": None,
        "estimated_accuracy": None,
        "candidates": [],
    }
    if trial.found[0] not in trial.crossed:
        grounds |= {f"fallback_{name}_p_value": test.p_value for name, test in fallbacks}
    if (evidence := trial.evidence) and held_out is not None:
        truth, own = evidence.truth, trial.baseline
        grounds["candidates"] = _candidates(trial, truth)
        grounds["held_out"] = {
            "rows": len(truth),
            "with_true_label": int(evidence.certain.sum()),
            "agreement": _accuracy(held_out, truth),
            "largest_class": float(np.bincount(truth.argmax(axis=1)).max() / len(truth)),
            "target_only": own and _accuracy(_calibrated(problem, own.held_out, truth), truth),
        }
        if verdict != "unreliable" or evidence.certain.all():
            grounds["estimated_accuracy"] = estimated(trial, evidence, held_out)._asdict()
    return Judgement(verdict, grounds)
