"""Fitted scorers applied to a domain's blocks."""

from collections.abc import Sequence

import numpy as np

from dtl.domain import Dataset
from dtl.labels import Predictions
from dtl.learners.maths.scorer import Scorer, summed_scores
from dtl.numerics.arrays import IntArray
from dtl.spaces.codebook import Codebook, RowBlock
from dtl.spaces.table import rows_by_block


def _score(
    block: RowBlock, rows: IntArray, codebook: Codebook, scorers: list[Scorer]
) -> Predictions:
    scores, supported = summed_scores(block, rows, codebook, scorers, np.float32)
    return Predictions(scores.astype(np.float32), supported)


def score_rows(domain: Dataset, scorers: Sequence[Scorer], rows: IntArray) -> Predictions:
    """Return the scorers' sum on the ascending rows."""
    blocks, within = rows_by_block(domain.table.blocks, rows)
    codebook = domain.codebook.for_new_rows()
    parts = domain.workspace.map(_score, blocks, within, codebook=codebook, scorers=list(scorers))
    return Predictions.joined(parts)
