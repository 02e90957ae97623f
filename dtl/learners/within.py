"""Candidates from the known rows of one table, in that table's own spaces."""

from collections.abc import Sequence
from functools import partial
from itertools import compress

import numpy as np

from dtl.domain import Domain
from dtl.evidence import Evidence
from dtl.learners import catalogue
from dtl.learners.candidates import Candidate, RowScores, stacked
from dtl.learners.fitting import Fitted, fit_each, on_all_rows
from dtl.learners.maths.learner import Learner
from dtl.numerics.kernels import correlation
from dtl.numerics.ridge import FEW_ROWS
from dtl.numerics.sampling import sample
from dtl.spaces.codebook import FEATURES
from dtl.spaces.space import Space


def as_candidate(family: str, fitted: Fitted, evidence: Evidence) -> Candidate:
    held_out = RowScores(evidence.checked_rows, fitted.held_out)
    return Candidate(family, fitted.name, fitted.scorers(), held_out=held_out)


def _on_all_rows(family: str, domain: Domain, evidence: Evidence, first: Fitted) -> Candidate:
    """Return the learner, fitted again on all rows but the checked ones, which judge that fit."""
    grown = on_all_rows(domain, evidence.unchecked, first)
    return Candidate(family, grown.name, grown.scorers())


def _promising(domain: Domain, evidence: Evidence) -> list[Space]:
    """Dense rows say much the same however they are scaled. So of many, a few choose one way."""
    rivals = [each for each in domain.spaces if not each.sparse and each.reads == FEATURES]
    if len(evidence.rows) <= FEW_ROWS or len(rivals) < 2:
        return domain.spaces
    kept = np.isin(evidence.groups, sample(np.unique(evidence.groups), FEW_ROWS, domain.seed))
    few = evidence.checking(kept).at_most(FEW_ROWS, domain.seed)
    tried = fit_each(domain, few, rivals, [catalogue.KERNEL, catalogue.LINEAR])
    best = max(tried, key=lambda each: correlation(each.held_out, few.truth)).space
    return [each for each in domain.spaces if each is best or not any(each is r for r in rivals)]


def _in_components(
    domain: Domain, evidence: Evidence, space: Space, fitted: Sequence[Fitted]
) -> list[Fitted]:
    if space.sparse:
        return []
    reduced = domain.reduced(space)
    tried = [each.learner for each in fitted if each.space is reduced]
    others = [each for each in catalogue.IN_COMPONENTS if each not in tried]
    return fit_each(domain, evidence, [reduced], others)


def learn_within(
    family: str, domain: Domain, evidence: Evidence, more: Sequence[Learner] = ()
) -> tuple[list[Candidate], Space]:
    """Return the candidates, and the space that suits the labels best, for a graph.

    The costlier learners, and any `more`, are tried in that space only. All are first fitted on a
    bounded sample, and those that earn a weight then learn from every row.
    """
    whole = [*_promising(domain, evidence), *domain.parts_together]
    fitted = fit_each(domain, evidence, [*whole, *domain.parts.each], catalogue.IN_EVERY_SPACE)
    ranked = sorted(fitted, key=lambda each: -correlation(each.held_out, evidence.truth))
    best = next(s for each in ranked for s in whole if s is each.space and s.reads == FEATURES)
    in_best, in_components, _ = domain.workspace.together(
        partial(fit_each, domain, evidence, [best], [*catalogue.IN_BEST_SPACE, *more]),
        partial(_in_components, domain, evidence, best, fitted),
        lambda: domain.is_large or domain.compared_in(best).graph,  # which is wanted next
    )
    fitted += in_best + in_components
    candidates = [as_candidate(family, each, evidence) for each in fitted]
    if len(evidence.rows) > domain.most_fitted:
        shares = stacked(candidates, domain, evidence)[0].shares
        counting = compress(fitted, shares.sum(axis=1))
        growing = (partial(_on_all_rows, family, domain, evidence, each) for each in counting)
        candidates = domain.side_by_side(*growing, n_rows=len(evidence.rows))
    return candidates, best
