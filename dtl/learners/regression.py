"""Ridge regressions onto the evidence, one for each space and kind, across the workers."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from dtl.domain import Domain
from dtl.evidence import Evidence
from dtl.execution.workspace import Workspace
from dtl.learners.candidates import Candidate
from dtl.learners.maths import fits
from dtl.learners.maths.fits import Training
from dtl.learners.maths.precise import fit_closely, fit_straight
from dtl.learners.maths.relevance import fit_by_relevance
from dtl.learners.maths.scorer import Fit
from dtl.numerics.kernels import correlation
from dtl.spaces.codebook import FEATURES
from dtl.spaces.space import Space

BY_RELEVANCE = ("weighted by relevance", "most relevant")
KINDS: dict[str, Callable[[Space, Training], Fit]] = {
    "plain": fits.fit_plain,
    "narrow kernel": partial(fits.fit_plain, narrowness=2.5),
    "smooth": fits.fit_factored,
    "sharp": partial(fits.fit_factored, narrowness=2.0),
    "linear": fits.fit_linear,
    "straight": fit_straight,
    "close fit": fit_closely,
    "in context": fits.fit_in_context,
    "weighted by relevance": partial(fit_by_relevance, power=0.25),
    "most relevant": partial(fit_by_relevance, power=1.0),
}


class Regression(NamedTuple):
    space: Space
    kind: str = "plain"

    @property
    def name(self) -> str:
        return self.space.name if self.kind == "plain" else f"{self.space.name}, {self.kind}"


def _regress(regression: Regression, given: Training) -> Fit:
    return KINDS[regression.kind](regression.space, given)


def fit_each(
    workspace: Workspace, family: str, regressions: Sequence[Regression], given: Training
) -> list[Candidate]:
    results = workspace.map(_regress, regressions, given=given)
    return [
        Candidate(family, regression.name, fit.held_out, fit.scorer)
        for regression, fit in zip(regressions, results, strict=True)
    ]


def regress(
    family: str, domain: Domain, evidence: Evidence, regressions: Sequence[Regression]
) -> list[Candidate]:
    fitted = evidence.at_most(domain.most_fitted, domain.seed)
    context = domain.sample if any(each.kind == "in context" for each in regressions) else None
    given = Training(domain.encoded(fitted.rows), fitted, domain.sizes, domain.seed, context)
    return fit_each(domain.workspace, family, regressions, given)


def in_every_space(
    family: str, domain: Domain, evidence: Evidence
) -> tuple[list[Candidate], Space]:
    """Returns too the best space for a graph."""
    whole = [*domain.spaces, *domain.parts_together]
    spaces = [*whole, *domain.parts.each]
    tried = [Regression(space) for space in spaces]
    if len(evidence.rows) <= domain.sizes.exact:
        tried += [Regression(space, "in context") for space in spaces if space.sparse]
    if domain.task.fine_grained:
        tried += [Regression(space, "straight") for space in whole if not space.sparse]
    candidates = regress(family, domain, evidence, tried)
    order = np.argsort([-correlation(each.held_out, evidence.truth) for each in candidates])
    for_graph = {space.name for space in whole if space.reads == FEATURES}
    best = next(tried[i].space for i in order if tried[i].space.name in for_graph)
    return candidates, best


def variants_in(space: Space, family: str, domain: Domain, evidence: Evidence) -> list[Candidate]:
    """More regressions, which are worth their time in the best space only."""
    if space.sparse:
        return []
    variants = [Regression(reduced := domain.reduced(space), "narrow kernel")]
    if reduced is not space:
        variants.append(Regression(reduced))
    if domain.task.fine_grained and len(evidence.rows) <= domain.sizes.exact:
        variants.append(Regression(space, "close fit"))
    return regress(family, domain, evidence, variants)
