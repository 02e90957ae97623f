"""The caller's own scikit-learn classifier, fitted on the analogy's whole expanded training set."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import clone

from dtl.bridges.analogy.translation import Glossary, Translation
from dtl.domain import Domain
from dtl.model.model import Model
from dtl.numerics.arrays import FloatArray, Matrix, one_hot, stack_rows
from dtl.spaces.codebook import FEATURES, RowBlock, filled
from dtl.spaces.documents import tf_idf
from dtl.spaces.table import rows_by_block
from dtl.tasks.calibration import Calibration
from dtl.tasks.task import Predictions
from dtl.transfer import Outcome
from dtl.validation.calibrating import settled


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
        rows: Any = replace(words, columns=np.arange(X.shape[1])).apply({FEATURES: X})
        # Several of scikit-learn's solvers refuse 64-bit indices.
        rows.indices, rows.indptr = rows.indices.astype(np.int32), rows.indptr.astype(np.int32)
        return rows

    def predict_block(self, block: RowBlock) -> Predictions:
        X = self.translation.visible(self.codebook.encode(block)[FEATURES])
        chances = _probabilities(self.classifier, self.prepared(X), len(self.task.names))
        values = softmax(np.log(chances + 1e-30) + self.calibration.bias, axis=1)
        values[~(supported := filled({FEATURES: X}))] = self.prior
        return Predictions(values, supported)


def _labelled_features(domain: Domain) -> Iterator[Matrix]:
    for block, rows in zip(*rows_by_block(domain.table.blocks, domain.labels.rows), strict=True):
        if len(rows):
            yield domain.codebook.encode(block, rows)[FEATURES]


def with_classifier(outcome: Outcome, translation: Translation, classifier: Any) -> Outcome:
    """Replace the outcome's model and predictions. Its verdict stays."""
    source, target = outcome.problem.source, outcome.problem.target
    unbiased = Calibration(1.0, np.zeros(len(target.task.names)))
    plain = replace(outcome.model, scorers=(), calibration=unbiased)
    model = CustomModel(**vars(plain), translation=translation, classifier=clone(classifier))
    parts = [*map(translation.translate, _labelled_features(source))]
    parts += map(translation.visible, _labelled_features(target))
    classes = np.vstack([source.labels.targets, target.labels.targets]).argmax(axis=1)
    model.classifier.fit(model.prepared(stack_rows(parts)), classes)

    blocks = map(model.predict_block, target.table.blocks)
    predictions, prior, shift = settled(outcome.problem, Predictions.joined(blocks))
    model = replace(model, calibration=Calibration(1.0, shift), prior=prior)
    return replace(outcome, model=model, predictions=predictions)
