"""Ridge regression on a graph's diffusion map: the best use of few labels on clear clusters."""

from typing import NamedTuple

import numpy as np

from dtl.evidence import Evidence
from dtl.graph.maths.completion import ALPHAS
from dtl.learners.maths.learner import best_of
from dtl.learners.maths.ridges import PENALTIES
from dtl.numerics.arrays import FloatArray, unit_rows
from dtl.numerics.ridge import linear_ridge

ROW_CHUNK = 8192


class MapFit(NamedTuple):
    alpha: float
    weights: FloatArray
    bias: FloatArray
    held_out: FloatArray


def coordinates(values: FloatArray, vectors: FloatArray, alpha: float) -> FloatArray:
    """Return rows whose inner products are the diffusion kernel, scaled to a unit diagonal."""
    return unit_rows(vectors * np.exp(alpha * (values - 1) / 2))


def fit_on_map(values: FloatArray, vectors: FloatArray, evidence: Evidence) -> MapFit:
    """Return the best fit over diffusion times and penalties. `vectors` has the known rows only."""
    alphas, options = [], []
    for alpha in ALPHAS[1:]:
        Z = coordinates(values, vectors.astype(np.float64), alpha)
        options += linear_ridge(Z, evidence.targets, PENALTIES, evidence.checked, evidence.groups)
        alphas += [alpha] * len(PENALTIES)
    chosen, solution = best_of(options, evidence)
    return MapFit(alphas[chosen], *solution)


def scores_on_map(values: FloatArray, vectors: FloatArray, fit: MapFit) -> FloatArray:
    chunks = (vectors[start : start + ROW_CHUNK] for start in range(0, len(vectors), ROW_CHUNK))
    weights, values = fit.weights.astype(vectors.dtype), values.astype(vectors.dtype)
    return np.vstack([coordinates(values, each, fit.alpha) @ weights for each in chunks]) + fit.bias
