"""A few rows of each kind, with the features that gave them their answers."""

from typing import Any

import numpy as np

from dtl.model.explanation import explained
from dtl.model.model import Model
from dtl.numerics.arrays import IntArray
from dtl.report.rows import first_ids, predicted_rows
from dtl.spaces.codebook import RowBlock, rows_of
from dtl.spaces.table import rows_by_block
from dtl.transfer import Outcome

KINDS, ROWS_A_KIND, TRIED, LISTED = 8, 2, 48, 5


def _explain(block: RowBlock, rows: IntArray, model: Model) -> dict[str, Any]:
    some = rows_of(block, rows)
    return {
        "features": [explained(model, some, row, most=TRIED)[:LISTED] for row in range(len(rows))]
    }


def explained_rows(outcome: Outcome) -> list[dict[str, Any]]:
    """The texts themselves are not kept, so a model that must embed them shows none."""
    target, model = outcome.target, outcome.model
    rows = np.intersect1d(predicted_rows(outcome), target.sample_rows)
    if model.needed_encoder or not len(rows):
        return []
    strata = target.task.strata(outcome.answers.values[rows])
    kinds = np.argsort(-np.bincount(strata), kind="stable")[:KINDS]
    rows = np.concatenate([rows[strata == kind][:ROWS_A_KIND] for kind in kinds])
    parts = target.workspace.map(
        _explain, *rows_by_block(target.table.blocks, np.sort(rows)), model=model
    )
    features = dict(
        zip(np.sort(rows), (f for part in parts for f in part["features"]), strict=True)
    )
    answers = model.table(outcome.answers.where(rows))[0].to_pylist()
    return [
        {"id": name, "answer": answer, "features": features[row]}
        for row, name, answer in zip(rows, first_ids(target, rows, len(rows)), answers, strict=True)
    ]
