"""Fitted scorers applied to a domain's blocks."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dtl.domain import Domain
from dtl.labels import Predictions
from dtl.learners.maths.scorer import Scorer, summed
from dtl.numerics.arrays import IntArray
from dtl.spaces.codebook import Codebook, RowBlock, filled
from dtl.spaces.table import rows_by_block

ROW_CHUNK = 4096  # encoded at a time: character n-grams are many times the size of their text


def summed_scores(
    block: RowBlock, rows: IntArray, codebook: Codebook, scorers: Sequence[Scorer], precision: Any
) -> Predictions:
    """Return the scorers' sum on some rows of a block. Those with any feature are supported."""
    block, wanted = RowBlock(**block), {scorer.space.reads for scorer in scorers}
    scores, supported = np.zeros((len(rows), len(scorers[0].bias))), np.empty(len(rows), bool)
    for start in range(0, len(rows), ROW_CHUNK):
        cut = slice(start, start + ROW_CHUNK)
        encoded = codebook.encode(block, rows[cut], wanted)
        supported[cut] = filled(encoded)
        scores[cut] = summed(scorers, encoded, precision)
    return Predictions(scores, supported)


def _score(
    block: RowBlock, rows: IntArray, codebook: Codebook, scorers: list[Scorer]
) -> Predictions:
    scores, supported = summed_scores(block, rows, codebook, scorers, np.float32)
    return Predictions(scores.astype(np.float32), supported)


def score_rows(domain: Domain, scorers: Sequence[Scorer], rows: IntArray) -> Predictions:
    """Return the scorers' sum on the ascending rows."""
    blocks, within = rows_by_block(domain.table.blocks, rows)
    codebook = domain.codebook.for_new_rows()
    parts = domain.workspace.map(_score, blocks, within, codebook=codebook, scorers=list(scorers))
    return Predictions.joined(parts)
