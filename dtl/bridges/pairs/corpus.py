"""A corpus that is about other things than the target: it carries the source's model across."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dtl.bridges.carried import expected_of
from dtl.bridges.link import Learnt, Link
from dtl.bridges.pairs.source_model import SourceModel
from dtl.bridges.pairs.word_links import through_word_links
from dtl.domain import Domain
from dtl.evidence import Evidence
from dtl.grouping import grouped_evidence
from dtl.labels import Labels
from dtl.learners import catalogue
from dtl.learners.candidates import Candidate
from dtl.learners.fitting import fit_each
from dtl.learners.maths.scorer import Scorer, merged, summed
from dtl.learners.within import as_candidate
from dtl.numerics.arrays import FloatArray, IntArray
from dtl.numerics.kernels import skill
from dtl.numerics.sampling import sample
from dtl.spaces.codebook import FEATURES

FAMILY = "corpus"


def covered_words(domain: Domain, corpus_rows: IntArray) -> float:
    """Return the share of a table's words, by their counts, that its half of the corpus has."""
    if domain.codebook.text is None:
        return 1.0
    rows = sample(corpus_rows, domain.sizes.exact, domain.seed)
    counts, theirs = (abs(X[FEATURES]).sum(axis=0) for X in (domain.sample, domain.encoded(rows)))
    return float(counts[theirs > 0].sum() / (counts.sum() or 1))


def _like_the_sources(scorers: Sequence[Scorer], target: Domain, usual: FloatArray) -> list[Scorer]:
    """Give each label's scores their `usual` mean and spread.

    A corpus has the words of some topics more than others, which fades each label differently.
    """
    scores = summed(scorers, target.sample)
    spreads = scores.std(axis=0)
    factors = np.divide(usual.std(axis=0), spreads, out=np.ones(len(spreads)), where=spreads > 0)
    first, *others = (each.scaled(factors) for each in scorers)
    return [first.shifted(usual.mean(axis=0) - factors * scores.mean(axis=0)), *others]


@dataclass(frozen=True, eq=False, kw_only=True)
class CorpusLink(Link):
    model: SourceModel
    said: Labels  # of the corpus's rows
    retention: float

    def learn(self, evidence: Evidence) -> Learnt:
        """The links between words and a regression on the words count alike."""
        target, pairs, check = self.crossing.target, self.crossing.pairs, self.model.check
        assert pairs
        corpus = grouped_evidence(target, self.said).checking_at_most(1, target.seed)
        some = corpus.at_most(target.sizes.exact, target.seed)
        in_context = fit_each(target, some, target.spaces[:1], [catalogue.IN_CONTEXT])
        fitted = through_word_links(self.model, target, pairs, corpus)
        scorers: list[Scorer] = []
        for own in (each.scorers for each in [*fitted, *(as_candidate("", f) for f in in_context)]):
            scorers += _like_the_sources(own, target, check.scores)
        both = _like_the_sources(merged(scorers), target, check.scores)
        held_out = summed(both, target.encoded(evidence.checked_rows))
        prior = expected_of(self, skill(check.scores, check.truth), self.retention)
        candidate = Candidate(FAMILY, target.spaces[0].name, held_out, both, given_prior=prior)
        return Learnt([candidate], self.model.source, target, check, self.retention, faded=True)
