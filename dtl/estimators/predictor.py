"""Scoring new target rows from Python, for a fitted estimator and a stored model alike."""

from collections.abc import Callable
from functools import partial
from os import PathLike
from typing import Any

import dask.array as da
import numpy as np

from dtl.execution.tasks import Tasks, on_active_scheduler
from dtl.execution.workspace import Workspace
from dtl.inputs.memory import HeldTable, held_features
from dtl.labels import Predictions
from dtl.model.embedded import embedded_blocks
from dtl.model.model import Model
from dtl.model.record import open_model
from dtl.numerics.arrays import FloatArray
from dtl.settings.loading import absolute, encoder_name
from dtl.spaces.codebook import tokenised
from dtl.spaces.rows import Schema
from dtl.tasks.tags.task import Tags

BLOCK_ROWS = 16_384
NUMBER_COLUMNS = ("value", "low", "high")
Shown = Callable[[Model, Predictions], FloatArray]


def _probabilities_of(model: Model, predictions: Predictions) -> FloatArray:
    return predictions.values


def numbers_of(model: Model, predictions: Predictions) -> FloatArray:
    columns = model.task.columns(predictions, model.cutoffs)
    return np.column_stack([columns[name] for name in NUMBER_COLUMNS])


def _of_rows(model: Model, shown: Shown, rows: Any) -> FloatArray:
    return shown(model, model.predict_block(tokenised(rows)))


def _as_lists(given: np.ndarray, tags: np.ndarray) -> np.ndarray:
    return np.fromiter((tags[row].tolist() for row in given), object, len(given))


class Scoring:
    """Scores new target rows. A row's result does not depend on the rows beside it."""

    verdict_: str
    _model: Model
    _named: bool  # whether the model's columns have names of the user's own
    _given: Schema | None = None  # the columns that `fit` had, some of which it may have left out
    _in_a_task = False  # where the rows are one chunk already, and are not handed out again

    def _check_fitted(self) -> None:
        """A stored model always is."""

    def _table(self, X: Any) -> HeldTable:
        self._check_fitted()
        schema = self._model.codebook.schema
        table = held_features(X, type(self).__name__, schema, self._given or schema, self._named)
        return table.cleaned(self._model.reading.get("missing", ()))

    def _for_chunks(self) -> Any:
        """Return a predictor to send to the workers: it has the model, and no fitted row."""
        predictor = _predictor_of(self._model)
        predictor._in_a_task = True
        return predictor

    def _parallel(self) -> Any:
        from dask_ml.wrappers import ParallelPostFit  # its import takes seconds

        return ParallelPostFit(
            self._for_chunks(), predict_meta=np.empty(0), predict_proba_meta=np.empty((0, 0))
        )

    def _scored(self, table: HeldTable, shown: Shown) -> FloatArray:
        model = self._model
        if model.needed_encoder and table.n_rows:
            blocks = embedded_blocks(Workspace(), model, table.blocks(BLOCK_ROWS))
            return np.vstack([shown(model, model.predict_block(block)) for block in blocks])
        if table.n_rows <= BLOCK_ROWS or self._in_a_task:
            return _of_rows(model, shown, table.columns)
        calls = [partial(_of_rows, model, shown, rows) for rows in table.blocks(BLOCK_ROWS)]
        tasks = Tasks.calling("predict", calls)
        return np.vstack(list(on_active_scheduler(tasks, "predictions", "predict")))


class Predictor(Scoring):
    """Gives new target rows a class, or tags."""

    classes_: np.ndarray
    _as_matrix = False  # whether tags are returned as an indicator matrix

    def predict_proba(self, X: Any) -> Any:
        """Return shape (n_rows, n_classes), in the order of `classes_`; lazily for a Dask array."""
        table = self._table(X)
        if (lazy := table.lazy_numbers) is not None:
            return self._parallel().predict_proba(lazy)
        return self._scored(table, _probabilities_of)

    def predict(self, X: Any) -> Any:
        """Return the likeliest class of each row, or its tags; lazily for a Dask array."""
        return self._labels(self.predict_proba(X))

    def _labels(self, chances: Any) -> Any:
        lazy = isinstance(chances, da.Array)
        if not isinstance(task := self._model.task, Tags):
            best, classes = chances.argmax(axis=1), self.classes_
            return best.map_blocks(classes.take, meta=classes[:0]) if lazy else classes[best]
        given: Any = task.given(chances, self._model.cutoffs)
        if self._as_matrix:
            return given.astype(np.int64)
        listed = partial(_as_lists, tags=self.classes_)
        return (
            given.map_blocks(listed, drop_axis=1, meta=np.empty(0, object))
            if lazy
            else listed(given)
        )


class NumberPredictor(Scoring):
    """Gives new target rows a number."""

    def predict(self, X: Any) -> Any:
        """Return each row's value; lazily for a Dask array."""
        table = self._table(X)
        if (lazy := table.lazy_numbers) is not None:
            return self._parallel().predict(lazy)
        return self._scored(table, numbers_of)[:, 0]

    def predict_interval(self, X: Any) -> Any:
        """Return shape (n_rows, 2): the low and the high end of each row's 90% interval."""
        table = self._table(X)
        if (lazy := table.lazy_numbers) is not None:
            intervals = self._for_chunks().predict_interval  # which dask-ml does not wrap
            return lazy.map_blocks(intervals, chunks=(lazy.chunks[0], 2), meta=np.empty((0, 0)))
        return self._scored(table, numbers_of)[:, 1:]


def _predictor_of(model: Model) -> Predictor | NumberPredictor:
    predictor = NumberPredictor() if model.task.kind == "number" else Predictor()
    predictor._model, predictor._named, predictor.verdict_ = model, True, model.verdict
    if isinstance(predictor, Predictor):
        predictor.classes_ = np.array(model.task.names, object)
    return predictor


def load_model(path: str | PathLike[str], *, encoder: str | PathLike[str] | None = None) -> Any:
    """Open a model.zarr, or the one in a run's folder.

    The result has `predict` and `verdict_`. For classes and tags it has `predict_proba`, and
    `classes_` as strings; for a number, `predict_interval`. `encoder` says where the run's encoder
    is, if it has moved.
    """
    return _predictor_of(open_model(absolute(str(path))).with_encoder_at(encoder_name(encoder)))
