"""The posterior: the hypotheses, weighed and corrected by the known rows.

docs/methods.md gives the model in formulas.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from dtl.bridges.link import Link
from dtl.constants import COMPARED_ROWS
from dtl.domain import Dataset
from dtl.errors import InputError
from dtl.evidence import Evidence, Origin, learnt_share
from dtl.grouping import grouped_evidence
from dtl.hypotheses.catalogue import FromSources, from_sources, link_shares
from dtl.hypotheses.fitted import from_own_labels
from dtl.hypotheses.hypothesis import Hypothesis, blend_of, held_out_scores
from dtl.learners.candidates import Blend, Candidate
from dtl.numerics.arrays import FloatArray, IntArray
from dtl.numerics.sampling import sample
from dtl.posterior.kernels import RowKernel, kernels_of, local_kernel, mean_kernel
from dtl.posterior.known_rows import known_rows
from dtl.posterior.selection import selected_rows
from dtl.posterior.updating import Regression, Update
from dtl.problem import Problem

# Few labels are best used through the residual, and many by learners of their own. Between these
# two numbers of labels, both are used.
MANY_LABELS, MOST_IN_RESIDUAL = 100, 1000


@dataclass(frozen=True)
class Posterior:
    problem: Problem
    links: Sequence[Link]  # all that were found
    sources: FromSources
    target: Dataset  # compared in the space of the residual's kernels
    hypotheses: Sequence[Hypothesis]  # those from the sources, and then any that need none
    regression: Regression
    update: Update
    blend: Blend  # gives the posterior mean of any row's scores
    shares: Mapping[Link, float]  # how much of the scores rests on each link

    @property
    def known(self) -> Evidence:
        return self.regression.known

    @property
    def retention(self) -> float:
        """The share of the sources' skill that is expected to reach the target.

        It is a mean over the links, weighted by their shares of the scores. The link of the
        target's own labels has `learnt_share`, which grows with their number.
        """
        selected = self.known.rows[self.known.origins == Origin.SELECTED]
        fits, learnt = self.sources.fits, learnt_share(self.target.labels.without(selected))
        return sum(
            share * (fits[link].retention * link.test.probability if link.has_source else learnt)
            for link, share in self.shares.items()
        )

    def without_labels(self, rows: IntArray) -> FloatArray:
        """Return the scores that a few rows would have, had the target no labels of its own."""
        weights, offset, *_ = self.regression.update(~self.regression.labelled)
        return offset + self.sources.scores(self.target, rows, weights)

    def weight_of(self, links: Sequence[Link]) -> float:
        return sum(self.shares.get(each, 0.0) for each in links)

    @property
    def leading(self) -> Link:
        """The source's link of highest weight; without one, the link of the target's labels."""
        tried = self.sources.fits or self.links
        return max(tried, key=lambda each: (self.weight_of([each]), each.test.probability))


def _link_of_labels(links: Sequence[Link]) -> Link:
    return next(link for link in links if not link.has_source)


def _labelled_evidence(problem: Problem, links: Sequence[Link], lent: Evidence) -> Evidence:
    """Return the labelled rows. Those that helped to choose or match features are not checked."""
    labels = problem.target.labels
    if len(lent.rows) and not problem.settings.blends:
        return lent.where(np.isin(lent.rows, labels.rows))
    evidence = grouped_evidence(problem.target, labels)
    return evidence.checking_fewer() if any(each.used_labels for each in links) else evidence


def _compared_target(problem: Problem, sources: FromSources) -> Dataset:
    """Return the target, with the space chosen in which its graph is built.

    A space that a link has chosen is reused. If no graph is wanted, no space is chosen.
    """
    fits = sources.fits.values()
    if with_graph := [each.target for each in fits if each.target.chosen]:
        return with_graph[0]
    target = next((each.target for each in fits if each.target.ranking), problem.target)
    return target.compared_in(target.neighbourhoods) if problem.graphs_target else target


def _regression(
    sources: FromSources,
    hypotheses: Sequence[Hypothesis],
    target: Dataset,
    known: Evidence,
    kernels: Sequence[RowKernel],
) -> Regression:
    """Return the known rows' held-out scores, kernels and priors, ready for the update."""
    check, mean = sources.check, sources.check.truth.mean(axis=0, dtype=np.float64)
    prior = np.r_[sources.probabilities, np.zeros(len(hypotheses) - len(sources.hypotheses))]
    kept = {link: fit.retention * link.test.probability for link, fit in sources.fits.items()}
    retentions = [sum(part * kept.get(k, 0) for k, part in h.links.items()) for h in hypotheses]
    labelled = np.isin(known.rows, target.labels.rows)
    variance = float(check.truth.var(axis=0).mean()) or 1.0
    local = local_kernel(target) if Origin.SELECTED in known.origins else None
    error = np.square(check.predicted - check.truth).mean()
    views = [link.view for link in sources.fits if link.view]
    return Regression(
        known,
        mean,
        held_out_scores(hypotheses, prior, target, known.rows, mean),
        prior,
        np.array(retentions),
        max((link.loan.reach for link in sources.fits if link.loan), default=1.0),
        float(np.clip(error, variance / 1000, variance)),
        variance,
        mean_kernel(kernels, known.rows)[:, labelled] if kernels else None,
        local.among(known.rows)[:, labelled] if local else None,
        local.neighbourhoods(known.rows[labelled]) if local else np.zeros(0),
        target.task.kind == "classes" and any(view.is_unmoved for view in views),
    )


