"""How much each candidate counts: first by what is expected of it, then by held-out rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize, nnls
from scipy.special import log_softmax, softmax

from dtl.constants import LEAST_WEIGHT, MANY_CLASSES, MOST_STRETCH, PULL_ROWS, SKILL_STEP
from dtl.numerics.arrays import BoolArray, FloatArray, IntArray, one_hot
from dtl.numerics.sampling import sample
from dtl.tasks.estimate import effective_rows

LIKELIHOOD_ROWS = 500  # enough for a few weights


class Prior(NamedTuple):
    """What is expected of a candidate before any target row has checked it.

    Its skill is the share of the targets' variance that its scores explain.
    """

    group: str  # the candidates of one group share a weight, however many they are
    skill: float = 0.0
    variance: float = 1.0  # of that skill
    odds: float = 1.0  # of its group, beside another of the same skill
    speaks: BoolArray | None = None  # for which targets; it says nothing against the others


def prior_weights(priors: Sequence[Prior], skills: FloatArray | None = None) -> FloatArray:
    """Return weights that grow with skill: within each group, and then between the groups."""
    skills = np.array([each.skill for each in priors]) if skills is None else skills
    groups, logits = np.array([each.group for each in priors]), np.zeros(len(priors))
    for group in set(groups):
        within = softmax(skills[own := groups == group] / SKILL_STEP)
        logits[own] = np.log(within + 1e-300) + within @ skills[own] / SKILL_STEP
    return softmax(logits + np.log([each.odds + 1e-300 for each in priors]))


def _products(held_out: FloatArray, truth: FloatArray, weights: FloatArray) -> FloatArray:
    """Return the weighted covariances among the candidates' scores, with the truth last."""
    shares, flat = weights / weights.sum(), np.empty((len(held_out) + 1, truth.size))
    for row, each in zip(flat, (*held_out, truth), strict=True):
        row[:] = (np.sqrt(shares)[:, None] * (each - shares @ each)).ravel()
    return flat @ flat.T


def _updated_skills(priors: Sequence[Prior], products: FloatArray, n_rows: float) -> FloatArray:
    """Average each expected skill with the measured one, by their precisions."""
    sizes = np.sqrt(products.diagonal()[:-1] * products[-1, -1]).clip(1e-30)
    measured = np.square((products[-1, :-1] / sizes).clip(0))
    expected, variances = np.array([(each.skill, each.variance) for each in priors]).T
    # A few rows can be fitted well by luck, which must not also pass for little noise.
    left = 1 - (n_rows * measured + PULL_ROWS * expected) / (n_rows + PULL_ROWS)
    noise = left.clip(1e-9) / n_rows
    # On easy rows all do better than expected, which must not favour those of which less was known.
    ease = max(prior_weights(priors) @ (measured - expected), 0)
    expected += ease * n_rows / (n_rows + PULL_ROWS)
    return (expected + (measured - expected) * variances / (variances + noise)).clip(0, 1)


def _likeliest(
    held_out: FloatArray, truth: FloatArray, weights: FloatArray, start: FloatArray
) -> FloatArray:
    """Return the weights under which a softmax of the blend makes the classes most likely."""
    rows = sample(len(truth), LIKELIHOOD_ROWS, seed=0)
    log_shares = np.log(truth.mean(axis=0) + 1 / len(truth))
    scores = (held_out[:, rows] - held_out.mean(axis=1, keepdims=True)).astype(np.float64)
    truth, weights = truth[rows], weights[rows, None] / (weights[rows].sum() or 1)

    def loss_and_slope(blend: FloatArray) -> tuple[float, FloatArray]:
        logs = log_softmax(np.tensordot(blend, scores, 1) + log_shares, axis=1)
        return -np.vdot(weights * truth, logs), np.tensordot(
            scores, weights * (np.exp(logs) - truth), 2
        )

    bounds, options = [(0, None)] * len(start), {"maxiter": 50, "ftol": 1e-6}
    found = minimize(loss_and_slope, start, jac=True, bounds=bounds, options=options).x
    return found / found.sum() if found.any() else start


def stacked_weights(
    priors: Sequence[Prior],
    held_out: FloatArray,
    truth: FloatArray,
    groups: IntArray,
    weights: FloatArray,
) -> tuple[FloatArray, FloatArray]:
    """Return the weights whose blend best tracks the truth, and those that they were drawn to.

    `held_out` has shape (candidates, rows, targets). This is stacking (Breiman 1996), under a pull
    that is strong where the rows are few or noisy, since picking one winner would fit the noise.
    """
    if not weights.any() or (products := _products(held_out, truth, weights))[-1, -1] < 1e-12:
        return prior_weights(priors), prior_weights(priors)
    n_rows, n = effective_rows(groups, weights), len(priors)
    skills = _updated_skills(priors, products, n_rows)
    expected = prior_weights(priors, skills)
    noise = products[-1, -1] * max(1 - skills.max(), 1e-6) / n_rows
    # A candidate's scores are first given the spread that its skill warrants.
    scales = np.sqrt(skills.clip(1e-9) * products[-1, -1] / products.diagonal()[:-1].clip(1e-30))
    scales = scales.clip(0, MOST_STRETCH) * (products.diagonal()[:-1] >= 1e-12)
    sizes, axes = np.linalg.eigh(products)
    root = (axes * np.sqrt(sizes.clip(0))).T
    pulls = np.sqrt(PULL_ROWS * noise / (expected + 1 / n_rows / n))
    system = np.vstack([root[:, :-1] * scales, np.diag(pulls)])
    found = scales * nnls(system, np.r_[root[:, -1], pulls * expected], maxiter=100 * n)[0]
    if not (found.any() and (warranted := scales * expected).any()):
        return expected, expected
    found /= found.sum()
    if truth.shape[1] >= MANY_CLASSES and np.allclose(truth.sum(axis=1), 1, atol=1e-3):
        # Squared error favours a sharp candidate, even over a faint one that ranks them better.
        sure = n_rows / (n_rows + PULL_ROWS * n)
        found += sure * (_likeliest(held_out, truth, weights, found) - found)
    return found, warranted / warranted.sum()


def _without_slight(shares: FloatArray) -> FloatArray:
    """Drop the slight shares of each column, and make the others add up to 1."""
    kept = shares * (shares >= np.minimum(LEAST_WEIGHT, shares.max(axis=0) / 2))
    return kept / kept.sum(axis=0).clip(1e-300)


def shares_of_targets(priors: Sequence[Prior], weights: FloatArray, width: int) -> FloatArray:
    """Share out each target among the candidates that speak for it; shape (candidates, targets).

    A candidate that would count for almost nothing is dropped, and so need not be computed. Its
    share stays in its group, which must not lose by having many.
    """
    speaks = np.array([np.ones(width, bool) if p.speaks is None else p.speaks for p in priors])
    shares = (weights + 1e-9 * prior_weights(priors) + 1e-300)[:, None] * speaks
    shares /= shares.sum(axis=0).clip(1e-300)
    groups = np.unique([each.group for each in priors], return_inverse=True)[1]
    totals = _without_slight(one_hot(groups, groups.max() + 1).T @ shares)
    for group, total in enumerate(totals):
        shares[groups == group] = total * _without_slight(shares[groups == group])
    return shares
