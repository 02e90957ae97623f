"""`dtl predict`: a stored model, a table of new target rows, and a file of predictions."""

import json
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa

from dtl.errors import InputError, without_url_secrets
from dtl.execution.tasks import Execute, Tasks
from dtl.execution.workspace import Workspace
from dtl.inputs.columns.names import listing
from dtl.inputs.matrices.annotated import single_h5ad, write_with_obs
from dtl.inputs.tables import Part
from dtl.job.cluster.choice import open_pool
from dtl.job.cluster.local_cluster import SchedulerProcess
from dtl.job.cluster.pool import Pool
from dtl.job.commands.new_rows import NewRows, rows_in
from dtl.job.folder.attempt import input_paths, writing_to
from dtl.job.folder.outputs import prediction_tables, write_csv, write_parquet
from dtl.job.folder.overwrites import refuse_overwrites
from dtl.job.plan import block_rows
from dtl.job.progress import Progress, say
from dtl.labels import Answers
from dtl.model import watching
from dtl.model.embedded import embedded_blocks
from dtl.model.model import Model
from dtl.model.record import Saved, open_saved
from dtl.model.watch import FEWEST_ROWS
from dtl.numerics.arrays import TextArray
from dtl.report.measures import MEASURES
from dtl.settings.job import JobSettings
from dtl.settings.paths import absolute
from dtl.spaces.codebook import RowBlock, tokenised
from dtl.spaces.encoder.blocks import CUT_ROWS
from dtl.spaces.encoder.files import folder_of
from dtl.spaces.rows import Schema
from dtl.store.files import locate, names_in, whole_file
from dtl.store.folder import MODEL

PARTS_A_THREAD = 4  # in flight at once, which bounds what the driver holds
UNCHECKED_MODEL = (
    "The model is unchecked: too few target rows have labels to show that it works. Fill in its "
    "run's check_next.csv and run again, or fit it with labels of random rows."
)


class Told(NamedTuple):
    """The text that `dtl predict` prints, and the facts that decide its exit code."""

    text: str
    judged: list[dict[str, Any]]  # the `verdict` of each model that answered, and if it is `poor`
    has_alarm: bool


class _Answered(NamedTuple):
    ids: TextArray | None
    batches: TextArray | None
    answers: Answers
    profiles: watching.Profiles
    extreme: Counter[str]


@dataclass
class _Tally:
    rows: int = 0
    unsupported: int = 0
    profiles: watching.Profiles = field(default_factory=dict)
    extreme: Counter[str] = field(default_factory=Counter)  # cells, by their column


def _answered(model: Model, block: RowBlock) -> _Answered:
    answers = model.answer_block(block)
    profiles = watching.profiles_of(model, block, answers)
    extreme = watching.extreme_cells(model, block)
    return _Answered(block.get("ids"), block.get("batches"), answers, profiles, extreme)


def _predict_part(model: Model, size: int, schema: Schema, part: Part) -> list[_Answered]:
    """Return the predictions for each block of one part.

    The task carries the model itself, since its store may be replaced while the rows are scored.
    """
    read = rows_in(part, size, schema, model.codebook.schema)
    return [_answered(model, tokenised(rows)) for rows in read]


def _batches(parts: Sequence[Part], pool: Pool) -> Iterator[Sequence[Part]]:
    """Yield a few parts at a time. The workers are counted each time, as a cluster may grow."""
    while parts:
        have = pool.resources()
        size = PARTS_A_THREAD * have.workers * have.threads
        yield parts[:size]
        parts = parts[size:]


def _write_h5ad(path: str, file: IO[bytes], tables: Iterable[pa.Table]) -> None:
    names = write_with_obs(path, file, pa.concat_tables(tables).drop_columns("id"))
    say(f"The copy's `obs` gains {listing(names)}.")


def _writer(out: str, path: str) -> Callable[[IO[bytes], Iterable[pa.Table]], object]:
    """Return the function that writes the format which the ending of `out` names."""
    if out.lower().endswith(".parquet"):
        return write_parquet
    if out.lower().endswith(".csv"):
        return write_csv
    if out.lower().endswith(".h5ad"):
        single_h5ad(path)
        return partial(_write_h5ad, path)
    raise InputError(f"--out is {out}; give a file whose name ends in .parquet, .csv or .h5ad.")


