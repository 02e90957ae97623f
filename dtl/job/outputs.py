"""The files that a finished run leaves for its user."""

from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from dtl.inputs.spreadsheet import to_csv
from dtl.model.record import save_model
from dtl.numerics.arrays import TextArray
from dtl.screening.ranking import Ranking
from dtl.spaces.table import StoredTable
from dtl.store.files import new_file
from dtl.store.folder import MODEL, RunFolder
from dtl.tasks.task import Predictions, Task
from dtl.transfer import Outcome

ROW_GROUP = 131_072


def prediction_tables(ids: TextArray, predictions: Predictions, task: Task) -> Iterator[pa.Table]:
    for start in range(0, len(ids), ROW_GROUP):
        rows = slice(start, start + ROW_GROUP)
        columns = task.columns(predictions.where(rows))
        yield pa.table({"id": pa.array(ids[rows], pa.string()), **columns})


def write_parquet(file: IO[bytes], tables: Iterable[pa.Table]) -> None:
    first = next(rest := iter(tables))
    with pq.ParquetWriter(file, first.schema, use_dictionary=["label"]) as writer:
        writer.write_table(first)
        for table in rest:
            writer.write_table(table)


def write_csv(file: IO[bytes], tables: Iterable[pa.Table]) -> None:
    for number, table in enumerate(tables):
        file.write(to_csv(table.to_pandas(), header=not number).encode())


def feature_table(
    table: StoredTable, ranking: Ranking | None, classes: Sequence[str]
) -> pd.DataFrame:
    features, scores, pointed = ranking or (np.zeros(0, int),) * 3
    columns: dict[str, Any] = {"domain": table.name, "feature": table.codebook.names[features]}
    names = np.array([*classes, ""], object)  # -1, for no class, takes the last
    return pd.DataFrame(columns | {"score": scores.astype(np.float32), "class": names[pointed]})


def write_table(url: str, table: pd.DataFrame) -> None:
    with new_file(url) as file:
        file.write(to_csv(table).encode())


def write_outputs(folder: RunFolder, outcome: Outcome, ids: TextArray, csv: bool) -> None:
    """Stage all that a run leaves, bar its report and summary. `ids` are the target's."""
    problem, (rows, gains) = outcome.problem, outcome.next_rows
    writers = {"parquet": write_parquet, "csv": write_csv} if csv else {"parquet": write_parquet}
    for ending, write in writers.items():
        with new_file(folder.staged(f"predictions.{ending}")) as file:
            write(file, prediction_tables(ids, outcome.predictions, problem.task))
    domains = problem.source, problem.target
    features = [feature_table(each.table, each.ranking, problem.task.names) for each in domains]
    tables = {
        "features.csv": pd.concat(features),
        "pair_next.csv": pd.DataFrame({"id": ids[rows], "score": gains.astype("float32")}),
    }
    for bridge in outcome.trial.crossed:
        tables |= bridge.tables()
    for name, table in tables.items():
        write_table(folder.staged(name), table)
    save_model(outcome.model, folder.staged(MODEL))
