"""Ridge regressions onto the evidence, one for each way of comparing rows, across the workers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dtl.encoding.encoder import Encoded
from dtl.encoding.preparation import Preparation
from dtl.methods.candidates import Candidate
from dtl.methods.problem import Evidence
from dtl.methods.view import View
from dtl.numerics.arrays import FloatArray, IntArray
from dtl.solvers.ridge import EXACT_ROWS, Scorer, agreement, fit_in_context, fit_ridge
from dtl.store.records import Block

SHARPER = 2.5


class Recipe(NamedTuple):
    preparation: Preparation
    sharpness: float = 1.0
    in_context: bool = False

    @property
    def name(self) -> str:
        narrow = ", narrow kernel" if self.sharpness > 1 else ""
        return self.preparation.name + (", in context" if self.in_context else narrow)


def _regress(
    recipe: Recipe, context: Encoded | None, rows: Encoded, Y: FloatArray, checked: IntArray
) -> Block:
    if context is None:
        scorer, held_out = fit_ridge(recipe.preparation, rows, Y, checked, recipe.sharpness)
    else:
        scorer, held_out = fit_in_context(recipe.preparation, rows, Y, checked, context)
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


def regressions(family: str, view: View, evidence: Evidence) -> tuple[list[Candidate], Preparation]:
    """Try each preparation, then variants of the best. Returns too the one for the graph."""
    recipes = [Recipe(preparation) for preparation in view.preparations]
    if len(evidence.rows) <= EXACT_ROWS:
        recipes += [Recipe(each, in_context=True) for each in view.preparations if each.sparse]
    candidates = regress(family, view, evidence, recipes)
    ranking = np.argsort([-agreement(each.held_out, evidence.truth) for each in candidates])
    best = next(recipes[i].preparation for i in ranking if not recipes[i].preparation.grams)
    if not best.sparse:
        reduced = view.reduced(best)
        variants = [Recipe(reduced, SHARPER)] + [Recipe(reduced)] * (reduced is not best)
        candidates += regress(family, view, evidence, variants)
    return candidates, best
