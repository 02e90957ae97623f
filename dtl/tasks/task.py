"""A kind of label. Bridges and learners see only its targets: a row of numbers for each row."""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from dtl.numerics.arrays import BoolArray, FloatArray, IntArray
from dtl.tasks.calibration import Calibration


class Labels(NamedTuple):
    """Rows of one domain whose label is known, or estimated."""

    rows: IntArray  # ascending
    targets: FloatArray  # (len(rows), len(task.names))
    certain: BoolArray  # a true label, and not a model's guess

    def where(self, kept: BoolArray | IntArray) -> "Labels":
        return Labels(self.rows[kept], self.targets[kept], self.certain[kept])

    def without(self, rows: IntArray) -> "Labels":
        return self.where(~np.isin(self.rows, rows))

    def overriding(self, others: "Labels") -> "Labels":
        """Return both, with these where both have a row."""
        fields = zip(self, others.without(self.rows), strict=True)
        both = Labels(*(np.concatenate(each) for each in fields))
        return both.where(np.argsort(both.rows))


class Predictions(NamedTuple):
    values: FloatArray  # (n_rows, len(task.names)): calibrated targets
    supported: BoolArray  # False where no evidence reaches the row

    def where(self, rows: IntArray | slice) -> "Predictions":
        return Predictions(self.values[rows], self.supported[rows])

    @classmethod
    def joined(cls, parts: Iterable["Predictions"]) -> "Predictions":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class Task(Protocol):
    kind: ClassVar[str]  # its name in a model

    @property
    def names(self) -> tuple[str, ...]:
        """What each column of the targets stands for."""

    def labels(self, cells: np.ndarray) -> Labels:
        """Return the rows that have a label, from one coded cell for each row of a table."""

    def strata(self, targets: FloatArray) -> IntArray:
        """Return a small integer for each row. Folds spread each evenly, and screening tells
        them apart."""

    def calibrate(
        self, held_out: FloatArray, truth: FloatArray, typical: FloatArray, prior: FloatArray
    ) -> Calibration:
        """Fit the map from scores to predictions. `typical` scores should average to `prior`."""

    def right(self, predicted: FloatArray, truth: FloatArray) -> FloatArray:
        """Return how right each row's answer is, from 0 to 1."""

    def loss(self, predicted: FloatArray, truth: FloatArray) -> FloatArray:
        """Return a proper loss for each row."""

    def doubt(self, predicted: FloatArray) -> FloatArray:
        """Return the loss that each row is expected to have."""

    def columns(self, predictions: Predictions) -> Mapping[str, Any]:
        """Return the columns of predictions.parquet that follow `id`."""
