"""A model for new rows. Regressions carry over as they are; scores from graphs are imitated."""

import numpy as np

from dtl.domain import Domain
from dtl.grouping import grouped_evidence
from dtl.labels import Labels, Predictions
from dtl.learners.candidates import Blend
from dtl.learners.maths.scorer import Scorer, merged
from dtl.learners.regression import Regression, regress
from dtl.numerics.arrays import IntArray
from dtl.numerics.kernels import slope
from dtl.numerics.sampling import sample
from dtl.spaces.codebook import EMBEDDING, GRAMS
from dtl.tasks.task import Calibration


def _imitators(target: Domain, n_rows: int) -> list[Regression]:
    if not target.space.sparse:
        return [Regression(target.reduced(target.space), kind) for kind in ("smooth", "sharp")]
    spaces = [space for space in target.spaces if space.sparse or space.reads == EMBEDDING]
    if n_rows > target.sizes.exact:  # n-grams cost several times more, and help where words are few
        spaces = [space for space in spaces if space.reads != GRAMS]
    return [Regression(space) for space in spaces]


def distil(
    target: Domain, blend: Blend, scored: Predictions, predictions: Predictions, rows: IntArray
) -> tuple[list[Scorer], Calibration]:
    """Return scorers and a calibration that reproduce the predictions on rows like `rows`."""
    rows = sample(rows, target.most_fitted, target.seed)
    scorers, on_graphs = blend.scorers, blend.on_graphs()
    aim = (on_graphs or scored).values[rows]
    evidence = grouped_evidence(target, Labels(rows, aim, np.zeros(len(rows), bool)))
    imitated = scored.values[evidence.checked_rows]
    if on_graphs:
        copy = Blend.of(regress("model", target, evidence, _imitators(target, len(rows))), evidence)
        # Ridge shrinks, which would lower this part's weight beside the others.
        factor = float(np.clip(slope(copy.held_out, evidence.truth), 1, 3))
        offset = (1 - factor) * copy.held_out.mean(axis=0)
        scorers += [scorer.scaled(factor) for scorer in copy.scorers]
        scorers[-1] = scorers[-1].shifted(offset)
        imitated = imitated - evidence.truth + factor * copy.held_out + offset
    return merged(scorers), target.task.imitate(imitated, predictions.values[evidence.checked_rows])
