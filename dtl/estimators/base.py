"""What the three estimators share: `fit`, which runs the job's own recipe in memory."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from dtl.assembly import Side, assemble
from dtl.errors import InputError
from dtl.estimators.links import corpus_halves, given_dictionary
from dtl.estimators.predictor import BLOCK_ROWS, Predictor
from dtl.estimators.supervision import (
    Domain,
    class_positions,
    find_classes,
    known_labels,
    paired_rows,
    source_classes,
)
from dtl.execution.workspace import Workspace
from dtl.inputs.memory import HeldTable, held_table
from dtl.model.model import Model
from dtl.problem import Problem
from dtl.settings.loading import settings_from
from dtl.settings.method import SIDES, Settings
from dtl.spaces.codebook import RowBlock, tokenised
from dtl.spaces.corpus import check_lengths
from dtl.spaces.encoder.choice import encoder_for
from dtl.tasks.classes.task import Classes
from dtl.transfer import Outcome, transfer


class TransferEstimator(Predictor, ClassifierMixin, BaseEstimator):
    prior: Any
    unlabeled: Any
    random_state: Any
    settings: Mapping[str, Any] | None

    def _given_settings(self) -> dict[str, Any]:
        """Return the subclass's parameters under the names of the job's settings."""
        raise NotImplementedError

    def _transfer(self, problem: Problem) -> Outcome:
        return transfer(problem)

    def _settings(self, classes: np.ndarray) -> Settings:
        seed, prior = self.random_state, self.prior
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31)
        if isinstance(prior, Mapping):
            names = {value: str(value) for value in classes.tolist()}
            prior = {names.get(key, str(key)): share for key, share in prior.items()}
        elif prior is not None:
            if len(prior) != len(classes):
                raise InputError(f"prior has {len(prior)} shares, for {len(classes)} classes.")
            prior = dict(zip(map(str, classes.tolist()), prior, strict=True))
        given = self._given_settings() | {"seed": int(seed), "prior": prior}
        return settings_from(given, self.settings or {})

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        source: Domain,
        paired_with: Any = None,
        parallel: Any = None,
        dictionary: Any = None,
    ) -> Self:
        """Classify the target's rows `X`, and keep a model for new ones.

        `y` has whatever target labels are known. `paired_with` has one entry a target row: the
        position of the source row that shows the same thing, or None. `parallel` is a corpus: rows
        with the source's features and rows with the target's, which correspond in order.
        `dictionary` has features that mean the same: pairs of names, or a frame of
        `source_feature` and `target_feature`.
        """
        if not isinstance(source, Domain):
            raise InputError("Give the source as source=dtl.Domain(X_source, y_source).")
        tables = held_table(source.X, "The source"), held_table(X, "X")
        labels = [
            known_labels(values, table.n_rows, self.unlabeled, name)
            for values, table, name in zip((source.y, y), tables, SIDES, strict=True)
        ]
        classes = source_classes(labels[0][0])
        positions = [class_positions(*each, classes) for each in labels]
        pairs = paired_rows(paired_with, tables[0].n_rows, tables[1].n_rows)
        settings, workspace = self._settings(classes), Workspace()
        encoder = encoder_for(settings, [table.schema for table in tables])

        def blocks(table: HeldTable) -> list[RowBlock]:
            rows = table.computed().blocks(BLOCK_ROWS)
            return workspace.map(tokenised, rows, keep_text=bool(encoder))

        corpus = [blocks(half) for half in corpus_halves(parallel, tables)] or [[], []]
        check_lengths(corpus, ["parallel[0]", "parallel[1]"])
        sides = [
            Side(blocks(table), table.schema, cells, half)
            for table, cells, half in zip(tables, positions, corpus, strict=True)
        ]
        task = Classes(tuple(map(str, classes.tolist())))
        problem = assemble(workspace, sides, task, settings, pairs, encoder)
        outcome = self._transfer(replace(problem, dictionary=given_dictionary(dictionary)))

        self._model, self._named, self.classes_ = outcome.model, tables[1].named, classes
        self.n_features_in_ = len(columns := tables[1].schema.columns)
        self.__dict__.pop("feature_names_in_", None)
        if hasattr(X, "columns") and all(isinstance(name, str) for name in X.columns):
            self.feature_names_in_ = np.array([c for c in X.columns if c in columns], object)
        self.label_distributions_, self.supported_, self.novelty_ = outcome.answers
        self.transduction_ = classes[self.label_distributions_.argmax(axis=1)]
        self.verdict_, self.evidence_ = outcome.judgement
        return self

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy on the rows whose label is known."""
        predicted = np.asarray(self.predict(X))
        labels, known = known_labels(y, len(predicted), self.unlabeled, "target")
        if not known.any():
            raise InputError("No row has a label to score against.")
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        right = find_classes(labels, self.classes_) == find_classes(predicted[known], self.classes_)
        return float(np.average(right, weights=weights))

    def _fitted_model(self) -> Model:
        check_is_fitted(self)
        return self._model

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.target_tags.required = False
        return tags
