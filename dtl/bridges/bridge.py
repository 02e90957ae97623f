"""A way across: it has a test against chance, and gives candidates for the target's scores."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Self

import pandas as pd

from dtl.domain import Domain
from dtl.evidence import Evidence
from dtl.labels import Labels
from dtl.learners.candidates import Candidate
from dtl.learners.maths.scorer import Scorer
from dtl.numerics.arrays import FloatArray
from dtl.numerics.strangeness import Strangeness
from dtl.problem import Problem
from dtl.tasks.task import SourceCheck

SIGNIFICANCE = 0.01
# A link that has passed speaks with all the source's labels, which a few of the target's must not
# outweigh. One that has failed must earn its weight.
SHARED_STANDING, FAILED_STANDING = 10.0, 0.1


class Test(NamedTuple):
    p_value: float
    facts: dict[str, Any]  # for the summary


class Crossing(NamedTuple):
    candidates: list[Candidate]
    source: Domain  # both as the bridge left them: screened, and compared in some space
    target: Domain
    source_check: SourceCheck | None = None
    weights: FloatArray | None = None  # of the candidates, where no evidence can weigh them
    strange: Strangeness | None = None  # of some target rows, as the source sees them
    first: Scorer | None = None  # has seen no evidence, and the target's own rows can improve it
    belief: float = 0.0  # how far a change in its scores is taken for another mix of the classes
    measures_mix: bool = False  # without that belief, its predictions' own mix still counts


class Bridge(ABC):
    name: ClassVar[str]
    baseline: ClassVar[bool] = False  # it does not use the source, so the others must beat it
    binding: ClassVar[bool] = False  # if it fails its test, so does the transfer

    test: Test | None = None
    taught: Labels | None = None  # the target rows to which it lends a label, as evidence
    entries_used: int = 0  # of the dictionary
    off_topic: bool = False  # those rows are unlike the target's others, so their mix says nothing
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

    @property
    def promising(self) -> bool:
        """Whether it is worth crossing though it has not passed."""
        return self.taught is None

    @property
    def weak(self) -> bool:
        """Whether its test says to expect many errors, even where it passes."""
        return False

    @property
    def standing(self) -> float:
        """How much its candidates count before any evidence."""
        return 1.0 if self.passed or self.taught or self.baseline else FAILED_STANDING

    def figures(self) -> dict[str, Any]:
        """Return what the report draws of it, as JSON values."""
        return {}

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return what it adds to a run's folder, by file name."""
        return {}
