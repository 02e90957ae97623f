"""Whether a transfer can be trusted, and the figures that say so."""

from typing import Any, NamedTuple

import numpy as np

from dtl.bridges.bridge import SIGNIFICANCE, Test
from dtl.bridges.trial import Trial
from dtl.evidence import HANDFUL, Evidence
from dtl.learners.candidates import Blend
from dtl.numerics.arrays import FloatArray
from dtl.numerics.kernels import correlation
from dtl.problem import Problem
from dtl.tasks.estimate import clearly_positive
from dtl.tasks.keys import KEYS
from dtl.tasks.task import Assessment, SourceCheck, Task
from dtl.validation.contributions import contributions, dictionary_use

STRICT = 2.33  # standard errors, which chance exceeds once in a hundred
DRAWS = 5000
TRACKING = 0.7  # a correlation that explains half of the variance
VERDICTS = {"passes": "reliable", "target_labels_suffice": "no_gain"}


class Judgement(NamedTuple):
    verdict: str
    grounds: dict[str, Any]  # the summary's `evidence`


def _calibrated(problem: Problem, scores: FloatArray, truth: FloatArray) -> FloatArray:
    return problem.task.calibrate(scores, truth, scores, problem.source_prior)(scores)


def _held_out_quality(trial: Trial, scores: FloatArray) -> float:
    assert trial.evidence
    truth = trial.evidence.truth
    return trial.problem.task.quality(_calibrated(trial.problem, scores, truth), truth)


def _merit_of_constant(task: Task, truth: FloatArray) -> FloatArray:
    return task.merit(np.broadcast_to(truth.mean(axis=0), truth.shape), truth)


def _beats_constant(task: Task, predicted: FloatArray, evidence: Evidence, errors: float) -> bool:
    gains = task.merit(predicted, evidence.truth) - _merit_of_constant(task, evidence.truth)
    return clearly_positive(gains, evidence.groups, errors)


def _beats(baseline: Blend, trial: Trial, evidence: Evidence, errors: float) -> bool:
    """Compare losses, on labelled rows where there are enough: pairs favour the transfer."""
    problem = trial.problem
    rows = np.isin(evidence.checked_rows, problem.target.labels.rows)
    if rows.sum() < HANDFUL:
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


def _is_informative(task: Task, check: SourceCheck) -> bool:
    """Where one class is large, a model can know much and yet seldom name another."""
    constant = np.broadcast_to(check.truth.mean(axis=0), check.truth.shape)
    gains = task.loss(constant, check.truth) - task.loss(check.predicted, check.truth)
    return clearly_positive(gains, check.evidence.groups, 2)


def _falls_short(trial: Trial, evidence: Evidence, scores: FloatArray) -> bool:
    """Whether the scores do no better than a constant, as on the source they hardly ever would."""
    task, check = trial.problem.task, trial.source_check
    promised = task.merit(check.predicted, check.truth)
    found = task.merit(check.calibration(scores), evidence.truth).mean()
    rng, n_groups = np.random.default_rng(trial.problem.settings.seed), len(set(evidence.groups))
    usual = rng.choice(promised, (DRAWS, n_groups)).mean(axis=1)
    useless = found <= _merit_of_constant(task, evidence.truth).mean()
    return bool(useless and np.mean(usual <= found + 1e-9) < SIGNIFICANCE)


def _survives_handful(trial: Trial, evidence: Evidence, held_out: FloatArray) -> bool:
    """The links' own scores are judged, since the blend has adapted to these rows.

    Scores that are off but still track the labels need only calibrating, which is easier to show.
    """
    links = [trial.candidates[b.name][0] for b in trial.crossed if b.passed and not b.baseline]
    scores = np.mean([each.held_out for each in links], axis=0)
    if not _falls_short(trial, evidence, scores):
        return True
    errors = 1 if correlation(scores, evidence.truth) > TRACKING else 2
    return _beats_constant(trial.problem.task, held_out, evidence, errors)


