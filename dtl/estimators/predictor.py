"""Scoring new target rows from Python, for a fitted estimator and a stored model alike."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any, cast

import numpy as np
import pandas as pd

from dtl.errors import InputWarning, LackingColumns
from dtl.estimators.recent_rows import STEP, RecentRows
from dtl.inputs.memory import HeldTable, as_pandas, held_features, is_dask_array, taken_out
from dtl.labels import Predictions
from dtl.mapping.linear_map import open_map
from dtl.model import watching
from dtl.model.explanation import explanations
from dtl.model.model import Model
from dtl.model.record import GivenLabels, open_saved
from dtl.model.watch import FEWEST_ROWS
from dtl.numerics.arrays import FloatArray
from dtl.numerics.sampling import sample
from dtl.settings.paths import absolute, encoder_name
from dtl.spaces.codebook import RowBlock, tokenised
from dtl.spaces.rows import Rows, Schema
from dtl.store.folder import map_in
from dtl.tasks.classes.decision import decided
from dtl.tasks.number.task import Number
from dtl.tasks.tags.task import Tags

BLOCK_ROWS = 16_384
NUMBER_COLUMNS = ("value", "low", "high")
WATCHED_ROWS = 2000
Shown = Callable[[Model, Predictions], FloatArray]  # turns predictions into what the caller gets


def _probabilities_of(model: Model, predictions: Predictions) -> FloatArray:
    return predictions.values


def numbers_of(model: Model, predictions: Predictions) -> FloatArray:
    """Return each row's value and the low and high ends of its interval, (rows, 3)."""
    columns = model.task.columns(predictions, model.cutoffs)
    return np.column_stack([columns[name] for name in NUMBER_COLUMNS])


def no_batches_note(model: Model, other_mend: str) -> str:
    """Return the warning for rows that name no batch, where batches have models of their own."""
    column = model.reading.get("batch_column")
    lack = f"lack the column {column!r}" if column else "name no batch"
    mend = "Add that column." if column else other_mend
    return (
        f"The rows {lack}, so they get the model for unknown batches, which may do much worse "
        f"than their own batch's. {mend}"
    )


def _warn(message: str) -> None:
    warnings.warn(message, InputWarning, stacklevel=4)


def _embedded(model: Model, block: RowBlock) -> RowBlock:
    if not model.needed_encoder:
        return block
    from dtl.model.embedded import embedded_block

    return embedded_block(model, block)


def _ready(model: Model, rows: Any) -> RowBlock:
    """Return the rows as a block that the model can score: tokenised, and embedded if needed."""
    return _embedded(model, tokenised(rows, keep_text=bool(model.needed_encoder)))


def _of_block(model: Model, shown: Shown, block: RowBlock) -> tuple[FloatArray, int]:
    """Return what `shown` makes of the block's predictions, and the number of unsupported rows."""
    predictions, batches = model.predict_block(block), block.get("batches")
    found = shown(model, predictions)
    for _, own, rows in model.by_batch(batches, len(found)) if batches is not None else ():
        found[rows] = shown(own, predictions.where(rows))
    return found, int((~predictions.supported).sum())


def _of_rows(model: Model, shown: Shown, rows: Any) -> tuple[FloatArray, int]:
    return _of_block(model, shown, _ready(model, rows))


def _decided(chances: np.ndarray, classes: np.ndarray, costs: FloatArray) -> np.ndarray:
    return classes[decided(chances, costs)]


def _as_lists(given: np.ndarray, tags: np.ndarray) -> np.ndarray:
    return np.fromiter((tags[row].tolist() for row in given), object, len(given))


