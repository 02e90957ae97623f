"""The sheets that a run leaves for people to fill in or correct."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from dtl.inputs.links.pairs import find_ids
from dtl.inputs.parts import Table
from dtl.inputs.spreadsheet import to_csv
from dtl.job.folder.carrying_over import rows_to_keep
from dtl.job.folder.check_sheet import grown, recipe
from dtl.job.folder.glimpses import TEXT, Glimpse, glimpses
from dtl.job.folder.kept_rows import KeptRows
from dtl.job.folder.labelling import filled_check, run_sheets
from dtl.job.folder.listed_rows import ListedRows
from dtl.judge.acceptance import rows_to_certify
from dtl.judge.draw import lengthened, longest, reached_sample, rows_for_precision
from dtl.labels import Draw, Predictions
from dtl.model.model import accepted
from dtl.numerics.arrays import FloatArray, IntArray, TextArray
from dtl.settings.job import JobSettings
from dtl.store.files import new_file
from dtl.store.folder import ROWS, RunFolder
from dtl.store.sheets import ANALOGY, CHECK_NEXT, NEW_ANALOGY, PAIR_NEXT, RECORD, digest
from dtl.tasks.classes.decision import decided
from dtl.tasks.tags.task import cell_of
from dtl.transfer import Outcome


def _cell(predicted: str | list[str] | float) -> str:
    if isinstance(predicted, float):
        return f"{predicted:.8g}"
    return predicted if isinstance(predicted, str) else cell_of(predicted)


def prediction_cells(column: Any) -> list[str]:
    """Return a column of predictions, spelt as their labels would be filled in."""
    return [_cell(each) for each in pa.array(column).to_pylist()]


def _lengthened_draw(outcome: Outcome) -> Draw:
    """Return the check's draw, with more rows where the verdict or the precision needs them."""
    problem, grounds, costs = outcome.problem, outcome.judgement.grounds, outcome.model.cutoffs
    draw, groups, checked = outcome.draw, problem.target_groups, grounds["checked"] or {}
    assert draw
    wanted = sum(checked.get(key) or 0 for key in ("rows", "skipped", "rows_to_settle"))
    if (precision := grounds["precision"]) and checked.get("shows") != "not_fair":
        rows, found = draw.order[: longest(draw)], precision.get("thresholds", {})
        answers = outcome.answers.where(rows)
        said = np.where(accepted(answers, 0, costs), decided(answers.values, costs), -1)
        lacking = np.flatnonzero([found.get(name) is None for name in problem.task.names])
        is_filled = np.isin(rows, problem.check.rows if problem.check else [])
        fewest = rows_to_certify(precision["asked"])
        wanted = max(wanted, rows_for_precision(said, groups[rows], is_filled, lacking, fewest))
    return lengthened(draw, wanted, groups)


def _sheet(outcome: Outcome, ids: TextArray, rows: IntArray, scores: FloatArray) -> pd.DataFrame:
    """Return a frame of the rows' ids, scores and predictions.

    A filled score marks a row that was not drawn by simple random sampling.
    """
    values, supported, _ = outcome.answers.where(rows)
    columns = outcome.model.task.columns(Predictions(values, supported), outcome.model.cutoffs)
    cells = prediction_cells(next(iter(columns.values())))
    return pd.DataFrame({"id": ids[rows], "score": scores.astype("float32"), "prediction": cells})


def _to_label(
    folder: RunFolder, outcome: Outcome, draw: Draw, ids: TextArray, table: Table
) -> tuple[dict[str, pd.DataFrame], dict[str, Glimpse], KeptRows]:
    """Return the two sheets, a glimpse of each row in them, and the rows for the folder to keep."""
    doubted, gains = outcome.next_rows
    checks, batches = draw.listed, outcome.problem.batch_numbers
    weights = np.zeros(len(ids))
    weights[checks] = reached_sample(draw, checks, batches)[1][checks]
    chances = 1 / weights[checks] if len(draw.favoured) else np.full(len(checks), np.nan)
    sheet = _sheet(outcome, ids, rows := np.r_[doubted, checks], np.r_[gains, chances])
    listed = ListedRows.of(outcome, draw, ids, weights)
    kept = rows_to_keep(folder, outcome.problem, table, ids, rows, weights, listed)
    shown = glimpses(kept.rows, kept.schema, find_ids(ids[rows], kept.rows["ids"]).tolist())
    if table.schema.text is not None:
        sheet["text"] = [each[TEXT] for each in shown]
    sheet["label"] = ""
    sheets = {PAIR_NEXT: sheet.iloc[: len(doubted)], CHECK_NEXT: sheet.iloc[len(doubted) :]}
    return sheets, dict(zip(ids[rows], shown, strict=True)), kept


def write_sheets(
    folder: RunFolder, settings: JobSettings, outcome: Outcome, ids: TextArray, target: Table
) -> KeptRows:
    """Stage the sheets, their record and rows.zarr, and return the rows kept in the last.

    The record has a digest of each sheet, by which a later run recognises the user's edits.
    """
    sheets, draw = run_sheets(settings), _lengthened_draw(outcome)
    tables, shown, kept = _to_label(folder, outcome, draw, ids, target)
    kept.save(folder.staged(ROWS))
    posterior, first = outcome.posterior, outcome.sources[0].table.name  # which --dictionary is for
    links = [
        k for k in posterior.links if k.table is not None and k.crossing.source.table.name == first
    ]
    if links:
        best = max(links, key=lambda k: (posterior.weight_of([k]), k.test.probability))
        tables[ANALOGY] = best.table
    if sheets.has_corrected_analogy():
        sheets = replace(sheets, given=[*sheets.given, ANALOGY])
    if sheets.stays(ANALOGY) and ANALOGY in tables:
        tables[NEW_ANALOGY] = tables.pop(ANALOGY)
    contents = {name: to_csv(table).encode() for name, table in tables.items()}
    written, outgrown = [*sheets.written, *map(digest, contents.values())], None
    as_read = sheets.digest_of(CHECK_NEXT)  # before it is read, so that no later edit is replaced
    if (filled := filled_check(settings, sheets)) and (longer := grown(filled, tables[CHECK_NEXT])):
        contents[CHECK_NEXT], outgrown = longer, as_read
    for name, content in contents.items():
        with new_file(folder.staged(name)) as file:
            file.write(content)
    sheets = replace(sheets, drawn=ids[draw.listed].tolist(), favoured=ids[draw.favoured].tolist())
    sheets = replace(sheets, recipe=recipe(settings), outgrown=outgrown)
    offered = [*sheets.offered, *tables[PAIR_NEXT]["id"]]
    sheets = replace(sheets, written=written, offered=offered, shown={**sheets.shown, **shown})
    sheets.save(folder.staged(RECORD))
    return kept
