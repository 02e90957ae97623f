"""What the blend's scores mean on the target, and how often its answers will be wrong."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dtl.constants import DOUBT_OF_LOSS, STRICT, Z
from dtl.evidence import Origin
from dtl.numerics.arrays import BoolArray, FloatArray
from dtl.tasks.estimate import Reading
from dtl.tasks.task import Calibrated, Grounds, Guesses, Task


class Rivals(NamedTuple):
    """The blend's members on some rows to be predicted. Each is one view of the truth."""

    weights: Sequence[float]
    scores: Sequence[FloatArray]
    blended: FloatArray


class Assessment(NamedTuple):
    found: Calibrated
    held_out: FloatArray  # the checked rows' predictions, each without its own label
    error: Reading  # on the rows to be predicted
    constant: float  # the error of a constant guess on those
    basis: str  # of that reading: "labels", "agreement" with a source model, or "expectation"
    overruled: bool  # whether the target's labels contradict the rows that pairs lend


def _chance_error(task: Task, grounds: Grounds, found: Calibrated) -> float:
    """Return the error of these answers, were they unrelated to the rows."""
    predicted, truth = found.calibration(grounds.typical), grounds.source.truth
    mean = np.broadcast_to(predicted.mean(axis=0), predicted.shape)
    return task.errors(predicted, mean, found.cutoffs).mean() + task.hidden_error(
        truth.mean(axis=0), truth
    )


def expected_error(task: Task, grounds: Grounds, found: Calibrated, rivals: Rivals) -> Reading:
    """Return the error that is expected before any target row is checked.

    Each member's own predictions stand in for the truth, so those that disagree raise it. What the
    link is expected to lose takes it towards chance, and the further, the wider is its doubt.
    """
    source, answers = grounds.source, found.calibration(rivals.blended)
    views = (task.carried(source, each, grounds.retention)(each) for each in rivals.scores)
    errors = [task.errors(answers, each, found.cutoffs).mean() for each in views]
    at_best = task.hidden_error(source.predicted, source.truth)
    at_best += float(np.average(errors, weights=rivals.weights))
    chance = max(_chance_error(task, grounds, found), at_best)
    value = at_best + float(1 - np.sqrt(grounds.retention)) * (chance - at_best)
    on_source = task.errors(source.predicted, source.truth, found.cutoffs)
    own = task.scale.measured(on_source, source.evidence.groups, np.ones(len(source.truth)))
    doubt = task.scale.least_doubt(value, chance) + DOUBT_OF_LOSS * abs(value - own.value)
    return Reading(value, own.variance).widened(doubt)


def _reading(
    task: Task,
    grounds: Grounds,
    found: Calibrated,
    predicted: FloatArray,
    rows: BoolArray,
    alike: bool,
) -> Reading:
    evidence, weights = grounds.evidence, found.weights[rows]
    errors = task.errors(predicted[rows], found.truth[rows], found.cutoffs)
    reading = task.scale.measured(errors, evidence.groups[rows], weights)
    unmixed = task.errors(predicted[rows], evidence.truth[rows], found.cutoffs)
    remixing = errors.mean(weights) - unmixed.mean(evidence.weights[rows])
    reading = reading.widened(remixing / 2 / Z)  # that may be out by half of itself
    if evidence.certain[rows].all():
        # Few rows are right by luck, which moves their calibrated confidence far less.
        foretold = task.errors(predicted[rows], predicted[rows], found.cutoffs).mean(weights)
        foretold += task.hidden_error(predicted[rows], found.truth[rows])
        return reading._replace(value=(reading.value + foretold) / 2)
    guesses = Guesses(predicted[rows], found.truth[rows], weights, alike)
    return task.through_guesses(reading, guesses, grounds.source, found.cutoffs)


def _sampled_only(grounds: Grounds) -> Grounds:
    """Rows that were chosen for their doubt teach, but are no sample of the target."""
    evidence = grounds.evidence
    weights = evidence.weights * (evidence.origins != Origin.DOUBTED)
    return grounds._replace(evidence=replace(evidence, weights=weights))


def _contradict(task: Task, grounds: Grounds, kinds: Sequence[BoolArray], alike: bool) -> bool:
    """Whether the first kind of row errs clearly more than the second, if that alone calibrates."""
    evidence = grounds.evidence
    found = task.calibrated(grounds.on(kinds[1]))
    found = found._replace(truth=evidence.truth, weights=evidence.weights)
    predicted = found.calibration(grounds.scores)
    readings = (_reading(task, grounds, found, predicted, rows, alike) for rows in kinds[:2])
    return task.scale.excess(*readings) > STRICT


def assess(task: Task, given: Grounds, rivals: Rivals, alike: bool) -> Assessment:
    """Held-out rows speak for as much of the target as they reach, the most trusted kind first.

    The expected error steadies them, and speaks for the rest.
    """
    grounds, scale = _sampled_only(given), task.scale
    source, evidence, found = grounds.source, grounds.evidence, task.calibrated(grounds)
    predicted = evidence.in_turns(
        lambda others, own: task.calibrated(grounds.on(others)).calibration(grounds.scores[own])
    )
    counted, own = found.weights > 1e-9, evidence.origins == Origin.LABEL
    kinds = [own, ~own & evidence.certain, ~evidence.certain]
    kinds = [rows & counted for rows in kinds if (rows & counted).any()]
    readings = [_reading(task, grounds, found, predicted, rows, alike) for rows in kinds]
    overruled = len(kinds) > 1 and own[kinds[0]].all() and _contradict(task, grounds, kinds, alike)

    error = expected = expected_error(task, grounds, found, rivals)
    steadying = Reading(expected.value, expected.variance / max(1 - grounds.anchored, 1e-3) ** 2)
    gaps, basis = source.truth - source.predicted, "expectation"
    if readings:
        measured = scale.combined([*readings, steadying])
        unknown = Reading.between(
            measured.value, max(_chance_error(task, grounds, found), measured.value)
        )
        unreached = unknown.widened(np.sqrt(measured.variance)).mixed(grounds.anchored, expected)
        # Unlike rows seldom lie wholly apart, so the reach that was found is the most there is.
        found_error, at_worst = (
            measured.mixed(r, unreached) for r in (found.reach, found.reach**2)
        )
        error = Reading(found_error.value, at_worst.variance).widened(
            at_worst.value - found_error.value
        )
        gaps = (found.truth - predicted)[kinds[0]]
        basis = "labels" if evidence.certain[counted].all() else "agreement"
    elif len(predicted):  # only doubtful rows are known, and the others are no harder
        errors = task.errors(predicted, evidence.truth, found.cutoffs)
        hardest = scale.measured(errors, evidence.groups, np.ones(len(predicted)))
        easier = Reading.between(0, hardest.value).widened(np.sqrt(hardest.variance))
        error = scale.combined([easier, steadying])
    found = task.finished(found, error, grounds, gaps)
    constant = task.constant_error(found.calibration(grounds.typical), error.value, grounds)
    return Assessment(found, predicted, error, constant, basis, bool(overruled))
