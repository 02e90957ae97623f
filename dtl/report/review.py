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
from dtl.transfer import Outcome

MOST_GROUPED, LISTED_GROUPS, IDS_A_GROUP = 1000, 6, 5
PERCENTS = np.arange(5, 101, 5)


def novel_groups(outcome: Outcome) -> dict[str, Any]:
    """Novel rows form a group while they are closer, on average, than two usual rows are."""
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
    return {"histogram": histogram(np.delete(novelty, target.labels.rows)), "groups": groups}


def _at_percents(confidence: FloatArray, right: FloatArray) -> list[float]:
    precision = running_precision(confidence, right)[1]
    return plain(precision[np.ceil(PERCENTS * len(precision) / 100).astype(int) - 1])


def precision_curve(outcome: Outcome) -> dict[str, Any] | None:
    """What the confidences expect, beside what held-out true labels of random rows show."""
    evidence, held_out, rows = outcome.posterior.known, outcome.held_out, predicted_rows(outcome)
    if outcome.judgement.verdict == "unreliable" or not len(rows):
        return None
    confidence, found = outcome.answers.values.max(axis=1)[rows], []
    if (known := evidence.certain & (evidence.weights > 0)).sum() >= len(PERCENTS):
        right = held_out[known].argmax(axis=1) == evidence.truth[known].argmax(axis=1)
        found = _at_percents(held_out[known].max(axis=1), right * 1.0)
    expected = _at_percents(confidence, confidence)
    return {"percents": PERCENTS.tolist(), "expected": expected, "found": found}
