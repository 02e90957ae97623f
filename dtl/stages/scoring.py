"""Fitted scorers applied to a domain's blocks."""

from collections.abc import Sequence

import numpy as np

from dtl.encoding.encoder import Encoder
from dtl.numerics.arrays import BoolArray, FloatArray, IntArray
from dtl.solvers.ridge import Scorer
from dtl.stages.ingest import Side, rows_by_block
from dtl.stages.workspace import Workspace
from dtl.store.records import Block


def _score(block: Block, rows: IntArray | slice, encoder: Encoder, scorers: list[Scorer]) -> Block:
    encoded = encoder.encode(block, rows, grams=any(each.preparation.grams for each in scorers))
    scores = sum((scorer(encoded, np.float32) for scorer in scorers), np.zeros(1))
    return {"scores": scores.astype(np.float32), "filled": encoded.filled}


def score_rows(
    workspace: Workspace, side: Side, scorers: Sequence[Scorer], rows: IntArray | None = None
) -> tuple[FloatArray, BoolArray]:
    """Return the scorers' sum on the ascending rows, or on all, and which have any feature."""
    blocks, within = (
        (side.blocks, [slice(None)] * len(side.blocks))
        if rows is None
        else rows_by_block(side.blocks, rows)
    )
    encoder = side.encoder.for_new_rows()
    parts = workspace.map(_score, blocks, within, encoder=encoder, scorers=list(scorers))
    scores, filled = (np.concatenate([part[key] for part in parts]) for key in ("scores", "filled"))
    return scores, filled
