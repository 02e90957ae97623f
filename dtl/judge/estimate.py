"""What the posterior's scores mean on the target, and how often its answers will be wrong."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from dtl.constants import DOUBT_OF_LOSS, STRICT
from dtl.evidence import Origin
from dtl.numerics.arrays import BoolArray, FloatArray
from dtl.tasks.estimate import Measurement, effective_rows
from dtl.tasks.task import Calibrated, Guesses, Samples, Task

FEWEST_ROWS = 10  # that an estimate is said to rest on


class Alternatives(NamedTuple):
    """The scores of some rows to be predicted, under each hypothesis that is still plausible."""

    probabilities: FloatArray
    scores: FloatArray  # (hypotheses, rows, targets)
    mean: FloatArray  # the posterior's own scores of those rows
    links: Sequence[Any]  # on which each hypothesis rests; None if on several


class Assessment(NamedTuple):
    found: Calibrated
    held_out: FloatArray  # the known rows' predictions, each without its own label
    error: Measurement  # on the rows to be predicted
    constant: float  # the error of a constant guess on those
    basis: str  # of that error: "labels", "agreement" with a source model, or "expectation"
    overruled: bool  # whether the target's labels contradict the labels that pairs lend


def _chance_error(task: Task, samples: Samples, found: Calibrated) -> float:
    """Return the error of these answers, were they unrelated to the rows."""
    predicted, truth = found.calibration(samples.typical), samples.source.truth
    mean = np.broadcast_to(predicted.mean(axis=0), predicted.shape)
    hidden = task.hidden_error(truth.mean(axis=0), truth)
    return task.errors(predicted, mean, found.cutoffs).mean() + hidden


def expected_error(
    task: Task, samples: Samples, found: Calibrated, alternatives: Alternatives
) -> Measurement:
    """Return the error that is expected before any random target row is looked at.

    Each hypothesis's own predictions stand in for the truth, so those that disagree raise it. What
    the links are expected to lose takes it towards chance, and the further, the wider its doubt.
    """
    source, answers = samples.source, found.calibration(alternatives.mean)
    truths = (task.carried(source, each, samples.retention)(each) for each in alternatives.scores)
    errors = [task.errors(answers, each, found.cutoffs).mean() for each in truths]
    at_best = task.hidden_error(source.predicted, source.truth)
    at_best += float(np.average(errors, weights=alternatives.probabilities))
    chance = max(_chance_error(task, samples, found), at_best)
    value = at_best + float(1 - np.sqrt(samples.retention)) * (chance - at_best)
    on_source = task.errors(source.predicted, source.truth, found.cutoffs)
    own = task.scale.measured(on_source, source.evidence.groups, np.ones(len(source.truth)))
    doubt = task.scale.least_doubt(value, chance) + DOUBT_OF_LOSS * abs(value - own.value)
    return Measurement(value, own.variance).widened(doubt)


def _measured(
    task: Task, samples: Samples, found: Calibrated, predicted: FloatArray, rows: BoolArray
) -> Measurement:
    """Return the error that some of the known rows show, with the target's mix of labels."""
    known, weights, truth = samples.known, found.weights[rows], found.truth[rows]
    errors = task.errors(predicted[rows], truth, found.cutoffs)
    measured = task.scale.measured(errors, known.groups[rows], weights)
    if known.certain[rows].all():
        return measured
    guesses = Guesses(predicted[rows], truth, weights, samples.err_alike)
    return task.through_guesses(measured, guesses, samples.source, found.cutoffs)


def _over_whole_target(
    measured: Measurement, expected: Measurement, chance: float, reach: float, fitted_share: float
) -> Measurement:
    """Return the error on all rows, of which the known rows stand for the share `reach`.

    On the others, what was fitted to known rows may do anything down to chance.
    """
    unknown = Measurement.between(measured.value, max(chance, measured.value))
    unreached = unknown.widened(np.sqrt(measured.variance)).mixed(fitted_share, expected)
    # Unlike rows seldom lie wholly apart, so the reach that was found is the most there is.
    likely, at_worst = (measured.mixed(each, unreached) for each in (reach, reach**2))
    return Measurement(likely.value, at_worst.variance).widened(at_worst.value - likely.value)


def assess(task: Task, samples: Samples, alternatives: Alternatives) -> Assessment:
    """Return the calibration and the estimated error.

    Held-out rows speak for as much of the target as they reach, the most trusted kind first. The
    expected error steadies them, and speaks for the rest.
    """
    source, known, found = samples.source, samples.known, task.calibrated(samples)
    predicted = known.in_turns(
        lambda others, own: task.calibrated(samples.on(others)).calibration(samples.scores[own])
    )
    counted, own = found.weights > 1e-9, known.origins == Origin.LABEL
    kinds = [rows & counted for rows in (own, ~own & known.certain, ~known.certain)]
    kinds = [rows for rows in kinds if rows.any()]
    measured = [_measured(task, samples, found, predicted, rows) for rows in kinds]
    error = expected = expected_error(task, samples, found, alternatives)
    gaps, basis = source.truth - source.predicted, "expectation"
    if measured:
        # The source says little of scores that were fitted to the target's rows.
        steadying = expected._replace(variance=expected.variance / (1 + 1e-6 - samples.fitted) ** 2)
        together, chance = (
            task.scale.combined([*measured, steadying]),
            _chance_error(task, samples, found),
        )
        error = _over_whole_target(together, expected, chance, found.reach, samples.fitted)
    if effective_rows(known.groups[counted], found.weights[counted]) >= FEWEST_ROWS - 1e-6:
        gaps = (found.truth - predicted)[kinds[0]]
        basis = "labels" if known.certain[counted].all() else "agreement"
    overruled = len(kinds) > 1 and own[kinds[0]].all() and task.scale.excess(*measured[:2]) > STRICT
    found = task.finished(found, error, samples, gaps)
    constant = task.constant_error(found.calibration(samples.typical), error.value, samples)
    return Assessment(found, predicted, error, constant, basis, bool(overruled))
