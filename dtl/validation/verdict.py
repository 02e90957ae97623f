"""Whether a transfer can be trusted, and the figures that say so."""

from typing import Any

import numpy as np

from dtl.bridges.bridge import Trial
from dtl.learners.candidates import Blend
from dtl.learners.maths.fits import agreement
from dtl.numerics.arrays import BoolArray, FloatArray
from dtl.problem import Evidence, Problem
from dtl.tasks.calibration import calibrate
from dtl.validation.estimate import (
    Estimate,
    clearly_positive,
    estimate_accuracy,
    gains_over_largest_class,
)

SIGNIFICANCE = 0.01
ENOUGH_LABELS = 30  # to compare with the target's own labels on labelled rows alone


def _accuracy(scores: FloatArray, truth: FloatArray) -> float:
    return float(np.mean(scores.argmax(axis=1) == truth.argmax(axis=1)))


def has_true_label(problem: Problem, evidence: Evidence) -> BoolArray:
    """Which checked rows have a label of their own, or a labelled source row as their pair."""
    known = problem.target.labels[evidence.checked_rows] >= 0
    if (links := problem.links) is not None:
        known |= np.isin(evidence.checked_rows, links[1][problem.source.labels[links[0]] >= 0])
    return known


def source_accuracy(trial: Trial) -> float:
    return _accuracy(*trial.source_check)


def estimated(problem: Problem, trial: Trial, evidence: Evidence, held_out: FloatArray) -> Estimate:
    labelled = has_true_label(problem, evidence)
    documents = problem.source.codebook.like_counts and problem.target.codebook.like_counts
    return estimate_accuracy(held_out, evidence.truth, labelled, source_accuracy(trial), documents)


def _link(problem: Problem, trial: Trial) -> dict[str, Any]:
    link: dict[str, Any] = {"alpha": SIGNIFICANCE}
    if trial.pair_test and problem.links:
        p_value, statistic, null = trial.pair_test
        link |= {"test": "pairs", "p_value": p_value, "pairs": len(problem.links[0])}
        link |= {"statistic": statistic, "null_99": float(np.quantile(null, 1 - SIGNIFICANCE))}
    elif trial.analogy:
        link |= {"test": "analogy", "p_value": trial.analogy.p_value}
        link |= {"matches": len(trial.analogy.confidence), "statistic": trial.analogy.similarity}
    return link


def _calibrated(problem: Problem, scores: FloatArray, truth: FloatArray) -> FloatArray:
    return calibrate(scores, truth, scores, problem.source_prior)(scores)


def _gains_over_own(problem: Problem, evidence: Evidence, blend: Blend, own: Blend) -> bool:
    """Compare Brier scores, on labelled rows where there are enough: pairs favour the transfer."""
    rows = problem.target.labels[evidence.checked_rows] >= 0
    rows |= rows.sum() < ENOUGH_LABELS
    truth = evidence.truth[rows]
    with_transfer, without = (
        np.square(_calibrated(problem, each.held_out[rows], truth) - truth).sum(axis=1)
        for each in (blend, own)
    )
    return clearly_positive(without - with_transfer, 2)


def _reason(problem: Problem, trial: Trial, held_out: FloatArray | None) -> str:
    if _link(problem, trial)["p_value"] > SIGNIFICANCE:
        return "link_fails_test"
    uses_source_model = trial.evidence is None or not has_true_label(problem, trial.evidence).all()
    if uses_source_model and not clearly_positive(gains_over_largest_class(*trial.source_check), 2):
        return "source_uninformative"
    if trial.evidence and held_out is not None:
        if not clearly_positive(gains_over_largest_class(held_out, trial.evidence.truth), 1):
            return "no_better_than_largest_class"
        own = trial.target_only
        if own and not _gains_over_own(problem, trial.evidence, trial.blend, own):
            return "target_labels_suffice"
    return "passes"


def _candidates(problem: Problem, trial: Trial, truth: FloatArray) -> list[dict[str, Any]]:
    weights = dict.fromkeys(trial.target_only.candidates if trial.target_only else (), 0.0)
    weights |= dict(zip(trial.blend.candidates, trial.blend.weights.tolist(), strict=True))
    return [
        {
            "name": each.family,
            "detail": each.detail,
            "weight": weight,
            "correlation": agreement(each.held_out, truth),
            "agreement": _accuracy(_calibrated(problem, each.held_out, truth), truth),
        }
        for each, weight in weights.items()
    ]


def judge(
    problem: Problem, trial: Trial, held_out: FloatArray | None
) -> tuple[str, dict[str, Any]]:
    """Return the verdict and its grounds. `held_out` has the checked rows' final probabilities."""
    reason = _reason(problem, trial, held_out)
    verdict = {"passes": "reliable", "target_labels_suffice": "no_gain"}.get(reason, "unreliable")
    grounds = {
        "reason": reason,
        "link": _link(problem, trial),
        "source_accuracy": source_accuracy(trial),
        "source_largest_class": float(problem.source_prior.max()),
        "held_out": None,
        "estimated_accuracy": None,
        "candidates": [],
    }
    if trial.pair_test and trial.analogy:
        grounds["fallback_analogy_p_value"] = trial.analogy.p_value
    if (evidence := trial.evidence) and held_out is not None:
        truth, own = evidence.truth, trial.target_only
        labelled = int(has_true_label(problem, evidence).sum())
        grounds["candidates"] = _candidates(problem, trial, truth)
        grounds["held_out"] = {
            "rows": len(truth),
            "with_true_label": labelled,
            "agreement": _accuracy(held_out, truth),
            "largest_class": float(np.bincount(truth.argmax(axis=1)).max() / len(truth)),
            "target_only": own and _accuracy(_calibrated(problem, own.held_out, truth), truth),
        }
        if verdict != "unreliable" or labelled == len(truth):
            grounds["estimated_accuracy"] = estimated(problem, trial, evidence, held_out)._asdict()
    return verdict, grounds
