"""Ridge regressions onto the evidence, one for each way of comparing rows, across the workers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dtl.domain import View
from dtl.learners.candidates import Candidate
from dtl.learners.maths.fits import EXACT_ROWS, Scorer, agreement, fit_in_context, fit_ridge
from dtl.numerics.arrays import FloatArray, IntArray
from dtl.problem import Evidence
from dtl.spaces.codebook import Encoded
from dtl.spaces.space import Space
from dtl.store.records import Block

SHARPER = 2.5


class Recipe(NamedTuple):
    space: Space
    sharpness: float = 1.0
    in_context: bool = False

    @property
    def name(self) -> str:
        narrow = ", narrow kernel" if self.sharpness > 1 else ""
        return self.space.name + (", in context" if self.in_context else narrow)


def _regress(
    recipe: Recipe, context: Encoded | None, rows: Encoded, Y: FloatArray, checked: IntArray
) -> Block:
    if context is None:
        scorer, held_out = fit_ridge(recipe.space, rows, Y, checked, recipe.sharpness)
    else:
        scorer, held_out = fit_in_context(recipe.space, rows, Y, checked, context)
    return {"scorer": scorer.record(), "held_out": held_out}


def regress(
    family: str, view: View, evidence: Evidence, recipes: Sequence[Recipe]
) -> list[Candidate]:
    fitted = evidence.at_most(view.most_fitted, view.seed)
    results = view.workspace.map(
        _regress,
        recipes,
        [view.sample if recipe.in_context else None for recipe in recipes],
        rows=view.encoded(fitted.rows),
        Y=fitted.targets,
        checked=fitted.checked,
    )
    return [
        Candidate(family, recipe.name, result["held_out"], Scorer.of(result["scorer"]))
        for recipe, result in zip(recipes, results, strict=True)
    ]


def regressions(family: str, view: View, evidence: Evidence) -> tuple[list[Candidate], Space]:
    """Try each space, then variants of the best. Returns too the one for the graph."""
    recipes = [Recipe(space) for space in view.spaces]
    if len(evidence.rows) <= EXACT_ROWS:
        recipes += [Recipe(each, in_context=True) for each in view.spaces if each.sparse]
    candidates = regress(family, view, evidence, recipes)
    ranking = np.argsort([-agreement(each.held_out, evidence.truth) for each in candidates])
    best = next(recipes[i].space for i in ranking if not recipes[i].space.grams)
    if not best.sparse:
        reduced = view.reduced(best)
        variants = [Recipe(reduced, SHARPER)] + [Recipe(reduced)] * (reduced is not best)
        candidates += regress(family, view, evidence, variants)
    return candidates, best
