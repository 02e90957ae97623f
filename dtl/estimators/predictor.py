"""Scoring new target rows from Python, for a fitted estimator and a stored model alike."""

from functools import partial
from os import PathLike
from typing import Any

import dask.array as da
import numpy as np

from dtl.execution.workspace import Workspace, on_active_scheduler
from dtl.inputs.memory import held_table
from dtl.model.embedded import embedded_blocks
from dtl.model.model import Model
from dtl.model.parallel import predict_chunks, predict_parts
from dtl.model.record import open_model
from dtl.numerics.arrays import FloatArray
from dtl.settings.loading import absolute, encoder_name
from dtl.spaces.codebook import tokenised

BLOCK_ROWS = 16_384


def _of_rows(model: Model, rows: Any) -> FloatArray:
    return model.predict_block(tokenised(rows)).values


def _of_numbers(model: Model, numbers: Any) -> FloatArray:
    return _of_rows(model, {"numbers": numbers})


class Predictor:
    """Classifies new target rows. A row's result does not depend on the rows beside it."""

    classes_: np.ndarray
    verdict_: str
    _model: Model
    _named: bool  # whether the model's columns have names of the user's own

    def _fitted_model(self) -> Model:
        return self._model

    def predict_proba(self, X: Any) -> Any:
        """Return shape (n_rows, n_classes), in the order of `classes_`; lazily for a Dask array."""
        model = self._fitted_model()
        table = held_table(X, type(self).__name__, model.codebook.schema, self._named)
        if isinstance(numbers := table.columns.get("numbers"), da.Array):
            return predict_chunks(partial(_of_numbers, model), numbers, model.task.names)
        if model.needed_encoder and table.n_rows:
            blocks = embedded_blocks(Workspace(), model, table.blocks(BLOCK_ROWS))
            return np.vstack([model.predict_block(block).values for block in blocks])
        if table.n_rows <= BLOCK_ROWS:
            return _of_rows(model, table.columns)
        tasks = predict_parts(partial(_of_rows, model), table.blocks(BLOCK_ROWS))
        return np.vstack(list(on_active_scheduler(tasks, "predictions", "predict")))

    def predict(self, X: Any) -> Any:
        """Return the likeliest class of each row; lazily for a Dask array."""
        best = self.predict_proba(X).argmax(axis=1)
        if isinstance(best, da.Array):
            return best.map_blocks(self.classes_.take, meta=self.classes_[:0])
        return self.classes_[best]


def load_model(
    path: str | PathLike[str], *, encoder: str | PathLike[str] | None = None
) -> Predictor:
    """Open a model.zarr, or the one in a run's folder.

    The result has `predict`, `predict_proba`, `verdict_`, and `classes_` as strings. `encoder`
    says where the run's encoder is, if it has moved.
    """
    predictor = Predictor()
    model = open_model(absolute(str(path))).with_encoder_at(encoder_name(encoder))
    predictor._model, predictor._named = model, True
    predictor.classes_ = np.array(predictor._model.task.names, object)
    predictor.verdict_ = predictor._model.verdict
    return predictor
