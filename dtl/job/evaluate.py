"""`dtl evaluate`: predictions against however few true labels there are."""

import fsspec
import numpy as np
import pandas as pd
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

from dtl.errors import InputError
from dtl.inputs.labels import read_labels, read_predictions
from dtl.inputs.names import listing
from dtl.settings.domain import DomainSettings
from dtl.settings.loading import absolute


def _joined(predictions: str, settings: DomainSettings) -> tuple[pd.DataFrame, pd.Series, int]:
    """Return the predictions and labels of the ids that have both, and how many labels lack one."""
    url = absolute(predictions)
    filesystem, path = fsspec.url_to_fs(url)
    url += "/predictions.parquet" * filesystem.exists(f"{path}/predictions.parquet")
    predicted = read_predictions(url).drop_duplicates("id").set_index("id")
    ids, labels = read_labels(str(settings.path), settings)
    truth = pd.Series(labels, ids)[labels != ""]
    if not (shared := truth.index.isin(predicted.index)).any():
        raise InputError(
            f"No labelled id of {settings.path} is in {url}. The first has "
            f"{listing(list(truth.index[:3])) or 'none'}; the second {listing(list(predicted.index[:3]))}."
        )
    return predicted.loc[truth.index[shared]], truth[shared], int((~shared).sum())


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
