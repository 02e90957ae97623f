"""A fitted model applied to blocks of new rows, through dask-ml's ParallelPostFit."""

import uuid
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from sklearn.base import BaseEstimator

from dtl.execution.tasks import Tasks
from dtl.numerics.arrays import FloatArray


class _Fitted(BaseEstimator):
    """A function of one block, in the shape that ParallelPostFit wraps."""

    def __init__(self, predict: Callable[[Any], Any], classes_: Sequence[str] = ()) -> None:
        self.predict = predict
        self.classes_ = classes_

    def fit(self) -> None:
        raise TypeError("The model is fitted already.")

    def predict_proba(self, numbers: Any) -> FloatArray:
        return self.predict(numbers)


def _parallel(fitted: _Fitted) -> Any:
    from dask_ml.wrappers import ParallelPostFit  # its import takes seconds

    return ParallelPostFit(fitted, predict_proba_meta=np.empty((0, 0)))


def predict_chunks(
    predict: Callable[[Any], FloatArray], numbers: da.Array, classes: Sequence[str]
) -> da.Array:
    """Return the probabilities of a Dask array's rows, not yet computed."""
    return _parallel(_Fitted(predict, classes)).predict_proba(numbers)


def predict_parts(predict: Callable[[Any], Any], parts: Sequence[Any]) -> Tasks:
    """Return a task of `predict(part)` for each part of a file or a frame."""
    return Tasks.calling(f"predict-{uuid.uuid4().hex}", [partial(predict, part) for part in parts])
