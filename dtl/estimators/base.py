"""What the estimators share: `fit`, which runs the job's own recipe in memory."""

import time
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from dtl.assembly import Side, Ties, assemble, table_names
from dtl.errors import InputError, InputWarning
from dtl.estimators.custom import Estimators
from dtl.estimators.links import corpus_halves, given_dictionary
from dtl.estimators.pipelines import warn_if_transformed_alone
from dtl.estimators.predictor import BLOCK_ROWS, Scoring
from dtl.estimators.supervision import Domain, paired_rows, renamed_labels, seed_of
from dtl.execution.workspace import Workspace
from dtl.inputs.columns.names import made_distinct
from dtl.inputs.labelling.coding import Coded
from dtl.inputs.memory import HeldTable, as_pandas, held_table, taken_out
from dtl.learners.maths.learner import Learner
from dtl.problem import Problem
from dtl.report.page import render_verdict
from dtl.result import Result, stage_costs
from dtl.settings.domain import DomainSettings
from dtl.settings.loading import settings_from
from dtl.settings.method import Settings
from dtl.settings.paths import absolute
from dtl.spaces.codebook import RowBlock, tokenised
from dtl.spaces.corpus import check_lengths
from dtl.spaces.encoder.choice import encoder_for
from dtl.store.secrets import redacted_settings
from dtl.tasks.task import Task
from dtl.transfer import Outcome, transfer
from dtl.versions import versions


def _sources(source: Any, **ties: Any) -> list[Domain]:
    """Return the sources as a list. Pairs or other ties given to `fit` go to the first one."""
    listed = list(source) if isinstance(source, list | tuple) else [source]
    if not listed or not all(isinstance(each, Domain) for each in listed):
        raise InputError(
            "Give the source as source=dtl.Domain(X_source, y_source), or a list of them."
        )
    given = {name: value for name, value in ties.items() if value is not None}
    if twice := [name for name in given if getattr(listed[0], name) is not None]:
        raise InputError(
            f"{twice[0]} is given both to `fit` and to the first source. Give it once."
        )
    return [replace(listed[0], **given), *listed[1:]]


def _held(domain: Domain, name: str, settings: DomainSettings) -> HeldTable:
    """Return a domain's rows as a table, with their groups, batches and times.

    Where those are not given as arguments, they come from the columns that the settings name.
    """
    X, cells = domain.X, {"groups": domain.groups, "batches": domain.batches, "times": domain.times}
    columns = settings.group_column, settings.batch_column, settings.time_column
    for key, column in zip(cells, columns, strict=True):
        X, own = taken_out(X, column)
        if column and own is None and cells[key] is None:
            raise InputError(f"{name} has no column {column!r}, which should name its {key}.")
        cells[key] = own if cells[key] is None else cells[key]
    table = held_table(X, name, settings=settings)
    for note in table.notes:
        warnings.warn(note, InputWarning, stacklevel=4)
    for key, own in cells.items():
        table = table.with_cells(key, own)
    return table


