"""Fitted scorers applied to a domain's blocks."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dtl.execution.workspace import Workspace
from dtl.learners.maths.fits import Scorer
from dtl.numerics.arrays import BoolArray, FloatArray, IntArray
from dtl.spaces.codebook import Codebook
from dtl.spaces.table import StoredTable, rows_by_block
from dtl.store.records import Block

ROW_CHUNK = 4096  # encoded at a time: character n-grams are many times the size of their text


def summed_scores(
    block: Block, rows: IntArray, codebook: Codebook, scorers: Sequence[Scorer], precision: Any
) -> tuple[FloatArray, BoolArray]:
    """Return the scorers' sum on some rows of a tokenised block, and which have any feature."""
    block, grams = dict(block), any(scorer.space.grams for scorer in scorers)
    scores, filled = np.zeros((len(rows), len(scorers[0].bias))), np.empty(len(rows), bool)
    for start in range(0, len(rows), ROW_CHUNK):
        cut = slice(start, start + ROW_CHUNK)
        encoded = codebook.encode(block, rows[cut], grams)
        filled[cut] = encoded.filled
        for scorer in scorers:
            scores[cut] += scorer(encoded, precision)
    return scores, filled


def _score(block: Block, rows: IntArray | None, codebook: Codebook, scorers: list[Scorer]) -> Block:
    rows = np.arange(block["n_rows"]) if rows is None else rows
    scores, filled = summed_scores(block, rows, codebook, scorers, np.float32)
    return {"scores": scores.astype(np.float32), "filled": filled}


def score_rows(
    workspace: Workspace, side: StoredTable, scorers: Sequence[Scorer], rows: IntArray | None = None
) -> tuple[FloatArray, BoolArray]:
    """Return the scorers' sum on the ascending rows, or on all, and which have any feature."""
    blocks, within = (
        (side.blocks, [None] * len(side.blocks))
        if rows is None
        else rows_by_block(side.blocks, rows)
    )
    codebook = side.codebook.for_new_rows()
    parts = workspace.map(_score, blocks, within, codebook=codebook, scorers=list(scorers))
    scores, filled = (np.concatenate([part[key] for part in parts]) for key in ("scores", "filled"))
    return scores, filled
