"""Whether a source model's weights mean anything in the target.

If they do, the parts of a row agree: a text with one word for a class tends to have others. The
rows' scores then vary more than their parts would make them vary alone.
"""

from typing import NamedTuple

import numpy as np

from dtl.numerics.arrays import FloatArray, Matrix
from dtl.numerics.ridge import Ridge

SHUFFLES = 199
MOST_DIRECTIONS = 6


class Coherence(NamedTuple):
    value: float  # the share of the scores' variance that comes from parts agreeing
    usual: float  # under chance
    null_99: float
    p_value: float


def shuffled_duals(kernel: FloatArray, Y: FloatArray, penalty: float, seed: int) -> FloatArray:
    """Return ridge's dual weights, shape (rows, 1 + SHUFFLES, directions). The true ones lead."""
    left, sizes, _ = np.linalg.svd(Y - Y.mean(axis=0), full_matrices=False)
    Y, rng = (left * sizes)[:, :MOST_DIRECTIONS], np.random.default_rng(seed)
    orders = np.stack([np.arange(len(Y)), *(rng.permutation(len(Y)) for _ in range(SHUFFLES))], 1)
    centred = kernel - kernel.mean(axis=0) - kernel.mean(axis=1)[:, None] + kernel.mean()
    duals = Ridge(centred, penalty).solve(Y[orders].reshape(len(Y), -1))
    return duals.reshape(len(Y), 1 + SHUFFLES, -1).astype(np.float32)


def agreeing_share(parts: Matrix, weights: FloatArray) -> FloatArray:
    """`parts` has shape (rows, parts), and `weights` (parts, models, directions)."""
    scores = (parts @ weights.reshape(len(weights), -1)).reshape(-1, *weights.shape[1:])
    variances = (parts * parts).mean(axis=0) - np.square(parts.mean(axis=0))
    alone = variances @ np.square(weights).sum(axis=2)
    together = scores.var(axis=0).sum(axis=1)
    return np.where(together > 1e-20, 1 - alone / together.clip(1e-20), 0)


def coherence(parts: Matrix, weights: FloatArray, seed: int) -> Coherence:
    """The true model must beat both those of shuffled labels, and itself with shuffled links."""
    rng = np.random.default_rng(seed)
    relinked = np.stack([rng.permutation(weights[:, 0]) for _ in range(SHUFFLES)], axis=1)
    by_labels, by_links = agreeing_share(parts, weights), agreeing_share(parts, relinked)
    value, nulls = float(by_labels[0]), np.stack([by_labels[1:], by_links])
    beaten_by = int((nulls >= value - 1e-6).sum(axis=1).max())
    usual, null_99 = np.quantile(nulls, [0.5, 0.99], axis=1).max(axis=1).tolist()
    return Coherence(value, usual, null_99, (1 + beaten_by) / (1 + SHUFFLES))


def drift(scores: FloatArray) -> float:
    """Return how far the scores' mean is from 0, squared and in units of their variance.

    Under shuffled labels, shape (rows, models, directions), other class shares cannot move it. So
    this is what the change of language or site does alone.
    """
    return float(np.square(scores.mean(axis=0)).sum() / (scores.var(axis=0).sum() or 1))
