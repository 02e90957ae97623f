"""Hypotheses whose learners are fitted to target rows: to lent labels, or to the target's own."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np

from dtl.bridges.link import Link, Loan
from dtl.domain import Dataset
from dtl.evidence import Evidence, learnt_share
from dtl.graph.maths.completion import Pairs
from dtl.grouping import grouped_evidence
from dtl.hypotheses.hypothesis import Hypothesis, LinkFit
from dtl.hypotheses.induction import completed_kernel
from dtl.hypotheses.word_links import through_word_links
from dtl.labels import Labels
from dtl.learners import catalogue
from dtl.learners.candidates import Candidate
from dtl.learners.diffusion_map import diffusion_map
from dtl.learners.fitting import fit_each
from dtl.learners.self_training import from_known_rows
from dtl.learners.spreading import if_promising, spreading
from dtl.learners.within import as_candidate, learn_within
from dtl.numerics.kernels import skill
from dtl.numerics.sampling import sample
from dtl.numerics.strangeness import Strangeness


def _part_of(evidence: Evidence, target: Dataset, lent: Labels) -> Evidence:
    """Return the evidence of one link's rows, with the labels that it lends, in the same folds."""
    part = evidence.where(np.isin(evidence.rows, lent.rows))
    if not len(part.checked):
        return grouped_evidence(target, lent)
    return replace(part, labels=lent.where(np.isin(lent.rows, part.rows)))


def _across_pairs(
    link: Link, loan: Loan, pairs: Pairs, target: Dataset, evidence: Evidence
) -> tuple[Dataset, list[Candidate]]:
    """Return the target, in the space that suits the lent labels best, and the candidates."""
    crossing, together = link.crossing, target.workspace.together
    completed = partial(completed_kernel, crossing, pairs, loan.model.source)
    if not crossing.settings.blends:  # the paper's method alone
        target = target.compared_in(target.space)
        return target, [completed(target, evidence)]
    projections, best = learn_within("label projection", target, evidence, crossing.learners)
    target = target.compared_in(best)
    mapped, by_words = target.side_by_side(
        partial(diffusion_map, "diffusion map", target, evidence),
        partial(through_word_links, loan.model, target, pairs, evidence),
    )
    cheap = [*projections, mapped, *by_words]
    on_graphs = [partial(spreading, "direct links", target, propagation=crossing.propagation)]
    if loan.model.source.chosen:  # the source has a graph
        on_graphs.append(partial(completed, target))
    costly = together(
        partial(from_known_rows, "pairs and rows", target, evidence, cheap, crossing.source_prior),
        *(partial(if_promising, each, cheap, target, evidence) for each in on_graphs),
    )
    return target, [*cheap, *chain(*costly)]


def _strangeness(loan: Loan, pairs: Pairs) -> Strangeness:
    """Return, for some paired target rows, their partners' distance from labelled source rows."""
    source = loan.model.source
    rows, first = np.unique(pairs[1], return_index=True)
    some = sample(len(rows), source.sizes.checked // 2, source.seed)
    return Strangeness(rows[some], loan.model.strangeness(pairs[0][first[some]]))


def from_lent_labels(link: Link, loan: Loan, lent: Evidence) -> LinkFit:
    """Return a hypothesis for each learner. `lent` has the rows that any link lends a label."""
    crossing, check = link.crossing, loan.model.check
    assert crossing.pairs
    own = _part_of(lent, crossing.target, loan.labels) if crossing.settings.blends else lent
    own = replace(own, reach=loan.reach)
    screened = crossing.target.screened(own, loan.width)
    target, candidates = _across_pairs(link, loan, crossing.pairs, screened, own)
    retention = learnt_share(loan.labels)
    hypotheses = [
        Hypothesis(
            each,
            {link: 1.0},
            f"{crossing.name} {each.family}",
            retention * skill(check.scores, check.truth),
            crossing.source.labels.present,
            probability=link.test.probability,
            fitted=True,
        )
        for each in candidates
    ]
    strangeness = partial(_strangeness, loan, crossing.pairs)
    return LinkFit(hypotheses, loan.model.source, target, check, retention, strangeness)


def from_own_labels(link: Link, evidence: Evidence) -> Sequence[Hypothesis]:
    """Return hypotheses that need no source: learners that are fitted to the target's labels."""
    crossing, target, family = link.crossing, link.crossing.target, "target labels"
    if len(np.unique(target.task.strata(evidence.targets))) < 2:
        return []
    found, _ = learn_within(family, target, evidence, crossing.learners)
    by_relevance = fit_each(target, evidence, target.spaces, [catalogue.BY_RELEVANCE])
    found += [as_candidate(family, each, evidence) for each in by_relevance]
    found += from_known_rows(family, target, evidence, found, crossing.source_prior)
    speaks = np.ones(len(target.task.names), bool)
    return [Hypothesis(each, {link: 1.0}, family, 0.0, speaks, fitted=True) for each in found]
