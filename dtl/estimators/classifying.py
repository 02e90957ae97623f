"""What the three classifiers share: labels that are classes or tags."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin

from dtl.errors import InputError
from dtl.estimators.base import TransferEstimator, position
from dtl.estimators.custom import OwnLearner
from dtl.estimators.predictor import ClassPredictor
from dtl.estimators.recoding import as_given
from dtl.estimators.supervision import (
    all_classes,
    class_positions,
    find_classes,
    known_labels,
    source_classes,
)
from dtl.estimators.tags import are_tags, given_tags
from dtl.inputs.labelling.coding import Coded, code_labels
from dtl.inputs.labelling.labels import new_class_note, spelling_notes
from dtl.learners.maths.learner import Learner
from dtl.tasks.classes.task import Classes
from dtl.tasks.tags.task import Tags
from dtl.tasks.task import Task
from dtl.transfer import Outcome


class ClassifyingEstimator(ClassPredictor, ClassifierMixin, TransferEstimator):
    prior: Any

    def _coded(self, labels: Sequence[Any], sizes: Sequence[int]) -> Coded:
        if (asked := (self.settings or {}).get("task")) == "number":
            raise InputError("A classifier cannot predict a number. Use dtl.TransferRegressor.")
        if asked == "tags" or are_tags(labels[0]):
            return self._coded_tags(labels, sizes)
        sides = zip(labels[:-1], sizes, strict=False)
        sources = [known_labels(y, n_rows, self.unlabeled, "source") for y, n_rows in sides]
        own = as_given(labels[-1], source_classes(sources[0][0]))
        target = known_labels(own, sizes[-1], self.unlabeled, "target")
        self.classes_, new = all_classes([each for each, _ in sources], target[0])
        positions = [class_positions(*each, self.classes_) for each in (*sources, target)]
        task = Classes(tuple(map(str, self.classes_.tolist())))
        notes = spelling_notes(task.names, "The sources") if len(sources) > 1 else []
        return Coded(task, positions, notes + new_class_note(new))

    def _coded_tags(self, labels: Sequence[Any], sizes: Sequence[int]) -> Coded:
        sides = zip(labels[:-1], sizes, strict=False)
        sources = [given_tags(y, n_rows, self.unlabeled, "source") for y, n_rows in sides]
        named = {name: tag for each in sources for name, tag in each.named.items()}
        target = given_tags(labels[-1], sizes[-1], self.unlabeled, "target", list(named.values()))
        cells, paths = [each.cells for each in sources], ["The source"] * len(sources)
        coded = code_labels("tags", cells, target.cells, paths, position)
        named |= {name: tag for name, tag in target.named.items() if name in coded.task.names}
        self.classes_ = pd.Series(list(named.values())).to_numpy()
        self._as_matrix = sources[0].matrix
        return coded._replace(task=Tags(tuple(named)))

    def _own_learners(self, task: Task) -> list[Learner]:
        learner = getattr(self, "learner", None)
        classes = self.classes_.tolist() if isinstance(task, Classes) else []
        return [] if learner is None else [OwnLearner.of(learner, classes)]

    def _by_class_name(self, parameter: str) -> dict[str, Any] | None:
        """Return the parameter `prior` or `costs` as a dictionary by class name, or None."""
        given, classes = getattr(self, parameter, None), self.classes_.tolist()
        if given is None:
            return None
        if isinstance(given, Mapping):
            names = {value: str(value) for value in classes}
            return {names.get(key, str(key)): figure for key, figure in given.items()}
        if np.shape(given) != (len(classes),):
            raise InputError(
                f"{parameter} has {np.size(given)} entries, for {len(classes)} classes."
            )
        return dict(zip(map(str, classes), given, strict=True))

    def _label_settings(self) -> dict[str, Any]:
        possible = getattr(self, "classes", None)
        return {
            "prior": self._by_class_name("prior"),
            "costs": self._by_class_name("costs"),
            "classes": None if possible is None else list(map(str, possible)),
        }

    def _keep(self, outcome: Outcome) -> None:
        self.label_distributions_ = outcome.answers.values
        self.transduction_ = self._labels(self.label_distributions_)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy, or for tags the micro F1, on the rows whose label is known."""
        self._check_fitted()
        if isinstance(task := self._model.task, Tags):
            return self._f1(task, np.asarray(self.predict_proba(X)), y, sample_weight)
        predicted = np.asarray(self.predict(X))
        labels, known = known_labels(y, len(predicted), self.unlabeled, "target")
        if not known.any():
            raise InputError("No row has a label to score against.")
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        right = find_classes(labels, self.classes_) == find_classes(predicted[known], self.classes_)
        return float(np.average(right, weights=weights))

    def _f1(self, task: Tags, chances: np.ndarray, y: Any, sample_weight: Any) -> float:
        """Return the micro F1. A true tag that the model does not know counts as missed."""
        true = given_tags(y, len(chances), self.unlabeled, "target", self.classes_.tolist())
        rows, truth, _ = Tags(tuple(dict.fromkeys([*task.names, *true.named]))).labels(true.cells)
        if not len(rows):
            raise InputError("No row has a label to score against.")
        given = task.given(chances[rows], self._model.cutoffs)
        weights = np.ones(len(rows)) if sample_weight is None else np.asarray(sample_weight)[rows]
        hits = weights @ (given * truth[:, : len(task.names)]).sum(axis=1)
        return float(2 * hits / (weights @ (given.sum(axis=1) + truth.sum(axis=1)) or 1))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        return tags
