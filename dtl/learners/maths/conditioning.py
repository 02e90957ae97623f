"""Bayesian regression of known rows on several sets of scores, with a smooth residual.

For each target column, the model of a row x is

    truth(x) = sum over h of weight[h] scores[h](x) + offset + residual(x) + noise.

The weights are normal about their prior means, and may not be negative. The offset is normal, and
the residual is a Gaussian process with a given kernel (Rasmussen and Williams 2006, section 2.7).
The variances of the offset, the residual and the noise are unknown. So the model is solved on a
grid of them, and the solutions are averaged by their posterior probability.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import nnls
from scipy.special import softmax

from dtl.constants import LEAST_WEIGHT, MATERIAL
from dtl.numerics.arrays import FloatArray

# Each unknown variance may be its expected value times one of these. The noise is never less than
# expected: a few rows that agree by luck would pass for certainty.
FACTORS = 4.0 ** np.arange(-2, 4)


class Prior(NamedTuple):
    """What is believed before any row is known. Each variance is that of one target column."""

    weights: FloatArray  # the mean of each
    variances: FloatArray  # of each weight
    noise: float  # the expected variance of the noise
    amplitude: float  # the expected variance of the residual, and of the offset


class Conditioned(NamedTuple):
    """The posterior means. A row's residual is its kernel with the known rows, times `dual`."""

    weights: FloatArray  # (sets of scores,)
    offset: FloatArray  # (targets,)
    dual: FloatArray  # (known rows, targets)
    noise: float
    amplitude: float


class _Rotated(NamedTuple):
    """The known rows in the kernel's eigenvectors, where their covariance is diagonal."""

    columns: FloatArray  # (sets of scores + 1, rows, targets), with the truth last
    ones: FloatArray
    eigenvalues: FloatArray

    def precisions(self, noise: float, amplitude: float) -> FloatArray:
        return 1 / (noise + amplitude * self.eigenvalues)

    def offset_variance(self, precisions: FloatArray, prior_variance: float) -> float:
        """Return the posterior variance of the offset."""
        return prior_variance / (1 + prior_variance * self.ones @ (precisions * self.ones))


def _log_prior(factor: float) -> float:
    """Return the log density of a variance's logarithm: Student's, with 3 degrees of freedom."""
    return float(-2 * np.log1p(np.log(factor) ** 2 / 3))


def _solve_weights(products: FloatArray, prior: Prior) -> tuple[FloatArray, float]:
    """Return the likeliest weights, and the log evidence by Laplace's approximation.

    `products` holds the inner products of the whitened scores, with the truth last.
    """
    if not len(prior.weights):
        return prior.weights, float(-products[-1, -1] / 2)
    precisions = 1 / prior.variances
    root = np.linalg.cholesky(products[:-1, :-1] + np.diag(precisions))
    aim = solve_triangular(root, products[-1, :-1] + precisions * prior.weights, lower=True)
    weights, gap = nnls(root.T, aim, maxiter=100 * len(aim))
    squares = products[-1, -1] + precisions @ prior.weights**2 - aim @ aim + gap**2
    return weights, float(-squares / 2 - np.log(root.diagonal()).sum())


def leeway(probabilities: FloatArray) -> FloatArray:
    """Return the prior variance of each weight: its probability, plus 1 / (their number)^2.

    The first term is about the variance if exactly one set of scores is right. The second lets many
    rows raise a weight whose prior probability is 0.
    """
    return probabilities + 1 / max(len(probabilities), 1) ** 2


def without_slight(weights: FloatArray) -> FloatArray:
    """Return the weights with the smallest set to 0, and the rest scaled to the same sum.

    A weight under LEAST_WEIGHT of the total is not worth computing, but at most MATERIAL of the
    total is dropped.
    """
    order, total = np.argsort(weights, kind="stable"), weights.sum()
    slight = (weights[order] < LEAST_WEIGHT * total) & (weights[order].cumsum() < MATERIAL * total)
    kept = weights.copy()
    kept[order[slight]] = 0
    return kept * weights.sum() / (kept.sum() or 1)


def condition(
    prior: Prior,
    scores: FloatArray,
    truth: FloatArray,
    row_weights: FloatArray,
    kernel: FloatArray | None = None,
) -> Conditioned:
    """Return the posterior, given `scores` (sets, rows, targets) and `truth` (rows, targets).

    A row's noise is divided by its weight. Without a `kernel` among the rows there is no residual.
    """
    roots, n_targets = np.sqrt(row_weights), truth.shape[1]
    columns = np.concatenate([scores, truth[None]], dtype=np.float64) * roots[:, None]
    rows = _Rotated(columns, roots, np.zeros(len(roots)))
    if kernel is not None:
        eigenvalues, axes = np.linalg.eigh(kernel * roots * roots[:, None])
        rows = _Rotated(axes.T @ columns, roots @ axes, eigenvalues.clip(0))

    # A row's targets are far from independent, as they add up to 1 or come in sets.
    temper = 1 / np.sqrt(n_targets)
    grid, solutions, evidence = [], [], []
    residual_factors = [1.0] if kernel is None else FACTORS
    for of_noise, of_residual in product(FACTORS[FACTORS >= 1], residual_factors):
        noise, amplitude = of_noise * prior.noise, of_residual * prior.amplitude
        precisions = rows.precisions(noise, amplitude)
        whitened = (rows.columns * np.sqrt(precisions)[:, None]).reshape(len(columns), -1)
        products, sums = whitened @ whitened.T, (precisions * rows.ones) @ rows.columns
        for of_offset in FACTORS:
            before = of_offset * prior.amplitude
            after = rows.offset_variance(precisions, before)
            weights, fit = _solve_weights(temper * (products - after * sums @ sums.T), prior)
            volume = temper * n_targets * (np.log(precisions).sum() + np.log(after / before)) / 2
            evidence.append(fit + volume + sum(map(_log_prior, (of_noise, of_residual, of_offset))))
            grid.append((noise, amplitude, before))
            solutions.append(weights)

    chances = softmax(evidence)
    weights = without_slight(chances @ np.array(solutions))
    left = rows.columns[-1] - np.tensordot(weights, rows.columns[:-1], 1)
    offset, dual = np.zeros(n_targets), np.zeros(truth.shape)
    for chance, (noise, amplitude, before) in zip(chances, grid, strict=True):
        precisions = rows.precisions(noise, amplitude)
        own = rows.offset_variance(precisions, before) * (precisions * rows.ones) @ left
        offset += chance * own
        if kernel is not None:
            dual += chance * amplitude * precisions[:, None] * (left - np.outer(rows.ones, own))
    noise, amplitude, _ = np.exp(chances @ np.log(grid)).tolist()
    dual = dual if kernel is None else roots[:, None] * (axes @ dual)
    return Conditioned(weights, offset, dual, noise, amplitude)