class Scoring:
    """Scores new target rows. A row's result does not depend on the rows beside it."""

    verdict_: str
    evidence_: Any  # a dictionary, or None for a model of format 1 to 3
    _model: Model
    _named: bool  # whether the model's columns have names of the user's own
    _given: Schema | None = None  # the columns that `fit` had, some of which it may have left out
    _recent: RecentRows | None = None  # only a loaded model remembers its rows
    _in_a_task = False  # true on a Dask worker, which must not split its chunk into more tasks

    def _check_fitted(self) -> None:
        """Raise an error if the estimator is not fitted. A stored model always is."""

    def _given_labels(self) -> GivenLabels | None:
        """Return what a stored model needs, to answer in the caller's own labels."""
        return None

    def _table(self, X: Any, batches: Any = None) -> HeldTable:
        """Return new rows as a table with the model's columns.

        If X lacks a few columns that matter little to the model, that is a warning and not an
        error.
        """
        self._check_fitted()
        model, name, schema = self._model, type(self).__name__, self._model.codebook.schema
        X, own = taken_out(as_pandas(X), model.reading.get("batch_column"))
        for role in ("group_column", "time_column"):
            X, _ = taken_out(X, model.reading.get(role))
        try:
            table = held_features(
                X, name, schema, self._given or schema, self._named, model.reading
            )
        except LackingColumns as error:
            if not watching.can_spare(model, error.names):
                raise
            _warn(watching.spared_note(error.names))
            fewer = schema.without(error.names)
            table = held_features(X, name, fewer, fewer, True, model.reading)
            columns: Any = watching.widened(cast(Any, table.columns), fewer, schema)
            table = replace(table, schema=schema, columns=columns, spared=error.names)
        table = table.cleaned(model.reading.get("missing", ()))
        batches = own if batches is None else batches
        if batches is None and model.batches and not self._in_a_task:
            _warn(no_batches_note(model, "Use `predict_frame(X, batches=...)`."))
        return table.with_cells("batches", batches)

    def _watch(self, table: HeldTable, ready: RowBlock | None = None) -> None:
        """Warn if these rows, or the recent ones, are unlike those that the model was judged on.

        `ready` has the table's rows as they were scored, so that they need not be embedded again.
        """
        found, model, cells = [], self._model, cast(Any, table.columns)
        if extreme := watching.extreme_cells(model, cells):
            _warn(watching.extremes_note(extreme))
        if self._in_a_task or not model.profile:
            return
        if table.n_rows >= FEWEST_ROWS:
            rows = sample(table.n_rows, WATCHED_ROWS, 0)
            block = _ready(model, {key: own[rows] for key, own in cells.items()})
            profiles = watching.profiles_of(model, block, model.answer_block(block))
            found = watching.alarms(model, profiles, table.spared)
        if self._recent and table.n_rows < 2 * STEP and not table.spared:
            # A copy, since the caller may fill the same array with its next rows.
            rows_held = {key: own.copy() for key, own in cells.items()}
            rows_held.setdefault("batches", np.full(table.n_rows, "", object))
            if ready and "embedding" in ready:
                rows_held["embedding"] = ready["embedding"]
            found = self._recent.add(model, cast(Rows, rows_held), table.n_rows) or found
        elif self._recent and table.n_rows >= FEWEST_ROWS:
            self._recent.alarms = found
        if found:
            _warn(" ".join(["The model's verdict may not hold for these rows.", *found]))

    @property
    def alarms_(self) -> list[str]:
        """The reasons why a loaded model's verdict may not hold for its last 200 rows."""
        return list(self._recent.alarms) if self._recent else []

    def predict_frame(self, X: Any, batches: Any = None) -> pd.DataFrame:
        """Return the columns of `dtl predict`. `batches` names each row's batch, if X does not."""
        table, model = self._table(X := as_pandas(X), batches).computed(), self._model
        parts, block = [], None
        for block in (_ready(model, rows) for rows in table.blocks(BLOCK_ROWS)):
            parts.append(model.table(model.answer_block(block), block.get("batches")))
        self._watch(table, block)
        frame = pd.concat([each.to_pandas() for each in parts], ignore_index=True)
        frame.insert(0, "id", self._ids(X, table))
        return frame.set_axis(X.index) if isinstance(X, pd.DataFrame | pd.Series) else frame

    def _ids(self, X: Any, table: HeldTable) -> list[str]:
        ids = taken_out(X, self._model.reading.get("id_column"))[1]
        return [str(each) for each in (range(table.n_rows) if ids is None else ids)]

    def explain(self, X: Any, batches: Any = None) -> list[dict[str, Any]]:
        """Return each row's `id`, its answer, and the `features` that count most for that."""
        table, model = self._table(X := as_pandas(X), batches).computed(), self._model
        block = tokenised(cast(Any, table.columns), keep_text=bool(model.needed_encoder))
        return explanations(model, block, self._ids(X, table), partial(_embedded, model))

    def _for_chunks(self) -> Any:
        """Return a predictor to send to the workers, without the results for the fitted rows."""
        predictor = _predictor_of(self._model)
        predictor._in_a_task = True
        return predictor

    def _parallel(self) -> Any:
        from dask_ml.wrappers import ParallelPostFit  # its import takes seconds

        return ParallelPostFit(
            self._for_chunks(), predict_meta=np.empty(0), predict_proba_meta=np.empty((0, 0))
        )

    def _scored(self, table: HeldTable, shown: Shown) -> FloatArray:
        """Return what `shown` makes of every row's prediction, and warn of unusual rows."""
        model, blocks = self._model, table.blocks(BLOCK_ROWS)
        ready = _ready(model, blocks[0]) if len(blocks) == 1 else None
        self._watch(table, ready)
        if ready:
            parts = [_of_block(model, shown, ready)]
        elif self._in_a_task or model.needed_encoder:
            parts = [_of_rows(model, shown, rows) for rows in blocks or [table.columns]]
        else:
            from dtl.execution.tasks import Tasks, on_active_scheduler

            tasks = Tasks.calling("predict", [partial(_of_rows, model, shown, b) for b in blocks])
            parts = list(on_active_scheduler(tasks, "predictions", "predict"))
        if (n_unsupported := sum(count for _, count in parts)) and not self._in_a_task:
            _warn(
                f"No evidence reaches {n_unsupported:,} of the {table.n_rows:,} rows, which get a "
                "constant guess. `predict_frame` marks them as not `supported`."
            )
        return np.vstack([found for found, _ in parts])


