"""Scores to values: a straight line."""

from typing import NamedTuple

import numpy as np

from dtl.numerics.arrays import FloatArray

# Scores are already on the targets' scale. These say how far from that the line is expected to be.
SLOPE_SPREAD, LEVEL_SPREAD = 0.5, 0.5


class Line(NamedTuple):
    temperature: float  # the slope, under the name that every calibration stores
    bias: FloatArray

    def __call__(self, scores: FloatArray) -> FloatArray:
        return self.temperature * scores.astype(np.float64) + self.bias

    def stretched(self, factor: float, about: float) -> "Line":
        return Line(self.temperature * factor, about + factor * (self.bias - about))


def fit_line(scores: FloatArray, truth: FloatArray) -> Line:
    """Least squares, drawn towards the scores as they are, where the rows are few or noisy.

    Held-out scores that know nothing fall as the truth rises, so a slope below 0 is no finding.
    """
    x, y = scores[:, 0].astype(np.float64), truth[:, 0].astype(np.float64)
    own, noise = x - x.mean(), np.var(y - x, ddof=1) if len(y) > 1 else 1.0
    pull = noise / SLOPE_SPREAD**2 + 1e-12
    slope = max(float((own @ y + pull) / (own @ own + pull)), 0.0)
    pull = noise / LEVEL_SPREAD**2
    level = (y.sum() + pull * x.mean()) / (len(y) + pull)
    return Line(slope, np.array([level - slope * x.mean()]))
