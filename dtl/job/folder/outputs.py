"""The files that a finished run leaves for its user."""

from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from dtl.inputs.spreadsheet import to_csv
from dtl.job.folder.given_labels import given_note
from dtl.labels import Answers
from dtl.model.model import Model
from dtl.numerics.arrays import IntArray, TextArray
from dtl.problem import Problem
from dtl.screening.ranking import Ranking
from dtl.spaces.table import StoredTable
from dtl.store.files import new_file
from dtl.store.folder import RunFolder
from dtl.tasks.tags.task import cell_of
from dtl.transfer import Outcome

ROW_GROUP = 131_072


def prediction_tables(
    ids: TextArray, answers: Answers, model: Model, batches: TextArray | None
) -> Iterator[pa.Table]:
    """Yield the ids and the predictions as Arrow tables, one for each Parquet row group."""
    for start in range(0, len(ids), ROW_GROUP):
        rows = slice(start, start + ROW_GROUP)
        table = model.table(answers.where(rows), None if batches is None else batches[rows])
        yield table.add_column(0, "id", pa.array(ids[rows], pa.string()))


def write_parquet(file: IO[bytes], tables: Iterable[pa.Table]) -> None:
    first = next(rest := iter(tables))
    with pq.ParquetWriter(file, first.schema, use_dictionary=["label"]) as writer:
        writer.write_table(first)
        for table in rest:
            writer.write_table(table)


def write_csv(file: IO[bytes], tables: Iterable[pa.Table]) -> int:
    """Write the tables under one header, and return the number of rows."""
    n_rows = 0
    for table in tables:
        frame = table.to_pandas()
        if "tags" in frame:
            frame["tags"] = frame["tags"].map(cell_of)
        file.write(to_csv(frame, header=not n_rows).encode())
        n_rows += len(frame)
    return n_rows


def feature_table(
    table: StoredTable, ranking: Ranking | None, classes: Sequence[str]
) -> pd.DataFrame:
    """Return one domain's rows of features.csv. With no ranking, there are none."""
    features, scores, pointed = ranking or (np.zeros(0, int),) * 3
    columns: dict[str, Any] = {"domain": table.name, "feature": table.codebook.names[features]}
    names = np.array([*classes, ""], object)  # -1, for no class, takes the last
    return pd.DataFrame(columns | {"score": scores.astype(np.float32), "class": names[pointed]})


def write_table(url: str, table: pd.DataFrame) -> None:
    with new_file(url) as file:
        file.write(to_csv(table).encode())


def _given_rows(problem: Problem) -> IntArray:
    """Return the target rows with a label, also from the check, or with a labelled partner."""
    rows = problem.target.labels.rows
    if problem.check:
        rows = np.union1d(rows, problem.check.rows)
    for crossing in problem.crossings:
        if pairs := crossing.pairs:
            rows = np.union1d(rows, pairs[1][np.isin(pairs[0], crossing.source.labels.rows)])
    return rows[rows < problem.target.n_own_rows]


def write_outputs(folder: RunFolder, outcome: Outcome, ids: TextArray, csv: bool) -> None:
    """Stage the predictions and the features. `ids` are the target's."""
    problem = outcome.problem
    writers = {"parquet": write_parquet, "csv": write_csv} if csv else {"parquet": write_parquet}
    note = given_note(ids, _given_rows(problem))
    for ending, write in writers.items():
        with new_file(folder.staged(f"predictions.{ending}")) as file:
            blocks = prediction_tables(ids, outcome.answers, outcome.model, outcome.batches)
            write(file, (block.replace_schema_metadata(note) for block in blocks))
    domains = *outcome.sources, outcome.target
    features = [feature_table(each.table, each.ranking, problem.task.pointers) for each in domains]
    write_table(folder.staged("features.csv"), pd.concat(features))
