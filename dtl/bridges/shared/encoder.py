"""Across a pretrained encoder, in which texts of both languages have one space."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from dtl.bridges.bridge import Bridge, Test
from dtl.bridges.first_scores import aligned
from dtl.bridges.shared.carried import Carried
from dtl.bridges.shared.maths.coherence import Coherence, coherence, shuffled_duals
from dtl.domain import Domain
from dtl.grouping import grouped_evidence
from dtl.learners.regression import Regression, regress
from dtl.numerics.arrays import FloatArray, dense
from dtl.numerics.sampling import sample
from dtl.problem import Problem
from dtl.spaces.codebook import EMBEDDING
from dtl.spaces.space import Space
from dtl.tasks.task import SourceCheck

TESTED_ROWS, PENALTY = 1200, 3.0


def _embedded(domain: Domain) -> Space | None:
    return next((space for space in domain.unscreened if space.reads == EMBEDDING), None)


def _test(X: FloatArray, Y: FloatArray, rows: FloatArray, seed: int) -> Coherence:
    duals = shuffled_duals((X @ X.T).astype(np.float64), Y, PENALTY, seed)
    return coherence(rows, np.tensordot(X.T, duals, 1), seed)


@dataclass
class ByEncoder(Carried):
    name = "encoder"

    @classmethod
    def find(cls, problem: Problem, earlier: Sequence[Bridge]) -> Self | None:
        source, target = problem.source, problem.target
        if not ((ours := _embedded(source)) and (theirs := _embedded(target))):
            return None
        evidence = grouped_evidence(source, source.labels)
        (fitted,) = regress(cls.name, source, evidence, [Regression(ours)])
        assert fitted.scorer
        # Each language is centred on its own texts, which also hides any change of class shares.
        scorer = replace(fitted.scorer, space=theirs)
        scorer = aligned(scorer, scorer(target.sample), fitted.held_out, kept=0)
        rows, targets, _ = source.labels.where(
            sample(len(source.labels.rows), TESTED_ROWS, source.seed)
        )
        X, own = dense(ours.apply(source.encoded(rows))), dense(theirs.apply(target.sample))
        found = target.workspace.once(_test, X, targets, own, target.seed)
        check = SourceCheck.of(problem.task, fitted.held_out, evidence, problem.source_prior)
        bridge = cls(scorer, check, found, belief=1.0)
        facts = {"matches": X.shape[1], "statistic": found.value, "null_99": found.null_99}
        bridge.test = Test(found.p_value, facts)
        return bridge
