"""How much each candidate counts, from its held-out scores."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize, nnls

from dtl.evidence import HANDFUL
from dtl.numerics.arrays import FloatArray, IntArray
from dtl.numerics.kernels import correlation
from dtl.numerics.sampling import sample

EVEN_ROWS = 10  # evidence, in rows, that the pull towards equal weights is worth
LEAST_WEIGHT = 0.04
MANY_CLASSES = 20
LIKELIHOOD_ROWS = 500  # enough for a few weights


def _condensed(held_out: FloatArray, truth: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return a few rows on which any blend has the squared error that it has on all the scores."""
    flat = np.empty((len(held_out) + 1, truth.size))
    for row, each in zip(flat, (*held_out, truth), strict=True):
        row[:] = (each - each.mean(axis=0)).ravel()
    sizes, axes = np.linalg.eigh(flat @ flat.T)
    root = (axes * np.sqrt(sizes.clip(0))).T
    return root[:, :-1], root[:, -1]


def _are_many_classes(truth: FloatArray) -> bool:
    if truth.shape[1] < MANY_CLASSES:
        return False
    return bool(truth.min() >= 0 and np.allclose(truth.sum(axis=1), 1, atol=1e-3))


def _likeliest(held_out: FloatArray, truth: FloatArray, start: FloatArray) -> FloatArray:
    """Return the weights under which a softmax of the blend makes the truth most likely."""
    rows = sample(len(truth), LIKELIHOOD_ROWS, seed=0)
    log_shares = np.log(truth.mean(axis=0) + 1 / len(truth))
    scores = held_out[:, rows] - held_out.mean(axis=1, keepdims=True)
    scores, truth = scores.astype(np.float64), truth[rows]

    def loss_and_slope(weights: FloatArray) -> tuple[float, FloatArray]:
        logits = np.tensordot(weights, scores, 1) + log_shares
        logits -= logits.max(axis=1, keepdims=True)
        odds = np.exp(logits)
        totals = odds.sum(axis=1, keepdims=True)
        loss = np.log(totals).sum() - np.vdot(truth, logits)
        return float(loss) / len(rows), np.tensordot(scores, odds / totals - truth, 2) / len(rows)

    bounds, options = [(0, None)] * len(start), {"maxiter": 50, "ftol": 1e-6}
    found = minimize(loss_and_slope, start, jac=True, bounds=bounds, options=options).x
    return found / found.sum() if found.any() else start


def blend_weights(
    held_out: FloatArray,
    truth: FloatArray,
    families: Sequence[str],
    groups: IntArray,
    standings: Sequence[float] | float = 1.0,
) -> FloatArray:
    """Return non-negative weights, summing to 1, whose blend best tracks the truth.

    `held_out` has shape (candidates, rows, targets). With few groups of rows the
    families' weights stay near their `standings`, since picking one winner would fit noise.
    A candidate that would count for almost nothing is dropped, and so need not be computed.
    """
    scores, aim = _condensed(held_out, truth)
    n = len(held_out)
    even = np.array([1 / families.count(family) for family in families]) * standings
    n_groups = len(np.unique(groups))
    worth = EVEN_ROWS * (max(np.max(standings), 1) if n_groups < HANDFUL else 1)
    pull = np.sqrt(worth * np.square(scores).sum(axis=0).mean() / n_groups)
    if truth.shape[1] == 1:  # a number may be almost free of noise, and then a few rows can tell
        pull *= np.sqrt(max(1 - max(correlation(each, truth) for each in held_out) ** 2, 1e-6))
    unevenness = np.eye(n) - even[:, None] / even.sum()
    weights = nnls(np.vstack([scores, pull * unevenness]), np.r_[aim, np.zeros(n)])[0]
    if not weights.any():
        weights = even
    parts = weights
    if _are_many_classes(truth):
        # Squared error favours a sharp candidate, even over a faint one that ranks them better.
        weights, sure = weights / weights.sum(), n_groups / (n_groups + EVEN_ROWS * n)
        weights += sure * (_likeliest(held_out, truth, weights) - weights)
        parts = weights * np.linalg.norm(scores, axis=0)  # their spreads differ many times over
    weights[parts < min(LEAST_WEIGHT * parts.sum(), parts.max())] = 0
    return weights / weights.sum()
