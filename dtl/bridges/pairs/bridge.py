"""Across pairs: each paired target row is lent what the source model says of its partner."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from dtl.bridges.known_rows import (
    against_shuffles,
    checked_on,
    expected_from,
    learnt_share,
    part_of,
    scripts_in,
)
from dtl.bridges.link import Learnt, Link, Test
from dtl.bridges.pairs.corpus import CorpusLink, covered_words
from dtl.bridges.pairs.induction import completed_kernel, screened_for_graph
from dtl.bridges.pairs.shuffles import Shuffles
from dtl.bridges.pairs.source_model import SourceModel, fit_source_model
from dtl.bridges.pairs.word_links import through_word_links
from dtl.bridges.standing import standing_of
from dtl.constants import LEAST_COVERED, SIGNIFICANCE
from dtl.domain import Domain
from dtl.errors import InputError
from dtl.evidence import Evidence
from dtl.graph.maths.completion import Pairs
from dtl.grouping import grouped_evidence
from dtl.labels import Labels
from dtl.learners.candidates import Candidate
from dtl.learners.diffusion_map import diffusion_map
from dtl.learners.spreading import if_promising, spreading
from dtl.learners.within import learn_within
from dtl.numerics.arrays import FloatArray, IntArray
from dtl.numerics.drawing import plain
from dtl.numerics.sampling import sample
from dtl.numerics.strangeness import Strangeness
from dtl.problem import Crossing

NAME, PROJECTION = "pairs", "label projection"
TESTED_ALONE = 100  # rows of pairs, and of a corpus


def _worst_test(target: Domain, lent: Labels) -> Shuffles:
    """Sound pairs must not hide a corpus that is out of step, nor the other way round."""
    in_corpus, kinds = lent.rows >= target.n_own_rows, [lent]
    if min(in_corpus.sum(), (~in_corpus).sum()) >= TESTED_ALONE:
        kinds = [lent.where(in_corpus), lent.where(~in_corpus)]
    return max((against_shuffles(target, each) for each in kinds), key=lambda found: found.p_value)


def _lent(pairs: Pairs, said: FloatArray, labelled: IntArray) -> Labels:
    """A paired target row takes the mean of its source rows' targets."""
    rows, owners, counts = np.unique(pairs[1], return_inverse=True, return_counts=True)
    sums = np.zeros((len(rows), said.shape[1]), np.float32)
    np.add.at(sums, owners, said)
    certain = np.isin(rows, pairs[1][np.isin(pairs[0], labelled)])
    return Labels(rows, (sums / counts[:, None]).astype(np.float32), certain)


