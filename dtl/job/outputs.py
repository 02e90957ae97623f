"""The files that a finished run leaves for its user."""

from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from dtl.bridges.bridge import Outcome
from dtl.inputs.spreadsheet import to_csv
from dtl.numerics.arrays import BoolArray, FloatArray, TextArray
from dtl.screening.ranking import Ranking
from dtl.spaces.table import StoredTable
from dtl.store.files import new_file
from dtl.store.folder import MODEL, RunFolder

ROW_GROUP = 131_072


def prediction_tables(
    ids: TextArray, probabilities: FloatArray, supported: BoolArray, classes: Sequence[str]
) -> Iterator[pa.Table]:
    for start in range(0, len(ids), ROW_GROUP):
        rows = slice(start, start + ROW_GROUP)
        chances = np.asfortranarray(probabilities[rows], np.float64)
        yield pa.table(
            {
                "id": pa.array(ids[rows], pa.string()),
                "label": pa.array(classes, pa.string()).take(chances.argmax(axis=1)),
                **{f"p_{name}": chances[:, i] for i, name in enumerate(classes)},
                "supported": supported[rows],
            }
        )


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
    side: StoredTable, screened: Ranking | None, classes: Sequence[str]
) -> pd.DataFrame:
    features, scores, pointed = screened or (np.zeros(0, int),) * 3
    columns: dict[str, Any] = {"domain": side.name, "feature": side.codebook.names[features]}
    names = np.array([*classes, ""], object)  # -1, for no class, takes the last
    return pd.DataFrame(columns | {"score": scores.astype(np.float32), "class": names[pointed]})


def write_table(url: str, table: pd.DataFrame) -> None:
    with new_file(url) as file:
        file.write(to_csv(table).encode())


def write_outputs(folder: RunFolder, outcome: Outcome, ids: TextArray, csv: bool) -> None:
    """Stage all that a run leaves, bar its report and summary. `ids` are the target's."""
    classes, views = outcome.problem.classes, (outcome.source, outcome.target)
    for ending, write in {"parquet": write_parquet, **({"csv": write_csv} if csv else {})}.items():
        with new_file(folder.staged(f"predictions.{ending}")) as file:
            write(file, prediction_tables(ids, outcome.probabilities, outcome.supported, classes))
    features = [feature_table(view.side, view.screened, classes) for view in views]
    write_table(folder.staged("features.csv"), pd.concat(features))
    ranking = {"id": ids[outcome.next_rows], "score": outcome.next_scores.astype("float32")}
    write_table(folder.staged("pair_next.csv"), pd.DataFrame(ranking))
    if analogy := outcome.trial.analogy:
        write_table(folder.staged("analogy.csv"), analogy.table().round(3))
    outcome.model.save(folder.staged(MODEL))
