"""A model for new rows. Regressions carry over as they are; scores from graphs are imitated."""

from dataclasses import replace

import numpy as np

from dtl.domain import Dataset
from dtl.evidence import Evidence
from dtl.grouping import grouped_evidence
from dtl.labels import Labels, Predictions
from dtl.learners import catalogue
from dtl.learners.candidates import Blend, stacked
from dtl.learners.fitting import Fitted, fit_each
from dtl.learners.maths.scorer import Scorer, merged
from dtl.learners.within import as_candidate
from dtl.numerics.arrays import IntArray
from dtl.numerics.sampling import sample
from dtl.spaces.codebook import EMBEDDING, GRAMS
from dtl.tasks.task import Calibration


def _imitators(target: Dataset, evidence: Evidence) -> list[Fitted]:
    """Return regressions from the target's features to the graph scores in `evidence`."""
    if not target.space.sparse:
        # The scores have no noise, so the lowest penalty is the best one.
        usual = catalogue.KERNEL, catalogue.NARROW_KERNEL
        kernels = [replace(each, penalties=each.penalties[:1]) for each in usual]
        return fit_each(target, evidence, [target.reduced(target.space)], kernels)
    spaces = [space for space in target.spaces if space.sparse or space.reads == EMBEDDING]
    if len(evidence.rows) > target.sizes.exact:  # n-grams cost several times more
        spaces = [space for space in spaces if space.reads != GRAMS]
    return fit_each(target, evidence, spaces, [catalogue.SPARSE, catalogue.KERNEL])


def distil(
    target: Dataset,
    blend: Blend,
    scored: Predictions,
    predictions: Predictions,
    calibration: Calibration,
    rows: IntArray,
) -> tuple[list[Scorer], Calibration]:
    """Return scorers and a calibration that reproduce the predictions on rows like `rows`."""
    scorers, rows = list(blend.scorers), sample(rows, target.most_fitted, target.seed)
    if not (on_graphs := blend.on_graphs()):
        if target.times:  # a new row is scored alone, so it is less sure than among its neighbours
            calibration = target.task.imitate(scored.values[rows], predictions.values[rows])
        return scorers, calibration
    aim = Labels(rows, on_graphs.values[rows], np.zeros(len(rows), bool))
    evidence = grouped_evidence(target, aim)
    imitators = [as_candidate("model", each, evidence) for each in _imitators(target, evidence)]
    copy, held_out = stacked(imitators, target, evidence)
    checked = evidence.checked_rows
    imitated = scored.values[checked] - evidence.truth + held_out
    return merged(scorers + copy.scorers), target.task.imitate(
        imitated, predictions.values[checked]
    )