@dataclass(frozen=True, eq=False, kw_only=True)
class PairsLink(Link):
    model: SourceModel
    width: int | None  # features that the target keeps

    @property
    def pairs(self) -> Pairs:
        assert self.crossing.pairs
        return self.crossing.pairs

    def _candidates(self, target: Domain, evidence: Evidence) -> tuple[Domain, list[Candidate]]:
        """Return the target, in the space that suits it best, and the candidates."""
        crossing, together = self.crossing, target.workspace.together
        projections, best = learn_within(PROJECTION, target, evidence, crossing.learners)
        target = target.compared_in(best)
        mapped, by_words = target.side_by_side(
            partial(diffusion_map, "diffusion map", target, evidence),
            partial(through_word_links, self.model, target, self.pairs, evidence),
        )
        cheap, how = [*projections, mapped, *by_words], crossing.propagation
        direct = partial(spreading, "direct links", target, evidence.labels, propagation=how)
        completed = partial(completed_kernel, crossing, self.pairs, self.model.source, target)
        if not target.is_large:
            return target, cheap + together(partial(direct, evidence), partial(completed, evidence))
        tried = (partial(if_promising, each, cheap, evidence) for each in (direct, completed))
        return target, [*cheap, *chain(*together(*tried))]

    def learn(self, evidence: Evidence) -> Learnt:
        assert self.lent
        target = self.crossing.target
        own = part_of(evidence, target, known := target.labels.overriding(self.lent))
        target, found = self._candidates(target.screened(own, self.width), own)
        prior = expected_from("", known, self.test.credence)
        source_has = self.crossing.source.labels.present
        prior = prior._replace(speaks=source_has | target.labels.present)
        candidates = [
            replace(each, given_prior=prior._replace(group=f"{self.crossing.name} {each.family}"))
            for each in checked_on(evidence, target, own, found)
        ]
        model = self.model
        return Learnt(
            candidates,
            model.source,
            target,
            model.check,
            learnt_share(known),
            strangeness=self._odd,
        )

    def _odd(self) -> Strangeness:
        """A target row is strange if its partner is unlike all that have a label."""
        source = self.model.source
        rows, first = np.unique(self.pairs[1], return_index=True)
        some = sample(len(rows), source.sizes.checked // 2, source.seed)
        return Strangeness(rows[some], self.model.strangeness(self.pairs[0][first[some]]))


class InductionLink(PairsLink):
    """The paper's method alone."""

    def _candidates(self, target: Domain, evidence: Evidence) -> tuple[Domain, list[Candidate]]:
        target, source = target.compared_in(target.space), self.model.source
        return target, [completed_kernel(self.crossing, self.pairs, source, target, evidence)]


def _corpus_coverage(crossing: Crossing, pairs: Pairs) -> float:
    """Return the lesser share of each table's words that its half of any corpus has."""
    if not (rows := pairs[1] >= crossing.target.n_own_rows).any():
        return 1.0
    halves = zip((crossing.source, crossing.target), pairs, strict=True)
    return min(covered_words(domain, own[rows]) for domain, own in halves)


def _tested(crossing: Crossing, pairs: Pairs, model: SourceModel) -> dict[str, Any]:
    """Return what every kind of link across these pairs is made with."""
    target = crossing.target
    lent = _lent(pairs, model.predict(pairs[0]), crossing.source.labels.rows)
    (p_value, statistic, null), standing = target.side_by_side(
        partial(_worst_test, target, lent),
        lambda: standing_of(target, grouped_evidence(target, lent)),
    )
    covered = _corpus_coverage(crossing, pairs)
    test = Test.of(
        p_value if covered > LEAST_COVERED else 1.0,
        pairs=len(pairs[0]),
        statistic=statistic,
        null_99=float(np.quantile(null, 1 - SIGNIFICANCE)),
        off_topic=standing.reach < 1 / 2,
        covered=covered,
    )
    common = {"bridge": NAME, "crossing": crossing, "test": test, "model": model, "given": True}
    scripts = scripts_in(target.table, lent.rows)
    return common | {"lent": lent, "scripts": scripts, "figures": {"null": plain(null)}}


def by_pairs(crossing: Crossing) -> list[Link]:
    if (pairs := crossing.pairs) is None:
        return []
    source, target = crossing.source, crossing.target
    made = _tested(crossing, pairs, fit_source_model(crossing, source.table.settings.features))
    only_corpus, facts = pairs[1].min() >= target.n_own_rows, made["test"].facts
    counted = source.codebook.like_counts and target.codebook.like_counts
    if only_corpus and counted and facts["off_topic"]:
        return [CorpusLink(said=made.pop("lent"), retention=facts["covered"], **made)]
    width = target.table.settings.features
    return [PairsLink(width=width, screens=target.drops_features(width), **made)]


def by_induction(crossing: Crossing) -> list[Link]:
    if (pairs := crossing.pairs) is None:
        raise InputError(
            "Kernel induction needs pairs: rows that show the same thing in both domains. Give "
            "some, or use the method `auto` or `analogy`, which need none."
        )
    model = fit_source_model(crossing, screened_for_graph(crossing.source))
    width, made = screened_for_graph(crossing.target), _tested(crossing, pairs, model)
    return [InductionLink(width=width, screens=crossing.target.drops_features(width), **made)]
