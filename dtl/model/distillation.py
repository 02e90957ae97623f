"""A model for new rows. Regressions carry over as they are; scores from graphs are imitated."""

import numpy as np

from dtl.domain import View
from dtl.learners.candidates import Blend
from dtl.learners.maths.fits import EXACT_ROWS, Scorer, merged
from dtl.learners.regression import SHARPER, Recipe, regress
from dtl.numerics.arrays import FloatArray, IntArray
from dtl.numerics.sampling import sample
from dtl.problem import Evidence
from dtl.tasks.calibration import Calibration, calibrate


def _recipes(view: View, n_rows: int) -> list[Recipe]:
    if view.compared.sparse:  # n-grams cost several times more, and help only where words are few
        affordable = (each for each in view.spaces if n_rows <= EXACT_ROWS or not each.grams)
        return [Recipe(space) for space in affordable if space.sparse]
    return [Recipe(view.reduced(view.compared), sharpness) for sharpness in (1, SHARPER)]


def distil(
    view: View,
    scorers: list[Scorer],
    on_graphs: FloatArray | None,
    scores: FloatArray,
    probabilities: FloatArray,
    rows: IntArray,
) -> tuple[list[Scorer], Calibration]:
    """Return scorers and a calibration that reproduce `probabilities` on rows like `rows`.

    `scores` are the sum of what `scorers` give and of `on_graphs`, which only known rows have.
    """
    rows = sample(rows, view.most_fitted, view.seed)
    evidence = Evidence.of(rows, (scores if on_graphs is None else on_graphs)[rows], view.seed)
    checked, imitated = evidence.checked_rows, scores[evidence.checked_rows]
    if on_graphs is not None:
        blend = Blend.of(regress("model", view, evidence, _recipes(view, len(rows))), evidence)
        centred = blend.held_out - blend.held_out.mean(axis=0)
        # Ridge shrinks, which would lower this part's weight beside the others.
        slope = np.clip((centred * evidence.truth).sum() / (np.square(centred).sum() or 1), 1, 3)
        scorers = [*scorers, *(scorer.scaled(slope) for scorer in blend.scorers)]
        offset = (1 - slope) * blend.held_out.mean(axis=0)
        scorers[-1] = scorers[-1].shifted(offset)
        imitated = imitated - evidence.truth + slope * blend.held_out + offset
    wanted = probabilities[checked]
    confidence = float(wanted[np.arange(len(wanted)), imitated.argmax(axis=1)].mean())
    return merged(scorers), calibrate(imitated, wanted, imitated, wanted.mean(axis=0), confidence)
