"""Finds the target's labels that seem to have been selected, and are no random sample."""

import numpy as np

from dtl.constants import COMPARED_ROWS
from dtl.hypotheses.catalogue import FromSources
from dtl.labels import Labels
from dtl.numerics.arrays import FloatArray, IntArray
from dtl.numerics.sampling import sample
from dtl.posterior.selection_bias import are_corrections, lack_classes
from dtl.problem import Problem
from dtl.tasks.classes.calibration import Softmax
from dtl.tasks.classes.decision import decided


def selected_rows(problem: Problem, sources: FromSources) -> IntArray:
    """Return the rows of each set of labels that holds corrections, or only some classes.

    Each set is compared with what the sources alone predict. Those predictions might truly be
    reversed, so no set counts as selected if the random check contradicts them too.
    """
    target, task, fits = problem.target, problem.task, sources.fits
    unlabelled = np.setdiff1d(target.sample_rows, problem.known_rows)
    found: list[IntArray] = [np.zeros(0, np.int64)]
    is_linked = any(not link.test.refuted for link in fits)
    if not (task.clustered and is_linked and len(unlabelled) and problem.label_sets):
        return found[0]
    scores = sources.scores(target, sample(unlabelled, COMPARED_ROWS, target.seed))
    retention = max(each.retention for each in fits.values())
    sure = task.carried(sources.check, scores, retention)
    assert isinstance(sure, Softmax)
    # The run that the user saw lowered its confidence to match its estimate, at the same class
    # shares. That changes some close calls, so a row counts as right only if both versions are.
    others, costs = sure(scores), problem.costs
    doubtful = sure.as_sure_as(others.max(axis=1).mean() * np.sqrt(retention), scores)
    doubtful = doubtful.matching(scores, others.mean(axis=0))

    def compared(rows: IntArray, labels: Labels) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return some of the rows' predictions, their truth, and other rows' predictions."""
        some = sample(rows, COMPARED_ROWS, target.seed)
        truth = labels.targets[np.searchsorted(labels.rows, some)]
        own = sources.scores(target, some)
        is_right = decided(sure(own), costs) == truth.argmax(axis=1)
        return np.where(is_right[:, None], doubtful(own), sure(own)), truth, others

    check = problem.check
    if (
        check
        and len(check.rows)
        and are_corrections(*compared(check.rows, check), retention, costs)
    ):
        return found[0]
    for rows in problem.label_sets:
        given = compared(rows, target.labels)
        if are_corrections(*given, retention, costs) or lack_classes(*given):
            found.append(rows)
    return np.concatenate(found)
