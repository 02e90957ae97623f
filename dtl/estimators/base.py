"""What the estimators share: `fit`, which runs the job's own recipe in memory."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from dtl.assembly import Side, assemble
from dtl.errors import InputError, InputWarning
from dtl.estimators.links import corpus_halves, given_dictionary
from dtl.estimators.predictor import BLOCK_ROWS, Scoring
from dtl.estimators.supervision import Domain, paired_rows
from dtl.execution.workspace import Workspace
from dtl.inputs.labelling.coding import Coded
from dtl.inputs.memory import HeldTable, held_table
from dtl.labels import Answers
from dtl.problem import Problem
from dtl.settings.domain import DomainSettings
from dtl.settings.loading import settings_from
from dtl.settings.method import Settings
from dtl.spaces.codebook import RowBlock, tokenised
from dtl.spaces.corpus import check_lengths
from dtl.spaces.encoder.choice import encoder_for
from dtl.transfer import Outcome, transfer


def position(row: int) -> str:
    return f"The target's labels, position {row}"


class TransferEstimator(Scoring, BaseEstimator):
    unlabeled: Any
    random_state: Any
    settings: Mapping[str, Any] | None

    def _given_settings(self) -> dict[str, Any]:
        """Return the subclass's parameters under the names of the job's settings."""
        names = ("features", "neighbors", "encoder", "shared")
        return {"method": "auto", **{name: getattr(self, name) for name in names}}

    def _coded(self, labels: Sequence[Any], sizes: Sequence[int]) -> Coded:
        """Read the source's labels and the target's, for tables of so many rows."""
        raise NotImplementedError

    def _label_settings(self) -> dict[str, Any]:
        """Return the settings that can be spelt only once the labels are read."""
        return {}

    def _keep(self, answers: Answers) -> None:
        """Set the attributes that tell of the rows given to `fit`."""
        raise NotImplementedError

    def _transfer(self, problem: Problem) -> Outcome:
        return transfer(problem)

    def _settings(self, task: str) -> Settings:
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31)
        given = self._given_settings() | self._label_settings() | {"seed": int(seed), "task": task}
        settings = settings_from(given, self.settings or {})
        if settings.task != task:
            raise InputError(f"The setting `task` is `{settings.task}`, and the labels are {task}.")
        return settings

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
        """Predict the labels of the target's rows `X`, and keep a model for new ones.

        `y` has whatever target labels are known. `paired_with` has one entry a target row: the
        position of the source row that shows the same thing, or None. `parallel` is a corpus: rows
        with the source's features and rows with the target's, which correspond in order.
        `dictionary` has features that mean the same: pairs of names, or a frame of
        `source_feature` and `target_feature`.
        """
        if not isinstance(source, Domain):
            raise InputError("Give the source as source=dtl.Domain(X_source, y_source).")
        reading = settings_from({}, self.settings or {})
        tables = (
            held_table(source.X, "The source", text_column=reading.source.text_column),
            held_table(X, "X", text_column=reading.target.text_column),
        )
        self.__dict__.pop("verdict_", None)  # a fit that fails leaves no earlier one half in place
        coded = self._coded((source.y, y), [table.n_rows for table in tables])
        for note in coded.notes:
            warnings.warn(note, InputWarning, stacklevel=2)
        pairs = paired_rows(paired_with, tables[0].n_rows, tables[1].n_rows)
        settings, workspace = self._settings(coded.task.kind), Workspace()
        encoder = encoder_for(settings, [table.schema for table in tables])

        def blocks(table: HeldTable, domain: DomainSettings) -> list[RowBlock]:
            rows = table.computed().cleaned(domain.missing).blocks(BLOCK_ROWS)
            return workspace.map(tokenised, rows, keep_text=bool(encoder))

        domains = settings.source, settings.target
        corpus = list(map(blocks, corpus_halves(parallel, tables), domains)) or [[], []]
        check_lengths(corpus, ["parallel[0]", "parallel[1]"])
        sides = [
            Side(blocks(table, domain), table.schema, cells, half)
            for table, domain, cells, half in zip(tables, domains, coded.cells, corpus, strict=True)
        ]
        problem = assemble(workspace, sides, coded.task, settings, pairs, encoder)
        outcome = self._transfer(replace(problem, dictionary=given_dictionary(dictionary)))

        self._model, self._named, self._given = outcome.model, tables[1].named, tables[1].schema
        self._given_source = tables[0].schema
        self.n_features_in_ = len(columns := tables[1].schema.columns)
        self.__dict__.pop("feature_names_in_", None)
        if hasattr(X, "columns") and all(isinstance(name, str) for name in X.columns):
            self.feature_names_in_ = np.array([c for c in X.columns if c in columns], object)
        _, self.supported_, self.novelty_ = outcome.answers
        self._keep(outcome.answers)
        self.verdict_, self.evidence_ = outcome.judgement
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "verdict_")

    def _check_fitted(self) -> None:
        check_is_fitted(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
