"""Across a pretrained encoder, in which texts of both languages have one space."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from dtl.bridges.bridge import Bridge, Test
from dtl.bridges.first_scores import aligned
from dtl.bridges.shared.carried import Carried, CarriedModel
from dtl.bridges.shared.maths.coherence import common_directions
from dtl.domain import Domain
from dtl.grouping import grouped_evidence
from dtl.learners.regression import Regression, regress
from dtl.numerics.arrays import dense
from dtl.problem import Problem
from dtl.spaces.codebook import EMBEDDING
from dtl.spaces.space import Space
from dtl.tasks.task import SourceCheck

# Languages that an encoder was trained on reach 0.8 or more, and others about 0.5.
LEAST_COSINE, FAIR_COSINE = 0.65, 0.8


def _embedded(domain: Domain) -> Space | None:
    return next((space for space in domain.unscreened if space.reads == EMBEDDING), None)


def _model(problem: Problem, ours: Space, theirs: Space) -> CarriedModel:
    source, target = problem.source, problem.target
    evidence = grouped_evidence(source, source.labels)
    (fitted,) = regress(ByEncoder.name, source, evidence, [Regression(ours)])
    assert fitted.scorer
    # Each language is centred on its own texts, which also hides any change of class shares.
    scorer = replace(fitted.scorer, space=theirs)
    scorer = aligned(scorer, scorer(target.sample), fitted.held_out, kept=0)
    check = SourceCheck.of(problem.task, fitted.held_out, evidence, problem.source_prior)
    return CarriedModel(scorer, check, belief=1.0)


@dataclass(eq=False)
class ByEncoder(Carried):
    name, refined_standing = "encoder", 0.2  # a good encoder has done most of that work already

    @classmethod
    def find(cls, problem: Problem, earlier: Sequence[Bridge]) -> Self | None:
        source, target = problem.source, problem.target
        if not ((ours := _embedded(source)) and (theirs := _embedded(target))):
            return None
        rows = dense(ours.apply(source.sample)), dense(theirs.apply(target.sample))
        found = target.workspace.once(common_directions, *rows, target.seed)
        bridge = cls(found, partial(_model, problem, ours, theirs))
        facts = {"matches": len(ours.columns), "statistic": found.value, "null_99": found.null_99}
        bridge.test = Test(found.p_value, facts)
        return bridge

    @property
    def strength(self) -> float:
        return (self.coherence.value - LEAST_COSINE) / (FAIR_COSINE - LEAST_COSINE)
