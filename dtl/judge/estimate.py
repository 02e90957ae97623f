"""What the posterior's scores mean on the target, and how often its answers will be wrong."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from dtl.constants import STRICT, Z
from dtl.evidence import Origin, learnt_share
from dtl.numerics.arrays import BoolArray, FloatArray
from dtl.tasks.estimate import Measurement, effective_rows
from dtl.tasks.task import Calibrated, Guesses, Samples, Task

FEWEST_ROWS = 10  # that an estimate is said to rest on


class Alternatives(NamedTuple):
    """The scores of some rows to be predicted, under each hypothesis that is still plausible."""

    probabilities: FloatArray
    scores: FloatArray  # (hypotheses, rows, targets)
    mean: FloatArray  # the posterior's own scores of those rows
    links: Sequence[Any]  # the link of each hypothesis; None for one that rests on several
    overlap: float  # of the target's rows with the source's, from 0 to 1
    same_population: bool  # whether, as they are, the target's rows cannot be told from a source's

    def by_link(self) -> dict[Any, FloatArray]:
        """Return the hypotheses' probabilities, given that each link in turn is the right one."""
        marks = {link: [each is link for each in self.links] for link in self.links}
        return {
            link: own * self.probabilities / (own @ self.probabilities)
            for link, own in marks.items()
        }


class Expectation(NamedTuple):
    error: Measurement
    least: float  # the error if the transfer loses nothing
    most: float  # the error under the plausible link that is worst for these predictions


class Assessment(NamedTuple):
    found: Calibrated
    held_out: FloatArray  # the known rows' predictions, each without its own label
    error: Measurement  # on the rows to be predicted
    expected: Expectation  # the same, without the rows that were drawn at random
    constant: float  # the error of a constant guess on the rows to be predicted
    basis: str  # of that error: "labels", "agreement" with a source model, or "expectation"
    overruled: bool  # whether the target's labels contradict the labels that pairs lend
    gaps: FloatArray  # the held-out residuals of the rows that the estimate rests on


def _chance_error(task: Task, samples: Samples, found: Calibrated) -> float:
    """Return the error that the predictions would have if they were independent of the truth."""
    predicted, truth = found.calibration(samples.typical), samples.source.truth
    mean = np.broadcast_to(predicted.mean(axis=0), predicted.shape)
    hidden = task.hidden_error(truth.mean(axis=0), truth)
    return task.errors(predicted, mean, found.cutoffs).mean() + hidden


def expected_error(
    task: Task, samples: Samples, found: Calibrated, alternatives: Alternatives
) -> Expectation:
    """Return the prior expectation of the error, which compares no prediction with a target label.

    At best, the predictions are as good as the source's calibration says. Two losses may add to
    that error: the disagreement between the hypotheses, and a fall towards chance in so far as the
    links lose skill. The true loss is taken to be uniform between none and all of their sum. The
    sum shrinks with each label that the posterior has seen.
    """
    source, answers = samples.source, found.calibration(alternatives.mean)
    hidden = task.hidden_error(source.predicted, source.truth)

    def error_if_true(scores: FloatArray) -> float:
        truth = task.carried(source, scores, samples.retention)(scores)
        return task.errors(answers, truth, found.cutoffs).mean() + hidden

    least = error_if_true(alternatives.mean)
    each = np.array([*map(error_if_true, alternatives.scores)])
    disagreeing = max(float(alternatives.probabilities @ each), least)
    chance = max(_chance_error(task, samples, found), disagreeing)
    lost_skill = 1 - np.sqrt(samples.retention * alternatives.overlap)
    loss = disagreeing - least + lost_skill * (chance - disagreeing)
    most = max(float(own @ each) for own in alternatives.by_link().values())
    if task.fine_grained and not alternatives.same_population:
        most += chance  # the number's level may have moved in a way that no column shows
    n_labels = np.isin(samples.known.origins, [Origin.LABEL, Origin.REQUESTED]).sum()
    left = 1 / (1 + n_labels / max(len(task.names), 2))
    value, variance = Measurement.between(least, least + left * loss)
    on_source = task.errors(source.predicted, source.truth, found.cutoffs)
    sampling = task.scale.measured(on_source, source.evidence.groups, np.ones(len(source.truth)))
    doubt = task.scale.least_doubt(value, chance) + np.sqrt(variance)
    error = Measurement(float(value), sampling.variance).widened(float(doubt))
    return Expectation(error, least, float(least + left * (most - least)))


def _with_requested_rows(
    task: Task, samples: Samples, found: Calibrated, predicted: FloatArray, error: Measurement
) -> Measurement:
    """Return `error`, combined with the error on any rows that a run asked to have labelled.

    Those rows are not a random sample, so their error only gives a range. Each lies amid many
    others, which makes it easier than a typical row; the ratio of the errors that the confidences
    predict says by how much. But each is also unlike the rest of its sheet, which makes it harder
    when held out, and more so on a short sheet.
    """
    known = samples.known
    if not (rows := known.origins == Origin.REQUESTED).any():
        return error
    errors = task.errors(predicted[rows], known.truth[rows], found.cutoffs)
    value, variance = task.scale.measured(errors, known.groups[rows], np.ones(rows.sum()))
    typical, own = (
        task.errors(p, p, found.cutoffs).mean()
        for p in (found.calibration(samples.typical), predicted[rows])
    )
    hardness = max(typical / own, 1) if own else 1.0
    bounded = Measurement.between(learnt_share(known.labels.where(rows)) * value, hardness * value)
    moved = task.scale.combined([bounded.widened(np.sqrt(variance)), error])
    return moved._replace(variance=max(moved.variance, error.variance))