def _judged(saved: Saved, batches: Iterable[str]) -> list[dict[str, Any]]:
    """Return the verdict of each batch's model, and whether its result was poor.

    With no batches, the one entry is the whole model's. Model formats 1 to 3 do not store whether a
    result was poor, so there it is False.
    """
    model, evidence = saved.model, saved.evidence or {"poor": False, "batches": []}
    poor = {each["name"]: each["poor"] for each in evidence["batches"]}
    return [
        {
            "verdict": model.batches.get(name, model).verdict,
            "poor": poor.get(name, evidence["poor"]),
        }
        for name in batches
    ] or [{"verdict": model.verdict, "poor": evidence["poor"]}]


def _told(saved: Saved, new: NewRows, tally: _Tally, out: str, as_json: bool) -> Told:
    model, judged = saved.model, _judged(saved, tally.profiles)
    alarms = watching.alarms(model, tally.profiles, new.spared)
    verdicts, is_poor = {each["verdict"] for each in judged}, any(each["poor"] for each in judged)
    if as_json:
        content = {
            "rows": tally.rows,
            "unsupported_rows": tally.unsupported,
            "verdict": model.verdict,
            "poor": is_poor,
            "holds": not alarms and "unreliable" not in verdicts,
            "alarms": alarms,
            "extreme_cells": tally.extreme,
            "filled_columns": list(new.spared),
            "out": without_url_secrets(out),
        }
        return Told(json.dumps(content, indent=2), judged, bool(alarms))
    unknown = f", {tally.unsupported:,} of them with no known feature" if tally.unsupported else ""
    lines = [f"{tally.rows:,} rows {MEASURES[model.task.kind].done}{unknown}: {out}"]
    if alarms:
        lines.append("Warning: the model's verdict may not hold for these rows.")
        lines += [f"  - {alarm}" for alarm in alarms]
    elif not model.profile:
        lines.append("This model is from an earlier release, and cannot tell if the rows differ.")
    elif tally.rows < FEWEST_ROWS:
        lines.append("They are too few to compare with those that the model was judged on.")
    else:
        lines.append("They are like those that the model was judged on.")
    if tally.extreme:
        lines.append(f"Warning: {watching.extremes_note(tally.extreme)}")
    if "unchecked" in verdicts:
        lines.append(UNCHECKED_MODEL)
    if is_poor and "unreliable" not in verdicts:
        lines.append("The model's result was judged to be poor: expect many errors.")
    return Told("\n".join(lines), judged, bool(alarms))


def predict_file(
    model_path: str, settings: JobSettings, local: SchedulerProcess | None, as_json: bool = False
) -> Told:
    """Write the predictions to `settings.out`, and return what to print."""
    url, out, given = absolute(model_path), str(settings.out), settings.target
    write = _writer(out, str(given.path))
    saved = open_saved(url)
    model, tally = saved.model.with_encoder_at(settings.encoder), _Tally()
    model_url = f"{url}/{MODEL}" if MODEL in names_in(url) else url
    refuse_overwrites([out], inputs := [model_url, *input_paths(settings)])
    filesystem, path = locate(out)
    if filesystem.isdir(path):
        raise InputError(f"--out is {out}, which is a folder. Give the name of a file.")
    table = (new := NewRows.open(model, given)).table
    if model.needed_encoder:
        folder_of(model.needed_encoder)  # to refuse other weights early, and to download once

    def answered(pool: Pool, runner: Execute) -> Iterator[_Answered]:
        size = settings.block_rows or block_rows(table, pool.resources())
        if model.needed_encoder:
            with (workspace := Workspace(execute=runner)).stage("predictions"):
                for block in embedded_blocks(workspace, model, new.read(min(size, CUT_ROWS))):
                    yield _answered(model, block)
            return
        predict = partial(_predict_part, model, size, table.schema)
        for parts in _batches(table.parts, pool):
            tasks = Tasks.calling("predict", [partial(predict, part) for part in parts])
            for blocks in runner(tasks, "predictions", "predict"):
                yield from blocks

    def tables(pool: Pool, runner: Execute) -> Iterator[pa.Table]:
        for ids, batches, answers, profiles, extreme in answered(pool, runner):
            tally.extreme.update(extreme)
            tally.profiles = watching.added(tally.profiles, profiles)
            supported = answers.supported
            if ids is None:
                ids = (tally.rows + np.arange(len(supported))).astype(str).astype(object)
            tally.rows += len(ids)
            tally.unsupported += int((~supported).sum())
            yield from prediction_tables(ids, answers, model, batches)
        if not tally.rows:
            raise InputError(f"{table.path} has no rows.")

    with writing_to(out), whole_file(out, inputs) as file, open_pool(settings, local) as pool:
        pool.check_storage([table.path])
        with (progress := Progress()).shown(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # which is the model
            write(file, tables(pool, pool.runner(progress)))
    return _told(saved, new, tally, out, as_json)
