"""The figures that say which rows to look at: novel ones, and those too doubtful to accept."""

from typing import Any

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from dtl.judge.acceptance import running_precision
from dtl.model.novelty import NOVEL
from dtl.numerics.arrays import FloatArray, dense
from dtl.numerics.drawing import histogram, plain
from dtl.numerics.sampling import sample
from dtl.report.rows import first_ids, predicted_rows
from dtl.tasks.classes.decision import decided_with_confidence
from dtl.transfer import Outcome

MOST_GROUPED, LISTED_GROUPS, IDS_A_GROUP = 1000, 6, 5
PERCENTS = np.arange(5, 101, 5)


def novel_groups(outcome: Outcome) -> dict[str, Any]:
    """Return a histogram of the unlabelled rows' novelty, and the largest groups of novel rows.

    The groups come from average-linkage clustering, cut at the distance between two usual rows.
    """
    target, (values, _, novelty) = outcome.problem.target, outcome.answers
    novel, model, groups = np.flatnonzero(novelty > NOVEL), outcome.model.novelty, []
    rows = sample(novel, MOST_GROUPED, target.seed)
    owners = np.zeros(len(rows), int)
    if model and len(rows) > 1:
        X = dense(model.space.apply(target.encoded(rows)))
        owners = fcluster(linkage(X, "average"), model.usual, "distance")
    names, sizes = np.unique(owners, return_counts=True)
    for name in names[np.argsort(-sizes, kind="stable")][:LISTED_GROUPS]:
        members = rows[owners == name]
        most_novel = members[np.argsort(-novelty[members], kind="stable")][:IDS_A_GROUP]
        groups.append(
            {
                "rows": round(len(members) * len(novel) / len(rows)),
                "class": int(values[members].mean(axis=0).argmax()),
                "ids": first_ids(target, most_novel),
            }
        )
    unlabelled = np.setdiff1d(target.own_rows, target.labels.rows)
    return {"histogram": histogram(novelty[unlabelled]), "groups": groups}


def _at_percents(confidence: FloatArray, right: FloatArray) -> list[float]:
    """Return the precision among the most confident 5%, 10% and so on of the rows."""
    precision = running_precision(confidence, right)[1]
    return plain(precision[np.ceil(PERCENTS * len(precision) / 100).astype(int) - 1])


def precision_curve(outcome: Outcome) -> dict[str, Any] | None:
    """Return the precision at each share of accepted rows, or None if the run is unreliable.

    `expected` follows from the confidences. `found` is measured on the held-out true labels of
    randomly drawn rows, and is empty if those are too few. A run that predicts no row gets None
    too.
    """
    evidence, held_out, rows = outcome.posterior.known, outcome.held_out, predicted_rows(outcome)
    if outcome.judgement.verdict == "unreliable" or not len(rows):
        return None
    costs, found = outcome.model.cutoffs, []
    confidence = decided_with_confidence(outcome.answers.values[rows], costs)[1]
    if (known := evidence.certain & (evidence.weights > 0)).sum() >= len(PERCENTS):
        labels, own = decided_with_confidence(held_out[known], costs)
        found = _at_percents(own, 1.0 * (labels == evidence.truth[known].argmax(axis=1)))
    expected = _at_percents(confidence, confidence)
    return {"percents": PERCENTS.tolist(), "expected": expected, "found": found}


def rare_class_curve(outcome: Outcome) -> dict[str, Any] | None:
    """Return the precision that the probabilities expect of a rare class, at each recall."""
    rare, rows = outcome.judgement.rare, predicted_rows(outcome)
    if rare is None or not (len(rows) and outcome.judgement.grounds["rare_class"]):
        return None
    hits = np.cumsum(-np.sort(-outcome.answers.values[rows, rare]))
    named = np.searchsorted(hits, hits[-1] * PERCENTS / 100).clip(max=len(rows) - 1)
    return {"percents": PERCENTS.tolist(), "expected": plain(hits[named] / (named + 1))}
