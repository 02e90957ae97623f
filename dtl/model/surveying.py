"""What a model keeps of the rows that it was judged on, to compare new ones with."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from dtl.domain import Dataset
from dtl.model.model import Model
from dtl.model.pattern import MOST_FEATURES, Pattern
from dtl.model.watch import FEWEST_ROWS, Profile, Sums, profile_of
from dtl.numerics.arrays import IntArray
from dtl.numerics.sampling import deal_groups, sample
from dtl.spaces.codebook import FEATURES, RowBlock, rows_of
from dtl.spaces.table import rows_by_block

PROFILED_ROWS = 1000
TASKS = 4  # the profile is split among few tasks, as each must load the model


def _profile(pieces: Sequence[tuple[RowBlock, IntArray]], model: Model, rare: int) -> Profile:
    blocks = (rows_of(block, rows) for block, rows in pieces)
    each = (
        profile_of(some, model.answer_block(some), model.codebook, None, rare) for some in blocks
    )
    return reduce(Profile.plus, each)


def _with_pattern(model: Model, target: Dataset) -> Model:
    """Return the model with the pattern of its most important numbers and levels, if it has any.

    It is fitted on half of the sample's groups, and the other half shows what is usual.
    """
    assert model.profile and model.importance is not None
    rows, importance = target.sample_rows, model.importance[: len(target.codebook.owners)]
    features = np.argsort(-importance, kind="stable")[:MOST_FEATURES]
    groups = rows if target.groups is None else target.groups[rows]
    is_fitted = deal_groups(np.zeros(len(rows), int), groups, 2, target.seed) == 0
    if not len(features) or min(is_fitted.sum(), (~is_fitted).sum()) < FEWEST_ROWS:
        return model
    fitted, held_out = (target.sample[FEATURES][np.flatnonzero(m)] for m in (is_fitted, ~is_fitted))
    pattern = Pattern.of(fitted, held_out, features)
    tails, surprises = (Sums.of(1.0 * each) for each in pattern.marks(held_out))
    profile = model.profile._replace(tails=tails, surprises=surprises)
    return replace(model, profile=profile, pattern=pattern)


def surveyed(model: Model, target: Dataset) -> Model:
    """Return the model with a profile of the target's sample, and its features' importance."""
    model = replace(model, profile=None, pattern=None, importance=None)
    rows = sample(target.own_rows, PROFILED_ROWS, target.seed)
    shared = {"model": model, "rare": target.table.settings.min_documents}
    pieces = list(zip(*rows_by_block(target.table.blocks, rows), strict=True))
    shares = [pieces[first::TASKS] for first in range(min(len(pieces), TASKS))]
    parts = target.workspace.map(_profile, shares, **shared)
    importance = np.zeros(target.codebook.n_features, np.float32)
    if target.ranking:
        scores = target.ranking.scores.clip(0)
        importance[target.ranking.features] = scores / (scores.sum() or 1)
    model = replace(model, profile=reduce(Profile.plus, parts), importance=importance)
    return _with_pattern(model, target)
