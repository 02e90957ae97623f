"""A link says how a source and the target may correspond. It is plain data, from a bridge."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import pandas as pd

from dtl.bridges.analogy.matching import Analogy
from dtl.columns.linking import LinkedColumns
from dtl.constants import SIGNIFICANCE
from dtl.labels import Labels
from dtl.learners.source_fit import TrainingSet
from dtl.learners.source_model import SourceModel
from dtl.numerics.arrays import BoolArray, IntArray
from dtl.problem import Crossing
from dtl.spaces.space import Space


class Test(NamedTuple):
    """The test of a link against chance. It may pass, refute the link, or decide nothing."""

    p_value: float
    facts: dict[str, Any]  # for the summary
    passed: bool
    refuted: bool
    objection: str | None = None  # a reason against the link, other than the p-value

    @classmethod
    def of(cls, p_value: float, has_power: bool = True, **facts: Any) -> "Test":
        """Return the test for this p-value. Without power, a failure does not refute the link."""
        passed = bool(p_value <= SIGNIFICANCE)
        return cls(p_value, facts, passed, refuted=has_power and not passed)

    def objecting(self, objection: str) -> "Test":
        """Return the test of a link that is refuted for this reason, which is a whole sentence."""
        return self._replace(passed=False, refuted=True, objection=objection)

    @property
    def probability(self) -> float:
        """The factor on the link's prior probability, which is 1 unless it is refuted."""
        if not self.refuted:
            return 1.0
        return SIGNIFICANCE if self.objection else SIGNIFICANCE / self.p_value


def has_power(statistic: float, noise: float, sound: float = 1 / 2) -> bool:
    """Return whether a correlation is clearly lower than the `sound` one of a true link.

    `noise` is how high chance alone takes the correlation, and serves as its margin of error.
    """
    return bool(max(statistic, 0) + noise < sound)


@dataclass(frozen=True, eq=False)
class View:
    """Both tables in one space, so that what is learnt on the source can score the target."""

    training: TrainingSet  # the source's labelled rows in that space
    space: Space  # brings the target's rows there
    retention: float = 1.0  # the share of the source's skill that is expected to reach the target
    odds: float = 1.0  # its prior odds, relative to the other views from its bridge
    nearness: float | None = None  # how alike the tables are before any rescaling; ranks sources
    drift: float | None = None  # of texts' scores by a change of language alone; see `restored`
    rescaled: BoolArray | None = None  # which linked columns it gives another unit
    beyond: float = 0.0  # the share of the target's rows that lie past all the source's
    overlap: float = 1.0  # of the two tables' rows, from 0 to 1
    own_space: Space | None = None  # the same columns, standardised on the target alone
    against_shift: bool = False  # it contradicts the user's setting `shift`
    without: Sequence[tuple[IntArray, Space]] = ()  # known rows, and a space fitted without them

    @property
    def is_unmoved(self) -> bool:
        """Whether the target's rows, as they are, lie wholly among the source's."""
        return self.nearness is not None and self.overlap >= 1

    @property
    def same_population(self) -> bool:
        """Whether the two tables' rows, as they are, can hardly be told apart."""
        return (self.nearness or 0) > 1 / 2


class Loan(NamedTuple):
    """Labels that pairs lend to target rows: what a model of the source says of their partners."""

    labels: Labels
    model: SourceModel
    width: int | None  # how many features of the target screening keeps
    reach: float  # the share of the target's rows that are like any of these
    off_topic: bool  # the rows are a corpus's, and too unlike the target's to stand for them


@dataclass(frozen=True, eq=False, kw_only=True)
class Link:
    """One way in which a source and the target may correspond, with its test.

    It has a `view` or a `loan`. The link of the target's own labels has neither.
    """

    bridge: str
    crossing: Crossing
    test: Test
    variant: str = ""  # what tells it from its bridge's other links
    view: View | None = None
    loan: Loan | None = None
    given: bool = False  # the user vouches for it, so the transfer fails if it is refuted
    used_labels: bool = False  # the target's unchecked labels helped to find it
    scripts: frozenset[str] | None = None  # of the only texts that it can read
    entries_used: int = 0  # of the dictionary
    columns: LinkedColumns | None = None
    analogy: Analogy | None = None
    table: pd.DataFrame | None = None  # of the features that it links, for analogy.csv
    figures: Mapping[str, Any] = field(default_factory=dict)  # for the report, as JSON values

    @property
    def has_source(self) -> bool:
        return bool(self.view or self.loan)

    @property
    def is_carried(self) -> bool:
        """Whether its learners are fitted on the source, and not on known target rows."""
        return bool(self.view or (self.loan and self.loan.off_topic))


Bridge: TypeAlias = Callable[[Crossing], Sequence[Link]]
