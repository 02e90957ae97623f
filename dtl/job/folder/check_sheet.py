"""Keeps check_next.csv a random sample of the present target from run to run, and extends it."""

import csv
import io
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from dtl.inputs.labelling.more_labels import LabelTable
from dtl.inputs.links.pairs import find_ids
from dtl.inputs.spreadsheet import to_csv
from dtl.job.folder.given_labels import given_ids
from dtl.job.folder.sheet_cells import SheetCells
from dtl.job.notes import tell
from dtl.judge.draw import FAVOURED_SHARE, continued, first_draw, interleaved, random_order
from dtl.labels import Draw, Labels
from dtl.numerics.arrays import BoolArray, IntArray, TextArray
from dtl.problem import Problem
from dtl.settings.job import JobSettings
from dtl.store.files import locate
from dtl.store.folder import RunFolder
from dtl.tasks.task import Task

# A sheet is taken for the recorded one if this share of its rows is in the record. A sheet lists at
# most half of the target, so an unrelated sheet has at most about half of its rows there.
MOSTLY = 3 / 4


def recipe(settings: JobSettings) -> list[Any]:
    """Return the settings that decide the order of a new sheet."""
    target = settings.target
    return [settings.seed, target.group_column, target.batch_column, settings.costs]


def _could_be_drawn(folder: RunFolder, ids: TextArray) -> BoolArray:
    """Return a mask of the `ids` that were unlabelled target rows in the folder's last run."""
    filesystem, path = locate(url := f"{folder.url}/predictions.parquet")
    try:
        with filesystem.open(path, "rb") as file:
            earlier = pq.read_table(file, columns=["id"])["id"].cast(pa.string()).to_numpy()
    except (OSError, pa.ArrowException):  # its owner has moved it, so only the count can tell
        result = folder.result()
        return np.full(len(ids), not result or result["target"]["rows"] == len(ids))
    given = given_ids(url)
    return pd.Index(ids).isin(earlier) & ~pd.Index(ids).isin([] if given is None else given)


def _favoured_rows(is_rare: BoolArray, groups: IntArray) -> BoolArray:
    """Return a mask of the rows to oversample: those in a group with a rare prediction.

    None is marked if such rows are so common that a plain random sample has enough of them.
    """
    favoured = np.isin(groups, groups[is_rare])
    return favoured & (favoured.mean() < FAVOURED_SHARE / 2)


def drawn_rows(
    settings: JobSettings,
    problem: Problem,
    ids: TextArray,
    group_names: TextArray,
    filled: LabelTable | None,
    is_rare: BoolArray,
) -> Draw:
    """Return the random order in which the target's rows are listed for checking.

    It continues the order of the folder's sheet. That order is recorded, so a skipped row is
    noticed even if the user sorts the sheet or deletes rows. A sheet of an earlier release has no
    record, and is taken in its own order.

    `is_rare` marks the rows that are predicted as a rare class, which are oversampled. A row keeps
    the sampling probability that it had when it was first in the target.
    """
    folder, batches = RunFolder(str(settings.out)), problem.batch_numbers
    sheets, groups = folder.sheets(), problem.target_groups
    listed = np.array(sheets.drawn if filled or sheets.recipe == recipe(settings) else [], object)
    recorded = sheets.favoured
    if filled and not filled.scored.any():
        own = SheetCells.of(filled).ids
        if pd.Index(own).isin(listed).mean() < MOSTLY:
            listed, recorded = own, []
    earlier = pd.unique((found := find_ids(listed, ids))[found >= 0])
    favoured, is_old = _favoured_rows(is_rare, groups), np.zeros(len(ids), bool)
    if len(earlier):
        is_old = _could_be_drawn(folder, ids)
        is_old[earlier] = True
        favoured = np.where(is_old, pd.Index(ids).isin(recorded), favoured & bool(recorded))

    def in_order(marked: BoolArray) -> IntArray:
        rows = np.setdiff1d(np.flatnonzero(marked), problem.known_rows, assume_unique=True)
        order = rows[random_order(ids[rows], group_names[rows], batches[rows], settings.seed)]
        return continued(order, earlier, is_old) if len(earlier) else order

    order = interleaved(in_order(favoured), in_order(~favoured), groups)
    draw = first_draw(order, earlier, groups)._replace(favoured=np.flatnonzero(favoured))
    if filled and problem.check and (n_rows := len(np.setdiff1d(problem.check.rows, draw.listed))):
        _note_unused(filled, n_rows, "were not drawn at random, so are not used in the check")
    return draw


def _note_unused(sheet: LabelTable, n_rows: int, why: str) -> None:
    rows = f"{n_rows:,} labelled rows of {sheet.columns.path}"
    tell([f"{rows} {why}. To learn from them, give them as --labels."])


def checked_rows(
    task: Task, sheet: LabelTable, said: Labels, ids: TextArray, known: IntArray
) -> Labels:
    """Return the check's labels, indexed by position in `ids`, without the `known` rows."""
    rows, first = np.unique(find_ids(sheet.ids, ids)[said.rows], return_index=True)
    check = said.where(first)._replace(rows=rows).where((rows >= 0) & ~np.isin(rows, known))
    if task.kind == "classes" and (n_rows := np.count_nonzero(~check.targets.any(axis=1))):
        why = "are of a class that no source has, so count as wrong and are marked as novel"
        _note_unused(sheet, int(n_rows), why)
    return check


def grown(sheet: LabelTable, wanted: pd.DataFrame) -> bytes | None:
    """Return the filled sheet with the `wanted` rows that it lacks, or None if it lacks none.

    The rows are put in the wanted order, with any others last. The user's cells, columns and
    delimiter stay as they are, since the delimiter tells how their decimals are read.
    """
    cells = SheetCells.of(sheet)
    places = find_ids(cells.ids, wanted["id"].to_numpy(object))
    if not len(lacking := np.setdiff1d(np.arange(len(wanted)), places)):
        return None
    header, *added = csv.reader(io.StringIO(to_csv(wanted.iloc[lacking]), newline=""))
    more = pd.DataFrame(added, columns=[sheet.id_column, *header[1:]])
    whole = pd.concat([cells.frame, more.reindex(columns=cells.frame.columns, fill_value="")])
    order = np.argsort(np.r_[np.where(places < 0, len(wanted), places), lacking], kind="stable")
    return replace(cells, frame=whole.iloc[order]).content()
