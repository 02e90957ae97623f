"""How one sample of rows differs from another."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls
from scipy.special import ndtr

from dtl.constants import STRICT
from dtl.numerics.arrays import FloatArray, IntArray, one_hot, ranked, unit_rows
from dtl.numerics.kernels import rbf, scaled_sharpness

BINS = 3


class Representativeness(NamedTuple):
    """How far known rows stand for others."""

    weights: FloatArray  # of each known row, under which they are more like the others
    reach: float  # the share of the others that are like any known row


def _auc(known: FloatArray, others: FloatArray, n_independent: float) -> float | None:
    """Return the chance that one of `others` outscores a known row; None if not significant.

    The rank test's variance is doubled, since rows that were each scored by all the rest depend on
    each other.
    """
    ranks = ranked(np.r_[others, known])[: len(others)]
    auc = float(ranks.mean() - (len(others) + 1) / 2) / len(known)
    return (
        auc
        if auc - 1 / 2 > STRICT * np.sqrt(2 * (1 / n_independent + 1 / len(others)) / 12)
        else None
    )


def standing(
    otherness: FloatArray, distance: FloatArray, n_known: int, n_groups: int
) -> Representativeness:
    """Return the known rows' importance weights, and the share of other rows that they represent.

    Both arrays are held-out measures, with the `n_known` known rows first. `distance` is to the
    nearest known row. If a share of the others lay wholly apart, its AUC would rise by half of that
    share, which gives the share out of reach. `otherness` is a classifier's score for not being a
    known row. Rows that score above every known row are out of reach too. The weights are the
    ratios of the two samples' counts in bins of that score.
    """
    known, others = np.split(otherness, [n_known])
    farther = _auc(distance[:n_known], distance[n_known:], n_groups)
    reach = 1.0 if farther is None else 2 * (1 - farther)
    if _auc(known, others, n_groups) is None:
        return Representativeness(np.ones(n_known), reach)
    edges = np.quantile(known, np.arange(1, BINS) / BINS)
    bins, within = np.searchsorted(edges, known), others[others <= known.max()]
    ours, theirs = (np.bincount(b, minlength=BINS) for b in (bins, np.searchsorted(edges, within)))
    weights = ((theirs + 1) / (ours + 1))[bins]
    return Representativeness(weights / weights.mean(), min(reach, len(within) / len(others)))


class Overlap(NamedTuple):
    """How near each table's rows lie to the other's, when the columns are linked in their order."""

    share: float  # 1 if as near as to their own table's, and 0 if no nearer than under wrong links
    p_value: float  # of the hypothesis that they are no nearer than under wrong links


def overlap(source: FloatArray, target: FloatArray) -> Overlap:
    """Return the overlap of two standardised tables, by each row's correlation with its nearest.

    The wrong links are the columns in reverse. Unlike a shuffle, that keeps neighbouring columns
    together, and those are alike in any picture or series. The rows must be in random order.
    """
    half = min(len(source), len(target)) // 2
    S, T = (unit_rows((X - X.mean(axis=1, keepdims=True))[: 2 * half]) for X in (source, target))

    def nearest(for_source: FloatArray, for_target: FloatArray) -> FloatArray:
        pairs = (S, for_source), (T, for_target)
        return np.concatenate([(X[::2] @ others[1::2].T).max(axis=1) for X, others in pairs])

    wrong = nearest(T[:, ::-1], S[:, ::-1])
    gains, possible = nearest(T, S) - wrong, nearest(S, T) - wrong
    # Rows that share their neighbours depend on each other, which doubles the variance.
    error = np.sqrt(2 * gains.var() / len(gains)) + 1e-9
    # Only a loss beyond that error counts, so rows that tell nothing have a share of 1.
    lost = possible.mean() - gains.mean() - error
    share = np.clip(1 - lost / max(possible.mean(), error), 0, 1)
    return Overlap(float(share), float(ndtr(-gains.mean() / error)))


class Discrepancy(NamedTuple):
    """The squared distance between two samples' kernel means (Gretton et al. 2012)."""

    value: float
    unmixed: float  # the same, with the source's own mix of strata
    noise: float  # what it is between two such samples of one table
    target_noise: float  # the part of that which is due to the target's sample
    between: float  # the same distance between a stratum and its table, on average
    weights: FloatArray  # of the source's rows, which give it the mix that is most like the target


def discrepancy(source: FloatArray, strata: IntArray, target: FloatArray) -> Discrepancy:
    """Return the discrepancy between the target and the closest mix of the source's strata."""
    members = one_hot(np.unique(strata, return_inverse=True)[1], len(np.unique(strata)))
    means, sharpness = members / (counts := members.sum(axis=0)), scaled_sharpness(source, 0.5)
    among = means.T @ rbf(source, source, sharpness).astype(np.float64) @ means
    across = rbf(target, source, sharpness).mean(axis=0, dtype=np.float64) @ means
    own = float(rbf(target, target, sharpness).mean(dtype=np.float64))
    root = np.linalg.cholesky(among + 1e-6 * np.eye(len(among))).T
    adding_up = np.full((1, len(among)), 100.0)
    mix = nnls(np.vstack([root, adding_up]), np.r_[np.linalg.solve(root.T, across), 100])[0]
    within, shares = 1 - among.diagonal(), counts / counts.sum()
    return Discrepancy(
        max(float(mix @ among @ mix - 2 * mix @ across + own), 0),
        max(float(shares @ among @ shares - 2 * shares @ across + own), 0),
        float(np.square(mix) @ (within / counts) + (1 - own) / len(target)) + 1e-9,
        (1 - own) / len(target) + 1e-9,
        float(shares @ among.diagonal() - shares @ among @ shares),
        means @ mix,
    )
