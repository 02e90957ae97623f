"""Candidates from the known rows of one table, in that table's own spaces."""

from collections.abc import Sequence
from functools import partial
from itertools import compress

from dtl.domain import Dataset
from dtl.evidence import Evidence
from dtl.learners import catalogue
from dtl.learners.candidates import Candidate, RowScores, stacked
from dtl.learners.fitting import Fitted, fit_each, on_all_rows
from dtl.learners.maths.learner import Learner
from dtl.numerics.kernels import correlation
from dtl.spaces.codebook import FEATURES
from dtl.spaces.space import Space


def as_candidate(family: str, fitted: Fitted, evidence: Evidence) -> Candidate:
    held_out = RowScores(evidence.checked_rows, fitted.held_out)
    return Candidate(family, fitted.name, fitted.scorers(), held_out=held_out)


def _on_all_rows(family: str, domain: Dataset, evidence: Evidence, first: Fitted) -> Candidate:
    """Return the learner, fitted again on all rows but the checked ones, which judge that fit."""
    grown = on_all_rows(domain, evidence.unchecked, first)
    return Candidate(family, grown.name, grown.scorers())


def learn_within(
    family: str, domain: Dataset, evidence: Evidence, more: Sequence[Learner] = ()
) -> tuple[list[Candidate], Space]:
    """Return the candidates, and the space that suits the labels best, for a graph.

    Boosted trees, and any `more` learners, are tried in that space only. All are first fitted on a
    bounded sample, and those that earn a weight then learn from every row.
    """
    whole = [*domain.spaces, *domain.parts_together]
    fitted = fit_each(domain, evidence, [*whole, *domain.parts.others], catalogue.IN_EVERY_SPACE)
    ranked = sorted(fitted, key=lambda each: -correlation(each.held_out, evidence.truth))
    best = next(s for each in ranked for s in whole if s is each.space and s.reads == FEATURES)
    in_best, _ = domain.workspace.together(
        partial(fit_each, domain, evidence, [best], [catalogue.TREES, *more]),
        lambda: domain.is_large or domain.compared_in(best).graph,  # which is wanted next
    )
    fitted += in_best
    candidates = [as_candidate(family, each, evidence) for each in fitted]
    if len(evidence.rows) > domain.most_fitted:
        shares = stacked(candidates, domain, evidence)[0].shares
        counting = compress(fitted, shares.sum(axis=1))
        growing = (partial(_on_all_rows, family, domain, evidence, each) for each in counting)
        candidates = domain.side_by_side(*growing, n_rows=len(evidence.rows))
    return candidates, best
