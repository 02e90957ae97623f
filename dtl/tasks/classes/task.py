"""One class a row. Its targets are one-hot labels, or probabilities."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from dtl.labels import Labels, Predictions
from dtl.numerics.arrays import FloatArray, IntArray, one_hot
from dtl.tasks.classes.accuracy import through_guesses
from dtl.tasks.classes.assessment import calibrated, carried
from dtl.tasks.classes.calibration import Softmax, calibrate
from dtl.tasks.estimate import Errors, Measurement, Scale, Share
from dtl.tasks.keys import KEYS, Keys
from dtl.tasks.task import Calibrated, Samples, Task


@dataclass(frozen=True)
class Classes(Task):
    kind: ClassVar[str] = "classes"
    keys: ClassVar[Keys] = KEYS[kind]
    scale: ClassVar[Scale] = Share()
    clustered: ClassVar[bool] = True
    fine_grained: ClassVar[bool] = False
    names: tuple[str, ...]

    def labels(self, cells: np.ndarray) -> Labels:
        """Return the labelled rows. Each cell is a position among the classes, or -1 if unknown."""
        rows = np.flatnonzero(cells >= 0)
        return Labels(rows, one_hot(cells[rows], len(self.names)), np.ones(len(rows), bool))

    def strata(self, targets: FloatArray) -> IntArray:
        return targets.argmax(axis=1)

    def indicators(self, targets: FloatArray) -> None:
        return None

    def calibration(self, temperature: float, bias: FloatArray) -> Softmax:
        return Softmax(temperature, bias)

    calibrate = staticmethod(calibrate)
    carried = staticmethod(carried)
    calibrated = staticmethod(calibrated)
    through_guesses = staticmethod(through_guesses)

    def imitate(self, scores: FloatArray, wanted: FloatArray) -> Softmax:
        found = calibrate(scores, wanted, scores, wanted.mean(axis=0))
        confidence = 1 - self.errors(found(scores), wanted, wanted[:0]).mean()
        return found.among(wanted.max(axis=0) > 0).as_sure_as(confidence, scores)

    def mix(self, scores: FloatArray) -> FloatArray:
        return one_hot(scores.argmax(axis=1), len(self.names))

    def errors(self, predicted: FloatArray, truth: FloatArray, cutoffs: FloatArray) -> Errors:
        return Errors.plain(1 - truth[np.arange(len(truth)), predicted.argmax(axis=1)])

    def disagreement(self, one: FloatArray, other: FloatArray, cutoffs: FloatArray) -> float:
        return float(np.mean(one.argmax(axis=1) != other.argmax(axis=1)))

    def finished(
        self, found: Calibrated, error: Measurement, samples: Samples, gaps: FloatArray
    ) -> Calibrated:
        assert isinstance(found.calibration, Softmax)
        typical, confidence = samples.typical, 1 - error.value
        calibration = found.calibration.as_sure_as(confidence, typical)
        if found.facts["shift"]["material"]:  # doubt must not bring back the absent classes
            shares = found.calibration(typical).mean(axis=0)
            calibration = calibration.matching(typical, shares).among(samples.possible)
            calibration = calibration.as_sure_as(confidence, typical)
        if (prior := samples.given_prior) is not None:
            calibration = calibration.matching(samples.everyone, prior).among(samples.possible)
        return found._replace(calibration=calibration)

    def constant_error(self, predicted: FloatArray, error: float, samples: Samples) -> float:
        """Return the error of always guessing the largest class, of the target or the source.

        That a target has only one class is a finding, which no constant guess would know.
        """
        shares = predicted.mean(axis=0), samples.source.truth.mean(axis=0)
        return float(1 - min(each.max() for each in shares))

    def quality(self, predicted: FloatArray, truth: FloatArray) -> float:
        return float(np.mean(predicted.argmax(axis=1) == truth.argmax(axis=1)))

    def is_poor(self, error: float, constant: float) -> bool:
        """Return whether most answers are wrong, or hardly fewer than a constant guess's."""
        return error > 1 / 2 or super().is_poor(error, constant)

    def columns(self, predictions: Predictions, cutoffs: FloatArray) -> dict[str, Any]:
        chances = np.asfortranarray(predictions.values, np.float64)
        return {
            "label": pa.array(self.names, pa.string()).take(chances.argmax(axis=1)),
            **{f"p_{name}": chances[:, i] for i, name in enumerate(self.names)},
            "supported": predictions.supported,
            "confidence": chances.max(axis=1),
        }

    def effects(self, whole: FloatArray, without: FloatArray, cutoffs: FloatArray) -> FloatArray:
        """Return how much each feature adds to the log odds of the answer, at least 0."""
        chances, best = np.vstack([whole, without]) + 1e-300, whole.argmax()
        odds = np.log(chances[:, best]) - np.log(np.delete(chances, best, axis=1).sum(axis=1))
        return (odds[0] - odds[1:]).clip(0)
