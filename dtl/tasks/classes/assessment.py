"""From held-out scores to the target's calibration, its class shares and its accuracy."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from dtl.evidence import Evidence
from dtl.numerics.arrays import BoolArray, FloatArray
from dtl.tasks.classes.accuracy import agree_too_well, from_agreement, from_labels
from dtl.tasks.classes.calibration import Softmax, calibrate, log_like, matching_bias
from dtl.tasks.classes.shares import Shift, could_be_drawn_from, factors_towards, find_shift
from dtl.tasks.estimate import Reading, Z, combined, interval
from dtl.tasks.task import Assessment, Grounds, TargetCheck, Task, calibrated_in_turns

NO_CUTOFFS = np.zeros(0)
MATERIAL = 0.1  # of the rows must change class, for two mixes to be called unlike


class _Checked(NamedTuple):
    """The checked rows, each predicted by a blend and a calibration that have not seen it."""

    check: TargetCheck
    predicted: FloatArray

    def _readings(self) -> list[tuple[Reading, BoolArray]]:
        """Return what each kind of row says, the most trusted kind first."""
        evidence, own = self.check.evidence, self.check.own
        certain, truth = evidence.certain, evidence.truth
        alike = self.check.alike or (
            not certain.all() and agree_too_well(self.predicted[~certain], truth[~certain])
        )
        kinds: Any = (
            (own, from_labels),
            (certain & ~own, from_labels),
            (~certain, partial(from_agreement, alike=alike)),
        )
        return [
            (read(self.predicted[rows], truth[rows], evidence.groups[rows]), rows)
            for rows, read in kinds
            if rows.any()
        ]

    def accuracy(self) -> float:
        """On the checked rows themselves."""
        return float(sum(reading.value * rows.mean() for reading, rows in self._readings()))

    def accuracy_on(self, confidence: float, known: FloatArray, remixed: bool) -> Reading:
        """On rows of this mean confidence, where the checked rows have the `known` ones.

        The final fit has seen more rows than any fold, and is the surer for it. So more confidence
        counts only where the classes are `remixed`.
        """
        moved = []
        for reading, rows in self._readings():
            change = confidence - float(known[rows].mean())
            moved.append(reading.moved(change if remixed else min(change, 0)))
        return combined(moved)


def _expected_shares(
    evidence: Evidence, source_prior: FloatArray, expected: FloatArray
) -> FloatArray:
    """What was expected steadies little evidence, unless that contradicts the source's shares."""
    if could_be_drawn_from(source_prior, evidence.truth, len(np.unique(evidence.groups))):
        return expected
    return (evidence.truth.sum(axis=0) + source_prior) / (len(evidence.truth) + 1)


def _for_target(calibration: Softmax, shift: Shift, grounds: Grounds) -> Softmax:
    """The user's class shares win."""
    if (prior := grounds.given_prior) is not None:
        return calibration.reweighted(factors_towards(prior, calibration(grounds.everyone)))
    return calibration.reweighted(shift.factors)


def _facts(shift: Shift, against: str) -> dict[str, Any]:
    distance = float(np.abs(shift.shares - shift.shares / shift.factors).sum() / 2)
    found = {"against": against, "p_value": shift.p_value, "distance": distance}
    return {"shift": found | {"material": distance > MATERIAL}}


def _on_target_rows(task: Task, grounds: Grounds, check: TargetCheck) -> Assessment:
    scores, evidence, typical = check.scores, check.evidence, grounds.typical
    prior = _expected_shares(evidence, grounds.source_prior, grounds.expected)
    checked = _Checked(check, calibrated_in_turns(task, scores, evidence, prior))
    accuracy = checked.accuracy() if check.trusted and not evidence.certain.all() else 0.0
    on_known = calibrate(scores, evidence.truth, scores, prior, accuracy)
    shift = find_shift(on_known(scores), evidence.groups, on_known(typical))
    if check.off_topic:  # scores move with the topic, which EM would take for another mix
        shift = Shift(grounds.source_prior, 1.0, np.ones(len(prior)))
        logits = on_known.temperature * log_like(typical)
        for_target = Softmax(on_known.temperature, matching_bias(logits, grounds.source_prior))
    elif not shift.found:  # the rows to be predicted then steady the bias
        for_target = on_known = calibrate(scores, evidence.truth, typical, prior, accuracy)
    else:
        for_target = on_known
    calibration = _for_target(for_target, shift, grounds)
    reading = checked.accuracy_on(
        confidence=float(calibration(typical).max(axis=1).mean()),
        known=on_known(scores).max(axis=1),
        remixed=shift.found or grounds.given_prior is not None,
    )
    if check.off_topic and not check.own.any():  # rows on topic may do as well as the source's
        gap = task.quality(grounds.source.predicted, grounds.source.truth) - reading.value
        reading = Reading(reading.value, reading.variance + (gap / Z) ** 2)
    estimate = interval(reading, grounds.n_predicted)
    facts = _facts(shift, "labels" if check.own.all() else "pairs")
    return Assessment(calibration, NO_CUTOFFS, checked.predicted, estimate, facts)


def _on_source_rows(grounds: Grounds) -> Assessment:
    source, shares = grounds.source, grounds.expected.clip(1e-9)
    temperature = source.calibration.temperature
    bias = matching_bias(temperature * log_like(grounds.typical), shares)
    known, others = (source.calibration(each) for each in (source.scores, grounds.typical))
    p_value = find_shift(known, source.evidence.groups, others).p_value
    calibration = _for_target(
        Softmax(temperature, bias), Shift(shares, 1, np.ones(len(bias))), grounds
    )
    facts = _facts(Shift(shares, p_value, shares / grounds.source_prior.clip(1e-9)), "source")
    return Assessment(calibration, NO_CUTOFFS, None, None, facts)


def _on_doubted_rows(grounds: Grounds, check: TargetCheck) -> Assessment:
    """Rows chosen by their scores still show what a score means, but not how common it is."""
    scores, evidence, prior = check.scores, check.evidence, grounds.source_prior
    shift = Shift(prior, 1.0, np.ones(len(prior)))
    on_known = calibrate(scores, evidence.truth, grounds.typical, prior)
    held_out = evidence.in_turns(
        lambda others, own: calibrate(
            scores[others], evidence.truth[others], grounds.typical, prior
        )(scores[own])
    )
    calibration = _for_target(on_known, shift, grounds)
    return Assessment(calibration, NO_CUTOFFS, held_out, None, _facts(shift, "source"))


def _beside_a_link(grounds: Grounds, check: TargetCheck) -> Assessment:
    """A handful of labels would calibrate worse than the source's rows do, so they only judge."""
    found = _on_source_rows(grounds)
    held_out = found.calibration(check.scores)
    reading = from_labels(held_out, check.evidence.truth, check.evidence.groups)
    estimate = interval(reading, grounds.n_predicted) if check.sampled else None
    return found._replace(held_out=held_out, estimate=estimate)


def assess(task: Task, grounds: Grounds) -> Assessment:
    if grounds.target is None:
        return _on_source_rows(grounds)
    if grounds.target.handful:
        return _beside_a_link(grounds, grounds.target)
    if not grounds.target.sampled:
        return _on_doubted_rows(grounds, grounds.target)
    return _on_target_rows(task, grounds, grounds.target)
