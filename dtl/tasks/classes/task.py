"""One class a row. Its targets are one-hot labels, or probabilities."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from dtl.labels import Labels, Predictions
from dtl.numerics.arrays import FloatArray, IntArray, one_hot
from dtl.tasks.classes.assessment import assess
from dtl.tasks.classes.calibration import Softmax, calibrate
from dtl.tasks.classes.shares import find_shift
from dtl.tasks.task import Assessment, Grounds, SourceCheck

LEAST_SKILL = 0.25  # of the errors of naming the largest class, that a fair result avoids


@dataclass(frozen=True)
class Classes:
    kind: ClassVar[str] = "classes"
    measure: ClassVar[str] = "accuracy"
    fine_grained: ClassVar[bool] = False
    names: tuple[str, ...]

    @property
    def pointers(self) -> tuple[str, ...]:
        return self.names

    def labels(self, cells: np.ndarray) -> Labels:
        """Each cell is a position among the classes, or -1 where unknown."""
        rows = np.flatnonzero(cells >= 0)
        return Labels(rows, one_hot(cells[rows], len(self.names)), np.ones(len(rows), bool))

    def strata(self, targets: FloatArray) -> IntArray:
        return targets.argmax(axis=1)

    def indicators(self, targets: FloatArray) -> None:
        return None

    def calibration(self, temperature: float, bias: FloatArray) -> Softmax:
        return Softmax(temperature, bias)

    calibrate = staticmethod(calibrate)

    def imitate(self, scores: FloatArray, wanted: FloatArray) -> Softmax:
        confidence = float(self.merit(scores, wanted).mean())
        return calibrate(scores, wanted, scores, wanted.mean(axis=0), confidence)

    def adapted(self, check: SourceCheck, scores: FloatArray) -> Softmax:
        """Paired rows may hold the classes in other shares than labelled ones do."""
        usual = Softmax(check.calibration.temperature, check.calibration.bias)
        shift = find_shift(usual(check.scores), check.evidence.groups, usual(scores))
        return usual.reweighted(shift.factors)

    def assess(self, grounds: Grounds) -> Assessment:
        return assess(self, grounds)

    def quality(self, predicted: FloatArray, truth: FloatArray) -> float:
        return float(np.mean(predicted.argmax(axis=1) == truth.argmax(axis=1)))

    def merit(self, predicted: FloatArray, truth: FloatArray) -> FloatArray:
        return truth[np.arange(len(truth)), predicted.argmax(axis=1)]

    def loss(self, predicted: FloatArray, truth: FloatArray) -> FloatArray:
        """The Brier score."""
        return np.square(predicted - truth).sum(axis=1)

    def doubt(self, predicted: FloatArray) -> FloatArray:
        return (1 - np.square(predicted).sum(axis=1)).clip(0)

    def columns(self, predictions: Predictions, cutoffs: FloatArray) -> dict[str, Any]:
        chances = np.asfortranarray(predictions.values, np.float64)
        return {
            "label": pa.array(self.names, pa.string()).take(chances.argmax(axis=1)),
            **{f"p_{name}": chances[:, i] for i, name in enumerate(self.names)},
            "supported": predictions.supported,
            "confidence": chances.max(axis=1),
        }

    def findings(self, predicted: FloatArray, expected: float) -> dict[str, Any]:
        shares = predicted.mean(axis=0, dtype=np.float64)
        poor = 1 - expected > min(0.5, (1 - LEAST_SKILL) * (1 - shares.max()))
        return {
            "target_shares": dict(zip(self.names, shares.tolist(), strict=True)),
            "poor": bool(poor),
        }
