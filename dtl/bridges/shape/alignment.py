"""Turning one cloud of rows onto another, after VecMap (Artetxe et al. 2018) and Dar (2025).

Both clouds are in their leading principal components, and have as many. A `turn` is an orthogonal
matrix that brings target rows into the source's components.
"""

from math import lgamma
from typing import NamedTuple

import numpy as np
from scipy.cluster.vq import kmeans

from dtl.constants import SIGNIFICANCE
from dtl.graph.maths.topk import Nearest, lowest
from dtl.numerics.arrays import FloatArray, IntArray, one_hot, unit_rows
from dtl.numerics.kernels import correlation
from dtl.numerics.sampling import sample
from dtl.sorting.dependence import MIN_FEATURES
from dtl.sorting.search import attempt

SORTINGS, CLUSTERS, CLUSTERED_WIDTH = 32, 20, 32
ROUNDS, ROUND_ROWS, PARTNERS = 30, 1000, 8
FIRST_WIDTH, GROWTH = 16, 3  # components
SAME_CENTRE = 0.85  # as a cosine
ANCHOR_ROWS = 200  # that all anchors together count as


class Anchors(NamedTuple):
    """Rows that are known to correspond."""

    source: FloatArray
    target: FloatArray

    def where(self, kept: np.ndarray) -> "Anchors":
        return Anchors(self.source[kept], self.target[kept])


def procrustes(products: FloatArray) -> FloatArray:
    """Return the turn that best brings rows T onto rows S, given T'S."""
    left, _, right = np.linalg.svd(products.astype(np.float64), full_matrices=False)
    return (left @ right).astype(np.float32)


def _cosine_distances(rows: FloatArray, hosts: FloatArray) -> FloatArray:
    cosines = rows.astype(np.float32, copy=False) @ hosts.astype(np.float32, copy=False).T
    return np.subtract(1, cosines, out=cosines)


def nearest(hosts: FloatArray, rows: FloatArray, k: int) -> Nearest:
    """Return each row's k nearest hosts. All have unit length."""
    return lowest(_cosine_distances(rows, hosts), min(k, len(hosts) - 1))


def partners_of(S: FloatArray, mapped: FloatArray, k: int) -> IntArray:
    """Return each mapped row's k nearest rows in S, shape (rows, k).

    A hub, which is a row of S that is near many mapped rows, is treated as further away.
    """
    remoteness = nearest(mapped, S, PARTNERS).gaps.mean(axis=1)
    distances = _cosine_distances(mapped, S)
    distances -= (remoteness / 2).astype(np.float32)
    return lowest(distances, min(k, len(S) - 1)).rows


def _unit(X: FloatArray, width: int) -> FloatArray:
    return unit_rows(X[:, :width])


def refined(
    S: FloatArray, T: FloatArray, turn: FloatArray, anchors: Anchors, seed: int
) -> FloatArray:
    """Return a better turn, by pairing rows with their nearest and fitting it again.

    Each round uses more components.
    """
    for step in range(ROUNDS):
        some = T[sample(len(T), ROUND_ROWS, seed * ROUNDS + step)]
        mapped = unit_rows(some[:, : len(turn)] @ turn)
        partners = unit_rows(S[partners_of(_unit(S, len(turn)), mapped, PARTNERS)].mean(axis=1))
        products = some.T @ partners
        if len(anchors.source):
            products += (
                max(ANCHOR_ROWS / len(anchors.source), 1) * anchors.target.T @ anchors.source
            )
        width = FIRST_WIDTH + GROWTH * step if step < ROUNDS - 1 else len(products)
        turn = procrustes(products[:width, :width])
    return turn


def _centres(X: FloatArray, rng: np.random.Generator) -> FloatArray:
    """Return the centres of some clusters of the rows, at unit length."""
    first = rng.choice(X, min(CLUSTERS, len(X) // 2), replace=False)
    centres = unit_rows(kmeans(X, first)[0])
    # Which tight cluster is split in two is chance, and would rule the match.
    repeats = (np.triu(centres @ centres.T, 1) > SAME_CENTRE).any(axis=0)
    return centres if len(centres) - repeats.sum() < MIN_FEATURES else centres[~repeats]


def by_sorted_clusters(S: FloatArray, T: FloatArray, seed: int) -> FloatArray:
    """Return a first turn that needs no known row, by kernelized sorting of cluster centres.

    Both clouds are clustered and their centres matched, many times. Each row's cosines to the
    matched centres can be compared across the clouds, and so give it partners.
    """
    rng, clouds = np.random.default_rng(seed), [_unit(each, CLUSTERED_WIDTH) for each in (S, T)]
    ours, theirs = [], []
    for sorting in range(SORTINGS):
        A, B = (_centres(each, rng) for each in clouds)
        match = attempt(A @ A.T, B @ B.T, seed=seed * SORTINGS + sorting)
        ours.append(A[match.source])
        theirs.append(B[match.target])
    profiles = [unit_rows(X @ np.vstack(c).T) for X, c in zip(clouds, (ours, theirs), strict=True)]
    return procrustes(T.T @ S[nearest(profiles[0], profiles[1], CLUSTERS)[1]].mean(axis=1))


def effective_width(X: FloatArray) -> float:
    """Return how many components of equal size would spread the rows as these do."""
    variances = X.var(axis=0, dtype=np.float64)
    return float(variances.sum() ** 2 / (variances @ variances or 1))


def misfit(S: FloatArray, T: FloatArray, turn: FloatArray) -> float:
    """Return how far turned rows lie from their nearest source rows."""
    return float(nearest(S, T @ turn, PARTNERS)[0].mean())


def agreement(T: FloatArray, turn: FloatArray, other: FloatArray) -> float:
    """Return the share of rows whose image under `other` is near their image under `turn`."""
    found = nearest(T @ turn, T @ other, PARTNERS)[1]
    return float((found == np.arange(len(T))[:, None]).any(axis=1).mean())


def likeness(pairs: Anchors) -> float:
    """Return the correlation between the two sides' cosines among the pairs; 1 for a turn."""
    above = np.triu_indices(len(pairs.source), 1)
    return correlation(*((X @ X.T)[above][:, None] for X in pairs))


def keeps_arrangement(S: FloatArray, T: FloatArray, turn: FloatArray, seed: int) -> bool:
    """Return whether the turn preserves how the target's clusters lie relative to each other.

    The cosines among k cluster centres are correlated with those among the source rows on which
    they land. Any few clusters have one best match, which every search finds. So the correlation
    must be half-way to 1 from what the best of k! orders would reach by chance.
    """
    centres = _centres(mapped := T @ turn, np.random.default_rng(seed))
    members = one_hot((mapped @ centres.T).argmax(axis=1), k := len(centres))
    landed = unit_rows(members.T @ S[nearest(S, mapped, PARTNERS)[1]].mean(axis=1))
    tries, n_pairs = lgamma(k + 1) - np.log(SIGNIFICANCE), k * (k - 1) / 2
    by_chance = np.sqrt(1 - np.exp(-2 * tries / n_pairs))
    return bool(likeness(Anchors(landed, centres)) > (1 + by_chance) / 2)
