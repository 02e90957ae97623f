"""The verdict on a trial, with its estimate and its grounds."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from dtl.bridges.trial import Trial
from dtl.judge.acceptance import NEVER, Acceptance
from dtl.judge.check import Finding
from dtl.judge.comparison import Shown
from dtl.labels import Answers
from dtl.model.model import accepted
from dtl.model.novelty import NOVEL
from dtl.numerics.arrays import IntArray
from dtl.problem import Problem
from dtl.tasks.estimate import Estimate, Reading
from dtl.tasks.task import Task
from dtl.validation.accepting import acceptance_facts, by_estimate
from dtl.validation.facts import facts_of, in_measure
from dtl.validation.grounds import case_of
from dtl.validation.judge.assessment import Assessment
from dtl.validation.judge.verdict import VERDICTS, reason_for


class Judgement(NamedTuple):
    verdict: str
    grounds: dict[str, Any]  # the summary's `evidence`
    threshold: float | None  # of confidence, where a precision was asked for
    error: Estimate
    n_predicted: int


def _unlabelled(problem: Problem) -> IntArray:
    return np.setdiff1d(problem.target.own_rows, problem.target.labels.rows, assume_unique=True)


def _unknown(problem: Problem) -> IntArray:
    """The rows with neither label nor pair, of which the estimate speaks."""
    return np.setdiff1d(problem.target.own_rows, problem.known_rows, assume_unique=True)


def _with_unsupported(problem: Problem, assessment: Assessment, answers: Answers) -> Reading:
    """Rows that no evidence reaches get a constant guess."""
    supported = answers.supported[_unknown(problem)]
    share = float(supported.mean()) if len(supported) else 1.0
    return assessment.error.mixed(share, Reading(assessment.constant, assessment.error.variance))


def judge(trial: Trial, assessment: Assessment, answers: Answers, typical: IntArray) -> Judgement:
    problem, task, constant = trial.problem, trial.problem.task, assessment.constant
    error = task.scale.interval(_with_unsupported(problem, assessment, answers), len(typical))
    basis = assessment.basis
    reason = reason_for(task, case := case_of(trial, assessment, error))
    verdict, own = VERDICTS.get(reason, "unreliable"), problem.target.own_rows
    estimated = verdict != "unreliable" or basis == "labels"
    grounds = {
        "reason": reason,
        "poor": bool(task.is_poor(error.value, constant)),
        "estimated_accuracy": None,
        task.keys.estimate: in_measure(task, error) if estimated else None,
        "basis": basis,
        "checked": None,
        **facts_of(trial, assessment, case.refuted),
        "labels_overrule": assessment.overruled,
        **task.findings(answers.values[own]),
        "novel_rows": int((answers.novelty[own] > NOVEL).sum()),
        "precision": None,
        "batches": [],
    }
    if (asked := problem.settings.precision) is None:
        return Judgement(verdict, grounds, None, error, len(typical))
    if verdict == "unreliable":
        acceptance = Acceptance(NEVER, None)
    else:
        acceptance = by_estimate(asked, answers.where(typical), error, basis)
    grounds["precision"] = acceptance_facts(acceptance, answers.where(_unlabelled(problem)), asked)
    return Judgement(verdict, grounds, acceptance.threshold, error, len(typical))


def with_finding(task: Task, judgement: Judgement, finding: Finding | None) -> Judgement:
    """Return the judgement with a check's estimate, and with its verdict if it shows one."""
    if finding is None:
        return judgement
    reason, (shown, _, constant) = judgement.grounds["reason"], finding.comparison
    if shown is Shown.BEATS_CONSTANT and reason not in VERDICTS:
        reason = "passes"
    elif shown is Shown.NOT_FAIR:
        reason = "no_better_than_largest_class"
    grounds = judgement.grounds | checked_grounds(task, finding) | {"reason": reason}
    if shown is not Shown.TOO_FEW_ROWS:
        grounds["poor"] = bool(task.is_poor(finding.error.value, constant))
    verdict = VERDICTS.get(reason, "unreliable")
    return judgement._replace(verdict=verdict, grounds=grounds, error=finding.error)


def checked_grounds(task: Task, finding: Finding) -> dict[str, Any]:
    estimate = in_measure(task, finding.error)
    return {"basis": "check", task.keys.estimate: estimate, "checked": finding.facts(task)}


def over_batches(
    problem: Problem, whole: Judgement, batches: Mapping[str, Judgement], answers: Answers
) -> Judgement:
    """The verdict is the worst batch's, and the estimate that of all their rows together."""
    task, key, rows = (
        problem.task,
        problem.task.keys.estimate,
        {b.name: b.rows for b in problem.batches},
    )

    def badness(name: str) -> tuple[bool, bool, float]:
        own = batches[name]
        return own.verdict == "unreliable", own.grounds["poor"], own.error.value

    order = sorted(batches, key=badness, reverse=True)
    listed = [
        {"name": name, "rows": len(rows[name]), "verdict": batches[name].verdict}
        | {each: batches[name].grounds[each] for each in ("reason", "poor", key, "checked")}
        for name in order
    ]
    worst, sizes = batches[order[0]], [each.n_predicted for each in batches.values()]
    error = Estimate(*np.average([each.error for each in batches.values()], 0, sizes).tolist())
    grounds = whole.grounds | {each: worst.grounds[each] for each in ("reason", "poor", "link")}
    grounds |= {key: worst.grounds[key] and in_measure(task, error), "batches": listed}
    grounds |= task.findings(answers.values) | {"novel_rows": int((answers.novelty > NOVEL).sum())}
    if precision := grounds["precision"]:
        sure = np.zeros(len(answers.values), bool)
        for name, own in batches.items():
            sure[rows[name]] = accepted(answers.where(rows[name]), own.threshold or NEVER)
        grounds["precision"] = precision | {
            "accepted_share": float(sure[_unlabelled(problem)].mean())
        }
    return Judgement(worst.verdict, grounds, whole.threshold, error, sum(sizes))
