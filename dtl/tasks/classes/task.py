"""One class a row. Its targets are one-hot labels, or probabilities."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from dtl.labels import Labels, Predictions
from dtl.numerics.arrays import FloatArray, IntArray, one_hot
from dtl.tasks.classes.accuracy import through_guesses
from dtl.tasks.classes.assessment import calibrated, carried
from dtl.tasks.classes.calibration import Softmax, calibrate
from dtl.tasks.classes.decision import decided, decided_with_confidence
from dtl.tasks.estimate import Errors, Measurement, Scale, Share
from dtl.tasks.keys import KEYS, Keys
from dtl.tasks.task import Calibrated, Guesses, Samples, SourceCheck, Task


@dataclass(frozen=True)
class Classes(Task):
    kind: ClassVar[str] = "classes"
    keys: ClassVar[Keys] = KEYS[kind]
    scale: ClassVar[Scale] = Share()
    clustered: ClassVar[bool] = True
    fine_grained: ClassVar[bool] = False
    names: tuple[str, ...]
    # With costs, an error is what a row costs, over the largest cost. Without, it is a wrong label.
    # Either way, the labels follow the costs that are given as `cutoffs`.
    costs: tuple[float, ...] = ()

    @property
    def relative_costs(self) -> FloatArray:
        return np.array(self.costs) / max(self.costs) if self.costs else np.ones(len(self.names))

    def measured_by(self, cutoffs: FloatArray) -> "Classes":
        return replace(self, costs=tuple(cutoffs.tolist()))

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

    def through_guesses(
        self, measurement: Measurement, guesses: Guesses, source: SourceCheck, cutoffs: FloatArray
    ) -> Measurement:
        """Return the error against the truth, given the `measurement` of that against guesses.

        A mean cost is handled as an error rate, on rows that are weighted by their classes' costs.
        """
        predicted, said, weights, alike = guesses
        costs, labels = self.relative_costs, decided(predicted, cutoffs)
        mean = float(guesses.mean(sizes := (said @ costs).clip(1e-30)))
        predicted, said = (p * costs / (p @ costs).clip(1e-30)[:, None] for p in (predicted, said))
        weighted = Guesses(predicted, said, weights * sizes, alike)
        value, variance = through_guesses(measurement.variance / mean**2, weighted, labels)
        return Measurement(mean * value, mean**2 * variance)

    def imitate(self, scores: FloatArray, wanted: FloatArray) -> Softmax:
        found = calibrate(scores, wanted, scores, wanted.mean(axis=0))
        confidence = 1 - self.errors(found(scores), wanted, wanted[:0]).mean()
        return found.among(wanted.max(axis=0) > 0).as_sure_as(confidence, scores)

    def mix(self, scores: FloatArray) -> FloatArray:
        return one_hot(scores.argmax(axis=1), len(self.names))

    def errors(self, predicted: FloatArray, truth: FloatArray, cutoffs: FloatArray) -> Errors:
        """Return each row's error. A row of a class that the task lacks has the usual cost."""
        labels, costs = decided(predicted, cutoffs), self.relative_costs
        spared = truth[np.arange(len(truth)), labels]
        if not self.costs:
            return Errors.plain(1 - spared)
        foreign = (1 - truth.sum(axis=1)).clip(0) * min(1 / max(self.costs), 1)
        return Errors.plain(truth @ costs + foreign - spared * costs[labels])

    def disagreement(self, one: FloatArray, other: FloatArray, cutoffs: FloatArray) -> float:
        return float(np.mean(decided(one, cutoffs) != decided(other, cutoffs)))

    def finished(
        self, found: Calibrated, error: Measurement, samples: Samples, gaps: FloatArray
    ) -> Calibrated:
        assert isinstance(found.calibration, Softmax)
        typical, confidence = samples.typical, 1 - error.value
        calibration = found.calibration.as_sure_as(confidence, typical)
        shares = found.calibration(typical).mean(axis=0)
        if found.facts["shift"]["material"]:  # softening must not bring back the absent classes
            calibration = calibration.matching(typical, shares).among(samples.possible)
            calibration = calibration.as_sure_as(confidence, typical)
        elif shares.max() > 3 / 4:  # nor make a rare class commoner
            calibration = calibration.matching(typical, shares).among(samples.possible)
        if (prior := samples.given_prior) is not None:
            calibration = calibration.matching(samples.everyone, prior).among(samples.possible)
        return found._replace(calibration=calibration)

    def constant_error(self, predicted: FloatArray, error: float, samples: Samples) -> float:
        """Return the error of always guessing the best class.

        Without costs, it is the larger of that error at the target's shares and at the source's.
        That a target has only one class is itself a finding, which no constant guess would know.
        """
        shares = [predicted.mean(axis=0), samples.source.truth.mean(axis=0)]
        if self.costs:  # the source's shares would give a cost that no guess has on the target
            shares = shares[:1]
        at_stake = (each * self.relative_costs for each in shares)
        return float(max(each.sum() - each.max() for each in at_stake))

    def in_measure(self, error: float) -> float:
        """Return the accuracy, or with costs, the mean cost of a row."""
        return error * max(self.costs) if self.costs else 1 - error

    def quality(self, predicted: FloatArray, truth: FloatArray) -> float:
        return float(np.mean(predicted.argmax(axis=1) == truth.argmax(axis=1)))

    def is_poor(self, error: float, constant: float) -> bool:
        """Return whether most answers are wrong, or hardly fewer than a constant guess's."""
        return error > 1 / 2 or super().is_poor(error, constant)

    def columns(self, predictions: Predictions, cutoffs: FloatArray) -> dict[str, Any]:
        chances = np.asfortranarray(predictions.values, np.float64)
        labels, confidence = decided_with_confidence(chances, cutoffs)
        return {
            "label": pa.array(self.names, pa.string()).take(labels),
            **{f"p_{name}": chances[:, i] for i, name in enumerate(self.names)},
            "supported": predictions.supported,
            "confidence": confidence,
        }

    def effects(self, whole: FloatArray, without: FloatArray, cutoffs: FloatArray) -> FloatArray:
        """Return how much each feature adds to the log odds of the answer, at least 0."""
        chances, best = np.vstack([whole, without]) + 1e-300, decided(whole[None], cutoffs)[0]
        odds = np.log(chances[:, best]) - np.log(np.delete(chances, best, axis=1).sum(axis=1))
        return (odds[0] - odds[1:]).clip(0)
