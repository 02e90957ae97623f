"""What true labels on randomly drawn rows say. Nothing is assumed but that draw."""

from typing import NamedTuple

import numpy as np

from dtl.numerics.arrays import FloatArray
from dtl.tasks.estimate import Estimate
from dtl.tasks.task import Task

MOST_ASKED = 2000  # rows, that are ever suggested to settle a question


class Check(NamedTuple):
    predicted: FloatArray
    truth: FloatArray
    error: Estimate
    variance_of_row: float

    @classmethod
    def of(
        cls,
        task: Task,
        predicted: FloatArray,
        truth: FloatArray,
        everyone: FloatArray,
        cutoffs: FloatArray,
    ) -> "Check":
        """Prediction-powered inference (Angelopoulos et al. 2023), with a tuned weight.

        Each row's confidence foretells its error. The sample is corrected for how much more or
        less sure it is than `everyone`, and only the part that is not foretold counts as noise.
        """
        errors, n_rows = task.errors(predicted, truth, cutoffs), len(truth)
        value, foretold = errors.mean(), task.errors(everyone, everyone, cutoffs)
        own, size = task.errors(predicted, predicted, cutoffs), errors.sizes.mean() or 1
        gaps = (errors.amounts - value * errors.sizes) / size
        signs = (own.amounts - foretold.mean() * own.sizes) / size
        plain, weight = float(gaps.var()), 0.0
        if n_rows > 2 and plain > 0 and signs.var() > 0:
            weight = float(np.clip(np.mean(gaps * (signs - signs.mean())) / signs.var(), 0, 1))
        left = float(np.var(gaps - weight * signs)) * n_rows / (n_rows - 2) if weight else plain
        if left >= plain:
            weight, left = 0.0, plain
        corrected = max(value - weight * float(signs.mean()), 0)
        if weight:  # the gain holds at the corrected value too
            left *= task.scale.row_variance(corrected) / (task.scale.row_variance(value) or 1)
        return cls(predicted, truth, task.scale.of_sample(corrected, left, n_rows), left)

    def rows_to_settle(self, task: Task, bar: float) -> int | None:
        """Return how many more rows would leave the interval on one side of the bar, if any."""
        for n_rows in range(len(self.truth), MOST_ASKED, 10):
            _, low, high = task.scale.of_sample(self.error.value, self.variance_of_row, n_rows)
            if not low <= bar <= high:
                return n_rows - len(self.truth)
        return None
