"""Fits the best map between samples of two tables, with any pairs, and gives its verdict."""

from typing import Any, NamedTuple

import numpy as np

from dtl.bridges.link import Test
from dtl.bridges.shape import searches
from dtl.constants import LEAST_SKILL
from dtl.errors import InputError
from dtl.evidence import FOLDS
from dtl.execution.workspace import Workspace
from dtl.mapping.candidates import Cloud, Clouds, cloud_of, from_pairs, refined
from dtl.mapping.linear_map import LinearMap, hold_a_vector
from dtl.mapping.neighbours_found import (
    NEIGHBOURS,
    found_by_chance,
    missed,
    share_found,
    true_neighbours,
)
from dtl.numerics.arrays import FloatArray, IntArray, unit_rows
from dtl.numerics.sampling import deal_groups, sample
from dtl.numerics.twins import joined_groups
from dtl.posterior.information import most_informative
from dtl.posterior.next_rows import LISTED, MOST_CONSIDERED, NO_ROWS, NextRows
from dtl.tasks.estimate import Errors, Share

MOST_ROWS = 4000  # the limit on each table's sample, and also on the pairs
FEWEST_PAIRS = 10  # with fewer, a map cannot be measured on held-out pairs
MEASURED_PAIRS = 400  # this many held-out pairs measure a share to about 3 points
MOST_WIDTH = 16_384  # several times that of any embedding model


class FittedMap(NamedTuple):
    linear: LinearMap
    verdict: str
    evidence: dict[str, Any]
    next_rows: NextRows  # source rows that are most worth embedding in both models


class _Scores(NamedTuple):
    """The errors of each method on one fold's held-out pairs."""

    methods: list[str]
    misses: FloatArray  # (methods, pairs): how many queries miss each pair
    neighbours: FloatArray  # (pairs,): how many queries have the pair as a true neighbour
    n_index: int  # the number of rows that were searched


def _score_fold(
    held_out: IntArray, pairs: IntArray, clouds: Clouds, X: FloatArray, Y: FloatArray, seed: int
) -> _Scores:
    """Return each method's errors on the `held_out` pairs, when it is fitted without them.

    Their target rows are left out too, or the refinement would find them as partners.
    """
    ours, theirs = pairs[held_out].T
    others = np.setdiff1d(np.arange(len(Y)), theirs)
    maps = from_pairs(clouds, X, Y, np.delete(pairs, held_out, axis=0), others, seed)
    unpaired = np.setdiff1d(np.arange(len(X)), ours)
    n_index = min(len(others), len(unpaired), searches.MOST_ROWS)
    queries, index = Y[sample(others, n_index, seed)], X[sample(unpaired, n_index, seed)]
    true = true_neighbours(queries, Y[theirs])
    errors = [missed(queries, each(index), each(X[ours]), true) for each in maps.values()]
    misses = np.array([each.amounts for each in errors])
    return _Scores(list(maps), misses, errors[0].sizes, n_index)


def _fit_on_all(
    method: str, pairs: IntArray, clouds: Clouds, X: FloatArray, Y: FloatArray, seed: int
) -> LinearMap:
    return from_pairs(clouds, X, Y, pairs, np.arange(len(Y)), seed)[method]


