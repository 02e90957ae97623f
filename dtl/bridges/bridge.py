"""A way across: it has a test against chance, and gives candidates for the target's scores."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Self

import pandas as pd

from dtl.domain import Domain
from dtl.evidence import Evidence
from dtl.learners.candidates import Candidate
from dtl.numerics.arrays import FloatArray
from dtl.problem import Problem
from dtl.tasks.calibration import Calibration
from dtl.tasks.task import Labels

SIGNIFICANCE = 0.01


class Test(NamedTuple):
    p_value: float
    facts: dict[str, Any]  # for the summary


class SourceCheck(NamedTuple):
    """How a bridge's source model does on source rows that it has not seen."""

    predicted: FloatArray
    truth: FloatArray
    calibration: Calibration

    @classmethod
    def of(cls, problem: Problem, held_out: FloatArray, truth: FloatArray) -> "SourceCheck":
        calibration = problem.task.calibrate(held_out, truth, held_out, problem.source_prior)
        return cls(calibration(held_out), truth, calibration)


class Crossing(NamedTuple):
    candidates: list[Candidate]
    source: Domain  # both as the bridge left them: screened, and compared in some space
    target: Domain
    source_check: SourceCheck | None = None
    weights: FloatArray | None = None  # of the candidates, where no evidence can weigh them


class Bridge(ABC):
    name: ClassVar[str]
    baseline: ClassVar[bool] = False  # it does not use the source, so the others must beat it

    test: Test | None = None
    taught: Labels | None = None  # the target rows to which it lends a label, as evidence
    chooses_features: bool = False  # by the evidence, of which some must then go unchecked

    @classmethod
    @abstractmethod
    def find(cls, problem: Problem, earlier: Sequence["Bridge"]) -> Self | None:
        """Build and test the bridge, if the problem has one and the earlier ones leave a need."""

    @abstractmethod
    def cross(self, problem: Problem, evidence: Evidence | None) -> Crossing:
        """Return candidates whose held-out scores are those of the evidence's checked rows."""

    @property
    def passed(self) -> bool:
        return self.test is not None and self.test.p_value <= SIGNIFICANCE

    def figures(self) -> dict[str, Any]:
        """Return what the report draws of it, as JSON values."""
        return {}

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return what it adds to a run's folder, by file name."""
        return {}
