"""The target rows that the report draws or names."""

from typing import NamedTuple

import numpy as np

from dtl.domain import Dataset
from dtl.numerics.arrays import BoolArray, FloatArray, IntArray
from dtl.spaces.table import rows_by_block
from dtl.transfer import Outcome

LISTED_IDS = 10


class Checked(NamedTuple):
    side: str
    predicted: FloatArray
    truth: FloatArray
    certain: BoolArray


def checked(outcome: Outcome) -> Checked:
    """Return the target's held-out rows, or where it has none, the source's."""
    if len((evidence := outcome.posterior.known).checked):
        return Checked("target", outcome.held_out, evidence.truth, evidence.certain)
    check = outcome.posterior.sources.check
    return Checked("source", check.predicted, check.truth, check.evidence.certain)


def first_ids(target: Dataset, rows: IntArray, most: int = LISTED_IDS) -> list[str]:
    """Return the ids of the first `most` rows, or their positions if the table has no ids."""
    distinct, order = np.unique(rows[:most], return_inverse=True)
    if not len(distinct) or "ids" not in target.table.blocks[0]:
        return [str(row) for row in distinct[order]]
    parts = zip(*rows_by_block(target.table.blocks, distinct), strict=True)
    return np.concatenate([block["ids"][within] for block, within in parts])[order].tolist()


def predicted_rows(outcome: Outcome) -> IntArray:
    """Return the positions of the target rows that have no label, and that evidence reaches."""
    reached = np.flatnonzero(outcome.answers.supported)
    return np.setdiff1d(reached, outcome.problem.target.labels.rows, assume_unique=True)
