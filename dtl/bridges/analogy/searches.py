"""Restarts, resamples and the chance test of a feature match, as tasks across the workers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from dtl.bridges.analogy.profiles import FeatureKernel, Profiles
from dtl.execution.workspace import Workspace
from dtl.numerics.arrays import FloatArray, IntArray, Sparse
from dtl.numerics.permutation import permutation_test
from dtl.numerics.sampling import sample
from dtl.sorting import chance
from dtl.sorting.extension import extend
from dtl.sorting.kernels import (
    ProfileSums,
    affinity,
    correlations_with,
    frequency_affinity,
)
from dtl.sorting.published import sort_as_published
from dtl.sorting.search import Match, attempt, default_starts, objective

LEAST_SHARE = 0.01  # smaller entries of a soft match are dropped
RESAMPLES = (4, 32)  # for large matches, and for small ones
NULL_DRAWS, FIRST_DRAWS = 100, 16
TASKS = 4  # among which the searches of one kind are shared
HOPELESS = 4  # the test stops early if so many of the first null draws reach the observed lead


class Sorting(NamedTuple):
    """What every search of one problem shares."""

    solver: str
    known: IntArray
    seed: int

    def best(self, source: FeatureKernel, target: FeatureKernel, starts: range) -> Match:
        if self.solver == "published":
            order = sort_as_published(source["kernel"], target["kernel"])
            rows, soft = np.arange(len(order)), np.eye(len(order))[order]
            value = objective(source["kernel"], target["kernel"], None, rows, order)
            return Match(rows, order, value, soft)
        linear = affinity(ProfileSums(**source["sums"]), ProfileSums(**target["sums"]))
        A, B = source["sorted"], target["sorted"]
        attempts = (attempt(A, B, linear, self.known, start, self.seed) for start in starts)
        return max(attempts, key=lambda found: found.objective)


class Found(NamedTuple):
    """A `Match` whose soft form is thinned, so that it is small."""

    source: IntArray
    target: IntArray
    objective: float
    soft: Sparse


def _thinned(soft: FloatArray) -> Sparse:
    return sp.csr_array(np.where(soft > LEAST_SHARE, soft, 0), dtype=np.float32)


def _n_starts(kernels: Sequence[FeatureKernel]) -> int:
    return default_starts(*(len(side["sums"]["sums"]) for side in kernels))


def _shared_out(searches: range) -> list[range]:
    return [searches[first::TASKS] for first in range(min(len(searches), TASKS))]


def _restart(starts: range, kernels: Sequence[FeatureKernel], sorting: Sorting) -> Found:
    found = sorting.best(kernels[0], kernels[1], starts)
    return Found(found.source, found.target, found.objective, _thinned(found.soft))


def best_match(workspace: Workspace, kernels: Sequence[FeatureKernel], sorting: Sorting) -> Found:
    """Return the best match of several starts."""
    starts = 1 if sorting.solver == "published" else max(2, _n_starts(kernels))
    found = workspace.map(_restart, _shared_out(range(starts)), kernels=kernels, sorting=sorting)
    return max(found, key=lambda each: each.objective)


def _resample(draws: range, sides: Sequence[Profiles], sorting: Sorting, starts: int) -> IntArray:
    """Return each source feature's counterpart, or -1, in a search on each resample of the rows.

    A random half of the rows varies as a bootstrap does, with no duplicates to fake a correlation.
    """
    rows, counterparts = [side.rows() for side in sides], []
    for draw in draws:
        halves, seed = [], sorting.seed + 1 + draw
        for side, (X, labels) in zip(sides, rows, strict=True):
            half = sample(len(labels), len(labels) // 2 + 1, seed)
            halves.append(side.kernel(side.sums(X[half], labels[half])))
        found = sorting._replace(seed=seed).best(halves[0], halves[1], range(starts))
        counterparts.append(np.full(sides[0].columns.width, -1))
        counterparts[-1][found.source] = found.target
    return np.array(counterparts)


def stability(
    workspace: Workspace, sides: Sequence[Profiles], match: Found, sorting: Sorting
) -> FloatArray:
    """Return, for each pair, the share of searches from scratch on resamples that find it again."""
    source, target = (side.columns.width for side in sides)
    starts = default_starts(source, target)
    draws = _shared_out(range(np.clip(2 * starts, *RESAMPLES)))
    # A subset of the larger side is harder to find than a permutation.
    starts = 1 if source == target else min(starts, 3)
    found = workspace.map(_resample, draws, sides=sides, sorting=sorting, starts=starts)
    return (np.vstack(found)[:, match.source] == match.target).mean(axis=0)


def _rival(
    starts: range, kernels: Sequence[FeatureKernel], source: IntArray, target: IntArray, seed: int
) -> float:
    """Return the best alignment that these starts reach with none of the match's pairs."""
    A, B = (side["sorted"] for side in kernels)
    return max(chance.rival_alignment(A, B, source, target, i, seed) for i in starts)


def _null(draws: range, kernels: Sequence[FeatureKernel], seed: int) -> FloatArray:
    return chance.null_leads(kernels[0]["sorted"], kernels[1]["sorted"], draws, seed)


class ChanceTest(NamedTuple):
    alignment: float
    rival: float  # the alignment of the best match that shares no pair with this one
    p_value: float


def chance_test(
    workspace: Workspace, kernels: Sequence[FeatureKernel], match: Found, seed: int
) -> ChanceTest:
    """Return the match's alignment, its best rival's, and the p-value of its lead over that."""
    source, target = match.source, match.target
    alignment = objective(kernels[0]["sorted"], kernels[1]["sorted"], None, source, target)
    rival, null, n_starts = -1.0, np.empty(0), max(2, _n_starts(kernels))
    # More searches can only lower the lead. Those that set out from the match are the quicker.
    for first, n_draws in ((1, FIRST_DRAWS), (0, NULL_DRAWS)):
        starts = _shared_out(range(first, n_starts, 2))
        found = workspace.map(
            _rival, starts, kernels=kernels, source=source, target=target, seed=seed
        )
        rival, draws = max(rival, *found), _shared_out(range(len(null), n_draws))
        null = np.concatenate([null, *workspace.map(_null, draws, kernels=kernels, seed=seed)])
        if np.count_nonzero(null >= (lead := chance.lead(alignment, rival))) >= HOPELESS:
            break
    return ChanceTest(alignment, rival, permutation_test(lead, null).p_value)


def _extend(sides: Sequence[Profiles], anchors: Sparse) -> Sparse:
    """Return the soft match of the words that were not sorted, given that of the `anchors`."""
    company, counts, n_rows = [], [], []
    for side in sides:
        X, width = sp.csr_array(side.rows()[0]), side.columns.width
        company.append(correlations_with(X, width))
        counts.append(np.bincount(X.indices, minlength=X.shape[1])[width:].astype(float))
        n_rows.append(X.shape[0])
    linear = frequency_affinity(counts[0], counts[1], n_rows[0], n_rows[1])
    return _thinned(extend(company[0], company[1], anchors.toarray(), linear))


def extended(workspace: Workspace, sides: Sequence[Profiles], anchors: Sparse) -> Sparse:
    """Return the soft match of all the profiled words, from that of the sorted ones."""
    if any(len(side.columns.features) == side.columns.width for side in sides):
        return anchors
    (found,) = workspace.map(_extend, [sides], anchors=anchors)
    return sp.block_diag([anchors, found], format="csr")
