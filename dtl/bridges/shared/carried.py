"""What the bridges share that carry a source model over to the target's texts as it is."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from dtl.bridges.bridge import SHARED_STANDING, SIGNIFICANCE, Bridge, Crossing
from dtl.bridges.first_scores import unseen
from dtl.bridges.shared.maths.coherence import Coherence
from dtl.evidence import Evidence
from dtl.learners.maths.scorer import Scorer
from dtl.problem import Problem
from dtl.tasks.task import SourceCheck

PROMISING_STANDING = 0.3


class CarriedModel(NamedTuple):
    scorer: Scorer
    check: SourceCheck
    belief: float  # see `Crossing`


@dataclass(eq=False)
class Carried(Bridge):
    refined_standing: ClassVar[float] = 1.0
    coherence: Coherence
    fit: Callable[[], CarriedModel]  # only a bridge that is crossed needs it

    @property
    @abstractmethod
    def strength(self) -> float:
        """0 at the least that passes, as a faint link can be significant, and 1 at a fair one."""

    @property
    def promising(self) -> bool:
        return self.coherence.p_value <= 5 * SIGNIFICANCE

    @property
    def passed(self) -> bool:
        return self.coherence.p_value <= SIGNIFICANCE and self.strength >= 0

    @property
    def weak(self) -> bool:
        return self.strength < 1

    @property
    def standing(self) -> float:
        if not self.passed:
            return PROMISING_STANDING
        return 1.0 if self.weak else SHARED_STANDING

    def cross(self, problem: Problem, evidence: Evidence | None) -> Crossing:
        scorer, check, belief = self.fit()
        candidate = unseen(self.name, scorer, problem.target, evidence)
        domains = problem.source, problem.target
        # Shares can be read off the scores only as far as each class looks the same in both tables.
        belief *= float(np.clip(self.strength / 2, 0, 1))
        return Crossing(
            [candidate],
            *domains,
            check,
            np.ones(1),
            first=scorer,
            refined_standing=self.refined_standing,
            belief=belief,
        )
