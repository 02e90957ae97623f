"""The labels that a run takes beside the target's own: from `labels`, and its folder's sheets."""

import warnings
from collections.abc import Iterator
from dataclasses import replace

from dtl.errors import InputWarning
from dtl.inputs.labelling.more_labels import LabelTable, MergedLabels, read_label_table
from dtl.job.folder.attempt import input_paths
from dtl.job.folder.own_inputs import given_sheets, outside_labels
from dtl.job.progress import say
from dtl.numerics.arrays import TextArray
from dtl.settings.job import JobSettings
from dtl.store.folder import RunFolder
from dtl.store.sheets import ANALOGY, CHECK_NEXT, PAIR_NEXT, Sheets


def run_sheets(settings: JobSettings) -> Sheets:
    out = str(settings.out)
    given = given_sheets(out, [*input_paths(settings), *settings.labels])
    return replace(RunFolder(out).sheets(), given=given)


def _note(text: str) -> None:
    warnings.warn(text, InputWarning, stacklevel=2)


def _label_tables(settings: JobSettings, sheets: Sheets) -> Iterator[LabelTable]:
    """A check's labels teach only once they are given, since they can then no longer test."""
    teaching = [PAIR_NEXT, CHECK_NEXT] if CHECK_NEXT in sheets.given else [PAIR_NEXT]
    edited = [f"{sheets.url}/{name}" for name in teaching if sheets.edited(name)]
    earlier = [*sheets.earlier(PAIR_NEXT), *sheets.earlier(CHECK_NEXT)]
    outside = outside_labels(settings)
    for path in [*outside, *earlier, *edited]:
        if table := read_label_table(path, settings.target, lenient=path not in outside):
            say(f"{path}: {len(table.ids):,} more labels.")
            yield table
        elif path not in earlier:
            _note(f"{path} has nothing filled in under `label`, so it adds no labels.")


def merged_labels(settings: JobSettings, ids: TextArray, cells: TextArray) -> MergedLabels:
    """Only the lock's holder calls this, once any killed run's outputs are in place."""
    sheets = run_sheets(settings)
    if sheets.has_corrected_analogy() and ANALOGY not in sheets.given:
        _note(
            f"{sheets.url}/{ANALOGY} is edited, so it is kept. Only --dictionary makes use of it."
        )
    tables = list(_label_tables(settings, sheets))
    return MergedLabels(str(settings.target.path), ids, cells, tables, sheets.offered)
