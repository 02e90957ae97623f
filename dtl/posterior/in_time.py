"""Target rows that are near in time inform each other, as far as they do in the source."""

import numpy as np

from dtl.labels import Predictions
from dtl.numerics.times import best_window
from dtl.posterior.posterior import Posterior
from dtl.tasks.task import SourceCheck


def smoothed_in_time(posterior: Posterior, scored: Predictions) -> tuple[Predictions, SourceCheck]:
    """Return the scores smoothed over time, and the source's check smoothed alike.

    Each row's scores are drawn towards the scores and labels of rows close to it in time. The
    source's held-out rows choose the window. It has its full effect only if the target's scores
    persist in time as the source's do, so meaningless times change nothing. The check is smoothed
    so that the judge sees the rule that was used.
    """
    target, fit = posterior.target, posterior.sources.fits.get(posterior.leading)
    if not (fit and fit.source.times and target.times and posterior.problem.settings.blends):
        return scored, posterior.sources.check
    check, rows = fit.check, target.own_rows[scored.supported[target.own_rows]]
    ours, theirs = fit.source.times.where(check.evidence.checked_rows), target.times.where(rows)
    window = best_window(ours, check.scores, check.truth)
    if not window.weight or (usual := window.persistence(ours, check.scores)) <= 0:
        return scored, posterior.sources.check
    share = np.clip(window.persistence(theirs, scored.values[rows]) / usual, 0, 1)
    known, values = scored.values.copy(), scored.values.copy()
    known[target.labels.rows] = target.labels.targets
    values[rows] += share * window.moves(theirs, known[rows])
    if (judged := posterior.sources.check) is check:  # and not several sources' pooled
        smoothed = check.scores + share * window.moves(ours, check.scores)
        judged = SourceCheck.of(target.task, smoothed, check.evidence, check.truth.mean(axis=0))
    return Predictions(values, scored.supported), judged
