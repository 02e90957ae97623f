"""Ridge regressions on the expanded training set, blended on its held-out rows."""

from dataclasses import dataclass, replace

from dtl.bridges.analogy.expansion import Expanded
from dtl.domain import COMPONENTS, Domain
from dtl.evidence import Evidence
from dtl.learners.candidates import Blend
from dtl.learners.maths.fits import Training
from dtl.learners.regression import BY_RELEVANCE, Regression, fit_each
from dtl.numerics.arrays import FloatArray, Matrix
from dtl.numerics.sampling import sample
from dtl.numerics.strangeness import Strangeness, beside_known
from dtl.spaces.codebook import FEATURES
from dtl.spaces.space import Space


@dataclass(frozen=True)
class Classified:
    expanded: Expanded
    blend: Blend  # its candidates' held-out scores are those of the target's checked rows
    space: Space  # of the expanded rows: the one that the best fit used
    source_held_out: FloatArray  # of the checked translated rows, which come first
    each_held_out: list[FloatArray]  # the same, of each candidate

    @property
    def source_evidence(self) -> Evidence:
        evidence = self.expanded.evidence
        return evidence.where(evidence.rows < len(self.expanded.source_rows))

    @property
    def source_truth(self) -> FloatArray:
        return self.source_evidence.truth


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


def classify(
    target: Domain, expanded: Expanded, remark: str = "", family: str = "analogy"
) -> Classified:
    translation, X, evidence, source_rows = expanded
    regressions, spaces = zip(*_regressions(target, expanded), strict=True)
    given = Training({FEATURES: X}, evidence, target.sizes, target.seed)
    fitted = fit_each(target.workspace, family, regressions, given)
    blend, translated = Blend.of(fitted, evidence), evidence.checked < len(source_rows)
    candidates = []
    for each in fitted:
        assert each.scorer
        on_whole_rows = replace(each.scorer.space, columns=translation.target)
        scorer, own = replace(each.scorer, space=on_whole_rows), each.held_out[~translated]
        candidates.append(replace(each, detail=each.detail + remark, held_out=own, scorer=scorer))
    on_target = Blend(candidates, blend.weights, blend.held_out[~translated])
    return Classified(
        expanded,
        on_target,
        spaces[blend.weights.argmax()],
        blend.held_out[translated],
        [each.held_out[translated] for each in fitted],
    )


def _beside(space: Space, own: Matrix, translated: Matrix, seed: int) -> FloatArray:
    space = space.projected({FEATURES: own}, COMPONENTS, seed)
    return beside_known(space.apply({FEATURES: own}), space.apply({FEATURES: translated}))


def strange_rows(target: Domain, fitted: Classified) -> Strangeness:
    """Say how far the target's sample lies from the translated rows."""
    translation, X, _, source_rows = fitted.expanded
    own = translation.visible(target.sample[FEATURES])
    translated = X[sample(len(source_rows), target.sizes.exact, target.seed)]
    levels = target.workspace.once(_beside, fitted.space, own, translated, target.seed)
    return Strangeness(target.sample_rows, levels)