def _with_pairs(
    workspace: Workspace, clouds: Clouds, X: FloatArray, Y: FloatArray, pairs: IntArray, seed: int
) -> tuple[LinearMap, str, dict[str, Any]]:
    """Return the map that finds most neighbours of held-out pairs, its verdict and its evidence."""
    groups = joined_groups(*pairs.T)  # pairs that share a row are held out together
    folds = deal_groups(np.zeros(len(pairs), int), groups, FOLDS, seed)
    n_folds = min(FOLDS, -(-MEASURED_PAIRS * FOLDS // len(pairs)))
    held_out = [np.flatnonzero(folds == fold) for fold in range(n_folds)]
    scored = workspace.map(_score_fold, held_out, pairs=pairs, clouds=clouds, X=X, Y=Y, seed=seed)
    misses, sizes = np.hstack([s.misses for s in scored]), np.hstack([s.neighbours for s in scored])
    errors = {name: Errors(own, sizes) for name, own in zip(scored[0].methods, misses, strict=True)}
    method, groups = min(errors, key=lambda name: errors[name].mean()), groups[np.hstack(held_out)]
    measured = Share().measured(errors[method], groups, np.ones(len(groups)))
    chance = found_by_chance(n_index := scored[0].n_index)
    value, high, low = (share_found(e, n_index) for e in Share().interval(measured, n_index))
    verdict = "reliable" if low > max(LEAST_SKILL, chance) else "unchecked"
    if low <= chance or high < chance + LEAST_SKILL * (1 - chance):
        verdict = "unreliable"
    evidence = {
        "method": method,
        "basis": "pairs",
        "poor": value < 1 / 2,
        "neighbours_found": {"value": value, "low": low, "high": high, "among": n_index},
        "candidates": {name: share_found(own.mean(), n_index) for name, own in errors.items()},
        "link": None,
    }
    return workspace.on_a_worker(_fit_on_all, method, pairs, clouds, X, Y, seed), verdict, evidence


def _refined_map(clouds: Clouds, turn: FloatArray, pairs: IntArray) -> LinearMap:
    return clouds.as_map(refined(clouds, turn, pairs, np.arange(len(clouds.target.rows))))


def _by_shape(
    workspace: Workspace, clouds: Clouds, pairs: IntArray, seed: int
) -> tuple[LinearMap, str, dict[str, Any]]:
    """Return the map that aligns the shapes of the two clouds, its verdict and its evidence."""
    if (n_rows := min(len(each.rows) for each in clouds)) < searches.FEWEST_ROWS:
        raise InputError(
            f"With under {FEWEST_PAIRS} pairs, each table needs {searches.FEWEST_ROWS} vectors or "
            f"more, and one has {n_rows}. Give more rows, or more pairs."
        )
    S, T = clouds.for_search(np.arange(len(clouds.target.rows)), seed)
    if searches.is_flat(S, T):  # the first components are as good a guess as any
        turn = searches.Turn(np.eye(clouds.width, dtype=np.float32), np.inf)
        test = Test.of(1.0).objecting("The rows vary in too few directions to be matched by shape.")
    else:
        axes = [each.axes[:, : clouds.width] for each in reversed(clouds)]
        turn, test = searches.blind_turn(workspace, S, T, axes, seed)
    if len(pairs) > 1:
        anchored = workspace.on_a_worker(searches.search, None, clouds.anchors(pairs), seed, S, T)
        turn = anchored if anchored.misfit < turn.misfit else turn
    link = {"passed": test.passed, "p_value": test.p_value, "objection": test.objection}
    evidence = {
        "method": "refined rotation",
        "basis": "shape",
        "poor": False,
        "neighbours_found": None,
        "candidates": {},
        "link": link | {"agreement": test.facts.get("statistic")},
    }
    linear = workspace.on_a_worker(_refined_map, clouds, turn.matrix, pairs)
    return linear, "unchecked" if test.passed else "unreliable", evidence


def _next_rows(cloud: Cloud, paired: IntArray, seed: int) -> NextRows:
    """Return the rows whose pairs would most lower the variance of a linear map."""
    pool = sample(np.setdiff1d(np.arange(len(cloud.rows)), paired), MOST_CONSIDERED, seed)
    if not len(pool):
        return NO_ROWS
    rows = unit_rows(cloud.rows[np.r_[sample(paired, MOST_CONSIDERED, seed), pool]])
    picks, gains = most_informative(rows @ rows.T, len(rows) - len(pool), LISTED)
    return NextRows(pool[picks], gains)


def _usable(X: FloatArray, paired: IntArray, side: str, seed: int) -> IntArray:
    """Return the positions of the paired rows and a sample of others, less any with no vector."""
    if X.shape[1] > MOST_WIDTH:
        raise InputError(f"The {side} has {X.shape[1]:,} columns, and the limit is {MOST_WIDTH:,}.")
    others = sample(np.setdiff1d(np.arange(len(X)), paired), MOST_ROWS, seed)
    rows = (rows := np.union1d(paired, others))[hold_a_vector(X[rows])]
    if len(np.unique(X[rows[: 10 * LISTED]], axis=0)) <= NEIGHBOURS:
        raise InputError(
            f"The {side} needs over {NEIGHBOURS} different vectors. A row with an empty cell, or "
            "only zeros, does not count."
        )
    return rows


def fit_map(
    workspace: Workspace, X: FloatArray, Y: FloatArray, pairs: IntArray, seed: int
) -> FittedMap:
    """Return the map from rows like X to rows like Y, with its verdict and evidence.

    `pairs` has shape (pairs, 2): a row of X, and the row of Y that shows the same thing.
    """
    pairs = pairs[sample(len(pairs), MOST_ROWS, seed)]
    ours, theirs = _usable(X, pairs[:, 0], "source", seed), _usable(Y, pairs[:, 1], "target", seed)
    pairs = pairs[np.isin(pairs[:, 0], ours) & np.isin(pairs[:, 1], theirs)]
    pairs = np.c_[np.searchsorted(ours, pairs[:, 0]), np.searchsorted(theirs, pairs[:, 1])]
    X, Y = X[ours], Y[theirs]
    with workspace.stage("bridge"):
        clouds = Clouds(*workspace.map(cloud_of, [X, Y], seed=seed))
        if len(pairs) and len(np.unique(joined_groups(*pairs.T))) >= FEWEST_PAIRS:
            linear, verdict, evidence = _with_pairs(workspace, clouds, X, Y, pairs, seed)
        else:
            linear, verdict, evidence = _by_shape(workspace, clouds, pairs, seed)
        rows, gains = workspace.once(_next_rows, clouds.source, np.unique(pairs[:, 0]), seed)
    return FittedMap(linear, verdict, evidence | {"pairs": len(pairs)}, NextRows(ours[rows], gains))
