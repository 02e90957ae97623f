"""A number for each row. Its targets are one column: the number, in a unit that suits learners."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from dtl.labels import Labels, Predictions
from dtl.numerics.arrays import FloatArray, IntArray
from dtl.tasks.estimate import Errors, Scale, Square
from dtl.tasks.keys import KEYS, Keys
from dtl.tasks.number.assessment import calibrated, finished, through_guesses
from dtl.tasks.number.line import Line, fit_line
from dtl.tasks.number.widths import MEAN, widening
from dtl.tasks.task import Indicators, Samples, Task

# The targets have the mean and the deviation of a fair coin's toss. Propagation between two graphs
# restores their spread from their mean, as it does for a class.
DEVIATION = MEAN
STRATA, CUTS = 5, 15


def _cuts(targets: FloatArray, count: int) -> FloatArray:
    """Return `count` evenly spaced quantiles. Each is some row's value, so ties stay together."""
    shares = np.arange(1, count + 1) / (count + 1)
    return np.quantile(targets, shares, method="lower") if len(targets) else shares


@dataclass(frozen=True)
class Number(Task):
    kind: ClassVar[str] = "number"
    keys: ClassVar[Keys] = KEYS[kind]
    scale: ClassVar[Scale] = Square()
    clustered: ClassVar[bool] = False
    fine_grained: ClassVar[bool] = True
    names: tuple[str, ...] = ("value",)
    origin: float = 0.0  # the label whose target is 0
    unit: float = 1.0

    @property
    def pointers(self) -> tuple[str, ...]:
        return "low", "high"

    @classmethod
    def suiting(cls, known: FloatArray) -> "Number":
        """Return the task whose unit suits the `known` labels of both domains, which must vary."""
        unit = float(known.std()) / DEVIATION
        return cls(origin=float(known.mean()) - MEAN * unit, unit=unit)

    def values(self, targets: FloatArray) -> FloatArray:
        """Return the numbers in the label's own unit, shape (n_rows,)."""
        return self.origin + self.unit * targets[:, 0].astype(np.float64)

    def labels(self, cells: np.ndarray) -> Labels:
        """Return the labelled rows. Each cell is a number, or NaN if it is unknown."""
        rows = np.flatnonzero(~np.isnan(cells))
        targets = (cells[rows, None] - self.origin) / self.unit
        return Labels(rows, targets, np.ones(len(rows), bool))

    def strata(self, targets: FloatArray) -> IntArray:
        return np.searchsorted(_cuts(targets, STRATA - 1), targets[:, 0])

    def indicators(self, targets: FloatArray) -> Indicators:
        """Return whether each number is beyond each of some quantiles, away from the median.

        Centred, their inner product is minus the distance between two rows' ranks, up to a factor.
        That kernel sees any dependence, a bend or a U included, and no outlier can rule it.
        """
        above, high = targets > _cuts(targets, CUTS), np.arange(CUTS) >= CUTS // 2
        return Indicators((above == high) / np.sqrt(CUTS), high.astype(np.int64))

    def calibration(self, temperature: float, bias: FloatArray) -> Line:
        return Line(temperature, bias)

    def calibrate(
        self, held_out: FloatArray, truth: FloatArray, typical: FloatArray, prior: FloatArray
    ) -> Line:
        return fit_line(held_out, truth)

    def mix(self, scores: FloatArray) -> FloatArray:
        """Return no columns. A change in the values is treated as a change in the rows."""
        return scores[:, :0]

    calibrated = staticmethod(calibrated)
    through_guesses = staticmethod(through_guesses)
    finished = staticmethod(finished)

    def errors(self, predicted: FloatArray, truth: FloatArray, cutoffs: FloatArray) -> Errors:
        return Errors.plain(self.loss(predicted, truth))

    def disagreement(self, one: FloatArray, other: FloatArray, cutoffs: FloatArray) -> float:
        """Return the mean squared difference, as a share of the labels' variance."""
        return float(self.loss(one, other).mean()) / DEVIATION**2

    def hidden_error(self, predicted: FloatArray, truth: FloatArray) -> float:
        """Return the whole squared error, since a value does not say how sure it is."""
        return float(self.loss(predicted, truth).mean())

    def constant_error(self, predicted: FloatArray, error: float, samples: Samples) -> float:
        """Return the labels' variance, which is that of the predictions plus their error.

        Only target rows can show that the labels vary more than the source's do.
        """
        usual = float(samples.source.truth.var())
        found = float(predicted.var()) + min(error, usual)
        return found if len(samples.scores) else min(found, usual)

    def in_measure(self, error: float) -> float:
        """Return the root mean squared error, in the label's unit."""
        return self.unit * float(np.sqrt(error))

    def quality(self, predicted: FloatArray, truth: FloatArray) -> float:
        return self.in_measure(self.loss(predicted, truth).mean())

    def columns(self, predictions: Predictions, cutoffs: FloatArray) -> dict[str, Any]:
        (targets, supported), (usual, lowest, highest, _) = predictions, cutoffs
        reach = usual * widening(targets, cutoffs)
        low = np.where(supported[:, None], targets - reach, np.minimum(targets - reach, lowest))
        high = np.where(supported[:, None], targets + reach, np.maximum(targets + reach, highest))
        return {
            "value": self.values(targets),
            "low": self.values(low),
            "high": self.values(high),
            "supported": supported,
        }

    def effects(self, whole: FloatArray, without: FloatArray, cutoffs: FloatArray) -> FloatArray:
        return self.unit * (whole - without)[:, 0]

    def findings(self, predicted: FloatArray) -> dict[str, Any]:
        return {"target_mean": float(self.values(predicted).mean())}
