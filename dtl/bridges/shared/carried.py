"""What the bridges share that carry a source model over to the target's texts as it is."""

from dataclasses import dataclass

import numpy as np

from dtl.bridges.bridge import SHARED_STANDING, SIGNIFICANCE, Bridge, Crossing
from dtl.bridges.first_scores import unseen
from dtl.bridges.shared.maths.coherence import Coherence
from dtl.evidence import Evidence
from dtl.learners.maths.scorer import Scorer
from dtl.problem import Problem
from dtl.tasks.task import SourceCheck

# A few names in common can be significant and yet carry little. See docs/bridges.md.
LEAST_LEAD, FAIR_LEAD = 0.2, 0.3
PROMISING_STANDING = 0.3


@dataclass
class Carried(Bridge):
    scorer: Scorer
    check: SourceCheck
    coherence: Coherence
    belief: float

    @property
    def lead(self) -> float:
        return self.coherence.value - self.coherence.usual

    @property
    def promising(self) -> bool:
        return self.coherence.p_value <= 5 * SIGNIFICANCE

    @property
    def passed(self) -> bool:
        return self.coherence.p_value <= SIGNIFICANCE and self.lead >= min(
            LEAST_LEAD, 2 * (self.coherence.null_99 - self.coherence.usual)
        )

    @property
    def weak(self) -> bool:
        return self.lead < FAIR_LEAD

    @property
    def standing(self) -> float:
        if not self.passed:
            return PROMISING_STANDING
        return 1.0 if self.weak else SHARED_STANDING

    def cross(self, problem: Problem, evidence: Evidence | None) -> Crossing:
        candidate = unseen(self.name, self.scorer, problem.target, evidence)
        domains = problem.source, problem.target
        # Shares can be read off the scores only as far as each class looks the same in both tables.
        belief = self.belief * float(np.clip(self.lead / LEAST_LEAD - 1, 0, 1))
        return Crossing(
            [candidate], *domains, self.check, np.ones(1), first=self.scorer, belief=belief
        )
