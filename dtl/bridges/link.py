"""A link is one reading of how a source and the target correspond. A bridge gives links."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import pandas as pd

from dtl.constants import SIGNIFICANCE
from dtl.domain import Domain
from dtl.evidence import Evidence
from dtl.labels import Labels
from dtl.learners.candidates import Candidate
from dtl.numerics.strangeness import Strangeness
from dtl.problem import Crossing
from dtl.tasks.task import SourceCheck


class Test(NamedTuple):
    """Of the link against chance."""

    p_value: float
    facts: dict[str, Any]  # for the summary
    passed: bool

    @classmethod
    def of(cls, p_value: float, **facts: Any) -> "Test":
        return cls(p_value, facts, bool(p_value <= SIGNIFICANCE))

    @property
    def credence(self) -> float:
        """A test weighs: a link that fails counts for the less, the further it is from passing."""
        return 1.0 if self.passed else SIGNIFICANCE / max(self.p_value, SIGNIFICANCE)


class Learnt(NamedTuple):
    """What came of trying a link."""

    candidates: list[Candidate]
    source: Domain  # both as the link used them: screened, and compared in some space
    target: Domain
    check: SourceCheck | None  # None where it does not use the source
    retention: float  # the part of the source's skill that is expected to reach the target
    faded: bool = False  # what is lost is like noise in each row, which other rows can make up
    strangeness: Callable[[], Strangeness] | None = None  # of target rows, as the source sees them


@dataclass(frozen=True, eq=False, kw_only=True)
class Link(ABC):
    bridge: str
    crossing: Crossing
    test: Test
    reading: str = ""  # what tells it from its bridge's other links
    lent: Labels | None = None  # the labels that it gives some target rows, to be learnt from
    given: bool = False  # the user vouches for it, so the transfer fails if it does
    screens: bool = False  # the evidence chose its features, so some must then go unchecked
    scripts: frozenset[str] | None = None  # of the only texts that it can read
    entries_used: int = 0  # of the dictionary
    table: pd.DataFrame | None = None  # of the features that it links, for analogy.csv
    figures: Mapping[str, Any] = field(default_factory=dict)  # for the report, as JSON values

    @property
    def is_carried(self) -> bool:
        """Whether its candidates are learnt on the source, and not on known target rows."""
        return self.lent is None

    @abstractmethod
    def learn(self, evidence: Evidence) -> Learnt:
        """Return candidates whose held-out scores are those of the evidence's checked rows."""


Bridge: TypeAlias = Callable[[Crossing], Sequence[Link]]
