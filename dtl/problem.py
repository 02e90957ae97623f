"""What every method is given, and the evidence on which its candidates are judged."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dtl.graph.maths.completion import Pairs
from dtl.graph.propagation import Solver
from dtl.learners.maths.fits import EXACT_ROWS
from dtl.numerics.arrays import FloatArray, IntArray, one_hot
from dtl.numerics.sampling import deal, sample
from dtl.settings.method import Settings
from dtl.spaces.table import StoredTable

FOLDS = 5
MOST_CHECKED = 2000
SCREENED_WORDS = 2000


@dataclass(frozen=True)
class Problem:
    source: StoredTable
    target: StoredTable
    classes: tuple[str, ...]
    links: Pairs | None
    settings: Settings
    feature_kernels: Sequence[FloatArray | None] = (None, None)  # precomputed, for the analogy

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @property
    def solver(self) -> Solver:
        """For propagation within one domain."""
        return Solver(self.settings.gamma, self.settings.tolerance)

    def width(self, side: StoredTable) -> int | None:
        """How many features to keep with pairs. A graph on words needs screening; a blend not."""
        on_words = self.settings.method == "induction" and side.codebook.like_counts
        return side.settings.features or (SCREENED_WORDS if on_words else None)

    @cached_property
    def source_prior(self) -> FloatArray:
        return np.bincount(self.source.labels[self.source.labelled]) / len(self.source.labelled)


@dataclass(frozen=True)
class Evidence:
    """Rows of one domain whose class is known, or estimated through a pair."""

    rows: IntArray  # ascending
    targets: FloatArray  # (len(rows), n_classes): one-hot labels, or probabilities
    checked: IntArray  # ascending positions in `rows`: each candidate scores these held out
    folds: IntArray  # of each checked row

    @classmethod
    def of(cls, rows: IntArray, targets: FloatArray, seed: int) -> "Evidence":
        """Few rows are cross-validated; of many, one share is held out."""
        if len(rows) <= EXACT_ROWS:
            folds = deal(targets.argmax(axis=1), FOLDS, seed)
            return cls(rows, targets, np.arange(len(rows)), folds)
        checked = sample(len(rows), min(MOST_CHECKED, len(rows) // FOLDS), seed)
        return cls(rows, targets, checked, np.zeros(len(checked), np.int64))

    @classmethod
    def of_labels(cls, side: StoredTable, n_classes: int, seed: int) -> "Evidence":
        return cls.of(side.labelled, one_hot(side.labels[side.labelled], n_classes), seed)

    @property
    def truth(self) -> FloatArray:
        return self.targets[self.checked]

    @property
    def checked_rows(self) -> IntArray:
        return self.rows[self.checked]

    @property
    def held_out_rows(self) -> list[IntArray]:
        """The rows of each fold."""
        return [self.checked_rows[self.folds == fold] for fold in np.unique(self.folds)]

    def joined(self, parts: list[FloatArray]) -> FloatArray:
        """Put scores of `held_out_rows` in the order of the checked rows."""
        return np.concatenate(parts)[np.argsort(np.concatenate(self.held_out_rows))]

    def checking_fewer(self) -> "Evidence":
        """Check one fold only, or two where one would be too small to tell much."""
        kept = self.folds < (1 if len(self.rows) >= 100 * FOLDS else 2)
        return Evidence(self.rows, self.targets, self.checked[kept], self.folds[kept])

    def at_most(self, most: int, seed: int) -> "Evidence":
        """Drop rows, but none that is checked."""
        if len(self.rows) <= most:
            return self
        rest = np.setdiff1d(np.arange(len(self.rows)), self.checked)
        kept = np.union1d(self.checked, sample(rest, max(most - len(self.checked), 0), seed))
        checked = np.searchsorted(kept, self.checked)
        return Evidence(self.rows[kept], self.targets[kept], checked, self.folds)
