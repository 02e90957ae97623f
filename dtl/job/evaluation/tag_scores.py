"""How well predicted tags match true ones: the figures of `dtl evaluate`, and their words."""

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from dtl.constants import Z
from dtl.inputs.columns.names import listing
from dtl.inputs.labelling.coding import tag_counts
from dtl.job.evaluation.class_scores import Scores, as_records, as_table
from dtl.tasks.tags.f1 import f1_errors, micro_f1
from dtl.tasks.tags.task import Tags

_LISTED = 40  # tags in the printed table


def score_tags(predicted: pd.DataFrame, truth: pd.Series) -> Scores:
    """Score rows of predictions against their true labels. What is undefined is None."""
    cells = truth.to_numpy(object), predicted["tags"].to_numpy(object)
    task = Tags(tuple(sorted(tag_counts(np.concatenate(cells)))))
    true, given = (task.labels(each).targets.astype(np.float64) for each in cells)
    n_true, n_given, hits = (pd.Series(each.sum(axis=0)) for each in (true, given, true * given))
    by_tag = pd.DataFrame({"tag": task.names, "rows": n_true.astype(int)}).assign(
        recall=hits / n_true, precision=hits / n_given, f1=2 * hits / (n_true + n_given)
    )
    areas = [
        roc_auc_score(column, predicted[f"p_{name}"])
        for name, column in zip(task.names, true.T, strict=True)
        if f"p_{name}" in predicted and np.ptp(column)
    ]
    errors, rows = f1_errors(given > 0, true), np.arange(len(true))
    f1 = micro_f1(given > 0, true)
    variance = task.scale.measured(errors, rows, np.ones(len(rows)))[1]
    shares = true.mean(axis=0, keepdims=True)
    return {
        "micro_f1": f1,
        "interval": np.clip(f1 + Z * np.sqrt(variance) * np.array([-1, 1]), 0, 1).tolist(),
        "constant_f1": task.quality(shares, shares),
        "macro_f1": float(by_tag["f1"].mean()) if task.names else None,
        "macro_auc": float(np.mean(areas)) if areas else None,
        "ranked_tags": len(areas),
        "exact_rows": float((true == given).all(axis=1).mean()),
        "unknown_tags": [name for name in task.names if f"p_{name}" not in predicted],
        "tags": as_records(by_tag),
    }


def describe_tags(scores: Scores, n_rows: int) -> tuple[list[str], list[str]]:
    """Return the headline sentences, and the table."""
    (low, high), tags = scores["interval"], scores["tags"]
    if not tags:
        return [f"None of the {n_rows:,} labelled rows has a tag, and none was given one."], []
    lines = [
        f"Micro F1 {scores['micro_f1']:.3f} (95% interval {low:.3f} to {high:.3f}) on {n_rows:,} "
        f"labelled rows; giving all rows the commonest tags scores {scores['constant_f1']:.3f}.",
        f"Macro F1 {scores['macro_f1']:.3f} over {len(tags):,} tags. A share of "
        f"{scores['exact_rows']:.3f} of the rows have exactly their tags.",
    ]
    if scores["macro_auc"] is not None:
        lines.append(f"Macro AUC {scores['macro_auc']:.3f} over {scores['ranked_tags']:,} tags.")
    if unknown := scores["unknown_tags"]:
        lines.append(f"The predictions have no tag {listing(unknown)}; it counts as missed.")
    table = as_table(sorted(tags, key=lambda each: -each["rows"])[:_LISTED])
    more = f"\nThese are the {_LISTED} commonest tags; --json has all." if tags[_LISTED:] else ""
    return lines, [table + more]
