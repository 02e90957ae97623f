"""The blend's scores to the target's predictions."""

import numpy as np

from dtl.bridges.trial import Trial
from dtl.labels import Predictions
from dtl.numerics.arrays import BoolArray, FloatArray, IntArray
from dtl.numerics.sampling import sample
from dtl.problem import Problem
from dtl.tasks.task import Assessment, Grounds, TargetCheck
from dtl.validation.doubted import Doubted

TYPICAL_ROWS = 4000
FEWEST_TYPICAL = 30


def typical_rows(problem: Problem, supported: BoolArray) -> IntArray:
    """Return the rows whose scores are like those of new rows, or failing that, all."""
    rows = np.setdiff1d(np.flatnonzero(supported), problem.known_rows, assume_unique=True)
    return rows if len(rows) >= FEWEST_TYPICAL else np.arange(problem.target.n_own_rows)


def _target_check(trial: Trial) -> TargetCheck | None:
    if (evidence := trial.evidence) is None:
        return None
    source, target = trial.problem.source, trial.problem.target
    return TargetCheck(
        trial.blend.held_out,
        evidence,
        own=np.isin(evidence.checked_rows, target.labels.rows),
        trusted=all(each.passed for each in trial.crossed if each.taught),
        alike=source.codebook.like_counts and target.codebook.like_counts,  # as translations are
        off_topic=any(each.off_topic for each in trial.crossed if each.taught),
        handful=trial.has_handful,
    )


def assessed(trial: Trial, scored: Predictions, doubted: Doubted) -> Assessment:
    problem, (scores, supported) = trial.problem, scored
    typical, seed = typical_rows(problem, supported), problem.target.seed
    own = supported[: problem.target.n_own_rows]
    reached = np.flatnonzero(own) if own.any() else len(own)
    grounds = Grounds(
        trial.source_check,
        _target_check(trial),
        typical=scores[sample(typical, TYPICAL_ROWS, seed)],
        n_predicted=len(typical),
        source_prior=problem.source_prior,
        expected=trial.prior,
        given_prior=problem.given_prior,
        everyone=scores[sample(reached, 10 * TYPICAL_ROWS, seed)],
    )
    return doubted.assess(problem.task, grounds)


def settled(problem: Problem, predictions: Predictions) -> tuple[Predictions, FloatArray]:
    """Labelled rows keep their labels. Returns too what a row gets that no evidence reaches."""
    (values, supported), labels = predictions, problem.target.labels
    if (prior := problem.given_prior) is None:
        reached = np.flatnonzero(supported[: problem.target.n_own_rows])
        prior = values[reached].mean(axis=0) if len(reached) else problem.source_prior
    values, supported = np.where(supported[:, None], values, prior), supported.copy()
    values[labels.rows], supported[labels.rows] = labels.targets, True
    return Predictions(values, supported), prior
