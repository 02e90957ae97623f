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
from dtl.tasks.estimate import clearly_positive
from dtl.tasks.task import Assessment, Task

ENOUGH_LABELS = 30  # to compare with the target's own labels on labelled rows alone
STRICT = 2.33  # standard errors, which chance exceeds once in a hundred
VERDICTS = {"passes": "reliable", "target_labels_suffice": "no_gain"}


class Judgement(NamedTuple):
    verdict: str
    grounds: dict[str, Any]  # the summary's `evidence`


def _calibrated(problem: Problem, scores: FloatArray, truth: FloatArray) -> FloatArray:
    return problem.task.calibrate(scores, truth, scores, problem.source_prior)(scores)


def _beats_constant(task: Task, predicted: FloatArray, evidence: Evidence, errors: float) -> bool:
    truth = evidence.truth
    constant = np.broadcast_to(truth.mean(axis=0), truth.shape)
    gains = task.merit(predicted, truth) - task.merit(constant, truth)
    return clearly_positive(gains, evidence.groups, errors)


def _beats(baseline: Blend, trial: Trial, evidence: Evidence, errors: float) -> bool:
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
    return clearly_positive(without - with_transfer, evidence.groups[rows], errors)


def _without_link(trial: Trial, held_out: FloatArray | None) -> str:
    """The target's labels are then the only test, so they are held to the links' level."""
    task, evidence = trial.problem.task, trial.evidence
    if (
        evidence is None
        or held_out is None
        or not _beats_constant(task, held_out, evidence, STRICT)
    ):
        return "link_fails_test"
    adds = trial.baseline and _beats(trial.baseline, trial, evidence, STRICT)
    return "passes" if adds else "target_labels_suffice"


def _reason(trial: Trial, held_out: FloatArray | None) -> str:
    problem, evidence, check = trial.problem, trial.evidence, trial.source_check
    task = problem.task
    if any(each.binding and not each.passed for each in trial.found):
        return "link_fails_test"
    if not any(each.passed and not each.baseline for each in trial.found):
        return _without_link(trial, held_out)
    taught = any(each.taught for each in trial.crossed)
    if not _beats_constant(task, check.predicted, check.evidence, 2):
        if evidence is None or not evidence.certain.all():
            return "source_uninformative"
        if not taught and (reason := _without_link(trial, held_out)) != "passes":
            return "source_uninformative" if reason == "link_fails_test" else reason
    if evidence and held_out is not None:
        # A handful of labels cannot confirm a link that has passed, but can speak against it.
        handful = not taught and len(np.unique(evidence.groups)) < ENOUGH_LABELS
        if not _beats_constant(task, held_out, evidence, 0 if handful else 1):
            return "no_better_than_largest_class"
        if (own := trial.baseline) and not _beats(own, trial, evidence, 2):
            alone = _calibrated(problem, own.held_out, evidence.truth)
            if taught or _beats_constant(task, alone, evidence, STRICT):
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
            "agreement": trial.problem.task.quality(
                _calibrated(trial.problem, each.held_out, truth), truth
            ),
        }
        for each, weight in weights.items()
    ]


def judge(trial: Trial, assessment: Assessment) -> Judgement:
    held_out, quality = assessment.held_out, trial.problem.task.quality
    problem, reason = trial.problem, _reason(trial, held_out)
    (name, test), *fallbacks = [(each.name, each.test) for each in trial.found if each.test]
    verdict = VERDICTS.get(reason, "unreliable")
    grounds = {
        "reason": reason,
        "link": {"alpha": SIGNIFICANCE, "test": name, "p_value": test.p_value, **test.facts},
        "source_accuracy": quality(trial.source_check.predicted, trial.source_check.truth),
        "source_largest_class": float(problem.source_prior.max()),
        "held_out": None,
        "estimated_accuracy": None,
        "candidates": [],
        **assessment.facts,
    }
    if trial.found[0] not in trial.crossed:
        grounds |= {f"fallback_{name}_p_value": test.p_value for name, test in fallbacks}
    if (evidence := trial.evidence) and held_out is not None:
        truth, own = evidence.truth, trial.baseline
        grounds["candidates"] = _candidates(trial, truth)
        grounds["held_out"] = {
            "rows": len(truth),
            "groups": len(np.unique(evidence.groups)),
            "with_true_label": int(evidence.certain.sum()),
            "agreement": quality(held_out, truth),
            "largest_class": float(np.bincount(truth.argmax(axis=1)).max() / len(truth)),
            "target_only": own and quality(_calibrated(problem, own.held_out, truth), truth),
        }
        if assessment.estimate and (verdict != "unreliable" or evidence.certain.all()):
            grounds["estimated_accuracy"] = assessment.estimate._asdict()
    return Judgement(verdict, grounds)
