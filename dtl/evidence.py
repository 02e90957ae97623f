"""The rows on which candidates are fitted and judged, and how they take turns."""

from dataclasses import dataclass, replace

import numpy as np

from dtl.numerics.arrays import BoolArray, FloatArray, IntArray
from dtl.numerics.sampling import deal, sample
from dtl.settings.sizes import Sizes
from dtl.tasks.task import Labels

FOLDS = 5
FULL_FOLD = 100  # rows: one smaller fold tells too little alone


@dataclass(frozen=True)
class Evidence:
    labels: Labels
    checked: IntArray  # ascending positions among the labels: each candidate scores these held out
    folds: IntArray  # of each checked row

    @classmethod
    def of(cls, labels: Labels, strata: IntArray, seed: int, sizes: Sizes) -> "Evidence":
        """Few rows are cross-validated; of many, one share is held out."""
        if (n_rows := len(strata)) <= sizes.exact:
            return cls(labels, np.arange(n_rows), deal(strata, FOLDS, seed))
        checked = sample(n_rows, min(sizes.checked, n_rows // FOLDS), seed)
        return cls(labels, checked, np.zeros(len(checked), np.int64))

    @property
    def rows(self) -> IntArray:
        return self.labels.rows

    @property
    def targets(self) -> FloatArray:
        return self.labels.targets

    @property
    def checked_rows(self) -> IntArray:
        return self.rows[self.checked]

    @property
    def truth(self) -> FloatArray:
        """The checked rows' targets."""
        return self.targets[self.checked]

    @property
    def certain(self) -> BoolArray:
        """Which checked rows have a true label."""
        return self.labels.certain[self.checked]

    @property
    def unchecked(self) -> Labels:
        return self.labels.without(self.checked_rows)

    @property
    def held_out_rows(self) -> list[IntArray]:
        """The rows of each fold."""
        return [self.checked_rows[self.folds == fold] for fold in np.unique(self.folds)]

    def joined(self, parts: list[FloatArray]) -> FloatArray:
        """Put scores of `held_out_rows` in the order of the checked rows."""
        return np.concatenate(parts)[np.argsort(np.concatenate(self.held_out_rows))]

    def checking_fewer(self) -> "Evidence":
        """Check one fold or two, so that the other rows may choose features."""
        kept = self.folds < (1 if len(self.rows) >= FULL_FOLD * FOLDS else 2)
        return replace(self, checked=self.checked[kept], folds=self.folds[kept])

    def where(self, kept: BoolArray) -> "Evidence":
        """Return the evidence of some rows only."""
        positions, still_checked = np.cumsum(kept) - 1, kept[self.checked]
        checked = positions[self.checked[still_checked]]
        return Evidence(self.labels.where(kept), checked, self.folds[still_checked])

    def at_most(self, most: int, seed: int) -> "Evidence":
        """Drop rows, but none that is checked."""
        kept = np.zeros(len(self.rows), bool)
        kept[self.checked] = True
        kept[sample(np.flatnonzero(~kept), max(most - len(self.checked), 0), seed)] = True
        return self.where(kept)
