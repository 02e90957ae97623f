"""Whether pairs carry the classes across: a permutation test against shuffled pairs."""

from collections.abc import Sequence

import numpy as np

from dtl.numerics.arrays import FloatArray, IntArray, one_hot, squared_norms
from dtl.numerics.components import principal_scores
from dtl.numerics.permutation import PermutationTest, permutation_test
from dtl.numerics.ridge import for_speed, smoother

SHUFFLES = 499
BATCH_COLUMNS = 512
MOST_DIRECTIONS = 16
FAINT_PENALTIES = (1e-2, 1e-4, 1e-6)  # of a row's mean square: a grid down to rounding error


def _correlations(H: FloatArray, scores: FloatArray, blocks: IntArray, seed: int) -> FloatArray:
    """Return the correlation of the scores with H's predictions: as given, then shuffled."""
    Y = principal_scores(scores, MOST_DIRECTIONS).astype(np.float32)
    rng, batch = np.random.default_rng(seed), max(1, BATCH_COLUMNS // Y.shape[1])
    orders = np.tile(np.arange(len(Y))[:, None], 1 + SHUFFLES)
    for members in (np.flatnonzero(blocks == block) for block in np.unique(blocks)):
        orders[members, 1:] = rng.permuted(orders[members, 1:], axis=0)
    found = []
    for start in range(0, SHUFFLES + 1, batch):
        shuffled = Y[orders[:, start : start + batch]]
        predicted = (H @ shuffled.reshape(len(Y), -1)).reshape(shuffled.shape)
        predicted -= predicted.mean(axis=0)
        norms = np.sqrt(np.einsum("ijk,ijk->j", predicted, predicted)) * np.linalg.norm(Y)
        found.append(np.einsum("ijk,ijk->j", predicted, shuffled) / np.maximum(norms, 1e-12))
    return np.concatenate(found)


def _straight_smoothers(X: FloatArray) -> list[FloatArray]:
    """Return the leave-one-out smoother of a linear ridge on X, for each of FAINT_PENALTIES."""
    centred = X - X.mean(axis=0, dtype=np.float64)
    kernel = centred @ centred.T / (squared_norms(centred).mean() or 1)
    # The constant stands for an intercept.
    return [smoother(kernel + 1, penalty)[0].astype(np.float32) for penalty in FAINT_PENALTIES]


def shuffle_test(
    kernels: Sequence[FloatArray],
    scores: FloatArray,
    seed: int,
    measured: FloatArray | None = None,
    blocks: IntArray | None = None,
) -> PermutationTest:
    """Return the test of whether the pairs' target rows predict their source rows' `scores`.

    The statistic is the correlation of each pair's scores with their leave-one-out prediction
    through the `kernels`. A number may depend on a direction of low variance in the `measured`
    rows, so linear fits to those are tried too, and the largest correlation counts. The smoothers
    do not depend on the scores, so each shuffle is a full refit and the test is exact. Scores are
    shuffled within any `blocks`.
    """
    each = (smoother(for_speed(kernel), penalty=1)[0] for kernel in kernels)
    H = sum((one / (np.linalg.norm(one) or 1) for one in each), np.zeros(1)).astype(np.float32)
    smoothers = [H] if measured is None else [H, *_straight_smoothers(measured)]
    blocks = np.zeros(len(scores), int) if blocks is None else blocks
    found = [_correlations(one, scores, blocks, seed) for one in smoothers]
    observed, *null = np.max(found, axis=0).tolist()
    return permutation_test(observed, null)


def grouped_shuffle_test(
    kernels: Sequence[FloatArray],
    scores: FloatArray,
    groups: IntArray,
    seed: int,
    measured: FloatArray | None,
) -> PermutationTest:
    """Return the better of two tests: of the groups' means, and of the rows within each group.

    Its p-value is doubled, by Bonferroni's rule.
    """
    distinct, owners = np.unique(groups, return_inverse=True)
    if len(distinct) == len(groups):
        return shuffle_test(kernels, scores, seed, measured)
    members = one_hot(owners, len(distinct)).astype(np.float64)
    means = (members / members.sum(axis=0)).T
    tests = []
    for view, blocks in ((means, None), (np.eye(len(groups)) - members @ means, owners)):
        seen = [view @ each @ view.T for each in kernels]
        seen = [each / (each.diagonal().mean() or 1) for each in seen]
        rows = None if measured is None else view @ measured
        tests.append(shuffle_test(seen, view @ scores, seed, rows, blocks))
    best = min(tests, key=lambda each: each.p_value)
    return best._replace(p_value=min(2 * best.p_value, 1))
