"""Ridge regressions on the expanded training set, blended on its held-out rows."""

from dataclasses import dataclass, replace

import numpy as np

from dtl.bridges.analogy.expansion import Expanded
from dtl.domain import COMPONENTS, Domain
from dtl.learners.candidates import Blend
from dtl.learners.maths.blending import blend_weights
from dtl.learners.maths.fits import Training
from dtl.learners.regression import BY_RELEVANCE, Regression, fit_each
from dtl.numerics.arrays import FloatArray
from dtl.numerics.sampling import sample
from dtl.spaces.codebook import FEATURES
from dtl.spaces.space import Space


@dataclass(frozen=True)
class Classified:
    expanded: Expanded
    blend: Blend  # its held-out scores are those of the target's checked rows
    space: Space  # of the expanded rows: the one that the best fit used
    source_held_out: FloatArray  # of the checked translated rows, which come first

    @property
    def source_truth(self) -> FloatArray:
        return self.expanded.evidence.truth[: len(self.source_held_out)]


def _regressions(target: Domain, expanded: Expanded) -> list[tuple[Regression, Space]]:
    """Return each regression with its space before any reduction."""
    usual, *_ = spaces = expanded.spaces(target)
    if usual.sparse:
        return [(Regression(usual, kind), usual) for kind in ("plain", *BY_RELEVANCE)]
    some = {FEATURES: expanded.X[sample(expanded.X.shape[0], target.sizes.exact, target.seed)]}
    reduced = target.workspace.map(
        Space.projected, spaces, sample=some, dimensions=COMPONENTS, seed=target.seed
    )
    return [
        *((Regression(space, "smooth"), space) for space in spaces),
        (Regression(usual, "linear"), usual),
        *((Regression(each, "sharp"), space) for each, space in zip(reduced, spaces, strict=True)),
    ]


def classify(target: Domain, expanded: Expanded, remark: str = "") -> Classified:
    translation, X, evidence, source_rows = expanded
    regressions, spaces = zip(*_regressions(target, expanded), strict=True)
    given = Training({FEATURES: X}, evidence, target.sizes, target.seed)
    fitted = fit_each(target.workspace, "analogy", regressions, given)
    held_out, translated = [each.held_out for each in fitted], evidence.checked < len(source_rows)
    weights, candidates = blend_weights(held_out, evidence.truth), []
    for each in fitted:
        assert each.scorer
        on_whole_rows = replace(each.scorer.space, columns=translation.target)
        scorer, own = replace(each.scorer, space=on_whole_rows), each.held_out[~translated]
        candidates.append(replace(each, detail=each.detail + remark, held_out=own, scorer=scorer))
    on_source = np.tensordot(weights, held_out, 1)[translated]
    return Classified(expanded, Blend(candidates, weights), spaces[weights.argmax()], on_source)