def _residuals(
    kernels: Sequence[RowKernel], target: Dataset, rows: IntArray, update: Update
) -> list[Candidate]:
    """Return the residual, as a candidate for each kernel that has a part in it."""
    parts: list[tuple[RowKernel, FloatArray]]
    parts = [(kernel, update.dual / len(kernels)) for kernel in kernels]
    if update.local_dual.any():
        parts.append((local_kernel(target), update.local_dual))
    return [kernel.candidate(rows, dual) for kernel, dual in parts if dual.any()]


def _shares(
    links: Sequence[Link],
    hypotheses: Sequence[Hypothesis],
    weights: FloatArray,
    blend: Blend,
    target: Dataset,
) -> dict[Link, float]:
    """Return each link's share of the scores.

    The residual is credited to the link of the target's labels. Its share is its standard deviation
    over the sum of that and the standard deviation of the weighted hypotheses.
    """
    shares = link_shares(hypotheses, weights / (weights.sum() or 1))
    if not (residuals := blend.candidates[len(hypotheses) :]):
        return shares
    labels = _link_of_labels(links)
    rows = sample(target.sample_rows, COMPARED_ROWS, target.seed)
    parts = (
        [(h.candidate, w) for h, w in zip(hypotheses, weights, strict=True) if w],
        [(c, 1) for c in residuals],
    )
    sums = (sum((w * c.scores(target, rows) for c, w in own), np.zeros((1, 1))) for own in parts)
    theirs, ours = (float(np.sqrt(each.var(axis=0).sum())) for each in sums)
    part = ours / (ours + theirs) if theirs else 1.0
    shares = {link: (1 - part) * share for link, share in shares.items()}
    return shares | {labels: shares.get(labels, 0.0) + part}


def find_posterior(problem: Problem, links: Sequence[Link]) -> Posterior:
    """Return the posterior. The papers' methods only weigh the hypotheses from the source."""
    sources, blends = from_sources(problem, links), problem.settings.blends
    target, labels = _compared_target(problem, sources), problem.target.labels
    if not (sources.hypotheses or len(labels.rows)):
        raise InputError(
            "Nothing links the tables: they share no column or spelling, and have too few features "
            "to match. Give pairs or a dictionary, or label some target rows of each class."
        )
    hypotheses = list(sources.hypotheses)
    selected = selected_rows(problem, sources) if blends else labels.rows[:0]
    own = _labelled_evidence(problem, [*sources.fits], sources.lent)
    n_teaching = len(labels.rows) - len(selected) if blends else 0
    if n_teaching >= MANY_LABELS:
        hypotheses += from_own_labels(
            _link_of_labels(links), own.where(~np.isin(own.rows, selected))
        )
    known = known_rows(problem, own, sources.lent, selected)
    kernels = kernels_of(target) if 0 < n_teaching <= MOST_IN_RESIDUAL else []
    regression = _regression(sources, hypotheses, target, known, kernels)
    update = regression.update(np.ones(len(known.rows), bool))
    if not (update.weights.any() or kernels):  # a sum of nothing would reach no row
        update = update._replace(weights=np.full(len(hypotheses), 1e-9))

    mean = regression.mean
    blend = blend_of(hypotheses, update.weights, regression.probabilities, mean)
    residuals = _residuals(kernels, target, known.rows[regression.labelled], update)
    blend = Blend(
        [*blend.candidates, *residuals],
        np.vstack([blend.shares, np.ones((len(residuals), len(mean)))]),
        blend.offset + update.offset,
    )
    shares = _shares(links, hypotheses, update.weights, blend, target)
    return Posterior(problem, links, sources, target, hypotheses, regression, update, blend, shares)
