"""A corpus that is about other things than the target: it gives first scores, and no evidence."""

import numpy as np

from dtl.bridges.bridge import Crossing
from dtl.bridges.first_scores import aligned, unseen
from dtl.bridges.pairs.source_model import SourceModel
from dtl.bridges.pairs.word_links import through_word_links
from dtl.domain import Domain
from dtl.evidence import Evidence
from dtl.graph.maths.completion import Pairs
from dtl.grouping import grouped_evidence
from dtl.labels import Labels
from dtl.learners.maths.scorer import merged
from dtl.learners.regression import Regression, regress

FAMILY = "corpus"


def through_corpus(
    model: SourceModel, target: Domain, pairs: Pairs, taught: Labels, evidence: Evidence | None
) -> Crossing:
    """The links between words and a regression on the words count alike: no row can weigh them."""
    corpus = grouped_evidence(target, taught).checking_at_most(1, target.seed)
    fitted = through_word_links(model, target, pairs, corpus)
    fitted += regress(
        FAMILY,
        target,
        corpus.at_most(target.sizes.exact, target.seed),
        [Regression(target.spaces[0], "in context")],
    )
    source_scores = model.check.scores
    scorers = [
        aligned(s, s(target.sample), source_scores, kept=0) for each in fitted if (s := each.scorer)
    ]
    (both,) = merged(scorers)
    first = aligned(both, both(target.sample), source_scores, kept=0)
    candidate = unseen(FAMILY, first, target, evidence)
    return Crossing([candidate], model.source, target, model.check, np.ones(1), first=first)
