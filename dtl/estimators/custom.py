"""The caller's own scikit-learn estimator, as one more learner."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import clone, is_classifier
from sklearn.utils import get_tags

from dtl.errors import InputError
from dtl.learners.maths.learner import Fit, Learner, Shape, Shard, Training
from dtl.learners.maths.predictors import Predictor
from dtl.numerics.arrays import FloatArray, Matrix, one_hot

FEWEST_ROWS = 30  # many estimators refuse fewer


def _accepted(X: Any) -> Matrix:
    """Several of scikit-learn's solvers refuse 64-bit indices."""
    if not isinstance(X, np.ndarray):
        X = X.copy()
        X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    return X


def _probabilities(classifier: Any, X: Matrix, n_classes: int) -> FloatArray:
    if hasattr(classifier, "predict_proba"):
        own = classifier.predict_proba(X)
    elif hasattr(classifier, "decision_function"):
        margins = classifier.decision_function(X)
        own = softmax(np.c_[-margins, margins] / 2 if margins.ndim == 1 else margins, axis=1)
    else:
        return one_hot(classifier.predict(X), n_classes)
    return own @ one_hot(np.asarray(classifier.classes_), n_classes)


@dataclass(frozen=True)
class Estimators(Predictor):
    """It holds Python objects, so it lives in memory only."""

    kind = "scikit-learn"
    fitted: Sequence[Any]  # one for all the classes, or one a target; a constant for one that is
    n_targets: int

    def __call__(self, X: Matrix, precision: Any = np.float64) -> FloatArray:
        scores, X = np.zeros((X.shape[0], self.n_targets)), _accepted(X)
        if not len(scores):
            return scores
        if len(self.fitted) < self.n_targets:
            return _probabilities(self.fitted[0], X, self.n_targets)
        for column, each in zip(scores.T, self.fitted, strict=True):
            if isinstance(each, float):
                column[:] = each
            else:
                column[:] = (
                    _probabilities(each, X, 2)[:, 1] if is_classifier(each) else each.predict(X)
                )
        return scores


@dataclass(frozen=True)
class OwnLearner(Learner):
    estimator: Any
    exclusive: bool  # whether a row has one class
    alone: bool = False  # no other learner stands in where it does not suit

    @classmethod
    def of(cls, estimator: Any, exclusive: bool, alone: bool = False) -> "OwnLearner":
        if isinstance(estimator, type) or not all(
            hasattr(estimator, n) for n in ("fit", "predict")
        ):
            raise InputError(
                f"{estimator!r} is no scikit-learn estimator. Give an instance of one."
            )
        return cls(type(estimator).__name__, estimator, exclusive, alone)

    def suits(self, shape: Shape) -> bool:
        takes_rows = not shape.sparse or get_tags(self.estimator).input_tags.sparse
        return self.alone or (takes_rows and shape.rows >= FEWEST_ROWS)

    def _clone(self, X: Matrix, y: np.ndarray, seed: int) -> Any:
        fresh = clone(self.estimator)
        unset = [
            k for k, v in fresh.get_params().items() if k.endswith("random_state") and v is None
        ]
        return fresh.set_params(**dict.fromkeys(unset, seed)).fit(_accepted(X), y)

    def _fit(self, X: Matrix, Y: FloatArray, seed: int) -> Estimators:
        """A classifier takes a guess for its likeliest class."""
        if is_classifier(self.estimator):
            Y = (
                one_hot(Y.argmax(axis=1), Y.shape[1])
                if self.exclusive
                else (Y > 1 / 2).astype(np.float32)
            )
            if self.exclusive and Y.any(axis=0).sum() > 1:
                return Estimators([self._clone(X, Y.argmax(axis=1), seed)], Y.shape[1])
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
