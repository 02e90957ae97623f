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


def fit_line(scores: FloatArray, truth: FloatArray) -> Line:
    """Return the least-squares line, drawn towards the identity where the rows are few or noisy.

    Uninformative held-out scores are negatively correlated with the truth, so a negative slope
    means nothing, and is raised to 0.
    """
    x, y = scores[:, 0].astype(np.float64), truth[:, 0].astype(np.float64)
    noise = np.var(y - x, ddof=1) if len(x) > 1 else 1.0
    centred, pull = x - x.mean(), noise / CALIBRATION_SPREAD**2 + 1e-12
    slope = max(float((centred @ y + pull) / (centred @ centred + pull)), 0.0)
    level = (y.sum() + pull * x.mean()) / (len(x) + pull)
    return Line(slope, np.array([level - slope * x.mean()]))
