"""Whether a transfer can be trusted. Each verdict but `unchecked` takes evidence of its own."""

from typing import NamedTuple

import numpy as np

from dtl.constants import LEAST_SKILL, MATERIAL, Z
from dtl.evidence import Evidence, Origin
from dtl.judge.comparison import Shown, compare_with_constant
from dtl.judge.estimate import FEWEST_ROWS, Assessment
from dtl.judge.rare_class import ranking_of
from dtl.numerics.arrays import BoolArray, FloatArray, IntArray
from dtl.tasks.estimate import Errors, Estimate, effective_rows, sampled
from dtl.tasks.task import SourceCheck, Task

VERDICTS = {
    "passes": "reliable",
    "ranks_rare_class": "reliable",
    "target_labels_suffice": "no_gain",
    "too_few_target_rows": "unchecked",
    "link_fails_test": "unreliable",
    "source_uninformative": "unreliable",
    "no_better_than_largest_class": "unreliable",
}


class Case(NamedTuple):
    """Everything that the verdict depends on, except a check."""

    linked: bool  # some link from a source is not refuted
    pairs_refuted: bool  # the user's pairs are refuted, and no source without pairs has a link
    source: SourceCheck
    known: Evidence
    assessment: Assessment
    without_sources: FloatArray | None  # the known rows' predictions from the labels alone
    error: Estimate
    in_batch: BoolArray  # marks the known rows that count: those of another batch show nothing


def _gain_interval(
    task: Task, predicted: FloatArray, rival: FloatArray, truth: FloatArray, groups: IntArray
) -> tuple[float, float]:
    """Return a confidence interval for the gain in a proper loss over the `rival` predictions.

    The gain is a share of a constant guess's loss. By the rule of three, the upper end allows for
    three rows with the whole gain, which a sample may have missed (Hanley and Lippman-Hand 1983).
    """
    ones, constant = np.ones(len(truth)), np.broadcast_to(truth.mean(axis=0), truth.shape)
    gains = task.loss(np.broadcast_to(rival, truth.shape), truth) - task.loss(predicted, truth)
    value, variance = sampled(
        Errors.plain(gains / (task.loss(constant, truth).mean() or 1)), groups, ones
    )
    reach = Z * float(np.sqrt(variance))
    return value - reach, value + max(reach, 3 / effective_rows(groups, ones))


def _adds_nothing(
    task: Task, predicted: FloatArray, rival: FloatArray, truth: FloatArray, groups: IntArray
) -> bool:
    """Return whether a material gain over the rival is ruled out.

    A rival that is nearly perfect leaves little to gain. So a significant gain also counts as
    material if it is a material share of the rival's own loss.
    """
    low, high = _gain_interval(task, predicted, rival, truth, groups)
    ours, theirs = (task.loss(each, truth).mean() for each in (predicted, rival))
    return bool(high < MATERIAL and (low <= 0 or ours > (1 - MATERIAL) * theirs))


def _shown(task: Task, case: Case, predicted: FloatArray, rows: BoolArray) -> Shown:
    """Return whether the predictions beat a constant on some known rows, at the target's mix."""
    found = case.assessment.found
    if not (rows := rows & case.in_batch & (found.weights > 1e-9)).any():
        return Shown.TOO_FEW_ROWS
    sample = found.truth[rows], found.cutoffs, case.known.groups[rows], found.weights[rows]
    return compare_with_constant(task, predicted[rows], *sample).shown


def reason_for(task: Task, case: Case) -> str:
    """Return the key in `VERDICTS` of the first reason that applies."""
    source, known, held_out = case.source, case.known, case.assessment.held_out
    is_random = known.origins == Origin.LABEL
    labelled = is_random | (known.origins == Origin.REQUESTED)
    by_labels = _shown(task, case, held_out, is_random)
    if by_labels is not Shown.BEATS_CONSTANT and case.pairs_refuted:
        return "link_fails_test"
    if labelled.sum() < FEWEST_ROWS:  # too few to stand in for a source
        if not case.linked:
            return "link_fails_test"
        guess, groups = source.truth.mean(axis=0), source.evidence.groups
        low, high = _gain_interval(task, source.predicted, guess, source.truth, groups)
        if low <= 0 and high < MATERIAL:
            return "source_uninformative"

    shown = by_labels
    if shown is Shown.TOO_FEW_ROWS and not case.assessment.overruled:
        shown = _shown(task, case, held_out, known.weights > 0)  # with the lent labels too
    constant = case.assessment.constant
    if shown is Shown.NOT_FAIR and case.error.low > (1 - LEAST_SKILL) * constant:
        # Labels may be no better than a constant's, where probabilities or values still know much.
        truth, groups = known.truth[rows := known.weights > 0], known.groups[rows]
        if _gain_interval(task, held_out[rows], truth.mean(axis=0), truth, groups)[0] <= 0:
            return "no_better_than_largest_class"
    # The estimate also allows for the rows that the known ones do not stand for.
    is_shown = shown is Shown.BEATS_CONSTANT and case.assessment.basis != "expectation"
    if not (is_shown and case.error.high < constant):
        return "too_few_target_rows"
    if (alone := case.without_sources) is not None:
        compared = (
            held_out[labelled],
            alone[labelled],
            known.truth[labelled],
            known.groups[labelled],
        )
        if _adds_nothing(task, *compared) and _shown(task, case, alone, is_random) is shown:
            return "target_labels_suffice"
    return "passes"


def with_ranking(reason: str, case: Case, rare: int) -> tuple[str, float | None]:
    """Return the reason, revised by how well the rare class is ranked, and any measured AUC.

    A good ranking counts only if the randomly drawn known rows represent nearly all of the target.
    """
    assessment, found = case.assessment, case.assessment.found
    rows = case.in_batch & (found.weights > 1e-9)
    if found.truth[rows, rare].sum() < FEWEST_ROWS / 2:
        return reason, None
    sample = found.truth[rows, rare], case.known.groups[rows], found.weights[rows]
    auc, shown = ranking_of(assessment.held_out[rows, rare], *sample)
    if reason not in ("too_few_target_rows", "no_better_than_largest_class"):
        return reason, auc
    is_sound = assessment.basis != "expectation" and not assessment.overruled
    if shown is Shown.BEATS_CONSTANT and is_sound and found.reach > 1 - MATERIAL:
        return "ranks_rare_class", auc
    return reason if shown is Shown.NOT_FAIR else "too_few_target_rows", auc
