"""The rows that no evidence reaches, since they are written in another script."""

import numpy as np

from dtl.bridges.trial import Trial
from dtl.domain import Domain
from dtl.numerics.arrays import BoolArray
from dtl.spaces.codebook import RowBlock
from dtl.spaces.scripts import written_in


def scripts_read(trial: Trial) -> tuple[str, ...] | None:
    """Return the only scripts that the links with a weight can read; None for any."""
    each = [link.scripts for link in trial.learnt if trial.weight_of([link])]
    if not all(each):
        return None
    return tuple(sorted({script for own in each for script in own or ()}))


def _written_in(block: RowBlock, scripts: tuple[str, ...]) -> BoolArray:
    return written_in(block, scripts)


def readable(target: Domain, scripts: tuple[str, ...] | None) -> BoolArray:
    if scripts is None:
        return np.ones(target.n_rows, bool)
    return np.concatenate(target.workspace.map(_written_in, target.table.blocks, scripts=scripts))
