"""A run's predictions for the rows of check_next.csv, kept to score a check without a rerun."""

from typing import NamedTuple

import numpy as np

from dtl.judge.check import CheckedRun, apply_check
from dtl.labels import Answers, Draw, Labels
from dtl.model.model import Model
from dtl.numerics.arrays import BoolArray, FloatArray, IntArray, TextArray
from dtl.transfer import Outcome


class ListedRows(NamedTuple):
    """The rows are in the order of the draw. Each field's name is part of the store's format."""

    ids: TextArray
    values: FloatArray  # these three are the run's answers, before any check gave them labels
    supported: BoolArray
    novelty: FloatArray
    weights: FloatArray  # how many target rows each stands for
    favoured: BoolArray
    groups: IntArray
    batches: TextArray
    rare: int | None  # the position of any rare class

    @classmethod
    def of(cls, outcome: Outcome, draw: Draw, ids: TextArray, weights: FloatArray) -> "ListedRows":
        """Return the draw's listed rows. `ids` and `weights` have an entry a target row."""
        rows, batches = draw.listed, outcome.batches
        return cls(
            ids[rows],
            *(outcome.unchecked or outcome.answers).where(rows),
            weights[rows],
            np.isin(rows, draw.favoured),
            outcome.problem.target_groups[rows],
            np.full(len(rows), "", object) if batches is None else batches[rows],
            outcome.judgement.rare,
        )

    @property
    def answers(self) -> Answers:
        return Answers(self.values, self.supported, self.novelty)

    def checked(self, model: Model, check: Labels, precision: float | None) -> CheckedRun:
        """Return approximately what a rerun would conclude from the labels in `check`.

        `check.rows` are positions among the listed rows.
        """
        everyone = np.arange(len(self.ids))
        return apply_check(
            model,
            self.answers,
            check,
            Draw(everyone, len(everyone), np.flatnonzero(self.favoured), self.weights),
            groups=self.groups,
            batches=self.batches,
            source_targets=self.values[:0],
            labelled=everyone[:0],
            precision=precision,
            rare=self.rare,
        )