def _on_evidence(trial: Trial, evidence: Evidence, held_out: FloatArray) -> str:
    """A handful of labels cannot confirm a link that has passed, but can speak against it."""
    problem, task = trial.problem, trial.problem.task
    if trial.has_handful:
        works = _survives_handful(trial, evidence, held_out)
    else:
        works = _beats_constant(task, held_out, evidence, 1)
    if not works:
        return "no_better_than_largest_class"
    if (own := trial.baseline) and not _beats(own, trial, evidence, 2):
        alone = _calibrated(problem, own.held_out, evidence.truth)
        if trial.taught or _beats_constant(task, alone, evidence, STRICT):
            return "target_labels_suffice"
    return "passes"


def _reason(trial: Trial, assessment: Assessment) -> str:
    evidence, held_out = trial.evidence, assessment.held_out
    if any(each.binding and not each.passed for each in trial.found):
        return "link_fails_test"
    if not trial.linked:
        return _without_link(trial, held_out)
    if not _is_informative(trial.problem.task, trial.source_check):
        if evidence is None or not evidence.certain.all():
            return "source_uninformative"
        if not trial.taught:
            reason = _without_link(trial, held_out)
            return "source_uninformative" if reason == "link_fails_test" else reason
    if evidence and held_out is not None:
        return _on_evidence(trial, evidence, held_out)
    return "no_better_than_largest_class" if assessment.facts.get("too_far") else "passes"


def _constant_quality(task: Task, truth: FloatArray) -> float:
    if task.kind == "classes":  # a guess counts as its likeliest class
        return float(np.bincount(truth.argmax(axis=1)).max() / len(truth))
    mean = truth.mean(axis=0, dtype=np.float64)
    return task.quality(np.broadcast_to(mean, truth.shape), truth)


def _candidates(trial: Trial, truth: FloatArray) -> list[dict[str, Any]]:
    weights = dict.fromkeys(trial.baseline.candidates if trial.baseline else (), 0.0)
    weights |= dict(zip(trial.blend.candidates, trial.blend.weights.tolist(), strict=True))
    return [
        {
            "name": each.family,
            "detail": each.detail,
            "weight": weight,
            "correlation": correlation(each.held_out, truth),
            KEYS[trial.problem.task.kind].held_out: _held_out_quality(trial, each.held_out),
        }
        for each, weight in weights.items()
    ]


def _deciding_link(trial: Trial) -> tuple[str, Test]:
    """Pairs if there are any, and else the link that the predictions rest on most."""
    binding = [each for each in trial.found if each.binding]
    return next((b.name, b.test) for b in (*binding, *trial.crossed, *trial.found) if b.test)


def judge(trial: Trial, assessment: Assessment) -> Judgement:
    held_out, task, check = assessment.held_out, trial.problem.task, trial.source_check
    keys, reason = KEYS[task.kind], _reason(trial, assessment)
    sign = -1 if task.measure == "error" else 1
    name, test = _deciding_link(trial)
    verdict = VERDICTS.get(reason, "unreliable")
    grounds = {
        "reason": reason,
        "link": {"alpha": SIGNIFICANCE, "test": name, "p_value": test.p_value, **test.facts},
        keys.source: task.quality(check.predicted, check.truth),
        keys.source_constant: _constant_quality(task, trial.problem.source.labels.targets),
        "held_out": None,
        "estimated_accuracy": None,
        keys.estimate: None,
        "candidates": [],
        "bridges": contributions(trial, lambda scores: sign * _held_out_quality(trial, scores)),
        "dictionary": dictionary_use(trial),
        **assessment.facts,
    }
    if trial.found[0].binding and trial.found[0] not in trial.crossed:
        grounds |= {f"fallback_{b.name}_p_value": b.test.p_value for b in trial.crossed if b.test}
    if (evidence := trial.evidence) and held_out is not None:
        truth, own = evidence.truth, trial.baseline
        grounds["candidates"] = _candidates(trial, truth)
        grounds["held_out"] = {
            "rows": len(truth),
            "groups": len(np.unique(evidence.groups)),
            "with_true_label": int(evidence.certain.sum()),
            keys.held_out: task.quality(held_out, truth),
            keys.constant: _constant_quality(task, truth),
            "target_only": own and _held_out_quality(trial, own.held_out),
        }
        if assessment.estimate and (verdict != "unreliable" or evidence.certain.all()):
            grounds[keys.estimate] = assessment.estimate._asdict()
    return Judgement(verdict, grounds)
