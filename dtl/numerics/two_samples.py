"""How one sample of rows differs from another."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from dtl.constants import STRICT
from dtl.numerics.arrays import FloatArray, IntArray, one_hot, ranked
from dtl.numerics.kernels import rbf, scaled_sharpness

BINS = 3


class Representativeness(NamedTuple):
    """How far known rows stand for others."""

    weights: FloatArray  # of each known row, under which they are more like the others
    reach: float  # the share of the others that are like any known row


def _auc(known: FloatArray, others: FloatArray, n_independent: float) -> float | None:
    """Return the chance that another row outscores a known one, if the rank test finds it.

    Rows that were each scored by all the rest depend on each other, which doubles its variance.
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
    """Compare known rows, which come first, with others, by two held-out signs.

    If a share of the others lay wholly apart, the AUC of their `distance` to the nearest known row
    would rise by half of that share. So that much is out of reach, as are those to which a
    classifier gives more `otherness` than to any known row. That gives the importance weights.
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


class Discrepancy(NamedTuple):
    """The squared distance between two samples' kernel means (Gretton et al. 2012)."""

    value: float
    unmixed: float  # the same, with the source's own mix of strata
    noise: float  # what it is between two such samples of one table
    target_noise: float  # the part of that which is due to the target's sample
    between: float  # the same distance between a stratum and its table, on average
    weights: FloatArray  # of the source's rows, which give it the mix that is most like the target


def discrepancy(source: FloatArray, strata: IntArray, target: FloatArray) -> Discrepancy:
    """Compare the target with that mix of the source's strata which is most like it."""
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
