"""`dtl evaluate`: predictions against however few true labels there are."""

import numpy as np
import pandas as pd
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

from dtl.errors import InputError
from dtl.inputs.answers import read_labels, read_predictions
from dtl.inputs.names import listing
from dtl.inputs.pairs import find_ids
from dtl.settings.domain import DomainSettings
from dtl.settings.loading import absolute
from dtl.store.files import locate


def _joined(predictions: str, settings: DomainSettings) -> tuple[pd.DataFrame, pd.Series, int]:
    """Return the predictions and labels of the ids that have both, and how many labels lack one."""
    url, path = absolute(predictions), str(settings.path)
    filesystem, inner = locate(url)
    if filesystem.exists(f"{inner}/predictions.parquet"):
        url += "/predictions.parquet"
    predicted, true = read_predictions(url), read_labels(path, settings)
    ids, labels = predicted["id"].to_numpy(object), true["labels"]
    if "ids" in true:
        rows = find_ids(true["ids"], ids)
    elif np.array_equal(ids, np.arange(len(labels)).astype(str)):
        rows = np.arange(len(labels))
    else:  # numbering its rows from 0 could match the wrong ids
        raise InputError(
            f"{path} has no ids, so it must hold one label for each of the rows numbered from 0. "
            f"It has {len(labels):,} rows, and {url} has {len(ids):,}, with the ids "
            f"{listing(ids[:3].tolist())}. Add a column `id`, or name one with `id_column`."
        )
    known = labels != ""
    if not (shared := known & (rows >= 0)).any():
        raise InputError(
            f"No labelled id of {path} is in {url}. The first has "
            f"{listing(true['ids'][known][:3].tolist())}; the second {listing(ids[:3].tolist())}."
        )
    matched = predicted.iloc[rows[shared]].reset_index(drop=True)
    return matched, pd.Series(labels[shared]), int(known.sum() - shared.sum())


def evaluate(predictions: str, settings: DomainSettings) -> str:
    """Return what to print."""
    predicted, truth, unmatched = _joined(predictions, settings)
    right, sizes = predicted["label"] == truth, truth.value_counts().sort_index()
    low, high = binomtest(int(right.sum()), len(right)).proportion_ci(method="wilson")
    lines = [
        f"Accuracy {right.mean():.3f} (95% interval {low:.3f} to {high:.3f}) on {len(right):,} "
        f"labelled rows; the largest class has {sizes.max() / len(right):.3f}."
    ]
    known = [name for name in sizes.index if f"p_{name}" in predicted]
    if known and len(sizes) > 1:
        areas = [roc_auc_score(truth == name, predicted[f"p_{name}"]) for name in known]
        lines.append(f"Macro AUC {np.mean(areas):.3f} over {len(known)} classes.")
    if strange := [name for name in sizes.index if name not in known]:
        lines.append(
            f"The predictions have no class {listing(strange)}; those rows count as wrong."
        )
    if unmatched:
        lines.append(f"{unmatched:,} labelled ids have no prediction, and are left out.")
    by_class = {
        "rows": sizes,
        "recall": right.groupby(truth).mean(),
        "precision": right.groupby(predicted["label"]).mean().reindex(sizes.index),
    }
    table = pd.DataFrame(by_class).rename_axis("class").reset_index()
    return "\n".join([*lines, "", table.to_string(index=False, float_format="%.3f", na_rep="-")])
