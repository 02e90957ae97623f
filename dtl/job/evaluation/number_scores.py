"""How well predicted numbers match true ones: the figures of `dtl evaluate`, and their words."""

import numpy as np
import pandas as pd

from dtl.inputs.labelling.coding import as_values
from dtl.job.evaluation.class_scores import Scores, share_interval
from dtl.judge.bounds import error_interval, worst_square
from dtl.tasks.estimate import Errors

FEWEST_ROWS = 2  # for an interval of the error


def score_numbers(predicted: pd.DataFrame, truth: pd.Series) -> Scores:
    """Score rows of predictions against their true labels. What is undefined is None."""
    true = as_values(truth.to_numpy(object))
    errors = predicted["value"].to_numpy() - true
    inside = (predicted["low"] <= true) & (true <= predicted["high"])
    squares = np.square(errors)
    alike = np.arange(len(true)), np.ones(len(true))  # each row is a group, and of equal weight
    found = error_interval(Errors.plain(squares), *alike, worst_square(squares, true))
    error, *ends = np.sqrt(found).tolist()
    return {
        "error": error,
        "interval": ends if len(errors) >= FEWEST_ROWS else None,
        "constant_error": float(true.std()),
        "r2": float(1 - error**2 / true.var()) if np.ptp(true) else None,
        "mean_absolute_error": float(np.abs(errors).mean()),
        "bias": float(errors.mean()),
        "inside": float(inside.mean()),
        "inside_interval": share_interval(inside),
        "mean_width": float((predicted["high"] - predicted["low"]).mean()),
    }


def describe_numbers(scores: Scores, n_rows: int) -> tuple[list[str], list[str]]:
    """Return the headline sentences, and no table."""
    ends, (low, high) = scores["interval"], scores["inside_interval"]
    doubt = f" (95% interval {ends[0]:.4g} to {ends[1]:.4g})" if ends else ""
    explained = "" if scores["r2"] is None else f"R² {scores['r2']:.3f}. "
    lines = [
        f"Root mean squared error {scores['error']:.4g}{doubt} on {n_rows:,} labelled rows; "
        f"always predicting their mean gives {scores['constant_error']:.4g}.",
        f"{explained}Mean absolute error {scores['mean_absolute_error']:.4g}. On average the "
        f"values are {abs(scores['bias']):.4g} too {'high' if scores['bias'] > 0 else 'low'}.",
        f"The 90% intervals cover {scores['inside']:.3f} of the labels (95% interval {low:.3f} to "
        f"{high:.3f}), and are {scores['mean_width']:.4g} wide.",
    ]
    return lines, []
