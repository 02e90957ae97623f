"""Across pairs: each paired target row is taught what the source model says of its partner."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, Self

import numpy as np

from dtl.bridges.bridge import SHARED_STANDING, SIGNIFICANCE, Bridge, Crossing, Test
from dtl.bridges.pairs.corpus import through_corpus
from dtl.bridges.pairs.induction import completed_kernel, screening_width
from dtl.bridges.pairs.shuffles import Shuffles, shuffle_test
from dtl.bridges.pairs.source_model import SourceModel, fit_source_model
from dtl.bridges.pairs.topic import are_off_topic
from dtl.bridges.pairs.word_links import through_word_links
from dtl.domain import Domain
from dtl.evidence import Evidence
from dtl.graph.maths.completion import Pairs
from dtl.grouping import grouped_evidence
from dtl.labels import Labels
from dtl.learners.candidates import Candidate
from dtl.learners.diffusion_map import diffusion_map
from dtl.learners.regression import in_every_space, variants_in
from dtl.learners.spreading import if_promising, spreading
from dtl.numerics.arrays import FloatArray, IntArray
from dtl.numerics.drawing import plain
from dtl.numerics.kernels import kernel_among
from dtl.numerics.sampling import sample
from dtl.numerics.strangeness import Strangeness
from dtl.problem import Problem
from dtl.spaces.codebook import Encoded
from dtl.spaces.space import Space

PROJECTION = "label projection"
MOST_TESTED, TESTED_ALONE = 800, 100


def _shuffle(
    rows: Encoded, spaces: list[Space], said: FloatArray, straight: bool, seed: int
) -> Shuffles:
    placed = [space.apply(rows) for space in spaces]
    measured = placed[0] if straight and isinstance(placed[0], np.ndarray) else None
    return shuffle_test([kernel_among(X) for X in placed], said, seed, measured)


def _test(target: Domain, taught: Labels) -> Shuffles:
    """Test one row of each group, since twins would vouch for each other."""
    evidence = grouped_evidence(target, taught)
    leaders = evidence.checked[np.unique(evidence.groups, return_index=True)[1]]
    rows, said, _ = evidence.labels.where(sample(np.sort(leaders), MOST_TESTED, target.seed))
    straight = target.task.fine_grained
    arguments = target.encoded(rows), target.unscreened, said, straight, target.seed
    return target.workspace.once(_shuffle, *arguments)


def _worst_test(target: Domain, taught: Labels) -> Shuffles:
    """Sound pairs must not hide a corpus that is out of step, nor the other way round."""
    in_corpus = taught.rows >= target.n_own_rows
    kinds = [taught]
    if min(in_corpus.sum(), (~in_corpus).sum()) >= TESTED_ALONE:
        kinds = [taught.where(in_corpus), taught.where(~in_corpus)]
    return max((_test(target, each) for each in kinds), key=lambda found: found.p_value)


def _taught(pairs: Pairs, said: FloatArray, labelled: IntArray) -> Labels:
    """A paired target row takes the mean of its source rows' targets."""
    rows, owners, counts = np.unique(pairs[1], return_inverse=True, return_counts=True)
    sums = np.zeros((len(rows), said.shape[1]), np.float32)
    np.add.at(sums, owners, said)
    certain = np.isin(rows, pairs[1][np.isin(pairs[0], labelled)])
    return Labels(rows, (sums / counts[:, None]).astype(np.float32), certain)


@dataclass(eq=False)
class ByPairs(Bridge):
    name, binding = "pairs", True
    pairs: Pairs
    model: SourceModel
    shuffles: Shuffles
    said: Labels  # of each paired target row

    @classmethod
    def find(cls, problem: Problem, earlier: Sequence[Bridge]) -> Self | None:
        if (pairs := problem.pairs) is None:
            return None
        model, target = fit_source_model(problem), problem.target
        taught = _taught(pairs, model.predict(pairs[0]), problem.source.labels.rows)
        p_value, statistic, null = shuffles = _worst_test(target, taught)
        facts = {"statistic": statistic, "null_99": float(np.quantile(null, 1 - SIGNIFICANCE))}
        bridge = cls(pairs, model, shuffles, taught)
        bridge.off_topic = are_off_topic(target, taught)
        bridge.test = Test(
            p_value, {"pairs": len(pairs[0]), **facts, "off_topic": bridge.off_topic}
        )
        only_corpus = taught.rows[0] >= target.n_own_rows and problem.settings.method == "auto"
        if not (only_corpus and bridge.off_topic and problem.source.codebook.like_counts):
            bridge.taught = taught
            bridge.chooses_features = target.drops_features(screening_width(problem, target))
        return bridge

    @property
    def promising(self) -> bool:
        return False

    @property
    def standing(self) -> float:
        return 1.0 if self.taught else SHARED_STANDING

    def cross(self, problem: Problem, evidence: Evidence | None) -> Crossing:
        if self.taught is None:
            return through_corpus(self.model, problem.target, self.pairs, self.said, evidence)
        assert evidence
        target = problem.target.screened(evidence, screening_width(problem, problem.target))
        source = self.model.source
        if problem.settings.method == "auto":
            target, candidates = self._every_candidate(problem, target, evidence)
        else:
            target = target.compared_in(target.space)
            candidates = [completed_kernel(problem, self.pairs, source, target, evidence)]
        return Crossing(candidates, source, target, self.model.check, strange=self._strange_rows())

    def _every_candidate(
        self, problem: Problem, target: Domain, evidence: Evidence
    ) -> tuple[Domain, list[Candidate]]:
        """Returns too the target, in the space that suits it best."""
        projections, best = in_every_space(PROJECTION, target, evidence)
        target, together = target.compared_in(best), target.workspace.together
        variants, mapped, by_words = target.side_by_side(
            partial(variants_in, best, PROJECTION, target, evidence),
            partial(diffusion_map, "diffusion map", target, evidence),
            partial(through_word_links, self.model, target, self.pairs, evidence),
        )
        cheap = [*projections, *variants, mapped, *by_words]
        direct = partial(
            spreading, "direct links", target, evidence.labels, propagation=problem.propagation
        )
        completed = partial(completed_kernel, problem, self.pairs, self.model.source, target)
        if not target.is_large:
            return target, cheap + together(partial(direct, evidence), partial(completed, evidence))
        tried = (partial(if_promising, each, cheap, evidence) for each in (direct, completed))
        return target, [*cheap, *chain(*together(*tried))]

    def _strange_rows(self) -> Strangeness:
        """A target row is strange if its partner is unlike all that have a label."""
        source = self.model.source
        rows, first = np.unique(self.pairs[1], return_index=True)
        some = sample(len(rows), source.sizes.checked // 2, source.seed)
        return Strangeness(rows[some], self.model.strangeness(self.pairs[0][first[some]]))

    def figures(self) -> dict[str, Any]:
        return {"null": plain(self.shuffles.null)}
