"""Across pairs: each paired target row is taught what the source model says of its partner."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from dtl.bridges.bridge import SIGNIFICANCE, Bridge, Crossing, Test
from dtl.bridges.pairs.induction import completed_kernel, screening_width
from dtl.bridges.pairs.shuffles import Shuffles, shuffle_test
from dtl.bridges.pairs.source_model import SourceModel, fit_source_model
from dtl.bridges.pairs.word_links import through_word_links
from dtl.domain import Domain
from dtl.evidence import Evidence
from dtl.graph.maths.completion import Pairs
from dtl.learners.candidates import Candidate
from dtl.learners.diffusion_map import diffusion_map
from dtl.learners.regression import in_every_space
from dtl.learners.spreading import spreading
from dtl.numerics.arrays import FloatArray, IntArray
from dtl.numerics.drawing import plain
from dtl.numerics.kernels import kernel_among
from dtl.numerics.sampling import sample
from dtl.problem import Problem
from dtl.spaces.codebook import Encoded
from dtl.spaces.space import Space
from dtl.tasks.task import Labels

MOST_TESTED = 800


def _shuffle(rows: Encoded, spaces: list[Space], said: FloatArray, seed: int) -> Shuffles:
    return shuffle_test([kernel_among(space.apply(rows)) for space in spaces], said, seed)


def _test(target: Domain, pairs: Pairs, said: FloatArray) -> Shuffles:
    """Test at most one pair of each row: two pairs that share a row would vouch for each other."""
    chosen: IntArray = np.sort(np.unique(pairs[0], return_index=True)[1])
    chosen = chosen[np.unique(pairs[1][chosen], return_index=True)[1]]
    chosen = sample(chosen, MOST_TESTED, target.seed)
    arguments = target.encoded(pairs[1][chosen]), target.unscreened, said[chosen], target.seed
    return target.workspace.once(_shuffle, *arguments)


def _taught(pairs: Pairs, said: FloatArray, labelled: IntArray) -> Labels:
    """A paired target row takes the mean of its source rows' targets."""
    rows, owners, counts = np.unique(pairs[1], return_inverse=True, return_counts=True)
    sums = np.zeros((len(rows), said.shape[1]), np.float32)
    np.add.at(sums, owners, said)
    certain = np.isin(rows, pairs[1][np.isin(pairs[0], labelled)])
    return Labels(rows, (sums / counts[:, None]).astype(np.float32), certain)


@dataclass
class ByPairs(Bridge):
    name = "pairs"
    pairs: Pairs
    model: SourceModel
    shuffles: Shuffles

    @classmethod
    def find(cls, problem: Problem, earlier: Sequence[Bridge]) -> Self | None:
        if (pairs := problem.pairs) is None:
            return None
        model, target = fit_source_model(problem), problem.target
        said = model.predict(pairs[0])
        p_value, statistic, null = shuffles = _test(target, pairs, said)
        facts = {"statistic": statistic, "null_99": float(np.quantile(null, 1 - SIGNIFICANCE))}
        bridge = cls(pairs, model, shuffles)
        bridge.test = Test(p_value, {"pairs": len(pairs[0]), **facts})
        bridge.taught = _taught(pairs, said, problem.source.labels.rows)
        bridge.chooses_features = target.drops_features(screening_width(problem, target))
        return bridge

    def cross(self, problem: Problem, evidence: Evidence | None) -> Crossing:
        assert evidence
        target = problem.target.screened(evidence, screening_width(problem, problem.target))
        source, candidates = self.model.source, list[Candidate]()
        if problem.settings.method == "auto":
            candidates, best = in_every_space("label projection", target, evidence)
            target = target.compared_in(best)
            candidates += [
                spreading("direct links", target, evidence.labels, evidence, problem.propagation),
                diffusion_map("diffusion map", target, evidence),
                *through_word_links(self.model, target, self.pairs, evidence),
            ]
        else:
            target = target.compared_in(target.space)
        candidates.append(completed_kernel(problem, self.pairs, source, target, evidence))
        return Crossing(candidates, source, target, self.model.check)

    def figures(self) -> dict[str, Any]:
        return {"null": plain(self.shuffles.null)}
