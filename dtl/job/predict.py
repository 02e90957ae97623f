"""`dtl predict`: a stored model, a table of new target rows, and a file of predictions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
from distributed import Client

from dtl.errors import InputError
from dtl.inputs.tables import Part, open_table
from dtl.job.attempt import input_paths, writing_to
from dtl.job.cluster import connect, resources
from dtl.job.loading import tell
from dtl.job.local_cluster import SchedulerProcess
from dtl.job.notes import collected_notes
from dtl.job.outputs import prediction_tables, write_csv, write_parquet
from dtl.job.overwrites import refuse_overwrites
from dtl.job.plan import block_rows
from dtl.job.preflight import check_storage
from dtl.job.progress import Progress
from dtl.job.runner import Runner
from dtl.model.parallel import predict_parts
from dtl.model.record import open_model
from dtl.numerics.arrays import TextArray
from dtl.settings.domain import DomainSettings
from dtl.settings.job import JobSettings
from dtl.settings.loading import absolute
from dtl.spaces.codebook import tokenised
from dtl.store.files import names_in, whole_file
from dtl.store.folder import MODEL
from dtl.store.secrets import refuse_secrets
from dtl.tasks.task import Predictions

PARTS_A_THREAD = 4  # in flight at once, which bounds what the driver holds


@dataclass
class _Tally:
    rows: int = 0
    unsupported: int = 0


def _predict_part(
    model_url: str, size: int, part: Part
) -> list[tuple[TextArray | None, Predictions]]:
    model = open_model(model_url)
    return [(rows.get("ids"), model.predict_block(tokenised(rows))) for rows in part.read(size)]


def _batches(
    parts: Sequence[Part], settings: JobSettings, client: Client
) -> Iterator[Sequence[Part]]:
    """The workers are counted for each batch, since a cluster may grow."""
    while parts:
        have = resources(settings, client)
        size = PARTS_A_THREAD * have.workers * have.threads
        yield parts[:size]
        parts = parts[size:]


def predict_file(model_path: str, settings: JobSettings, local: SchedulerProcess | None) -> str:
    """Write the predictions to `settings.out`, and return what to print."""
    refuse_secrets({"MODEL": model_path, **settings.model_dump()})
    url, out, given = absolute(model_path), str(settings.out), settings.target
    if not out.lower().endswith((".parquet", ".csv")):
        raise InputError(f"--out is {out}; give a file whose name ends in .parquet or .csv.")
    model, tally = open_model(url), _Tally()
    model_url = f"{url}/{MODEL}" if MODEL in names_in(url) else url
    refuse_overwrites([out], [model_url, *input_paths(settings)])
    reading = DomainSettings.model_validate(
        {**model.reading, **given.model_dump(exclude_unset=True)}
    )
    with collected_notes():
        table = open_table(str(given.path), reading, expected=model.codebook.schema)
        tell(table.notes)
        if model.verdict == "unreliable":
            tell(["This model's verdict was `unreliable`, and so are its predictions."])

    def tables(runner: Runner) -> Iterator[pa.Table]:
        have = resources(settings, runner.client)
        predict = partial(_predict_part, url, settings.block_rows or block_rows(table, have))
        for parts in _batches(table.parts, settings, runner.client):
            for blocks in runner(predict_parts(predict, parts), "predictions", "predict"):
                for ids, predictions in blocks:
                    supported = predictions.supported
                    if ids is None:
                        ids = (tally.rows + np.arange(len(supported))).astype(str).astype(object)
                    tally.rows += len(ids)
                    tally.unsupported += int((~supported).sum())
                    yield from prediction_tables(ids, predictions, model.task)
        if not tally.rows:
            raise InputError(f"{table.path} has no rows.")

    write = write_csv if out.lower().endswith(".csv") else write_parquet
    with writing_to(out), whole_file(out) as file, connect(settings, local) as client:
        if settings.scheduler:
            check_storage(client, [table.path])
        with (progress := Progress()).shown():
            write(file, tables(Runner(client, progress, settings.worker_timeout)))
    unknown = f", {tally.unsupported:,} of them with no known feature" if tally.unsupported else ""
    return f"{tally.rows:,} rows classified{unknown}: {out}"
