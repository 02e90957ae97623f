"""How well predicted classes match true ones: the figures of `dtl evaluate`, and their words."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

from dtl.inputs.columns.names import listing

Scores = dict[str, Any]
_SHARES = (0.1, 0.25, 0.5, 0.75, 0.9, 1.0)
_MOST_CONFUSIONS = 5


def score_classes(predicted: pd.DataFrame, truth: pd.Series) -> Scores:
    """Score rows of predictions against their true labels. What is undefined is None."""
    right, sizes = predicted["label"] == truth, truth.value_counts().sort_index()
    known = [name for name in sizes.index if f"p_{name}" in predicted]
    ranked = known if len(sizes) > 1 else []
    areas = [roc_auc_score(truth == name, predicted[f"p_{name}"]) for name in ranked]
    by_class = _by_class(predicted["label"], truth)
    wrong = pd.DataFrame({"true": truth, "predicted": predicted["label"]})[~right]
    confusions = wrong.groupby(["true", "predicted"]).size().nlargest(_MOST_CONFUSIONS)
    return {
        "accuracy": float(right.mean()),
        "interval": share_interval(right),
        "largest_class_share": float(sizes.max() / len(truth)),
        "macro_f1": float(by_class["f1"].mean()),
        "macro_auc": float(np.mean(areas)) if areas else None,
        "unknown_classes": [name for name in sizes.index if name not in known],
        "classes": as_records(by_class),
        "confusions": as_records(confusions.reset_index(name="rows")),
        "precision_by_share": _precision_by_share(_confidence(predicted), right),
        "accepted": _accepted(predicted["accepted"], right) if "accepted" in predicted else None,
    }


def describe_classes(scores: Scores, n_rows: int) -> tuple[list[str], list[str]]:
    """Return the headline sentences, and the tables."""
    low, high = scores["interval"]
    lines = [
        f"Accuracy {scores['accuracy']:.3f} (95% interval {low:.3f} to {high:.3f}) on {n_rows:,} "
        "labelled rows; always predicting the largest class gives "
        f"{scores['largest_class_share']:.3f}.",
        f"Macro F1 {scores['macro_f1']:.3f} over {len(scores['classes'])} classes.",
    ]
    unknown = scores["unknown_classes"]
    if scores["macro_auc"] is not None:
        n_ranked = sum(each["rows"] > 0 for each in scores["classes"]) - len(unknown)
        lines.append(f"Macro AUC {scores['macro_auc']:.3f} over {n_ranked} classes.")
    if accepted := scores["accepted"]:
        lines.append(_describe_accepted(accepted))
    if unknown:
        lines.append(
            f"The predictions have no class {listing(unknown)}; those rows count as wrong."
        )
    tables = [as_table(scores["classes"])]
    if scores["confusions"]:
        tables.append(f"The commonest confusions:\n{as_table(scores['confusions'])}")
    tables.append(f"Accepting the most confident rows:\n{as_table(scores['precision_by_share'])}")
    return lines, tables


def share_interval(right: pd.Series) -> list[float]:
    """Return Wilson's 95% interval for the share of True values."""
    ends = binomtest(int(right.sum()), len(right)).proportion_ci(method="wilson")
    return [float(end) for end in ends]


def _by_class(labels: pd.Series, truth: pd.Series) -> pd.DataFrame:
    """Return each class's rows, recall, precision and F1.

    A class that is predicted but never true has an F1 of 0, as in scikit-learn.
    """
    counts = {"true": truth, "said": labels, "right": truth[labels == truth]}
    table = pd.DataFrame({key: names.value_counts() for key, names in counts.items()})
    true, said, right = (table[key].fillna(0).astype(int).sort_index() for key in counts)
    figures = {"recall": right / true, "precision": right / said, "f1": 2 * right / (true + said)}
    return pd.DataFrame({"rows": true, **figures}).rename_axis("class").reset_index()


def _confidence(predicted: pd.DataFrame) -> pd.Series:
    if "confidence" in predicted:
        return predicted["confidence"]
    return predicted.filter(regex="^p_").max(axis=1)


def _precision_by_share(confidence: pd.Series, right: pd.Series) -> list[Scores]:
    """Return the precision among the most confident rows, for several shares of the rows.

    Rows of equal confidence are accepted together, since no threshold could separate them.
    """
    falling = np.sort(confidence.to_numpy())[::-1]
    thresholds = {float(falling[max(round(share * len(falling)), 1) - 1]) for share in _SHARES}
    return [
        {"confidence": threshold, **_precision(confidence >= threshold, right)}
        for threshold in sorted(thresholds, reverse=True)
    ]


def _precision(taken: pd.Series, right: pd.Series) -> Scores:
    precision = float(right[taken].mean()) if taken.any() else None
    return {"rows": int(taken.sum()), "share": float(taken.mean()), "precision": precision}


def _accepted(flags: pd.Series, right: pd.Series) -> Scores:
    taken = flags.astype(bool)
    interval = share_interval(right[taken]) if taken.any() else None
    return {**_precision(taken, right), "interval": interval}


def _describe_accepted(accepted: Scores) -> str:
    if not accepted["rows"]:
        return "None of these rows is `accepted`."
    low, high = accepted["interval"]
    return (
        f"Precision {accepted['precision']:.3f} (95% interval {low:.3f} to {high:.3f}) on the "
        f"{accepted['rows']:,} `accepted` rows, a share of {accepted['share']:.3f}."
    )


def as_records(table: pd.DataFrame) -> list[Any]:
    return table.astype(object).where(table.notna(), None).to_dict("records")


def as_table(records: list[Scores]) -> str:
    return pd.DataFrame(records, dtype=object).map(_cell).to_string(index=False)


def _cell(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:.3f}"
    text = str(value)
    return text if text.isprintable() else repr(text)  # a terminal would obey a control character
