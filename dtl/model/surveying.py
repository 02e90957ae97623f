"""What a model keeps of the rows that it was judged on, to compare new ones with."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from dtl.domain import Dataset
from dtl.model.model import Model
from dtl.model.watch import Profile, profile_of
from dtl.numerics.arrays import IntArray
from dtl.numerics.sampling import sample
from dtl.spaces.codebook import RowBlock, rows_of
from dtl.spaces.table import rows_by_block

PROFILED_ROWS = 1000
TASKS = 4  # each of which must load the model


def _profile(pieces: Sequence[tuple[RowBlock, IntArray]], model: Model, rare: int) -> Profile:
    blocks = (rows_of(block, rows) for block, rows in pieces)
    each = (profile_of(some, model.answer_block(some), model.codebook, rare) for some in blocks)
    return reduce(Profile.plus, each)


def surveyed(model: Model, target: Dataset) -> Model:
    """Return the model with a profile of the target's sample, and its features' importance."""
    rows = sample(target.own_rows, PROFILED_ROWS, target.seed)
    shared = {"model": model, "rare": target.table.settings.min_documents}
    pieces = list(zip(*rows_by_block(target.table.blocks, rows), strict=True))
    shares = [pieces[first::TASKS] for first in range(min(len(pieces), TASKS))]
    parts = target.workspace.map(_profile, shares, **shared)
    importance = np.zeros(target.codebook.n_features, np.float32)
    if target.ranking:
        scores = target.ranking.scores.clip(0)
        importance[target.ranking.features] = scores / (scores.sum() or 1)
    return replace(model, profile=reduce(Profile.plus, parts), importance=importance)
