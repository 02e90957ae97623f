"""A few rows of each predicted class or stratum, with the features behind their answers."""

from typing import Any

import numpy as np

from dtl.model.explanation import explained
from dtl.model.model import Model
from dtl.numerics.arrays import IntArray
from dtl.report.rows import first_ids, predicted_rows
from dtl.spaces.codebook import RowBlock, rows_of
from dtl.spaces.table import rows_by_block
from dtl.transfer import Outcome

KINDS, ROWS_A_KIND = 8, 2  # the commonest strata that are shown, and the rows of each
TRIED, LISTED = 48, 5  # the features that are tried for each row, and those that are shown


def _explain(block: RowBlock, rows: IntArray, model: Model) -> dict[str, Any]:
    some = rows_of(block, rows)
    return {
        "features": [explained(model, some, row, most=TRIED)[:LISTED] for row in range(len(rows))]
    }


def explained_rows(outcome: Outcome) -> list[dict[str, Any]]:
    """Return the `id`, `answer` and strongest `features` of a few rows.

    A model that needs an encoder gives none, because the texts that it would embed are not kept.
    """
    target, model = outcome.target, outcome.model
    rows = np.intersect1d(predicted_rows(outcome), target.sample_rows)
    if model.needed_encoder or not len(rows):
        return []
    strata = target.task.strata(outcome.answers.values[rows])
    kinds = np.argsort(-np.bincount(strata), kind="stable")[:KINDS]
    rows = np.concatenate([rows[strata == kind][:ROWS_A_KIND] for kind in kinds])
    blocks, within = rows_by_block(target.table.blocks, np.sort(rows))
    parts = target.workspace.map(_explain, blocks, within, model=model)
    found = [each for part in parts for each in part["features"]]
    features = dict(zip(np.sort(rows), found, strict=True))
    answers = model.table(outcome.answers.where(rows))[0].to_pylist()
    return [
        {"id": name, "answer": answer, "features": features[row]}
        for row, name, answer in zip(rows, first_ids(target, rows, len(rows)), answers, strict=True)
    ]
