"""A fitted model applied to blocks of new rows, through dask-ml's ParallelPostFit."""

from collections.abc import Callable, Sequence
from typing import Any

import dask.array as da
import numpy as np
from sklearn.base import BaseEstimator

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

    def transform(self, box: np.ndarray) -> np.ndarray:
        return np.fromiter([self.predict(box[0])], object)


def _parallel(fitted: _Fitted) -> Any:
    from dask_ml.wrappers import ParallelPostFit  # its import takes seconds

    metas = {"predict_proba_meta": np.empty((0, 0)), "transform_meta": np.empty(0, object)}
    return ParallelPostFit(fitted, **metas)


def predict_chunks(
    predict: Callable[[Any], FloatArray], numbers: da.Array, classes: Sequence[str]
) -> da.Array:
    """Return the probabilities of a Dask array's rows, not yet computed."""
    return _parallel(_Fitted(predict, classes)).predict_proba(numbers)


def predict_parts(predict: Callable[[Any], Any], parts: Sequence[Any]) -> da.Array:
    """Return `predict(part)` for each part, as a one-dimensional array of tasks."""
    boxes = da.from_array(np.fromiter(parts, object, len(parts)), chunks=1, name=False)
    return _parallel(_Fitted(predict)).transform(boxes)
