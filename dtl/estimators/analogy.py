"""Wang and Yang's method as an estimator."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.utils.validation import check_is_fitted

from dtl.bridges.analogy.translation import Glossary
from dtl.errors import InputError
from dtl.estimators.classifying import ClassifyingEstimator
from dtl.estimators.custom import Estimators, OwnLearner
from dtl.estimators.predictor import BLOCK_ROWS
from dtl.inputs.links.dictionary import ANALOGY_MARK
from dtl.inputs.memory import held_features
from dtl.learners.maths.learner import Learner
from dtl.numerics.arrays import FloatArray, Matrix, stack_rows
from dtl.problem import Problem
from dtl.sorting.match import checked_kernel
from dtl.spaces.codebook import FEATURES, tokenised
from dtl.spaces.table import StoredTable
from dtl.tasks.classes.task import Classes
from dtl.tasks.task import Task
from dtl.transfer import Outcome, transfer


def _precomputed(K: Any, side: StoredTable) -> FloatArray:
    """Return a user's feature kernel, (features, features), checked against its table."""
    name, codebook = f"The {side.name}'s kernel", side.codebook
    if codebook.text is not None or len(codebook.categories):
        raise InputError(
            f"A precomputed kernel needs columns of numbers, and the {side.name} has text or "
            "categories. Encode them first."
        )
    if np.shape(K) != (codebook.n_features,) * 2:
        raise InputError(
            f"{name} has shape {np.shape(K)}, and needs a row and a column for each of the "
            f"{side.name}'s {codebook.n_features:,} features."
        )
    return checked_kernel(K, name)


