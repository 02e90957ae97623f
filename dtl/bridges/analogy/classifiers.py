"""Ridge regressions on the expanded training set, blended on its held-out rows."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import scipy.linalg

from dtl.bridges.analogy.expansion import Expanded
from dtl.domain import View
from dtl.learners.candidates import Blend, Candidate
from dtl.learners.maths.blending import blend_weights
from dtl.learners.maths.fits import EXACT_ROWS, Scorer, fit_ridge, rbf, scaled_sharpness
from dtl.learners.maths.relevance import POWERS, fit_by_relevance
from dtl.numerics.arrays import FloatArray, IntArray, Matrix, dense
from dtl.numerics.sampling import deal, sample
from dtl.problem import FOLDS
from dtl.spaces.codebook import Encoded
from dtl.spaces.space import Space
from dtl.store.records import Block

COMPONENTS, SHARPER = 40, 2.0
FACTORED_ROWS, PENALTY = 6000, 0.1
Fit = tuple[Scorer, FloatArray]  # with its held-out scores


class Recipe(NamedTuple):
    space: Space
    # Of documents, "plain" or one of POWERS. Of tables, "linear", "smooth", or "sharp", which
    # works on the principal components.
    kind: str


def _linear(space: Space, rows: Encoded, Y: FloatArray, checked: IntArray) -> Fit:
    """Dense ridge regression, with each checked row held out in closed form."""
    X, bias = dense(space.apply(rows)), Y.mean(axis=0, dtype=np.float64)
    gram = (X.T @ X).astype(np.float64)
    inverse = np.linalg.inv(gram + (1 + 1e-4 * len(X)) * np.eye(len(gram)))
    weights = inverse @ (X.T @ (Y - bias))
    X, Y = X[checked], Y[checked]
    leverage = ((X @ inverse) * X).sum(axis=1, keepdims=True).clip(max=1 - 1e-6)
    return Scorer(space, weights, bias), Y - (Y - bias - X @ weights) / (1 - leverage)


def _kernel(space: Space, rows: Encoded, Y: FloatArray, checked: IntArray, sharpness: float) -> Fit:
    """At middling sizes one exact factorisation costs no more than landmarks, and fits better."""
    if space.sparse or not EXACT_ROWS < len(Y) <= FACTORED_ROWS:
        return fit_ridge(space, rows, Y, checked, sharpness)
    X, bias = dense(space.apply(rows)), Y.mean(axis=0, dtype=np.float64)
    fitted, sharpness = np.delete(X, checked, axis=0), scaled_sharpness(X, sharpness)
    system = rbf(fitted, fitted, sharpness)
    system[np.diag_indices(len(system))] += PENALTY
    factor = scipy.linalg.cho_factor(system.T, overwrite_a=True, check_finite=False)
    dual = scipy.linalg.cho_solve(factor, np.delete(Y - bias, checked, axis=0).astype(X.dtype))
    scorer = Scorer(space, dual.astype(np.float64), bias, fitted, sharpness)
    return scorer, scorer.of_prepared(X[checked])


def _fit_expanded(recipe: Recipe, X: Matrix, Y: FloatArray, checked: IntArray) -> Block:
    space, rows = recipe.space, Encoded(X)
    if recipe.kind == "linear":
        scorer, held_out = _linear(space, rows, Y, checked)
    elif recipe.kind in POWERS:
        folds = deal(Y[checked].argmax(axis=1), math.ceil(FOLDS * len(checked) / len(Y)), 0)
        power = POWERS[recipe.kind]
        scorer, held_out = fit_by_relevance(space, rows, Y, checked, folds, power)
    elif recipe.kind == "sharp":
        space = space.projected(rows.take(sample(len(Y), EXACT_ROWS, 0)), COMPONENTS)
        scorer, held_out = _kernel(space, rows, Y, checked, SHARPER)
    else:
        scorer, held_out = _kernel(space, rows, Y, checked, 1)
    return {"scorer": scorer.record(), "held_out": held_out}


@dataclass(frozen=True)
class Classified:
    expanded: Expanded
    blend: Blend  # its held-out scores are those of the target's checked rows
    space: Space  # of the expanded rows: the one that the best fit used
    source_held_out: FloatArray  # of the checked translated rows

    @property
    def source_checked(self) -> IntArray:
        """Positions in the expanded set."""
        return self.expanded.checked[: len(self.source_held_out)]

    @property
    def source_truth(self) -> FloatArray:
        return self.expanded.Y[self.source_checked]


def classify(target: View, expanded: Expanded, remark: str = "") -> Classified:
    translation, X, Y, source_rows, checked = expanded
    spaces = expanded.spaces(target)
    recipes = [Recipe(space, "plain" if space.sparse else "smooth") for space in spaces]
    if spaces[0].sparse:
        recipes += [Recipe(spaces[0], kind) for kind in POWERS]
    else:
        recipes += [Recipe(spaces[0], "linear"), *(Recipe(space, "sharp") for space in spaces)]
    fits = target.workspace.map(_fit_expanded, recipes, X=X, Y=Y, checked=checked)
    each, translated = [fit["held_out"] for fit in fits], checked < len(source_rows)
    weights, candidates = blend_weights(each, Y[checked]), []
    for recipe, fit, held_out in zip(recipes, fits, each, strict=True):
        scorer = Scorer.of(fit["scorer"])
        on_whole_rows = replace(scorer.space, columns=translation.target)
        scorer = replace(scorer, space=on_whole_rows)
        detail = f"{recipe.space.name}, {recipe.kind}{remark}"
        candidates.append(Candidate("analogy", detail, held_out[~translated], scorer))
    best, on_source = recipes[weights.argmax()], np.tensordot(weights, each, 1)[translated]
    return Classified(expanded, Blend(candidates, weights), best.space, on_source)
