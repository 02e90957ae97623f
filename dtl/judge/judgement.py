"""The verdict on a posterior, with its estimate, its figures and the rows that it accepts."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from dtl.judge.acceptance import NEVER, thresholds_by_estimate
from dtl.judge.check import Finding, in_costs, precision_facts
from dtl.judge.comparison import Shown
from dtl.judge.estimate import FEWEST_ROWS, Alternatives, Assessment, estimated
from dtl.judge.facts import facts_of, in_measure
from dtl.judge.rare_class import FAIR_AUC, expected_facts, rare_class
from dtl.judge.verdict import VERDICTS, Case, reason_for, with_ranking
from dtl.labels import Answers
from dtl.model.model import accepted
from dtl.model.novelty import NOVEL
from dtl.numerics.arrays import FloatArray, IntArray
from dtl.posterior.posterior import Posterior
from dtl.problem import Problem
from dtl.tasks.estimate import Estimate, Measurement
from dtl.tasks.task import Samples, Task, calibrated_in_turns

WORST_FIRST = ("unreliable", "unchecked", "no_gain", "reliable")
GREEN = WORST_FIRST[2:]


class Judgement(NamedTuple):
    verdict: str
    grounds: dict[str, Any]  # the summary's `evidence`
    threshold: FloatArray | None  # of confidence in each class, where a precision was asked for
    error: Estimate
    n_predicted: int
    rare: int | None  # the position of any rare class


def _unlabelled(problem: Problem) -> IntArray:
    return np.setdiff1d(problem.target.own_rows, problem.target.labels.rows, assume_unique=True)


def _unknown(problem: Problem) -> IntArray:
    """Return the target rows with neither label nor pair, to which the estimate applies."""
    return np.setdiff1d(problem.target.own_rows, problem.known_rows, assume_unique=True)


def _interval(
    problem: Problem, assessment: Assessment, answers: Answers, n_predicted: int
) -> Estimate:
    """Return the error on all rows, with its interval. Unsupported rows get a constant guess."""
    supported = answers.supported[_unknown(problem)]
    share = float(supported.mean()) if len(supported) else 1.0
    guessed = Measurement(assessment.constant, assessment.error.variance)
    error = problem.task.scale.interval(assessment.error.mixed(share, guessed), n_predicted)
    if assessment.basis != "expectation":
        return error
    _, least, most = assessment.expected  # no interval, but a range over all that is plausible
    return Estimate(error.value, min(error.low, least), max(error.high, most))


def _case(posterior: Posterior, samples: Samples, assessment: Assessment, error: Estimate) -> Case:
    links = [each for each in posterior.links if each.has_source]
    paired = {each.crossing.name for each in links if each.given}
    sound = [each for each in links if not each.test.refuted]
    is_left = any(each.given or each.crossing.name not in paired for each in sound)
    regression, alone = posterior.regression, None
    if posterior.problem.settings.blends and (own := regression.labelled).sum() >= FEWEST_ROWS:
        scores = regression.only(regression.probabilities == 0).held_out()[own]
        alone = assessment.held_out.copy()
        labelled = samples.known.where(own)
        alone[own] = calibrated_in_turns(
            posterior.problem.task, scores, labelled, labelled.truth.mean(axis=0)
        )
    refuted = bool(paired) and not is_left
    known, target = samples.known, posterior.target
    in_batch = np.isin(known.rows, target.own_rows) | (known.rows >= target.n_own_rows)
    return Case(bool(sound), refuted, samples.source, known, assessment, alone, error, in_batch)


def judge(
    posterior: Posterior,
    samples: Samples,
    alternatives: Alternatives,
    assessment: Assessment,
    answers: Answers,
    typical: IntArray,
) -> Judgement:
    """Return the judgement before any check. Only a green verdict accepts rows."""
    problem, task, basis = posterior.problem, posterior.problem.task, assessment.basis
    cutoffs, judged = assessment.found.cutoffs, task.measured_by(assessment.found.cutoffs)
    deciding = assessment
    if judged != task:  # the labels follow costs, so their accuracy and cost are estimated anew
        given = samples, alternatives, assessment.found, assessment.held_out
        assessment, deciding = estimated(task, *given), estimated(judged, *given)
    error, cost = (_interval(problem, a, answers, len(typical)) for a in (assessment, deciding))
    reason = reason_for(judged, case := _case(posterior, samples, deciding, cost))
    is_poor, usual = judged.is_poor(cost.value, deciding.constant), answers.values[typical]
    rare, of_rare = rare_class(task, cutoffs, usual.mean(axis=0)), None
    if rare is not None:
        of_rare = expected_facts(task, rare, usual, cutoffs, samples)
        ranked_reason, auc = with_ranking(reason, case, rare)
        of_rare["auc"] = of_rare["auc"] if auc is None else auc
        if judged == task:
            reason, is_poor = ranked_reason, is_poor and (of_rare["auc"] or 0) < FAIR_AUC
    verdict, own, thresholds = VERDICTS[reason], problem.target.own_rows, None
    is_estimated = verdict != "unreliable" or basis == "labels"
    has_cost = is_estimated and judged != task
    grounds = {
        "reason": reason,
        "poor": bool(is_poor),
        "by_cost": judged != task,
        "estimated_cost": in_costs(judged, cost, deciding.constant) if has_cost else None,
        "rare_class": of_rare if is_estimated else None,
        "estimated_accuracy": None,
        task.keys.estimate: in_measure(task, error) if is_estimated else None,
        "basis": basis,
        "checked": None,
        **facts_of(posterior, samples.scores, assessment, alternatives, case),
        **task.findings(answers.values[own]),
        "novel_rows": int((answers.novelty[own] > NOVEL).sum()),
        "precision": None,
        "batches": [],
    }
    if (asked := problem.settings.precision) is not None:
        thresholds, backing = np.full(len(task.names), NEVER), None
        if verdict in GREEN:
            ordinary = usual[accepted(answers.where(typical), 0, cutoffs)]
            thresholds = thresholds_by_estimate(asked, ordinary, cutoffs, error, backing := basis)
        chosen = accepted(answers.where(_unlabelled(problem)), thresholds, cutoffs)
        grounds["precision"] = precision_facts(asked, task, thresholds, chosen, backing)
    return Judgement(verdict, grounds, thresholds, error, len(typical), rare)


def with_finding(task: Task, judgement: Judgement, finding: Finding | None) -> Judgement:
    """Return the judgement with a check's estimate, and with its verdict if it shows one."""
    if finding is None:
        return judgement
    reason, shown = judgement.grounds["reason"], finding.comparison.shown
    is_green, cost = VERDICTS[reason] in GREEN, judgement.grounds["estimated_cost"]
    is_worse = finding.error.low > judgement.error.high
    if finding.cost and cost:
        is_worse = finding.cost["low"] > cost["high"]
    if shown is Shown.BEATS_CONSTANT and finding.only_ranks:
        reason = "ranks_rare_class"
    elif shown is Shown.BEATS_CONSTANT and VERDICTS[reason] != "no_gain":
        reason = "passes"
    elif shown is Shown.TOO_FEW_ROWS and is_green and is_worse:
        reason = "too_few_target_rows"  # the check contradicts what the verdict rested on
    elif shown is Shown.NOT_FAIR:
        reason = "no_better_than_largest_class"
    grounds = judgement.grounds | checked_grounds(task, finding) | {"reason": reason}
    if shown is not Shown.TOO_FEW_ROWS:
        grounds["poor"] = finding.poor
    verdict = VERDICTS[reason]
    return judgement._replace(verdict=verdict, grounds=grounds, error=finding.error)


