"""The report's figures for labels that are tags."""

from typing import Any

import numpy as np

from dtl.report.rows import checked, predicted_rows
from dtl.tasks.tags.task import Tags
from dtl.transfer import Outcome

MOST_COUNTED = 10  # rows with this many tags or more share the histogram's last bar


def tag_figures(outcome: Outcome, task: Tags) -> dict[str, Any]:
    """Return each tag's held-out precision, recall and F1, and a histogram of tags per row.

    Recall and F1 are None for a tag that less than one held-out row has. That count can be a
    fraction, because a paired row with no label takes the source model's probabilities.
    """
    held, cutoffs = checked(outcome), outcome.model.cutoffs
    said = task.given(held.predicted, cutoffs)
    hits, n_true, n_said = (each.sum(axis=0) for each in (said * held.truth, held.truth, said))
    given = task.given(outcome.answers.values, cutoffs)[predicted_rows(outcome)]
    n_given, shares = given.sum(axis=0), outcome.posterior.leading.crossing.source_prior
    tags = [
        {
            "position": i,
            "given": int(n_given[i]),
            "source_share": float(shares[i]),
            "held_out": float(n_true[i]),
            "precision": float(hits[i] / n_said[i]) if n_said[i] else None,
            "recall": float(hits[i] / n_true[i]) if n_true[i] >= 1 else None,
            "f1": float(2 * hits[i] / (n_true[i] + n_said[i])) if n_true[i] >= 1 else None,
        }
        for i in np.argsort(-shares, kind="stable").tolist()
    ]
    counts = np.bincount(given.sum(axis=1).clip(0, MOST_COUNTED), minlength=2)
    return {
        "side": held.side,
        "guessed": not held.certain.all(),
        "threshold": float(cutoffs[0]),
        "each": tags,
        "rows_by_count": counts.tolist(),
    }
