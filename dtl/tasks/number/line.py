"""Scores to values: a straight line."""

from typing import NamedTuple

import numpy as np

from dtl.constants import CALIBRATION_SPREAD
from dtl.numerics.arrays import FloatArray


class Line(NamedTuple):
    temperature: float  # the slope, under the name that every calibration stores
    bias: FloatArray

    def __call__(self, scores: FloatArray) -> FloatArray:
        return self.temperature * scores.astype(np.float64) + self.bias

    def stretched(self, factor: float, about: float) -> "Line":
        return Line(self.temperature * factor, about + factor * (self.bias - about))


def fit_line(scores: FloatArray, truth: FloatArray, weights: FloatArray | None = None) -> Line:
    """Least squares, drawn towards the scores as they are, where the rows are few or noisy.

    Held-out scores that know nothing fall as the truth rises, so a slope below 0 is no finding.
    """
    x, y = scores[:, 0].astype(np.float64), truth[:, 0].astype(np.float64)
    weights = np.ones(len(x)) if weights is None else weights
    centre, mean, size = (
        np.average(x, weights=weights),
        np.average(y, weights=weights),
        weights.sum(),
    )
    own, gaps = x - centre, y - mean - (x - centre)
    noise = weights @ np.square(gaps) / (size - 1) if size > 1.5 else 1.0
    pull = noise / CALIBRATION_SPREAD**2 + 1e-12
    slope = max(float((weights @ (own * y) + pull) / (weights @ (own * own) + pull)), 0.0)
    level = (size * mean + pull * centre) / (size + pull)
    return Line(slope, np.array([level - slope * centre]))
