"""Boosted trees: scikit-learn grows them, and they are kept as arrays."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from dtl.learners.maths.learner import Fit, Learner, Shape, Shard, Training
from dtl.learners.maths.predictors import Trees
from dtl.numerics.arrays import FloatArray, dense

FEWEST_ROWS, MOST_COLUMNS = 200, 256
MOST_TARGETS = 8  # each has trees of its own, and among many classes a kernel does as well
FOLDS = 3
FEW_ROWS = 2500  # which get few, quick rounds


def _directions(Y: FloatArray) -> FloatArray:
    """Return the directions among the targets that get trees. Two classes need only one."""
    if Y.shape[1] == 2 and np.allclose(Y.sum(axis=1), 1):
        return np.array([[-1.0, 1.0]]) / np.sqrt(2)
    return np.eye(Y.shape[1])


def _grow(X: FloatArray, y: FloatArray, seed: int) -> Any:
    from sklearn.ensemble import HistGradientBoostingRegressor  # its import takes a second

    few = len(X) <= FEW_ROWS
    model = HistGradientBoostingRegressor(
        max_iter=30 if few else 120,
        learning_rate=0.2 if few else 0.1,
        max_leaf_nodes=int(np.clip(np.sqrt(len(X)) / 3, 4, 127)),
        min_samples_leaf=10,
        l2_regularization=1.0,
        max_features=0.5,
        max_bins=63 if few else 255,
        early_stopping=False,
        random_state=seed,
    )
    with threadpool_limits(1, "openmp"):  # after the import: it limits only what is loaded
        return model.fit(X, y)


def as_arrays(models: Sequence[Any], directions: FloatArray) -> tuple[Trees, FloatArray]:
    """Return fitted `HistGradientBoostingRegressor`s, one a direction, and their bias."""
    nodes, values, roots, start = [], [], [], 0
    for direction, model in enumerate(models):
        for (tree,) in model._predictors:
            own, leaves = tree.nodes, tree.nodes["is_leaf"].astype(bool)
            columns = np.where(leaves, -1, own["feature_idx"])
            nodes.append(np.c_[columns, start + own["left"], start + own["right"]])
            values.append(np.where(leaves, own["value"], own["num_threshold"]))
            roots.append((start, direction))
            start += len(own)
    arrays = np.vstack(nodes).astype(np.int32), np.concatenate(values), np.array(roots, np.int32)
    bias = np.array([model._baseline_prediction.item() for model in models]) @ directions
    return Trees(*arrays, directions), bias


@cache
def _trees_can_be_read() -> bool:
    """Return whether `as_arrays` copies this scikit-learn's trees, which are private, rightly."""
    X = np.random.default_rng(0).integers(5, size=(60, 2)).astype(np.float32)
    model = _grow(X, X[:, 0] * X[:, 1], seed=0)
    with suppress(AttributeError, LookupError, TypeError, ValueError):
        trees, bias = as_arrays([model], np.eye(1))
        if np.allclose((trees(X) + bias)[:, 0], model.predict(X)):
            return True
    warnings.warn(
        "This version of scikit-learn keeps its boosted trees in a form that dtl cannot read, so "
        "none are tried. Upgrade dtl, or install an earlier scikit-learn.",
        stacklevel=2,
    )
    return False


def _with_thresholds_between_values(trees: Trees, X: FloatArray) -> Trees:
    """Return trees that part the rows of X as these do, but midway between two of their values.

    scikit-learn's thresholds are quantiles, so one falls on any value that many rows share, such
    as that of a filled cell. The least drift would then send all those rows the other way.
    """
    thresholds, columns = trees.values.copy(), trees.nodes[:, 0]
    for column in np.unique(columns[columns >= 0]):
        values, splits = np.unique(X[:, column]).astype(np.float64), columns == column
        above = np.searchsorted(values, thresholds[splits], "right")
        thresholds[splits] = (values[above - 1] + values[above]) / 2
    return replace(trees, values=thresholds)


def _boost(X: FloatArray, Y: FloatArray, seed: int) -> tuple[Trees, FloatArray]:
    X = X.astype(np.float32, copy=False)  # as `Trees` compares them
    directions, mean = _directions(Y), Y.mean(axis=0, dtype=np.float64)
    models = [_grow(X, y, seed) for y in directions @ (Y - mean).T]
    trees, bias = as_arrays(models, directions)
    return _with_thresholds_between_values(trees, X), bias + mean


def _averaged(forests: Sequence[Trees]) -> Trees:
    """Return one set of trees whose scores are the mean of these forests' scores."""
    starts = np.cumsum([0, *(len(each.nodes) for each in forests)])[:-1]
    placed = list(zip(forests, starts, strict=True))
    return Trees(
        np.vstack([each.nodes + np.array([0, at, at], np.int32) for each, at in placed]),
        np.concatenate([each.values for each in forests]),
        np.vstack([each.roots + np.array([at, 0], np.int32) for each, at in placed]),
        forests[0].directions / len(forests),
    )


@dataclass(frozen=True)
class BoostedTrees(Learner):
    def suits(self, shape: Shape) -> bool:
        small = shape.columns <= MOST_COLUMNS and shape.targets <= MOST_TARGETS
        return small and not shape.sparse and shape.rows >= FEWEST_ROWS and _trees_can_be_read()

    def fit(self, given: Training) -> Fit:
        """Return the mean of the folds' fits, which saves a further fit to all the rows."""
        X, evidence, Y = dense(given.X), given.evidence, given.evidence.targets
        held_out, fits = np.tile(Y.mean(axis=0, dtype=np.float64), (len(evidence.checked), 1)), []
        for own, rest in evidence.splits(FOLDS):
            trees, bias = _boost(X[rest], Y[rest], given.seed)
            held_out[own] = trees(X[evidence.checked[own]]) + bias
            fits.append((trees, bias))
        forests, biases = zip(*(fits or [_boost(X, Y, given.seed)]), strict=True)
        return Fit(_averaged(forests), np.mean(biases, axis=0), held_out)

    def refit(self, first: Fit, shard: Shard) -> Fit:
        return Fit(*_boost(dense(shard.X), shard.Y, shard.seed), first.held_out)
