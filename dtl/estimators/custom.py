"""The caller's own scikit-learn classifier, fitted on the whole expanded training set."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import clone

from dtl.bridges.analogy.translation import Glossary, Translation
from dtl.bridges.bridge import Outcome
from dtl.model.model import Model
from dtl.numerics.arrays import BoolArray, FloatArray, IntArray, Matrix, one_hot, stack_rows
from dtl.numerics.sampling import sample
from dtl.spaces.codebook import Encoded
from dtl.spaces.space import tf_idf
from dtl.spaces.table import StoredTable
from dtl.tasks.calibration import Calibration, matching_bias

PRIOR_ROWS = 40_000


def _probabilities(classifier: Any, X: Matrix, n_classes: int) -> FloatArray:
    if hasattr(classifier, "predict_proba"):
        return classifier.predict_proba(X)
    if not hasattr(classifier, "decision_function"):
        return one_hot(classifier.predict(X), n_classes)
    margins = classifier.decision_function(X)
    return softmax(np.c_[-margins, margins] / 2 if margins.ndim == 1 else margins, axis=1)


@dataclass(frozen=True)
class CustomModel(Model):
    """It holds a Python object, so it lives in memory only. Of its calibration, the bias counts."""

    translation: Translation
    classifier: Any

    def prepared(self, X: Matrix) -> Matrix:
        """Return the matched columns as the classifier sees them: as given, or TF-IDF of words."""
        if not isinstance(self.translation, Glossary):
            return X
        words = tf_idf(self.codebook).keeping(self.translation.target)
        rows: Any = replace(words, columns=np.arange(X.shape[1])).apply(Encoded(X))
        # Several of scikit-learn's solvers refuse 64-bit indices.
        rows.indices, rows.indptr = rows.indices.astype(np.int32), rows.indptr.astype(np.int32)
        return rows

    def predict_block(self, block: Mapping[str, Any]) -> tuple[FloatArray, BoolArray]:
        X = self.translation.visible(self.codebook.encode(block).features)
        odds = _probabilities(self.classifier, self.prepared(X), len(self.classes))
        odds, supported = odds * np.exp(self.calibration.bias), Encoded(X).filled
        probabilities = odds / odds.sum(axis=1, keepdims=True)
        probabilities[~supported] = self.prior
        return probabilities, supported


def _labelled(side: StoredTable) -> Iterator[tuple[Matrix, IntArray]]:
    for block, labels in zip(side.blocks, side.by_block(side.labels), strict=True):
        if len(rows := np.flatnonzero(labels >= 0)):
            yield side.codebook.encode(block, rows).features, labels[rows]


def _predicted(model: Model, side: StoredTable) -> tuple[FloatArray, BoolArray]:
    probabilities, supported = zip(*map(model.predict_block, side.blocks), strict=True)
    return np.vstack(probabilities), np.concatenate(supported)


def with_classifier(outcome: Outcome, translation: Translation, classifier: Any) -> Outcome:
    """Replace the outcome's model and predictions. Its verdict stays."""
    problem, target = outcome.problem, outcome.problem.target
    plain = replace(
        outcome.model, scorers=(), calibration=Calibration(1.0, np.zeros(problem.n_classes))
    )
    model = CustomModel(**vars(plain), translation=translation, classifier=clone(classifier))
    parts = [(translation.translate(X), y) for X, y in _labelled(problem.source)]
    parts += [(translation.visible(X), y) for X, y in _labelled(target)]
    rows, labels = map(stack_rows, zip(*parts, strict=True))
    model.classifier.fit(model.prepared(rows), labels)

    probabilities, supported = _predicted(model, target)
    if problem.settings.prior is not None:
        logits = np.log(probabilities[sample(target.n_rows, PRIOR_ROWS, seed=0)] + 1e-30)
        model = replace(model, calibration=Calibration(1.0, matching_bias(logits, model.prior)))
        probabilities, supported = _predicted(model, target)
    probabilities[target.labelled] = one_hot(target.labels[target.labelled], problem.n_classes)
    supported[target.labelled] = True
    return replace(outcome, model=model, probabilities=probabilities, supported=supported)
