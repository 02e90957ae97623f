"""The posterior's scores of all rows, and which rows no evidence reaches."""

import numpy as np

from dtl.labels import Predictions
from dtl.numerics.arrays import BoolArray
from dtl.posterior.posterior import Posterior
from dtl.spaces.codebook import RowBlock
from dtl.spaces.scripts import written_in


def scripts_read(posterior: Posterior) -> tuple[str, ...] | None:
    """Return the only scripts that the links with a weight can read; None for any."""
    each = [link.scripts for link, share in posterior.shares.items() if share]
    if not all(each):
        return None
    return tuple(sorted({script for own in each for script in own or ()}))


def _written_in(block: RowBlock, scripts: tuple[str, ...]) -> BoolArray:
    return written_in(block, scripts)


def score_target(posterior: Posterior) -> Predictions:
    """Return scores for every row of the table. Those of other batches, or a corpus, are 0."""
    target, rows = posterior.target, posterior.target.own_rows
    scores, supported = posterior.blend.scores(target, rows)
    if (scripts := scripts_read(posterior)) is not None:
        readable = target.workspace.map(_written_in, target.table.blocks, scripts=scripts)
        supported = supported & np.concatenate(readable)[rows]
    if len(rows) == target.n_rows:
        return Predictions(scores, supported)
    whole = np.zeros((target.n_rows, scores.shape[1]), scores.dtype), np.zeros(target.n_rows, bool)
    whole[0][rows], whole[1][rows] = scores, supported
    return Predictions(*whole)
