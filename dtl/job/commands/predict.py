"""`dtl predict`: a stored model, a table of new target rows, and a file of predictions."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import IO

import numpy as np
import pyarrow as pa
from distributed import Client

from dtl.errors import InputError
from dtl.execution.tasks import Tasks
from dtl.execution.workspace import Workspace
from dtl.inputs.columns.names import listing
from dtl.inputs.matrices.annotated import single_h5ad, write_with_obs
from dtl.inputs.tables import Part, open_table
from dtl.job.cluster.connection import connect, resources
from dtl.job.cluster.local_cluster import SchedulerProcess
from dtl.job.cluster.preflight import check_storage
from dtl.job.cluster.runner import Runner
from dtl.job.commands.inspect import table_line
from dtl.job.folder.attempt import input_paths, writing_to
from dtl.job.folder.outputs import prediction_tables, write_csv, write_parquet
from dtl.job.folder.overwrites import refuse_overwrites
from dtl.job.loading import tell
from dtl.job.notes import collected_notes
from dtl.job.plan import block_rows
from dtl.job.progress import Progress, say
from dtl.labels import Answers
from dtl.model.embedded import embedded_blocks
from dtl.model.record import open_model
from dtl.numerics.arrays import TextArray
from dtl.settings.domain import DomainSettings
from dtl.settings.job import JobSettings
from dtl.settings.loading import absolute
from dtl.spaces.codebook import tokenised
from dtl.spaces.encoder.blocks import CUT_ROWS
from dtl.spaces.encoder.files import folder_of
from dtl.store.files import locate, names_in, whole_file
from dtl.store.folder import MODEL
from dtl.store.secrets import refuse_secrets

PARTS_A_THREAD = 4  # in flight at once, which bounds what the driver holds


@dataclass
class _Tally:
    rows: int = 0
    unsupported: int = 0


def _predict_part(model_url: str, size: int, part: Part) -> list[tuple[TextArray | None, Answers]]:
    model = open_model(model_url)
    return [(rows.get("ids"), model.answer_block(tokenised(rows))) for rows in part.read(size)]


def _batches(
    parts: Sequence[Part], settings: JobSettings, client: Client
) -> Iterator[Sequence[Part]]:
    """The workers are counted for each batch, since a cluster may grow."""
    while parts:
        have = resources(settings, client)
        size = PARTS_A_THREAD * have.workers * have.threads
        yield parts[:size]
        parts = parts[size:]


def _write_h5ad(path: str, file: IO[bytes], tables: Iterable[pa.Table]) -> None:
    names = write_with_obs(path, file, pa.concat_tables(tables).drop_columns("id"))
    say(f"The copy's `obs` gains {listing(names)}.")


def _writer(out: str, path: str) -> Callable[[IO[bytes], Iterable[pa.Table]], None]:
    if out.lower().endswith(".parquet"):
        return write_parquet
    if out.lower().endswith(".csv"):
        return write_csv
    if out.lower().endswith(".h5ad"):
        single_h5ad(path)
        return partial(_write_h5ad, path)
    raise InputError(f"--out is {out}; give a file whose name ends in .parquet, .csv or .h5ad.")


def predict_file(model_path: str, settings: JobSettings, local: SchedulerProcess | None) -> str:
    """Write the predictions to `settings.out`, and return what to print."""
    refuse_secrets({"MODEL": model_path, **settings.model_dump()})
    url, out, given = absolute(model_path), str(settings.out), settings.target
    write = _writer(out, str(given.path))
    model, tally = open_model(url).with_encoder_at(settings.encoder), _Tally()
    model_url = f"{url}/{MODEL}" if MODEL in names_in(url) else url
    refuse_overwrites([out], inputs := [model_url, *input_paths(settings)])
    filesystem, path = locate(out)
    if filesystem.isdir(path):
        raise InputError(f"--out is {out}, which is a folder. Give the name of a file.")
    reading = DomainSettings.model_validate(
        {**model.reading, **given.model_dump(exclude_unset=True)}
    )
    with collected_notes():
        table = open_table(str(given.path), reading, expected=model.codebook.schema)
        say(table_line(table))
        tell(table.notes)
        if model.verdict == "unreliable":
            tell(["This model's verdict was `unreliable`, and so are its predictions."])
    if model.needed_encoder:
        folder_of(model.needed_encoder)  # to refuse other weights early, and to download once

    def answered(runner: Runner) -> Iterator[tuple[TextArray | None, Answers]]:
        size = settings.block_rows or block_rows(table, resources(settings, runner.client))
        if model.needed_encoder:
            read = (rows for part in table.parts for rows in part.read(min(size, CUT_ROWS)))
            with (workspace := Workspace(execute=runner)).stage("predictions"):
                for block in embedded_blocks(workspace, model, read):
                    yield block.get("ids"), model.answer_block(block)
            return
        predict = partial(_predict_part, url, size)
        for parts in _batches(table.parts, settings, runner.client):
            tasks = Tasks.calling("predict", [partial(predict, part) for part in parts])
            for blocks in runner(tasks, "predictions", "predict"):
                yield from blocks

    def tables(runner: Runner) -> Iterator[pa.Table]:
        for ids, answers in answered(runner):
            supported = answers.supported
            if ids is None:
                ids = (tally.rows + np.arange(len(supported))).astype(str).astype(object)
            tally.rows += len(ids)
            tally.unsupported += int((~supported).sum())
            yield from prediction_tables(ids, answers, model)
        if not tally.rows:
            raise InputError(f"{table.path} has no rows.")

    with writing_to(out), whole_file(out, inputs) as file, connect(settings, local) as client:
        if settings.scheduler:
            check_storage(client, [table.path])
        with (progress := Progress()).shown():
            write(file, tables(Runner(client, progress, settings.worker_timeout)))
    unknown = f", {tally.unsupported:,} of them with no known feature" if tally.unsupported else ""
    done = "classified" if model.task.kind == "classes" else "predicted"
    return f"{tally.rows:,} rows {done}{unknown}: {out}"
