"""`dtl evaluate`: predictions against however few true labels there are."""

import json
import posixpath

import numpy as np
import pandas as pd
import pyarrow as pa

from dtl.errors import InputError, without_url_secrets
from dtl.inputs.columns.names import fold, listing, quoted
from dtl.inputs.labelling.answers import read_labels, read_predictions
from dtl.inputs.labelling.coding import tag_counts
from dtl.inputs.labelling.labels import positions
from dtl.inputs.labelling.more_labels import LabelTable, read_sheet
from dtl.inputs.links.pairs import find_ids
from dtl.job.evaluation.class_scores import describe_classes, score_classes
from dtl.job.evaluation.number_scores import describe_numbers, score_numbers
from dtl.job.evaluation.tag_scores import describe_tags, score_tags
from dtl.job.folder.belonging import refuse_other_rows
from dtl.job.folder.given_labels import given_ids
from dtl.numerics.arrays import BoolArray
from dtl.settings.domain import DomainSettings
from dtl.settings.paths import absolute
from dtl.store.files import locate
from dtl.store.folder import RunFolder

_NOT_RANDOM = (
    "Rows with a `score` are not a simple random sample, so these figures may not hold for the "
    "whole target. Run the job again: it weights the checked rows to estimate for the whole target."
)
_SCORING = {
    "classes": (score_classes, describe_classes),
    "tags": (score_tags, describe_tags),
    "number": (score_numbers, describe_numbers),
}


def _predictions_file(path: str) -> str:
    url = absolute(path)
    filesystem, inner = locate(url)
    in_folder = filesystem.exists(f"{inner}/predictions.parquet")
    return f"{url}/predictions.parquet" if in_folder else url


def _joined(
    url: str, predicted: pd.DataFrame, settings: DomainSettings, notes: list[str]
) -> tuple[pd.DataFrame, pd.Series, int]:
    """Return the predictions and labels of the ids that have both, and how many labels lack one."""
    path = str(settings.path)
    true = read_labels(path, settings)
    ids, labels = predicted["id"].to_numpy(object), true["labels"]
    if "ids" in true:
        rows = find_ids(true["ids"], ids)
    elif np.array_equal(ids, np.arange(len(labels)).astype(str)):
        rows = np.arange(len(labels))
        notes.append(
            f"{path} has no column {settings.id_column!r}, so its rows are matched by position. "
            "If they are in another order, name its ids with --set id_column=NAME."
        )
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


def _refuse_stale_sheet(url: str, sheet: LabelTable) -> None:
    """Raise if the sheet showed other rows under its ids than the run's folder has on record."""
    folder, name = posixpath.split(url)
    if name.startswith("predictions.") and (shown := RunFolder(folder).sheets().shown):
        refuse_other_rows(sheet, {}, lambda ids, _: [shown.get(each, {}) for each in ids])


def _misspelt(predicted: pd.DataFrame, truth: pd.Series, task: str) -> list[str]:
    """Return a warning for each true label that differs from a predicted one only in spelling."""
    names = [column.removeprefix("p_") for column in predicted if column.startswith("p_")]
    spellings = {fold(name): name for name in names}
    true = tag_counts(truth) if task == "tags" else truth.unique()
    return [
        f"The label {quoted(name)} is scored as different from {quoted(alike)}. Spell it "
        f"{quoted(alike)}, as the predictions do."
        for name in true
        if name not in names and (alike := spellings.get(fold(name)))
    ]


def _given_rows(url: str, ids: pd.Series, path: str) -> BoolArray | None:
    """Return which of these rows the run had the label of, or None if that cannot be known."""
    if (known := given_ids(url)) is None:
        return None
    given = positions(ids.to_numpy(object), pa.array(known, pa.large_string())) >= 0
    if given.all():
        raise InputError(
            f"The run was given the label of all {len(ids):,} rows of {path} that it predicts, so "
            "they cannot test it. Label some other target rows, chosen at random. If they are its "
            "check, the run has scored them itself: see `evidence.checked` in summary.json."
        )
    return given


def _left_out(n_given: int | None, n_unmatched: int) -> list[str]:
    """Return the lines that say which labelled rows are not scored, and why."""
    lines = []
    if n_given is None:
        lines.append(
            "Whether the run was given any of these labels cannot be known from this file, so none "
            "is left out. Any that it was given make the figures too high."
        )
    elif n_given:
        lines.append(f"{n_given:,} rows are left out, since the run was given their labels.")
    if n_unmatched:
        lines.append(f"{n_unmatched:,} labelled ids have no prediction, and are left out.")
    return lines


def evaluate(predictions: str, settings: DomainSettings, as_json: bool = False) -> str:
    """Return the scores to print, for the predictions against the labels in `settings.path`."""
    url = _predictions_file(predictions)
    task, predicted = read_predictions(url)
    if "task" in settings.model_fields_set and settings.task != task:
        raise InputError(f"{url} has predictions of the task `{task}`. Leave out `task`.")
    settings, (score, describe) = settings.model_copy(update={"task": task}), _SCORING[task]
    notes: list[str] = []
    predicted, truth, n_unmatched = _joined(url, predicted, settings, notes)
    if (sheet := read_sheet(str(settings.path), settings)) is not None:
        _refuse_stale_sheet(url, sheet)
        notes += [_NOT_RANDOM] if sheet.scored.any() else []
    n_given, whole = None, None
    if (given := _given_rows(url, predicted["id"], str(settings.path))) is not None:
        whole = score(predicted, truth) if given.any() else None
        predicted, truth, n_given = predicted[~given], truth[~given], int(given.sum())
    scores = score(predicted, truth)
    notes += _misspelt(predicted, truth, task) + _left_out(n_given, n_unmatched)
    if whole and n_given:
        n_rows = len(truth) + n_given
        notes.append(
            "Each round leaves out other rows, and pair_next.csv takes the hardest, so the rest "
            f"score higher. So compare rounds on all {n_rows:,} rows, given ones included: "
            + describe(whole, n_rows)[0][0]
        )
    if as_json:
        left_out = {"given": n_given, "no_prediction": n_unmatched}
        found = {
            "rows": len(truth),
            "left_out": left_out,
            **scores,
            "with_given_rows": whole,
            "warnings": [without_url_secrets(note) for note in notes],
        }
        return json.dumps(found, indent=2)
    headlines, tables = describe(scores, len(truth))
    return "\n\n".join(["\n".join([*headlines, *notes]), *tables])
