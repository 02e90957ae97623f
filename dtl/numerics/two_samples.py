"""How one sample of rows differs from another."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from dtl.constants import STRICT
from dtl.numerics.arrays import FloatArray, IntArray, one_hot, ranked
from dtl.numerics.kernels import rbf, scaled_sharpness

BINS = 3


class Standing(NamedTuple):
    """How far known rows stand for others."""

    weights: FloatArray  # of each known row, under which they are more like the others
    reach: float  # the share of the others that are like any known row


def standing(known: FloatArray, others: FloatArray, n_independent: float) -> Standing:
    """Compare the held-out scores of a classifier that tells the others from the known rows.

    Mann and Whitney's test decides whether they differ. Rows that were each scored by all the rest
    depend on each other, which doubles its variance. If a share of the others were of another
    kind altogether, the AUC would rise by half of that share, so that much is out of reach. The
    rest give importance weights, in a few bins.
    """
    ranks = ranked(np.r_[others, known])[: len(others)]
    auc = (ranks.mean() - (len(others) + 1) / 2) / len(known)
    if auc - 1 / 2 <= STRICT * np.sqrt(2 * (1 / n_independent + 1 / len(others)) / 12):
        return Standing(np.ones(len(known)), 1.0)
    edges = np.quantile(known, np.arange(1, BINS) / BINS)
    bins, within = np.searchsorted(edges, known), others[others <= known.max()]
    ours, theirs = (np.bincount(b, minlength=BINS) for b in (bins, np.searchsorted(edges, within)))
    weights = ((theirs + 1) / (ours + 1))[bins]
    return Standing(weights / weights.mean(), float(2 * (1 - auc)))


class Discrepancy(NamedTuple):
    """The squared distance between two samples' kernel means (Gretton et al. 2012)."""

    value: float
    noise: float  # what it is between two such samples of one table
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
        float(np.square(mix) @ (within / counts) + (1 - own) / len(target)) + 1e-9,
        float(shares @ among.diagonal() - shares @ among @ shares),
        means @ mix,
    )