class ClassPredictor(Scoring):
    """Gives new target rows a class, or tags."""

    classes_: np.ndarray
    _as_matrix = False  # whether tags are returned as an indicator matrix

    def _given_labels(self) -> GivenLabels:
        return GivenLabels(self.classes_, self._as_matrix)

    def predict_proba(self, X: Any) -> Any:
        """Return probabilities, (n_rows, n_classes), ordered as `classes_`.

        A Dask array gives a lazy result.
        """
        table = self._table(X)
        if (lazy := table.lazy_numbers) is not None:
            return self._parallel().predict_proba(lazy)
        return self._scored(table, _probabilities_of)

    def predict(self, X: Any) -> Any:
        """Return each row's class of least expected cost, or its tags; lazily for a Dask array."""
        return self._labels(self.predict_proba(X))

    def _labels(self, chances: Any) -> Any:
        """Return each row's class or tags, from probabilities of shape (n_rows, n_classes)."""
        lazy = is_dask_array(chances)
        if not isinstance(task := self._model.task, Tags):
            best = partial(_decided, classes=self.classes_, costs=self._model.cutoffs)
            if lazy:
                return chances.map_blocks(best, drop_axis=1, meta=self.classes_[:0])
            return best(chances)
        given: Any = task.given(chances, self._model.cutoffs)
        if self._as_matrix:
            return given.astype(np.int64)
        listed = partial(_as_lists, tags=self.classes_)
        if lazy:
            return given.map_blocks(listed, drop_axis=1, meta=np.empty(0, object))
        return listed(given)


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


def _predictor_of(model: Model) -> ClassPredictor | NumberPredictor:
    predictor = NumberPredictor() if isinstance(model.task, Number) else ClassPredictor()
    predictor._model, predictor._named, predictor.verdict_ = model, True, model.verdict
    if isinstance(predictor, ClassPredictor):
        predictor.classes_ = np.array(model.task.names, object)
    return predictor


def load_model(path: str | PathLike[str], *, encoder: str | PathLike[str] | None = None) -> Any:
    """Open a model.zarr, or the one in a run's folder. A stored map opens as a `VectorMap`.

    The result has `predict`, `predict_frame`, `explain`, `verdict_`, `evidence_` and `alarms_`.
    For classes and tags it has `predict_proba`, and `classes_` as they were given; for a
    number, `predict_interval`. `encoder` says where the run's encoder is, if it has moved.
    """
    if stored := map_in(url := absolute(str(path))):
        from dtl.estimators.vector_map import VectorMap  # which imports scikit-learn

        return VectorMap._of(open_map(stored))
    model, evidence, labels = open_saved(url)
    predictor = _predictor_of(model.with_encoder_at(encoder_name(encoder)))
    predictor.evidence_, predictor._recent = evidence, RecentRows()
    if isinstance(predictor, ClassPredictor):
        predictor.classes_, predictor._as_matrix = labels
    return predictor