def position(row: int) -> str:
    """Return the words that locate a target label in an error message."""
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
        """Return the task and the coded labels: each source's, and then the target's.

        `sizes` has the number of rows in each table.
        """
        raise NotImplementedError

    def _label_settings(self) -> dict[str, Any]:
        """Return the settings that name classes, and so must wait until the labels are read."""
        return {}

    def _own_learners(self, task: Task) -> list[Learner]:
        raise NotImplementedError

    def _keep(self, outcome: Outcome) -> None:
        """Set the attributes that hold the predictions for the rows given to `fit`."""
        raise NotImplementedError

    def _transfer(self, problem: Problem) -> Outcome:
        return transfer(problem)

    def _settings(self, task: str, n_sources: int) -> Settings:
        seed = seed_of(self.random_state)
        given = self._given_settings() | self._label_settings() | {"seed": seed, "task": task}
        settings = settings_from(given, self.settings or {}, n_sources)
        if settings.task != task:
            raise InputError(f"The setting `task` is `{settings.task}`, and the labels are {task}.")
        return settings

    def _problem(
        self, sources: Sequence[Domain], target: Domain
    ) -> tuple[Problem, list[HeldTable]]:
        """Return the transfer problem, and its tables: the sources', and then the target's."""
        given, reading = [*sources, target], settings_from({}, self.settings or {}, len(sources))
        titles = [*(f"The {name}" for name in table_names(len(sources))[:-1]), "X"]
        tables = list(map(_held, given, titles, reading.domains))
        self.__dict__.pop("verdict_", None)  # if this fit fails, the estimator counts as unfitted
        maps = [each.label_map for each in reading.domains]
        if any(maps):  # renaming turns labels into text, so every table's must go through it
            maps = [each or {"": None} for each in maps]
        labels = [renamed_labels(each.y, own) for each, own in zip(given, maps, strict=True)]
        coded = self._coded(labels, [table.n_rows for table in tables])
        for note in coded.notes:
            warnings.warn(note, InputWarning, stacklevel=3)
        settings, workspace = self._settings(coded.task.kind, len(sources)), Workspace()
        encoder = encoder_for(settings, [table.schema for table in tables])

        def blocks(table: HeldTable, domain: DomainSettings) -> list[RowBlock]:
            rows = table.computed().cleaned(domain.missing).blocks(BLOCK_ROWS)
            return workspace.map(tokenised, rows, keep_text=bool(encoder))

        ties, usual = [], table_names(len(sources))
        names = made_distinct([each.name or usual[i] for i, each in enumerate(sources)])
        for name, source, table, own in zip(names, sources, tables, settings.domains, strict=False):
            pairs = paired_rows(source.paired_with, table.n_rows, tables[-1].n_rows)
            halves = corpus_halves(source.parallel, [table, tables[-1]])
            corpus = list(map(blocks, halves, [own, settings.target])) or [[], []]
            check_lengths(corpus, ["parallel[0]", "parallel[1]"])
            ties.append(Ties(name, pairs, corpus, given_dictionary(source.dictionary)))
        sides = [
            Side(blocks(table, own), table.schema, cells, units=table.units)
            for table, own, cells in zip(tables, settings.domains, coded.cells, strict=True)
        ]
        if not any(each.pairs or each.corpus[0] or each.dictionary for each in ties):
            warn_if_transformed_alone(sides[-1].blocks, [each.blocks for each in sides[:-1]])
        learners = self._own_learners(coded.task)
        problem = assemble(workspace, sides, ties, coded.task, settings, encoder)
        return problem.with_crossings(learners=learners), tables

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        source: Domain | Sequence[Domain],
        paired_with: Any = None,
        parallel: Any = None,
        dictionary: Any = None,
        groups: Any = None,
        batches: Any = None,
        times: Any = None,
    ) -> Self:
        """Predict the labels of the target's rows `X`, and keep a model for new ones.

        Parameters
        ----------
        y : whatever target labels are known, with None or NaN for the others.
        source : a `Domain` of labelled rows, or a list of them. The next three parameters tie the
            first source to the target.
        paired_with : for each target row, the position of the source row that shows the same
            thing, or None.
        parallel : a corpus, as rows with the source's features and rows with the target's, which
            correspond in order.
        dictionary : features that mean the same, as pairs of names, or as a frame of
            `source_feature` and `target_feature`.
        groups : for each target row, a value that it shares with the rows that it depends on.
        batches : for each target row, its batch, such as a site. Each batch is judged on its own.
        times : for each target row, when it was seen.
        """
        started, X = time.perf_counter(), as_pandas(X)
        sources = _sources(
            source, paired_with=paired_with, parallel=parallel, dictionary=dictionary
        )
        target = Domain(X, y, groups=groups, batches=batches, times=times)
        problem, tables = self._problem(sources, target)
        outcome = self._transfer(problem)
        self._model, self._named, self._given = outcome.model, tables[-1].named, tables[-1].schema
        self._given_source = tables[0].schema
        self.n_features_in_ = len(columns := tables[-1].schema.columns)
        self.__dict__.pop("feature_names_in_", None)
        if hasattr(X, "columns") and all(isinstance(name, str) for name in X.columns):
            self.feature_names_in_ = np.array([c for c in X.columns if c in columns], object)
        _, self.supported_, self.novelty_ = outcome.answers
        self.next_rows_ = outcome.next_rows.rows
        self._keep(outcome)
        run = {
            "method": problem.settings.method,
            "settings": redacted_settings(problem.settings.model_dump(mode="json")),
            "versions": versions(),
            "seconds": time.perf_counter() - started,
        }
        result = Result.of(outcome, [])
        self._result = result.within(run | {"stages": stage_costs(problem.workspace)})
        self.verdict_, self.evidence_ = outcome.judgement.verdict, outcome.judgement.grounds
        return self

    def save(self, path: str | PathLike[str]) -> None:
        """Write a model.zarr, which `dtl.load_model` and `dtl predict` open.

        It holds rows of both tables in a form from which they can be recovered. Share it only with
        those who may see the tables.
        """
        self._check_fitted()
        models = self._model, *self._model.batches.values()
        if any(isinstance(s.predictor, Estimators) for each in models for s in each.scorers):
            raise InputError(
                "This model uses your own estimator, and only a pickle could hold it. A model.zarr "
                "never contains a pickle. Fit without your estimator, or pickle this one yourself."
            )
        self._result.save(absolute(str(path)), self._given_labels())

    def report(self, path: str | PathLike[str]) -> None:
        """Write the page that a job calls report.html."""
        self._check_fitted()
        self._result.report(absolute(str(path)))

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        """Return what a notebook shows, which for a fitted estimator is its verdict."""
        if not self.__sklearn_is_fitted__():
            return super()._repr_mimebundle_(**options)
        return {"text/plain": f"{self!r}: {self.verdict_}", "text/html": self._repr_html_()}

    @property
    def _repr_html_(self) -> Any:
        if not self.__sklearn_is_fitted__():
            return super()._repr_html_
        return lambda: render_verdict(self._result.summary)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "verdict_")

    def _check_fitted(self) -> None:
        check_is_fitted(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