def _measured(
    task: Task, samples: Samples, found: Calibrated, predicted: FloatArray, rows: BoolArray
) -> Measurement:
    """Return the held-out error on some known `rows`, reweighted to the target's mix of labels."""
    known, weights, truth = samples.known, found.weights[rows], found.truth[rows]
    errors = task.errors(predicted[rows], truth, found.cutoffs)
    measured = task.scale.measured(errors, known.groups[rows], weights)
    as_drawn = task.errors(predicted[rows], known.truth[rows], found.cutoffs)
    remixing = errors.mean(weights) - as_drawn.mean(known.weights[rows])
    measured = measured.widened(remixing / 2 / Z)  # the reweighting may be wrong by half
    if known.certain[rows].all():
        return measured
    guesses = Guesses(predicted[rows], truth, weights, samples.err_alike)
    return task.through_guesses(measured, guesses, samples.source, found.cutoffs)


def _over_whole_target(
    measured: Measurement, expected: Measurement, chance: float, reach: float, fitted_share: float
) -> Measurement:
    """Return the error on all rows, given that the known rows represent only the share `reach`.

    On the other rows, the `fitted_share` of the scores that was fitted to known rows may have any
    error from the `measured` one up to `chance`. The rest has the `expected` error.
    """
    unknown = Measurement.between(measured.value, max(chance, measured.value))
    unreached = unknown.widened(np.sqrt(measured.variance)).mixed(fitted_share, expected)
    # Rows that differ seldom lie wholly apart, so the estimated reach is an upper bound. Its
    # square, as if the test had missed as much again, serves as the lower bound.
    likely, at_worst = (measured.mixed(each, unreached) for each in (reach, reach**2))
    return Measurement(likely.value, at_worst.variance).widened(at_worst.value - likely.value)


def estimated(
    task: Task,
    samples: Samples,
    alternatives: Alternatives,
    found: Calibrated,
    predicted: FloatArray,
) -> Assessment:
    """Return the estimated error under the calibration `found`, with what it rests on.

    `predicted` holds the known rows' held-out predictions. The error is measured on the target's
    own labels, on other true labels, and on a source model's guesses. These and the prior
    expectation are combined by precision, in that order of trust. For the share of the target that
    the known rows do not represent, see `_over_whole_target`.
    """
    source, known = samples.source, samples.known
    counted, own = found.weights > 1e-9, known.origins == Origin.LABEL
    kinds = [rows & counted for rows in (own, ~own & known.certain, ~known.certain)]
    kinds = [rows for rows in kinds if rows.any()]
    measured = [_measured(task, samples, found, predicted, rows) for rows in kinds]
    expectation = expected_error(task, samples, found, alternatives)
    error = expected = expectation.error
    gaps, basis = source.truth - source.predicted, "expectation"
    if measured:
        # The source says little of scores that were fitted to the target's rows.
        steadying = expected._replace(variance=expected.variance / (1 + 1e-6 - samples.fitted) ** 2)
        together = task.scale.combined([*measured, steadying])
        chance = _chance_error(task, samples, found)
        error = _over_whole_target(together, expected, chance, found.reach, samples.fitted)
    else:
        error = _with_requested_rows(task, samples, found, predicted, error)
    if effective_rows(known.groups[counted], found.weights[counted]) >= FEWEST_ROWS - 1e-6:
        gaps = (found.truth - predicted)[kinds[0] if kinds[0].sum() >= FEWEST_ROWS else counted]
        basis = "labels" if known.certain[counted].all() else "agreement"
    overruled = (
        len(kinds) > 1 and own[kinds[0]].all() and abs(task.scale.excess(*measured[:2])) > STRICT
    )
    constant = task.constant_error(found.calibration(samples.typical), error.value, samples)
    return Assessment(found, predicted, error, expectation, constant, basis, bool(overruled), gaps)


def assess(task: Task, samples: Samples, alternatives: Alternatives) -> Assessment:
    """Return the estimated error, with a calibration whose confidence matches that error."""
    predicted = samples.known.in_turns(
        lambda others, own: task.calibrated(samples.on(others)).calibration(samples.scores[own])
    )
    first = estimated(task, samples, alternatives, task.calibrated(samples), predicted)
    # While the error is only an expectation, each row's interval must allow for its worst case.
    unseen = max(first.expected.most - first.error.value, 0) / Z * (first.basis == "expectation")
    found = task.finished(first.found, first.error.widened(unseen), samples, first.gaps)
    constant = task.constant_error(found.calibration(samples.typical), first.error.value, samples)
    return first._replace(found=found, constant=constant)
