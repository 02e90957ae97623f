"""The caller's own scikit-learn estimator, as one more learner."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import clone, is_classifier
from sklearn.utils import get_tags

from dtl.errors import InputError
from dtl.inputs.columns.names import listing
from dtl.learners.maths.learner import Fit, Learner, Shape, Shard, Training
from dtl.learners.maths.predictors import Predictor
from dtl.numerics.arrays import FloatArray, Matrix, one_hot

FEWEST_ROWS = 30  # many estimators refuse fewer


def _with_32_bit_indices(X: Any) -> Matrix:
    """Return X, with 32-bit indices if it is sparse, as some scikit-learn solvers need."""
    if not isinstance(X, np.ndarray):
        X = X.copy()
        X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    return X


def _probabilities(classifier: Any, X: Matrix, n_classes: int) -> FloatArray:
    """Return probabilities, (rows, classes), from a classifier of the classes 0, 1 and so on."""
    if hasattr(classifier, "predict_proba"):
        return classifier.predict_proba(X)
    if hasattr(classifier, "decision_function"):
        margins = classifier.decision_function(X)
        return softmax(np.c_[-margins, margins] / 2 if margins.ndim == 1 else margins, axis=1)
    return one_hot(classifier.predict(X), n_classes)


def _class_weights(estimator: Any) -> dict[str, Mapping[Any, float]]:
    """Return each `class_weight` parameter that is a mapping, including a pipeline's steps'."""
    return {
        name: weights
        for name, weights in estimator.get_params().items()
        if name.endswith("class_weight") and isinstance(weights, Mapping)
    }


@dataclass(frozen=True)
class Estimators(Predictor):
    """Fitted copies of the user's estimator. They are Python objects, and so cannot be stored."""

    kind = "scikit-learn"
    # Either one classifier of all the classes, or one estimator for each target column. A column
    # that is constant has its value in place of an estimator.
    fitted: Sequence[Any]
    n_targets: int
    seen: Sequence[int] = ()  # with one classifier, the positions of the classes that it saw

    def __call__(self, X: Matrix, precision: Any = np.float64) -> FloatArray:
        scores, X = np.zeros((X.shape[0], self.n_targets)), _with_32_bit_indices(X)
        if not len(scores):
            return scores
        if self.seen:
            scores[:, self.seen] = _probabilities(self.fitted[0], X, len(self.seen))
            return scores
        for column, each in zip(scores.T, self.fitted, strict=True):
            if isinstance(each, float):
                column[:] = each
            elif is_classifier(each):
                column[:] = _probabilities(each, X, 2)[:, 1]
            else:
                column[:] = each.predict(X)
        return scores


@dataclass(frozen=True)
class OwnLearner(Learner):
    estimator: Any
    classes: Sequence[Any]  # as the user gave them; empty for tags or a number
    alone: bool = False  # it is the only learner, so it is used even where it does not suit

    @classmethod
    def of(cls, estimator: Any, classes: Sequence[Any] = (), alone: bool = False) -> "OwnLearner":
        has_methods = hasattr(estimator, "fit") and hasattr(estimator, "predict")
        if isinstance(estimator, type) or not has_methods:
            raise InputError(f"{estimator!r} is not a scikit-learn estimator. Give an instance.")
        for name, weights in _class_weights(estimator).items() if classes else ():
            if strange := [each for each in weights if each not in classes]:
                raise InputError(
                    f"Your estimator's {name} names {strange[0]!r}, which is none of the classes: "
                    f"{listing(classes, spell=repr)}. Name each class as the labels do."
                )
        return cls(type(estimator).__name__, estimator, classes, alone)

    def suits(self, shape: Shape) -> bool:
        takes_rows = not shape.sparse or get_tags(self.estimator).input_tags.sparse
        return self.alone or (takes_rows and shape.rows >= FEWEST_ROWS)

    def _clone(self, X: Matrix, y: np.ndarray, seed: int, **parameters: Any) -> Any:
        """Return a clone fitted to X and y, with `seed` for each `random_state` that is unset."""
        fresh = clone(self.estimator).set_params(**parameters)
        unset = [
            k for k, v in fresh.get_params().items() if k.endswith("random_state") and v is None
        ]
        return fresh.set_params(**dict.fromkeys(unset, seed)).fit(_with_32_bit_indices(X), y)

    def _fit_classes(self, X: Matrix, Y: FloatArray, seed: int) -> Estimators:
        """Return one classifier, fitted to each row's most probable class.

        The classes that these rows have are renumbered from 0, because XGBoost refuses a gap.
        """
        seen, y = np.unique(Y.argmax(axis=1), return_inverse=True)
        if len(seen) == 1:
            return Estimators(one_hot(seen, Y.shape[1])[0].tolist(), Y.shape[1])
        weights = {
            name: {number: given.get(self.classes[at], 1) for number, at in enumerate(seen)}
            for name, given in _class_weights(self.estimator).items()
        }
        return Estimators([self._clone(X, y, seed, **weights)], Y.shape[1], seen.tolist())

    def _fit(self, X: Matrix, Y: FloatArray, seed: int) -> Estimators:
        """Return the estimator fitted to Y, (rows, targets). A classifier gets hard labels."""
        if is_classifier(self.estimator):
            if self.classes:
                return self._fit_classes(X, Y, seed)
            Y = (Y > 1 / 2).astype(np.float32)
        fitted = [self._clone(X, y, seed) if np.ptp(y) else float(y[0]) for y in Y.T]
        return Estimators(fitted, Y.shape[1])

    def fit(self, given: Training) -> Fit:
        X, evidence, Y = given.X, given.evidence, given.evidence.targets
        held_out = np.tile(Y.mean(axis=0, dtype=np.float64), (len(evidence.checked), 1))
        for own, rest in evidence.splits():
            held_out[own] = self._fit(X[rest], Y[rest], given.seed)(X[evidence.checked[own]])
        return Fit(self._fit(X, Y, given.seed), np.zeros(Y.shape[1]), held_out)

    def refit(self, first: Fit, shard: Shard) -> Fit:
        return first._replace(predictor=self._fit(shard.X, shard.Y, shard.seed))
