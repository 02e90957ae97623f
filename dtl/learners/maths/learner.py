"""A learner fits rows to targets, and gives a predictor and held-out scores."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dtl.evidence import Evidence
from dtl.learners.maths.predictors import Predictor
from dtl.numerics.arrays import BoolArray, FloatArray, IntArray, Matrix
from dtl.numerics.kernels import correlation
from dtl.numerics.ridge import Solution
from dtl.settings.sizes import Sizes


class Shape(NamedTuple):
    """What a learner is asked to fit."""

    rows: int
    columns: int
    targets: int
    sparse: bool
    sizes: Sizes


class Training(NamedTuple):
    X: Matrix  # a row for each of the evidence's
    evidence: Evidence
    sizes: Sizes
    seed: int
    context: Matrix | None = None  # unlabelled rows in the same space

    @property
    def unchecked(self) -> IntArray:
        return np.delete(np.arange(len(self.evidence.rows)), self.evidence.checked)

    @property
    def is_exact(self) -> bool:
        """Whether the rows are few enough to be fitted all, and cross-validated."""
        return len(self.evidence.rows) <= self.sizes.exact


class Fit(NamedTuple):
    predictor: Predictor
    bias: FloatArray
    held_out: FloatArray  # its scores on the checked rows, by fits that did not see them
    penalty: float = 0.0  # that those rows chose


class Shard(NamedTuple):
    """Some of the rows, where they are too many for one fit. The shards' fits are averaged."""

    X: Matrix
    Y: FloatArray
    n_shards: int  # averaging removes noise, so each is penalised less (Zhang et al. 2015)
    seed: int


@dataclass(frozen=True)
class Learner(ABC):
    name: str

    @property
    def needs_context(self) -> bool:
        return False

    @abstractmethod
    def suits(self, shape: Shape) -> bool: ...

    @abstractmethod
    def fit(self, given: Training) -> Fit: ...

    def refit(self, first: Fit, shard: Shard) -> Fit:
        """Return a fit to the shard with the `first` fit's settings; by default, that fit."""
        return first


def best_of(options: Iterable[Solution], evidence: Evidence) -> tuple[int, Solution]:
    """Return the position and solution of the option that correlates best with the truth.

    Its held-out scores are cross-fitted: each fold has those of the option that the other folds
    prefer, so that the choice does not flatter them.
    """
    each, truth = list(options), evidence.truth

    def best(rows: BoolArray) -> int:
        return int(np.argmax([correlation(own.held_out[rows], truth[rows]) for own in each]))

    held_out = evidence.in_turns(lambda others, own: each[best(others)].held_out[own])
    chosen = best(np.ones(len(truth), bool))
    return chosen, each[chosen]._replace(held_out=held_out)
