"""Whether a source model's weights mean anything in the target.

If they do, the parts of a row agree: a text with one word for a class tends to have others. The
rows' scores then vary more than their parts would make them vary alone.
"""

import numpy as np

from dtl.numerics.arrays import FloatArray, Matrix, squared_norms
from dtl.numerics.components import principal_scores
from dtl.numerics.permutation import PermutationTest, permutation_test
from dtl.numerics.ridge import Ridge, for_speed

SHUFFLES = 199
MOST_DIRECTIONS = 6


def shuffled_duals(kernel: FloatArray, Y: FloatArray, penalty: float, seed: int) -> FloatArray:
    """Return ridge's dual weights, shape (rows, 1 + SHUFFLES, directions). The true ones lead."""
    Y, rng = principal_scores(Y, MOST_DIRECTIONS), np.random.default_rng(seed)
    orders = np.stack([np.arange(len(Y)), *(rng.permutation(len(Y)) for _ in range(SHUFFLES))], 1)
    centred = kernel - kernel.mean(axis=0) - kernel.mean(axis=1)[:, None] + kernel.mean()
    duals = Ridge(for_speed(centred), penalty).solve(Y[orders].reshape(len(Y), -1))
    return duals.reshape(len(Y), 1 + SHUFFLES, -1).astype(np.float32)


def agreeing_share(parts: Matrix, weights: FloatArray) -> FloatArray:
    """Return the share of each model's score variance that is due to covariance of its parts.

    `parts` has shape (rows, parts), and `weights` (parts, models, directions).
    """
    scores = (parts @ weights.reshape(len(weights), -1)).reshape(-1, *weights.shape[1:])
    variances = (parts * parts).mean(axis=0) - np.square(parts.mean(axis=0))
    alone = variances @ np.square(weights).sum(axis=2)
    together = scores.var(axis=0).sum(axis=1)
    return np.where(together > 1e-20, 1 - alone / together.clip(1e-20), 0)


def coherence(parts: Matrix, weights: FloatArray, seed: int) -> PermutationTest:
    """Return the weaker of two tests: against shuffled labels, and against shuffled links."""
    rng = np.random.default_rng(seed)
    relinked = np.stack([rng.permutation(weights[:, 0]) for _ in range(SHUFFLES)], axis=1)
    by_labels, by_links = agreeing_share(parts, weights), agreeing_share(parts, relinked)
    tests = (permutation_test(by_labels[0], null) for null in (by_labels[1:], by_links))
    return max(tests, key=lambda test: (test.p_value, test.null_99))


def drift(scores: FloatArray) -> float:
    """Return the squared mean of the scores, divided by their variance; both summed over columns.

    The scores come from models fitted to shuffled labels, so a change in class shares cannot move
    their mean. The result therefore measures the effect of a change of language or site alone.
    """
    return float(np.square(scores.mean(axis=0)).sum() / (scores.var(axis=0).sum() or 1))


def _squared_size(X: FloatArray, covariance: FloatArray) -> float:
    """Return the covariance's squared norm, corrected for its upward bias on few rows."""
    n_rows = len(X)
    return float(
        (np.square(covariance).sum() * n_rows**2 - np.square(squared_norms(X)).sum())
        / (n_rows * (n_rows - 1))
    )


def common_directions(source: FloatArray, target: FloatArray, seed: int) -> PermutationTest:
    """Return the test of whether two sets of centred rows vary along the same directions.

    Its statistic is the cosine of their covariances. An encoder that does not know a language
    spreads its texts along directions of their own.
    """
    rng = np.random.default_rng(seed)
    S, T = (X.T @ X / len(X) for X in (source, target))
    scale = np.sqrt(max(_squared_size(source, S) * _squared_size(target, T), 1e-30))
    orders = (rng.permutation(len(T)) for _ in range(SHUFFLES))
    test = permutation_test((S * T).sum() / scale, [(S * T[o][:, o]).sum() / scale for o in orders])
    return test._replace(value=min(test.value, 1))
