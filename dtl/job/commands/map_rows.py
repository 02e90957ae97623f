"""Applies a stored map to a table, part by part, and writes the result to one file."""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dtl.errors import InputError, without_url_secrets
from dtl.execution.tasks import Execute, Tasks
from dtl.inputs.tables import Part, Table, open_table
from dtl.job.cluster.choice import open_pool
from dtl.job.cluster.pool import Pool
from dtl.job.commands.predict import Told
from dtl.job.folder.attempt import input_paths, writing_to
from dtl.job.folder.outputs import write_csv
from dtl.job.folder.overwrites import refuse_overwrites
from dtl.job.progress import Progress
from dtl.mapping.linear_map import StoredMap, open_map
from dtl.mapping.vectors import as_table
from dtl.numerics.arrays import dense
from dtl.settings.domain import DomainSettings
from dtl.settings.job import JobSettings
from dtl.spaces.rows import Schema
from dtl.store.files import whole_file

BLOCK_VALUES = 2**22  # in a block, before or after mapping, whichever is wider


def block_rows(*widths: int) -> int:
    return max(BLOCK_VALUES // max(widths), 1)


def _map_part(stored: StoredMap, in_lists: bool, part: Part) -> pa.Table | None:
    """Return a part's mapped rows, after their ids if they have any; None if it has no rows."""
    tables = []
    for rows in part.read(block_rows(*stored.linear.weights.shape)):
        table = as_table(stored.linear(dense(rows["numbers"])), stored.target_columns, in_lists)
        if "ids" in rows:
            table = table.add_column(0, "id", pa.array(rows["ids"], pa.string()))
        tables.append(table)
    return pa.concat_tables(tables) if tables else None


def mapped_tables(
    stored: StoredMap, table: Table, pool: Pool, runner: Execute, in_lists: bool = True
) -> Iterator[pa.Table]:
    """Yield the mapped parts in order. The workers map the next ones while these are written."""

    def mapped(first: int) -> list[pa.Table | None]:
        parts = table.parts[first : first + (have := pool.resources()).workers * have.threads]
        calls = [partial(_map_part, stored, in_lists, part) for part in parts]
        return list(runner(Tasks.calling("map", calls), "predictions", "map")) if calls else []

    n_parts = n_rows = 0
    with ThreadPoolExecutor(1) as ahead:
        coming = ahead.submit(mapped, 0)
        while parts := coming.result():
            coming = ahead.submit(mapped, n_parts := n_parts + len(parts))
            for part in filter(None, parts):
                if not table.has_ids:
                    ids = pa.array(n_rows + np.arange(len(part))).cast(pa.string())
                    part = part.add_column(0, "id", ids)
                n_rows += len(part)
                yield part
    if not n_rows:
        raise InputError(f"{table.path} has no rows.")


def write_vectors(file: IO[bytes], tables: Iterator[pa.Table]) -> int:
    """Write Parquet, and return the number of rows. Vectors repeat too little to be compressed."""
    n_rows, first = 0, next(tables)
    plain = {"use_dictionary": False, "write_statistics": ["id"], "compression": "none"}
    with pq.ParquetWriter(file, first.schema, **plain) as writer:
        for table in chain([first], tables):
            writer.write_table(table)
            n_rows += len(table)
    return n_rows


def map_file(url: str, settings: JobSettings, as_json: bool) -> Told:
    """Do what `dtl predict` does for a map, and return what to print."""
    stored, out, given = open_map(url), str(settings.out), settings.target
    if not out.lower().endswith((".parquet", ".csv")):
        raise InputError(f"--out is {out}; give a file whose name ends in .parquet or .csv.")
    refuse_overwrites([out], inputs := [url, *input_paths(settings)])
    reading = DomainSettings(**{**stored.reading, **given.model_dump(exclude_unset=True)})
    table = open_table(str(given.path), reading, expected=Schema(tuple(stored.source_columns)))
    is_csv, progress = out.lower().endswith(".csv"), Progress()
    with writing_to(out), whole_file(out, inputs) as file, open_pool(settings, None) as pool:
        pool.check_storage([table.path])
        with progress.shown():
            tables = mapped_tables(stored, table, pool, pool.runner(progress), not is_csv)
            n_rows = write_csv(file, tables) if is_csv else write_vectors(file, tables)
    judged = {"verdict": stored.verdict, "poor": stored.evidence["poor"]}
    text = f"{n_rows:,} rows mapped: {out}\nThe map's verdict is `{stored.verdict}`."
    content = {"rows": n_rows, **judged, "out": without_url_secrets(out)}
    return Told(json.dumps(content, indent=2) if as_json else text, [judged], has_alarm=False)
