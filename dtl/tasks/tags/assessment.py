"""From held-out scores to the target's probabilities, its threshold and its expected F1.

docs/tags.md explains each step.
"""

import numpy as np

from dtl.numerics.arrays import BoolArray, FloatArray
from dtl.tasks.estimate import Reading, Z, combined, interval
from dtl.tasks.tags.calibration import Curves, fit_curves
from dtl.tasks.tags.f1 import best_threshold, micro_f1, sampled_f1
from dtl.tasks.task import Assessment, Grounds, TargetCheck


def _joined(predicted: FloatArray, said: FloatArray) -> FloatArray:
    """Return each pair's probabilities from both its rows, if those err independently."""
    shares = said.mean(axis=0).clip(1e-6, 1 - 1e-6)
    yes, no = said * predicted / shares, (1 - said) * (1 - predicted) / (1 - shares)
    return yes / (yes + no + 1e-30)


def _unblurred(predicted: FloatArray, said: FloatArray) -> FloatArray:
    """Undo the fit to a source model's word, which is above 0 for an absent tag and below 1 for
    a present one. That is right only if the two sides err independently."""
    absent = (said * (1 - said)).mean(axis=0) / (1 - said).mean(axis=0).clip(1e-9)
    present = np.square(said).mean(axis=0) / said.mean(axis=0).clip(1e-9)
    chances = (predicted - absent) / (present - absent).clip(0.1)
    return chances.clip(predicted / 10, 1 - (1 - predicted) / 10)


def _likely_truth(check: TargetCheck, predicted: FloatArray) -> FloatArray:
    """A pair's target row knows something that the source model's word lacks.

    It adds all that it knows if the two err independently, and nothing if they err alike. Only true
    labels can tell, so this is half-way.
    """
    truth, guessed = check.evidence.truth.copy(), ~check.evidence.certain
    if check.trusted and guessed.any():
        truth[guessed] = (truth[guessed] + _joined(predicted[guessed], truth[guessed])) / 2
    return truth


def _readings(check: TargetCheck, given: BoolArray, blurred: FloatArray) -> list[Reading]:
    """Return what each kind of row says, the most trusted kind first.

    Guesses give one F1 if the two sides err alike, and a higher one if they err independently.
    The reading lies half-way, and its interval reaches both. Translations cannot err wholly apart.
    """
    evidence, certain = check.evidence, check.evidence.certain
    kinds = (rows for rows in (check.own, certain & ~check.own) if rows.any())
    found = [sampled_f1(given[rows], evidence.truth[rows], evidence.groups[rows]) for rows in kinds]
    if (rows := ~certain).any():
        said = evidence.truth[rows]
        alike, variance = sampled_f1(given[rows], said, evidence.groups[rows])
        own = blurred[rows] if check.alike else _unblurred(blurred[rows], said)
        apart = micro_f1(given[rows], _joined(own, said))
        doubt = np.sqrt(variance) + abs(apart - alike) / 2 / Z
        found.append(Reading((alike + apart) / 2, float(doubt) ** 2))
    return found


def _in_turns(check: TargetCheck, truth: FloatArray, prior: FloatArray) -> FloatArray:
    return check.evidence.in_turns(
        lambda others, own: fit_curves(check.scores[others], truth[others], prior)(
            check.scores[own]
        )
    )


def _on_source_rows(grounds: Grounds) -> Assessment:
    """A handful of labels would calibrate worse than the source's rows do, so they only judge."""
    source, check = grounds.source, grounds.target
    curves = Curves(source.calibration.temperature, source.calibration.bias)
    cutoffs = np.array([best_threshold(source.predicted, source.truth)])
    if check is None:
        return Assessment(curves, cutoffs, None, None, {})
    predicted, evidence = curves(check.scores), check.evidence
    reading = sampled_f1(predicted >= cutoffs, evidence.truth, evidence.groups)
    estimate = interval(reading, grounds.n_predicted) if check.like_target else None
    return Assessment(curves, cutoffs, predicted, estimate, {})


def assess(grounds: Grounds) -> Assessment:
    check, prior = grounds.target, grounds.source_prior
    if check is None or check.handful:
        return _on_source_rows(grounds)
    likely = check.evidence.truth
    predicted = blurred = _in_turns(check, likely, prior)
    if check.trusted and not check.evidence.certain.all():
        likely = _likely_truth(check, predicted)
        predicted = _in_turns(check, likely, prior)
    threshold = best_threshold(predicted, likely)
    reading = combined(_readings(check, predicted >= threshold, blurred))
    estimate = interval(reading, grounds.n_predicted) if check.like_target else None
    curves = fit_curves(check.scores, likely, prior)
    return Assessment(curves, np.array([threshold]), predicted, estimate, {})
