"""Target labels from outside the target table: from `--labels`, and the folder's sheets."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace

from dtl.errors import InputWarning
from dtl.inputs.labelling.more_labels import LabelTable, MergedLabels, read_label_table
from dtl.inputs.links.pairs import find_ids
from dtl.job.folder.attempt import input_paths
from dtl.job.folder.belonging import Look, other_rows, refuse_other_rows
from dtl.job.folder.overwrites import lies_in
from dtl.job.folder.own_inputs import given_sheets, outside_labels
from dtl.job.progress import say
from dtl.numerics.arrays import TextArray
from dtl.settings.job import JobSettings
from dtl.store.files import names_in
from dtl.store.folder import RunFolder
from dtl.store.secrets import redacted_settings
from dtl.store.sheets import ANALOGY, CHECK_NEXT, PAIR_NEXT, Sheets


def run_sheets(settings: JobSettings) -> Sheets:
    """Return the record of the folder's sheets, noting which of them this job has as inputs."""
    out = str(settings.out)
    given = given_sheets(out, [*input_paths(settings), *settings.labels])
    return replace(RunFolder(out).sheets(), given=given)


def _note(text: str) -> None:
    warnings.warn(text, InputWarning, stacklevel=2)


def _label_tables(settings: JobSettings, sheets: Sheets) -> Iterator[LabelTable]:
    """Yield each table of labels to train on.

    check_next.csv is among them only if it is given with `--labels`, since labels that train the
    model can no longer test it.
    """
    teaching = [PAIR_NEXT, CHECK_NEXT] if CHECK_NEXT in sheets.given else [PAIR_NEXT]
    edited = [f"{sheets.url}/{name}" for name in teaching if sheets.edited(name)]
    earlier = [*sheets.earlier(PAIR_NEXT), *sheets.earlier(CHECK_NEXT)]
    outside = outside_labels(settings)
    for path in [*outside, *earlier, *edited]:
        if table := read_label_table(path, settings.target, own=path not in outside):
            say(f"{path}: {len(table.ids):,} more labels.")
            yield table
        elif path not in earlier:
            _note(f"{path} has nothing filled in under `label`, so it adds no labels.")


def filled_check(settings: JobSettings, sheets: Sheets) -> LabelTable | None:
    """Return the filled rows of check_next.csv; None if it has none, or is used to train."""
    if CHECK_NEXT in sheets.given or not sheets.edited(CHECK_NEXT):
        return None
    return read_label_table(f"{sheets.url}/{CHECK_NEXT}", settings.target, own=True)


def _note_unused_edits(settings: JobSettings, sheets: Sheets) -> None:
    if sheets.has_corrected_analogy() and ANALOGY not in sheets.given:
        _note(
            f"{sheets.url}/{ANALOGY} is edited, so it is kept. To use it, give it as --dictionary."
        )
    stems = tuple(name.removesuffix(".csv") for name in (PAIR_NEXT, CHECK_NEXT))
    for name in sorted(names_in(sheets.url) - {PAIR_NEXT, CHECK_NEXT}):
        path = f"{sheets.url}/{name}"
        if name.startswith(stems) and not any(lies_in(path, each) for each in settings.labels):
            _note(f"{path} is not read. To use its labels, add --labels {path}")


def _note_dropped_files(settings: JobSettings) -> None:
    """Warn of label files that the last run had and this one lacks. They are never copied."""
    last = (RunFolder(str(settings.out)).result() or {}).get("settings", {})
    given = redacted_settings(settings.model_dump(mode="json"))["labels"]
    then = {"labels": last.get("labels", ()), "out": last.get("out")}
    for path in outside_labels(settings.model_copy(update=then)):
        if not any(lies_in(path, each) for each in given):
            _note(
                f"The last run in this folder had the labels in {path}, and this one does not. "
                f"To keep them, add --labels {path}"
            )


def label_tables(settings: JobSettings) -> tuple[list[LabelTable], LabelTable | None]:
    """Return the tables of labels to train on, and the filled rows of the check, if any.

    Only the lock's holder calls this, after it has moved any killed run's outputs into place.
    """
    sheets = run_sheets(settings)
    _note_unused_edits(settings, sheets)
    _note_dropped_files(settings)
    return list(_label_tables(settings, sheets)), filled_check(settings, sheets)


def merged_labels(
    settings: JobSettings,
    ids: TextArray,
    cells: TextArray,
    tables: Sequence[LabelTable],
    check: LabelTable | None,
    look: Look,
) -> MergedLabels:
    """Return the target's label `cells`, with the labels of the `tables` filled in by id.

    Raise if a sheet, or the check, was filled in for other rows than the target now has.
    """
    sheets = run_sheets(settings)
    if check and (find_ids(check.ids, ids) < 0).all():
        raise other_rows(f"{check.columns.path} has no labelled id that is in the target")
    for table in filter(None, [*tables, check]):
        if table.is_sheet:
            refuse_other_rows(table, sheets.shown, look)
    return MergedLabels(str(settings.target.path), ids, cells, tables, sheets.offered)
