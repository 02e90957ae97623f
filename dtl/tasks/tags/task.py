"""Any number of tags for each row. Its targets say of each tag whether the row has it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from dtl.labels import Labels, Predictions
from dtl.numerics.arrays import BoolArray, FloatArray, IntArray
from dtl.tasks.estimate import Errors, Scale, Share
from dtl.tasks.keys import KEYS, Keys
from dtl.tasks.tags.assessment import calibrated, through_guesses
from dtl.tasks.tags.calibration import Curves, fit_curves
from dtl.tasks.tags.f1 import best_threshold, f1_errors, micro_f1
from dtl.tasks.task import Indicators, Samples, Task

SEPARATOR = "|"  # between the tags of a cell; alone, it is a row with no tag


def tags_in(cell: str) -> list[str]:
    return [name for name in cell.split(SEPARATOR) if name]


def cell_of(tags: Iterable[str]) -> str:
    return SEPARATOR.join(tags) or SEPARATOR


@dataclass(frozen=True)
class Tags(Task):
    kind: ClassVar[str] = "tags"
    keys: ClassVar[Keys] = KEYS[kind]
    scale: ClassVar[Scale] = Share()
    clustered: ClassVar[bool] = False
    fine_grained: ClassVar[bool] = False
    names: tuple[str, ...]

    def labels(self, cells: np.ndarray) -> Labels:
        """Return the labelled rows. Each cell lists its tags, or is empty if they are unknown."""
        rows, columns = np.flatnonzero(cells != ""), {n: i for i, n in enumerate(self.names)}
        coded = pa.array(cells[rows], pa.large_string()).dictionary_encode()
        distinct = np.zeros((len(coded.dictionary), len(self.names)), np.float32)
        for targets, cell in zip(distinct, coded.dictionary.to_pylist(), strict=True):
            targets[[columns[name] for name in tags_in(cell)]] = 1
        return Labels(rows, distinct[coded.indices.to_numpy()], np.ones(len(rows), bool))

    def strata(self, targets: FloatArray) -> IntArray:
        """Return each row's rarest tag. Rows with none have a stratum of their own."""
        excess = targets - targets.sum(axis=0) / max(len(targets), 1)
        return np.where(excess.max(axis=1) > 0, excess.argmax(axis=1), len(self.names))

    def indicators(self, targets: FloatArray) -> Indicators:
        """Return the tags themselves: two rows are as alike as the number of tags they share."""
        return Indicators(targets, np.arange(len(self.names)))

    def calibration(self, temperature: FloatArray, bias: FloatArray) -> Curves:
        return Curves(temperature, bias)

    def calibrate(
        self, held_out: FloatArray, truth: FloatArray, typical: FloatArray, prior: FloatArray
    ) -> Curves:
        return fit_curves(held_out, truth, prior)

    def mix(self, scores: FloatArray) -> FloatArray:
        return scores

    calibrated = staticmethod(calibrated)
    through_guesses = staticmethod(through_guesses)

    def errors(self, predicted: FloatArray, truth: FloatArray, cutoffs: FloatArray) -> Errors:
        return f1_errors(self.given(predicted, cutoffs), truth)

    def disagreement(self, one: FloatArray, other: FloatArray, cutoffs: FloatArray) -> float:
        return f1_errors(one >= cutoffs, 1.0 * (other >= cutoffs)).mean()

    def constant_error(self, predicted: FloatArray, error: float, samples: Samples) -> float:
        shares = predicted.mean(axis=0, dtype=np.float64)[None]
        return 1 - self.quality(shares, shares)

    def quality(self, predicted: FloatArray, truth: FloatArray) -> float:
        """Return micro F1, at the threshold that the probabilities expect to be best."""
        return micro_f1(predicted >= best_threshold(predicted, predicted), truth)

    def given(self, chances: FloatArray, cutoffs: FloatArray) -> BoolArray:
        return chances >= cutoffs

    def columns(self, predictions: Predictions, cutoffs: FloatArray) -> dict[str, Any]:
        chances = np.asfortranarray(predictions.values, np.float64)
        given = self.given(chances, cutoffs)
        names = pa.array(self.names, pa.string()).take(np.nonzero(given)[1])
        starts = np.r_[0, np.cumsum(given.sum(axis=1))].astype(np.int32)
        return {
            "tags": pa.ListArray.from_arrays(starts, names),
            **{f"p_{name}": chances[:, i] for i, name in enumerate(self.names)},
            "supported": predictions.supported,
        }

    def effects(self, whole: FloatArray, without: FloatArray, cutoffs: FloatArray) -> FloatArray:
        """Return how much each feature adds to the log odds of the given or likeliest tags."""
        chances = np.vstack([whole, without])[:, whole >= min(cutoffs[0], whole.max())]
        odds = np.log((chances + 1e-15) / (1 - chances + 1e-15)).sum(axis=1)
        return (odds[0] - odds[1:]).clip(0)
