"""Ridge regression on a graph's diffusion map: the best use of few labels on clear clusters."""

from collections.abc import Iterator

import numpy as np

from dtl.graph.maths.completion import ALPHAS
from dtl.learners.maths.fits import PENALTIES, agreement
from dtl.numerics.arrays import FloatArray, IntArray, unit_rows

ROW_CHUNK = 8192


def coordinates(values: FloatArray, vectors: FloatArray, alpha: float) -> FloatArray:
    """Return rows whose inner products are the diffusion kernel, scaled to a unit diagonal."""
    return unit_rows(vectors * np.exp(alpha * (values - 1) / 2))


def fit_on_map(
    values: FloatArray, vectors: FloatArray, Y: FloatArray, checked: IntArray
) -> tuple[float, FloatArray, FloatArray]:
    """Return alpha, the weights, and the checked rows' scores with each left out in turn.

    `vectors` has the fitted rows only, and `Y` is centred.
    """

    def fits() -> Iterator[tuple[float, FloatArray, FloatArray]]:
        for alpha in ALPHAS[1:]:
            Z = coordinates(values, vectors.astype(np.float64), alpha)
            sizes, axes = np.linalg.eigh(Z.T @ Z)
            moments, turned = axes.T @ (Z.T @ Y), Z[checked] @ axes
            for penalty in PENALTIES:
                inverse = 1 / (sizes + penalty)[:, None]
                residuals = Y[checked] - turned @ (inverse * moments)
                held_out = Y[checked] - residuals / (1 - np.square(turned) @ inverse)
                yield alpha, axes @ (inverse * moments), held_out

    return max(fits(), key=lambda fit: agreement(fit[2], Y[checked]))


def scores_on_map(
    values: FloatArray, vectors: FloatArray, alpha: float, weights: FloatArray
) -> FloatArray:
    chunks = (vectors[start : start + ROW_CHUNK] for start in range(0, len(vectors), ROW_CHUNK))
    weights = weights.astype(vectors.dtype)
    values = values.astype(vectors.dtype)
    return np.vstack([coordinates(values, chunk, alpha) @ weights for chunk in chunks])
