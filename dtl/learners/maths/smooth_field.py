"""Ridge regression with the graph kernel (L + SLACK)^-2, a Matern kernel (Borovitskiy et al. 2021).

Spreading penalises a function's slope, and so peaks at each known row. This penalises its bends,
which suits a number. Unlike the diffusion map, it keeps the whole spectrum.
"""

from typing import NamedTuple

import numpy as np

from dtl.evidence import Evidence
from dtl.learners.maths.learner import best_of
from dtl.learners.maths.ridges import PENALTIES
from dtl.numerics.arrays import FloatArray, Sparse
from dtl.numerics.ridge import kernel_ridge

SLACK = 0.03  # a third of it does as well
STEPS = 40  # each shrinks the error by about sqrt(2 SLACK), down to 1e-4 in all


class Field(NamedTuple):
    scores: FloatArray  # of all rows
    held_out: FloatArray


def _solved(affinity: Sparse, B: FloatArray) -> FloatArray:
    """Return (L + SLACK)^-1 B, by Chebyshev's iteration: the affinity's spectrum is in -1 to 1."""
    centre = 1 + SLACK
    before, now, weight = np.zeros_like(B), B / centre, 2.0
    for _ in range(STEPS):
        weight = 1 / (1 - weight / (2 * centre) ** 2)
        before, now = now, before + weight * ((affinity @ now + B) / centre - before)
    return now


def fit_field(affinity: Sparse, degrees: FloatArray, evidence: Evidence) -> Field:
    """Dividing by the degrees' roots makes a constant the smoothest function."""
    scale = 1 / np.sqrt(np.where(degrees > 0, degrees, 1))
    known = np.zeros((len(scale), len(evidence.rows)), np.float32)
    known[evidence.rows, np.arange(len(evidence.rows))] = scale[evidence.rows]
    roots = _solved(affinity, known).astype(np.float64)
    size = (kernel := roots.T @ roots).diagonal().mean()
    held = evidence.checked, evidence.groups
    options = (kernel_ridge(kernel / size, evidence.targets, each, *held) for each in PENALTIES)
    dual, bias, held_out = best_of(options, evidence)[1]
    return Field(scale[:, None] * _solved(affinity, roots @ dual / size) + bias, held_out)