def checked_grounds(task: Task, finding: Finding) -> dict[str, Any]:
    """Return the entries of the summary's `evidence` that a check replaces."""
    return {
        "basis": "check",
        task.keys.estimate: in_measure(task, finding.error),
        "estimated_cost": finding.cost,
        "rare_class": finding.rare_class,
        "checked": finding.facts(task),
    }


def over_batches(
    problem: Problem, whole: Judgement, batches: Mapping[str, Judgement], answers: Answers
) -> Judgement:
    """Return one judgement for all batches: the worst verdict, and the error over all rows."""
    task, key = problem.task, problem.task.keys.estimate
    rows = {batch.name: batch.rows for batch in problem.batches}

    def badness(name: str) -> tuple[int, bool, float]:
        own = batches[name]
        return -WORST_FIRST.index(own.verdict), own.grounds["poor"], own.error.value

    order = sorted(batches, key=badness, reverse=True)
    more = "estimated_cost", "checked"
    listed = [
        {"name": name, "rows": len(rows[name]), "verdict": batches[name].verdict}
        | {each: batches[name].grounds[each] for each in ("reason", "poor", key, *more)}
        for name in order
    ]
    worst, sizes = batches[order[0]], [each.n_predicted for each in batches.values()]
    error = Estimate(*np.average([each.error for each in batches.values()], 0, sizes).tolist())
    grounds = whole.grounds | {each: worst.grounds[each] for each in ("reason", "poor", "link")}
    grounds |= {key: worst.grounds[key] and in_measure(task, error), "batches": listed}
    if all(costs := [each.grounds["estimated_cost"] for each in batches.values()]):
        means = np.average([list(each.values()) for each in costs], 0, sizes).tolist()
        grounds["estimated_cost"] = dict(zip(costs[0], means, strict=True))
    grounds |= task.findings(answers.values) | {"novel_rows": int((answers.novelty > NOVEL).sum())}
    if precision := grounds["precision"]:
        sure = np.zeros(len(answers.values), bool)
        for name, own in batches.items():
            threshold = NEVER if own.threshold is None else own.threshold
            sure[rows[name]] = accepted(answers.where(rows[name]), threshold, problem.costs)
        grounds["precision"] = precision | {
            "accepted_share": float(sure[_unlabelled(problem)].mean())
        }
    return Judgement(worst.verdict, grounds, whole.threshold, error, sum(sizes), whole.rare)
