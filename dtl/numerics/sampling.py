"""Seeded choices of rows that do not depend on how the rows are cut into blocks."""

import numpy as np

from dtl.numerics.arrays import IntArray


def sample(rows: IntArray | int, most: int, seed: int) -> IntArray:
    """Return at most `most` of the rows, in their order."""
    pool = np.arange(rows) if isinstance(rows, int) else rows
    if len(pool) <= most:
        return pool
    return pool[np.sort(np.random.default_rng(seed).choice(len(pool), most, replace=False))]


def deal(classes: IntArray, n_folds: int, seed: int) -> IntArray:
    """Return a random fold for each row, with every class spread evenly over the folds."""
    order = np.lexsort((np.random.default_rng(seed).random(len(classes)), classes))
    folds = np.empty(len(classes), np.int64)
    folds[order] = np.arange(len(classes)) % n_folds
    return folds


def deal_groups(classes: IntArray, groups: IntArray, n_folds: int, seed: int) -> IntArray:
    """As `deal`, but a group's rows stay together, and count as its first row's class."""
    _, first, owners = np.unique(groups, return_index=True, return_inverse=True)
    return deal(classes[first], n_folds, seed)[owners]