class StructuralAnalogy(ClassifyingEstimator):
    """Transfer with no pairs, through a match of the two domains' features (Wang and Yang 2011).

    It has the attributes and the other parameters of `TransferClassifier`, and ignores pairs.

    Parameters
    ----------
    classifier : any scikit-learn classifier, or None for a blend of ridge regressions.
        A clone is fitted on the translated source rows and the labelled target rows: on the matched
        columns in the target's units, or on their TF-IDF for documents. It alone predicts, with no
        propagation, and is calibrated and judged as dtl's own learners are.
    features : how many features of each domain are matched; None is up to 1,000.
    kernel : between two features of one domain: "correlation", "cosine" or "rbf"; or a pair of
        precomputed matrices, the source's and the target's, each over all of its columns.
    solver : "annealing", or "published" for the paper's Algorithm 1.
    known : matches that you know, from a source feature's name to a target feature's. An array's
        columns are named "x0", "x1" and so on, and may be given by position.
    propagate : also propagate the translated rows' labels on the graphs.

    Attributes
    ----------
    analogy_ : a frame of `source_feature`, `target_feature` and `confidence`, surest first.
    similarity_ : the structural similarity of the matched features, the paper's eq. 7.
    target_features_ : the names of the columns that `translate` returns.
    classifier_ : the fitted clone, or None. It numbers the classes that it saw from 0, in the
        order of `classes_`.
    """

    def __init__(
        self,
        classifier: Any = None,
        *,
        features: int | None = None,
        kernel: Any = "correlation",
        solver: str = "annealing",
        known: Mapping[str | int, str | int] | None = None,
        propagate: bool = True,
        prior: Any = None,
        unlabeled: Any = None,
        random_state: Any = 0,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self.classifier = classifier
        self.features = features
        self.kernel = kernel
        self.solver = solver
        self.known = known
        self.propagate = propagate
        self.prior = prior
        self.unlabeled = unlabeled
        self.random_state = random_state
        self.settings = settings

    def _given_settings(self) -> dict[str, Any]:
        if self.classifier is not None and not hasattr(self.classifier, "predict"):
            raise InputError(f"classifier is {self.classifier!r}; give a scikit-learn classifier.")
        if not isinstance(self.kernel, str) and not (
            isinstance(self.kernel, tuple | list) and len(self.kernel) == 2
        ):
            raise InputError("Give precomputed kernels as a pair: kernel=(K_source, K_target).")
        analogy = {
            "kernel": self.kernel if isinstance(self.kernel, str) else "correlation",
            "solver": self.solver,
            "propagate": self.propagate and self.classifier is None,
        }
        return {"method": "analogy", "features": self.features, "analogy": analogy}

    def _known(self, source: StoredTable, target: StoredTable) -> dict[str, str]:
        """Return the parameter `known`, with each column position replaced by its name."""

        def name(feature: str | int, side: StoredTable) -> str:
            named = isinstance(feature, str) or str(feature) in side.codebook.numbers
            if named or not 0 <= feature < len(side.codebook.numbers):  # type: ignore[operator]
                return str(feature)
            return side.codebook.numbers[int(feature)]

        pairs = dict(self.known or {}).items()
        return {name(left, source): name(right, target) for left, right in pairs}

    def _own_learners(self, task: Task) -> list[Learner]:
        if self.classifier is None:
            return []
        if not isinstance(task, Classes):
            raise InputError(
                "A classifier of your own takes one class a row. Leave it out for tags."
            )
        return [OwnLearner.of(self.classifier, self.classes_.tolist(), alone=True)]

    def _transfer(self, problem: Problem) -> Outcome:
        crossing, *more = problem.crossings
        if more or problem.batches:
            raise InputError(
                "StructuralAnalogy matches two tables. For more, use TransferClassifier."
            )
        settings, tables = problem.settings, (crossing.source.table, crossing.target.table)
        known = settings.analogy.known | self._known(*tables)
        analogy_settings = settings.analogy.model_copy(update={"known": known})
        settings = settings.model_copy(update={"analogy": analogy_settings})
        problem = problem.with_crossings(settings=settings)
        if not isinstance(self.kernel, str):
            kernels = tuple(map(_precomputed, self.kernel, tables))
            problem = problem.with_crossings(feature_kernels=kernels)
        outcome = transfer(problem)
        analogy = next(each.analogy for each in outcome.posterior.links if each.analogy)
        own = (s.predictor for s in outcome.model.scorers if isinstance(s.predictor, Estimators))
        self.classifier_ = next((each.fitted[0] for each in own), None)
        self.analogy_, self.similarity_ = analogy.table(), analogy.similarity
        self.analogy_.attrs[ANALOGY_MARK] = True
        self.target_features_ = problem.target.codebook.names
        self._source, self._translation = crossing.source.codebook, analogy.translation
        return outcome

    def _translated(self, rows: Any) -> Matrix:
        """Return one block of source rows in the target's features, (rows, target features)."""
        translation, target = self._translation, self._model.codebook
        X = translation.translate(self._source.encode(tokenised(rows))[FEATURES])
        if isinstance(translation, Glossary):
            X = sp.csr_array(X)
            parts = X.data, translation.target[X.indices], X.indptr
            return sp.csr_array(parts, shape=(X.shape[0], target.n_features))
        whole = np.tile(target.mean, (len(X), 1))
        whole[:, translation.target] = X
        return whole

    def translate(self, X_source: Any) -> Any:
        """Return source rows as rows of the target, shape (n_rows, len(target_features_)).

        A table's columns come in the target's units, and one with no counterpart holds its mean; a
        frame gives a frame. Documents and counts give a sparse matrix, in which each word's count
        is shared among its likely counterparts.
        """
        check_is_fitted(self)
        used, numbers = self._source.schema, self._given_source.numbers
        by_name = not len(numbers) or list(numbers) != [f"x{i}" for i in range(len(numbers))]
        by_name |= set(numbers) <= set(getattr(X_source, "columns", ()))
        try:
            table = held_features(
                X_source, "translate", used, self._given_source, by_name
            ).computed()
        except InputError as error:
            cause = str(error).partition(". ")[0]
            raise InputError(f"{cause}. It takes rows with the source's columns.") from None
        X = stack_rows([self._translated(rows) for rows in table.blocks(BLOCK_ROWS)])
        if isinstance(X_source, pd.DataFrame) and isinstance(X, np.ndarray):
            return pd.DataFrame(X, X_source.index, self.target_features_)
        return X
