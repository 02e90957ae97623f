"""The rows on which candidates are fitted and scored, and their cross-validation folds."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from math import ceil

import numpy as np

from dtl.constants import HALF_LEARNT
from dtl.labels import Labels
from dtl.numerics.arrays import BoolArray, FloatArray, IntArray
from dtl.numerics.sampling import deal_groups, sample
from dtl.settings.sizes import Sizes

FOLDS = 5
FULL_FOLD = 100  # rows: one smaller fold tells too little alone


class Origin(IntEnum):
    """How a row came to be known. Only the first three kinds are taken for a random sample."""

    LABEL = 0
    PAIR = 1
    CORPUS = 2
    REQUESTED = 3  # a label that a run asked for, in pair_next.csv
    SELECTED = 4  # a label of a row that may have been chosen for that label, as a correction is


def learnt_share(known: Labels) -> float:
    """Return the share of its full skill that a learner is expected to reach on so many rows."""
    return len(known.rows) / (len(known.rows) + HALF_LEARNT * max(known.targets.shape[1], 2))


def _whole_groups(groups: IntArray, n_rows: int, seed: int) -> BoolArray:
    """Return a mask of about `n_rows` rows, drawn at random in whole groups."""
    distinct = np.unique(groups)
    return np.isin(
        groups, sample(distinct, ceil(n_rows * len(distinct) / max(len(groups), 1)), seed)
    )


@dataclass(frozen=True)
class Evidence:
    """Rows with a known or lent label. The checked ones are those that get held-out scores."""

    labels: Labels
    checked: IntArray  # ascending positions among the labels: each candidate scores these held out
    folds: IntArray  # of each checked row
    groups: IntArray  # of each checked row: twins share one, are held out together, and count once
    origins: IntArray  # of each checked row
    weights: FloatArray  # of each checked row: how well it stands for the rows to be predicted
    reach: float = 1.0  # the share of the rows to be predicted that the checked rows represent

    @classmethod
    def plain(
        cls, labels: Labels, checked: IntArray, folds: IntArray, groups: IntArray
    ) -> "Evidence":
        """Return evidence that is taken for a random sample."""
        return cls(labels, checked, folds, groups, np.zeros_like(checked), np.ones(len(checked)))

    @classmethod
    def unchecked_rows(cls, targets: FloatArray) -> "Evidence":
        """Return evidence with these targets, in which no row is held out."""
        rows = np.arange(len(targets))
        return cls.plain(Labels(rows, targets, rows >= 0), rows[:0], rows[:0], rows[:0])

    @classmethod
    def of(
        cls,
        labels: Labels,
        strata: IntArray,
        pool: IntArray,
        groups: IntArray,
        seed: int,
        sizes: Sizes,
    ) -> "Evidence":
        """Return evidence that cross-validates few rows, or holds out one fold of many.

        The held-out rows come from the `pool`, which holds positions among the labels: all of them,
        if they are few. `groups` has the group of each row of the pool.
        """
        if len(strata) <= sizes.exact:
            return cls.plain(labels, pool, deal_groups(strata, groups, FOLDS, seed), groups)
        chosen = _whole_groups(groups, min(sizes.checked, len(strata) // FOLDS), seed)
        return cls.plain(labels, pool[chosen], np.zeros(chosen.sum(), np.int64), groups[chosen])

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

    @property
    def leaders(self) -> IntArray:
        """The position of one checked row of each group."""
        return np.sort(np.unique(self.groups, return_index=True)[1])

    def splits(self, most: int = FOLDS) -> Iterator[tuple[BoolArray, IntArray]]:
        """Yield, for each fold, a mask over the checked rows and the training rows' positions."""
        for fold in np.unique(self.folds % most):
            own = self.folds % most == fold
            if len(rest := np.delete(np.arange(len(self.rows)), self.checked[own])):
                yield own, rest

    @property
    def turn_numbers(self) -> IntArray:
        """Each checked row's fold for cross-fitting. A single fold is split up by group."""
        if len(np.unique(self.folds)) > 1:
            return self.folds
        return np.unique(self.groups, return_inverse=True)[1] % FOLDS

    def in_turns(self, apply: Callable[[BoolArray, BoolArray], FloatArray]) -> FloatArray:
        """Return cross-fitted scores of the checked rows, shape (checked rows, targets).

        `apply(others, own)` gets two masks. It fits on the rows `others`, and scores the rows
        `own`.
        """
        scores = np.empty(self.truth.shape)
        for own in (self.turn_numbers == turn for turn in np.unique(self.turn_numbers)):
            scores[own] = apply(own if own.all() else ~own, own)
        return scores

    def joined(self, parts: list[FloatArray]) -> FloatArray:
        """Return the folds' scores, one part for each of `held_out_rows`, in the rows' order."""
        return np.concatenate(parts)[np.argsort(np.concatenate(self.held_out_rows))]

    @classmethod
    def stacked(cls, parts: Sequence["Evidence"]) -> "Evidence":
        """Return the evidence of the parts' rows, one part after another and numbered from 0."""
        starts = np.cumsum([0, *(len(part.rows) for part in parts)])
        targets = np.vstack([part.targets for part in parts])
        certain = np.concatenate([part.labels.certain for part in parts])
        return cls.plain(
            Labels(np.arange(starts[-1]), targets, certain),
            np.concatenate(
                [start + part.checked for start, part in zip(starts, parts, strict=False)]
            ),
            np.concatenate([part.folds for part in parts]),
            np.concatenate([len(parts) * part.groups + i for i, part in enumerate(parts)]),
        )

    def checking(self, kept: BoolArray) -> "Evidence":
        """Return the same labels, with only the `kept` ones of the checked rows still checked."""
        names = "checked", "folds", "groups", "origins", "weights"
        return replace(self, **{name: getattr(self, name)[kept] for name in names})

    def for_learning(self) -> "Evidence":
        """Return it without the origins, weights and reach, which only the judge uses.

        A stored fit is then reused when nothing else has changed.
        """
        return self.plain(self.labels, self.checked, self.folds, self.groups)

    def checking_at_most(self, most: int, seed: int) -> "Evidence":
        """Return the evidence with about `most` checked rows, in whole groups, as one fold."""
        fewer = self.checking(_whole_groups(self.groups, most, seed))
        return replace(fewer, folds=np.zeros_like(fewer.folds))

    def checking_fewer(self) -> "Evidence":
        """Return it with only one or two folds checked, so that the rest may choose features."""
        return self.checking(self.folds < (1 if len(self.rows) >= FULL_FOLD * FOLDS else 2))

    def where(self, kept: BoolArray) -> "Evidence":
        """Return the evidence of some rows only."""
        positions, still_checked = np.cumsum(kept) - 1, kept[self.checked]
        fewer = self.checking(still_checked)
        return replace(fewer, labels=self.labels.where(kept), checked=positions[fewer.checked])

    def at_most(self, most: int, seed: int) -> "Evidence":
        """Return a sample of `most` rows. Every checked row is kept, even if they are more."""
        kept = np.zeros(len(self.rows), bool)
        kept[self.checked] = True
        kept[sample(np.flatnonzero(~kept), max(most - len(self.checked), 0), seed)] = True
        return self.where(kept)
