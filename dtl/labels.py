"""Labels and predictions of any task: a row of numbers for each row of a table."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from dtl.numerics.arrays import BoolArray, FloatArray, IntArray


class Labels(NamedTuple):
    """Rows of one domain whose label is known, or estimated."""

    rows: IntArray  # ascending
    targets: FloatArray  # (len(rows), len(task.names))
    certain: BoolArray  # a true label, and not a model's guess

    @property
    def present(self) -> BoolArray:
        """Which classes or tags some row has."""
        return np.count_nonzero(self.targets, axis=0) > 0

    def where(self, kept: BoolArray | IntArray) -> "Labels":
        return Labels(self.rows[kept], self.targets[kept], self.certain[kept])

    def without(self, rows: IntArray) -> "Labels":
        return self.where(~np.isin(self.rows, rows))

    @classmethod
    def joined(cls, parts: Iterable["Labels"]) -> "Labels":
        """Return the parts' rows one after another, which need not be ascending or distinct."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def overriding(self, others: "Labels") -> "Labels":
        """Return the union of both sets of labels. Where both have a row, this set's wins."""
        both = Labels.joined([self, others.without(self.rows)])
        return both.where(np.argsort(both.rows))


class Draw(NamedTuple):
    """The target rows that have no label or pair, in the random order in which they are checked."""

    order: IntArray
    n_listed: int  # how many of the first are on the sheet
    favoured: IntArray = np.zeros(0, np.int64)  # the rows that have a higher chance to come early
    # How many target rows each of the `order` stands for, where that has only the listed ones.
    stands_for: FloatArray | None = None

    @property
    def listed(self) -> IntArray:
        return self.order[: self.n_listed]


def averaged_by_row(labels: Labels) -> Labels:
    """Return each row once, with the mean of its true labels, or if it has none, of its guesses."""
    rows, owners = np.unique(labels.rows, return_inverse=True)
    any_certain = np.bincount(owners, labels.certain) > 0
    counted = labels.certain == any_certain[owners]
    sums = np.zeros((len(rows), labels.targets.shape[1]), np.float32)
    np.add.at(sums, owners[counted], labels.targets[counted])
    return Labels(rows, sums / np.bincount(owners, counted)[:, None].astype("f"), any_certain)


class Predictions(NamedTuple):
    values: FloatArray  # (n_rows, len(task.names)): calibrated targets
    supported: BoolArray  # False where no evidence reaches the row

    def where(self, rows: IntArray | slice) -> "Predictions":
        return Predictions(self.values[rows], self.supported[rows])

    @classmethod
    def joined(cls, parts: Iterable["Predictions"]) -> "Predictions":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class Answers(NamedTuple):
    """All that a user is told of some rows."""

    values: FloatArray
    supported: BoolArray
    novelty: FloatArray  # NaN from a model that cannot tell

    def where(self, rows: IntArray | slice) -> "Answers":
        return Answers(self.values[rows], self.supported[rows], self.novelty[rows])

    @classmethod
    def joined(cls, parts: Iterable["Answers"]) -> "Answers":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))
