"""Whether pairs carry the classes across: a permutation test against shuffled pairs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dtl.numerics.arrays import FloatArray, squared_norms
from dtl.numerics.ridge import for_speed, smoother

SHUFFLES = 499
BATCH_COLUMNS = 512
MOST_DIRECTIONS = 16
FAINT_PENALTIES = (1e-2, 1e-4, 1e-6)  # of a row's mean square


class Shuffles(NamedTuple):
    p_value: float
    correlation: float  # of each pair's class scores with what the other pairs predict
    null: FloatArray  # the same, for each shuffle


def _correlations(H: FloatArray, scores: FloatArray, seed: int) -> FloatArray:
    """Return the correlation of the scores with H's predictions: as given, then shuffled."""
    left, sizes, _ = np.linalg.svd(scores - scores.mean(axis=0), full_matrices=False)
    Y = (left * sizes)[:, :MOST_DIRECTIONS].astype(np.float32)
    rng, batch = np.random.default_rng(seed), max(1, BATCH_COLUMNS // Y.shape[1])
    orders = np.stack([np.arange(len(Y)), *(rng.permutation(len(Y)) for _ in range(SHUFFLES))], 1)
    found = []
    for start in range(0, SHUFFLES + 1, batch):
        shuffled = Y[orders[:, start : start + batch]]
        predicted = (H @ shuffled.reshape(len(Y), -1)).reshape(shuffled.shape)
        predicted -= predicted.mean(axis=0)
        norms = np.sqrt(np.einsum("ijk,ijk->j", predicted, predicted)) * np.linalg.norm(Y)
        found.append(np.einsum("ijk,ijk->j", predicted, shuffled) / np.maximum(norms, 1e-12))
    return np.concatenate(found)


def _straight_smoothers(X: FloatArray) -> list[FloatArray]:
    centred = X - X.mean(axis=0, dtype=np.float64)
    kernel = centred @ centred.T / (squared_norms(centred).mean() or 1)
    # The constant stands for an intercept.
    return [smoother(kernel + 1, penalty).astype(np.float32) for penalty in FAINT_PENALTIES]


def shuffle_test(
    kernels: Sequence[FloatArray], scores: FloatArray, seed: int, measured: FloatArray | None = None
) -> Shuffles:
    """Test kernels among the pairs' target rows against the class scores of their source rows.

    A number may lie in a faint direction of the `measured` rows, so straight fits to those are
    tried too, and the best counts. No smoother has seen a label, so each shuffle is a full refit
    and the test is exact.
    """
    each = (smoother(for_speed(kernel), penalty=1) for kernel in kernels)
    H = sum((one / (np.linalg.norm(one) or 1) for one in each), np.zeros(1)).astype(np.float32)
    smoothers = [H] if measured is None else [H, *_straight_smoothers(measured)]
    found = [_correlations(one, scores, seed) for one in smoothers]
    observed, *null = np.max(found, axis=0).tolist()
    beaten_by = sum(value >= observed - 1e-5 for value in null)
    return Shuffles((1 + beaten_by) / (1 + SHUFFLES), observed, np.array(null))
