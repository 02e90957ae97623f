"""Compares the new model with the previous one, on the same checked rows."""

from typing import Any, cast

import numpy as np
import pyarrow as pa

from dtl.errors import InputError, without_url_secrets
from dtl.inputs.links.pairs import find_ids
from dtl.job.folder.kept_rows import KeptRows
from dtl.job.notes import tell
from dtl.judge.comparison import better_of
from dtl.judge.estimate import FEWEST_ROWS
from dtl.labels import Labels
from dtl.model.model import Model
from dtl.model.record import open_model
from dtl.model.watching import widened
from dtl.numerics.arrays import FloatArray
from dtl.report.rows import first_ids
from dtl.settings.job import JobSettings
from dtl.spaces.codebook import RowBlock
from dtl.spaces.rows import Schema
from dtl.spaces.table import some_rows
from dtl.store.archive import read_archive, write_archive
from dtl.store.files import names_in
from dtl.store.folder import MODEL, PREVIOUS, RunFolder
from dtl.tasks.number.task import Number
from dtl.tasks.task import Task
from dtl.transfer import Outcome


def _previous_url(folder: RunFolder, settings: JobSettings, has_new_rows: bool) -> str | None:
    """Return the location of the model to compare with, or None.

    If the target has new rows, this also stages a copy of the last model as previous.zarr. So last
    month's model stays the baseline through all of this month's rounds of labelling.
    """
    present = names_in(folder.url)
    if has_new_rows and MODEL in present:
        attributes, records = read_archive(f"{folder.url}/{MODEL}")
        write_archive(folder.staged(PREVIOUS), records, **attributes)
    own = [MODEL] if has_new_rows else [PREVIOUS, MODEL]
    return settings.previous_model or next((f"{folder.url}/{n}" for n in own if n in present), None)


def _answers(model: Model, blocks: list[RowBlock], schema: Schema, task: Task) -> FloatArray:
    """Return the model's predictions, coded as the `task`'s targets, shape (rows, outputs).

    A predicted label that the task lacks is left out.
    """
    parts = []
    for block in blocks:
        block = cast(RowBlock, widened(block, schema, model.codebook.schema))
        parts.append(model.table(model.answer_block(block), block.get("batches")).select([0]))
    answers = pa.concat_tables(parts)[0].to_pylist()
    if isinstance(task, Number):
        return task.labels(np.array(answers)).targets
    named = answers if task.kind == "tags" else [[each] for each in answers]
    return np.array([[name in own for name in task.names] for own in named], float)


def _compared(outcome: Outcome, previous: Model, check: Labels, kept: KeptRows) -> dict[str, Any]:
    """Return both models' weighted scores on the checked rows, and which is shown to be better."""
    target, new = outcome.problem.target, outcome.model
    task, judged = new.task, new.task.measured_by(new.cutoffs)
    blocks = some_rows(target.workspace, target.table.blocks, check.rows)
    cutoffs = np.full(1, 1 / 2) if task.kind == "tags" else np.zeros(0)  # the answers are 0 or 1
    before, now = (
        judged.errors(_answers(each, blocks, new.codebook.schema, task), check.targets, cutoffs)
        for each in (previous, new)
    )
    ids = np.array(first_ids(target, check.rows, len(check.rows)), object)
    weights = kept.weights[find_ids(ids, kept.rows["ids"])]
    groups = check.rows if target.groups is None else target.groups[check.rows]
    return {
        "rows": int(np.count_nonzero(weights)),
        "of_earlier_target": bool(check.rows[0] >= target.n_own_rows),
        "previous": judged.in_measure(before.mean(weights)),
        "new": judged.in_measure(now.mean(weights)),
        "better": better_of({"previous": before, "new": now}, groups, weights),
    }


def beside_previous_model(
    folder: RunFolder, settings: JobSettings, outcome: Outcome, kept: KeptRows, has_new_rows: bool
) -> dict[str, Any] | None:
    """Return the summary's `previous_model`; None without a model or checked rows to compare on.

    Until the present target has checked rows of its own, those of an earlier one are used.
    """
    problem, new = outcome.problem, outcome.model
    url = _previous_url(folder, settings, has_new_rows)
    checks = (c for c in (problem.check, problem.earlier_check) if c and len(c.rows) >= FEWEST_ROWS)
    if url is None or (check := next(checks, None)) is None:
        return None
    try:
        previous = open_model(url)
    except InputError as error:
        tell([f"The new model is not compared with the previous one. {error}"])
        return None
    ours, theirs, encoder = new.codebook, previous.codebook, previous.needed_encoder
    reads_alike = (ours.text is None) == (theirs.text is None) and encoder in (None, ours.encoder)
    if previous.task.kind != new.task.kind or not reads_alike:
        why = "which is for another kind of rows or labels"
        tell([f"The new model is not compared with {url}, {why}."])
        return None
    if url == f"{folder.url}/{MODEL}":  # which is about to be replaced
        url = f"{folder.url}/{PREVIOUS}" if has_new_rows else None
    return {"path": url and without_url_secrets(url), **_compared(outcome, previous, check, kept)}
