"""A corpus that is about other things than the target: it carries the source's model across."""

from collections.abc import Sequence

import numpy as np

from dtl.bridges.link import Link, Loan
from dtl.domain import Dataset
from dtl.grouping import grouped_evidence
from dtl.hypotheses.carried import carried_hypothesis
from dtl.hypotheses.hypothesis import LinkFit
from dtl.hypotheses.word_links import through_word_links
from dtl.learners import catalogue
from dtl.learners.candidates import Candidate
from dtl.learners.fitting import fit_each
from dtl.learners.maths.scorer import Scorer, merged, summed
from dtl.numerics.arrays import FloatArray
from dtl.numerics.kernels import skill


def _like_the_sources(
    scorers: Sequence[Scorer], target: Dataset, usual: FloatArray
) -> list[Scorer]:
    """Return scorers under which each label's scores have their `usual` mean and spread.

    A corpus has the words of some topics more than others, which shrinks each label differently.
    """
    scores = summed(scorers, target.sample)
    spreads = scores.std(axis=0)
    factors = np.divide(usual.std(axis=0), spreads, out=np.ones(len(spreads)), where=spreads > 0)
    first, *others = (each.scaled(factors) for each in scorers)
    return [first.shifted(usual.mean(axis=0) - factors * scores.mean(axis=0)), *others]


def through_corpus(link: Link, loan: Loan) -> LinkFit:
    """Return one hypothesis: an even mix of the word links and a regression on the corpus.

    Its retention is the share of the tables' words that the corpus contains.
    """
    target, pairs, check = link.crossing.target, link.crossing.pairs, loan.model.check
    assert pairs
    corpus = grouped_evidence(target, loan.labels).checking_at_most(1, target.seed)
    some = corpus.at_most(target.sizes.exact, target.seed)
    in_context = fit_each(target, some, [target.word_space], [catalogue.IN_CONTEXT])
    parts = [each.scorers for each in through_word_links(loan.model, target, pairs, corpus)]
    parts += [each.scorers() for each in in_context]
    scorers = [scorer for own in parts for scorer in _like_the_sources(own, target, check.scores)]
    both = _like_the_sources(merged(scorers), target, check.scores)
    candidate = Candidate("corpus", target.word_space.name, both)
    retention = link.test.facts["covered"]
    hypothesis = carried_hypothesis(link, candidate, retention * skill(check.scores, check.truth))
    return LinkFit([hypothesis], loan.model.source, target, check, retention)
