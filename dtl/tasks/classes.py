"""One class a row. Its targets are one-hot labels, or probabilities."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from dtl.numerics.arrays import FloatArray, IntArray, one_hot
from dtl.tasks.calibration import calibrate
from dtl.tasks.task import Labels, Predictions


@dataclass(frozen=True)
class Classes:
    kind: ClassVar[str] = "classes"
    names: tuple[str, ...]

    def labels(self, cells: np.ndarray) -> Labels:
        """Each cell is a position among the classes, or -1 where unknown."""
        rows = np.flatnonzero(cells >= 0)
        return Labels(rows, one_hot(cells[rows], len(self.names)), np.ones(len(rows), bool))

    def strata(self, targets: FloatArray) -> IntArray:
        return targets.argmax(axis=1)

    calibrate = staticmethod(calibrate)

    def right(self, predicted: FloatArray, truth: FloatArray) -> FloatArray:
        return truth[np.arange(len(truth)), predicted.argmax(axis=1)]

    def loss(self, predicted: FloatArray, truth: FloatArray) -> FloatArray:
        """The Brier score."""
        return np.square(predicted - truth).sum(axis=1)

    def doubt(self, predicted: FloatArray) -> FloatArray:
        return (1 - np.square(predicted).sum(axis=1)).clip(0)

    def columns(self, predictions: Predictions) -> dict[str, Any]:
        chances = np.asfortranarray(predictions.values, np.float64)
        return {
            "label": pa.array(self.names, pa.string()).take(chances.argmax(axis=1)),
            **{f"p_{name}": chances[:, i] for i, name in enumerate(self.names)},
            "supported": predictions.supported,
        }
