"""The estimator for a label that is a number."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

import numpy as np
import pyarrow as pa
from sklearn.base import RegressorMixin, is_classifier
from sklearn.metrics import r2_score

from dtl.errors import InputError
from dtl.estimators.base import TransferEstimator, position
from dtl.estimators.custom import OwnLearner
from dtl.estimators.predictor import NUMBER_COLUMNS, NumberPredictor
from dtl.estimators.supervision import known_labels
from dtl.inputs.columns.cells import CellError
from dtl.inputs.columns.numbers import Notation
from dtl.inputs.labelling.coding import Coded, as_values, code_labels
from dtl.inputs.labelling.label_cells import as_numbers
from dtl.inputs.memory import spelt
from dtl.learners.maths.learner import Learner
from dtl.numerics.arrays import TextArray
from dtl.tasks.task import Task
from dtl.transfer import Outcome


class TransferRegressor(NumberPredictor, RegressorMixin, TransferEstimator):
    """Transfers a number as `TransferClassifier` does a class, with a 90% interval for each row.

    It has that estimator's parameters, except `prior`, `classes` and `costs`.

    Attributes
    ----------
    transduction_ : (n_rows,) the value of each row given to `fit`.
    intervals_ : (n_rows, 2) their intervals, the low end first.
    supported_, novelty_, next_rows_, verdict_, evidence_ : as in `TransferClassifier`.
    """

    def __init__(
        self,
        *,
        features: int | None = None,
        neighbors: int | None = None,
        encoder: str | PathLike[str] | None = None,
        shared: bool = True,
        learner: Any = None,
        unlabeled: Any = None,
        random_state: Any = 0,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self.features = features
        self.neighbors = neighbors
        self.encoder = encoder
        self.shared = shared
        self.learner = learner
        self.unlabeled = unlabeled
        self.random_state = random_state
        self.settings = settings

    def _cells(self, y: Any, n_rows: int, side: str) -> TextArray:
        """Return the labels as text, as a file would hold them, with "" where one is unknown."""
        labels, known = known_labels(y, n_rows, self.unlabeled, side)
        cells = np.full(n_rows, "", object)
        try:
            cells[known] = as_numbers(pa.chunked_array([spelt(labels)]), (), Notation())
        except CellError as error:
            row = np.flatnonzero(known)[error.index]
            raise InputError(
                f"The {side}'s label at position {row} is {labels.tolist()[error.index]!r}. "
                "Give a finite number, or NaN where it is unknown."
            ) from None
        return cells

    def _coded(self, labels: Sequence[Any], sizes: Sequence[int]) -> Coded:
        sides = [*["source"] * (len(labels) - 1), "target"]
        *sources, target = map(self._cells, labels, sizes, sides)
        return code_labels("number", sources, target, ["The source"] * len(sources), position)

    def _own_learners(self, task: Task) -> list[Learner]:
        if self.learner is None:
            return []
        learner = OwnLearner.of(self.learner)
        if is_classifier(self.learner):
            raise InputError("learner is a classifier, but labels are numbers. Give a regressor.")
        return [learner]

    def _keep(self, outcome: Outcome) -> None:
        table = outcome.model.table(outcome.answers, outcome.batches)
        value, *ends = (table[name].to_numpy() for name in NUMBER_COLUMNS)
        self.transduction_, self.intervals_ = value.copy(), np.column_stack(ends)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R², the share of the variance explained, on the rows whose label is known."""
        predicted = np.asarray(self.predict(X))
        truth = as_values(self._cells(y, len(predicted), "target"))
        if not (known := ~np.isnan(truth)).any():
            raise InputError("No row has a label to score against.")
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        return float(r2_score(truth[known], predicted[known], sample_weight=weights))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        return tags
