"""From held-out scores to the target's line, its intervals and its expected error.

docs/numbers.md explains each step.
"""

import numpy as np
from scipy.special import fdtrc, ndtri

from dtl.evidence import HANDFUL
from dtl.numerics.arrays import BoolArray, FloatArray
from dtl.numerics.kernels import correlation
from dtl.tasks.estimate import Estimate, Reading, combined
from dtl.tasks.number.errors import COVERAGE, Errors, half_width, root_of
from dtl.tasks.number.line import Line, fit_line
from dtl.tasks.task import Assessment, Grounds, SourceCheck, TargetCheck

FEWEST_LABELS, LEVEL = 3, 0.01  # to overrule those guesses, and the test's level
FAR = 0.5  # of a constant guess's half-width: less can be chance, beside a weak source model


def _most_stretch(source: SourceCheck, scores: FloatArray, guesses: FloatArray) -> float:
    """A guess is shrunk towards the mean, by the share of the variance that its model explains.

    What is fitted to guesses is shrunk again, if the two domains err independently; if they err
    alike it is not. Nor is the target taken to know more than the source does.
    """
    explained = correlation(source.predicted, source.truth) ** 2
    return 1 / max(explained, correlation(scores, guesses), 0.5)


def _line(source: SourceCheck, check: TargetCheck, rows: BoolArray) -> Line:
    """Take the middle, in ratio, of the stretches that the guesses among these rows allow."""
    truth, guessed = check.evidence.truth, rows & ~check.evidence.certain
    line = fit_line(check.scores[rows], truth[rows])
    if not check.trusted or guessed.sum() < 2:
        return line
    most = _most_stretch(source, check.scores[guessed], truth[guessed])
    return line.stretched(most ** (guessed.sum() / rows.sum() / 2), float(truth[rows].mean()))


def _source_errors(source: SourceCheck) -> Errors:
    return Errors.of((source.truth - source.predicted)[:, 0], source.evidence.groups)


def _errors(
    source: SourceCheck, check: TargetCheck, predicted: FloatArray, among: BoolArray
) -> list[Errors]:
    """Return what each kind of row says, among some, the most trusted kind first."""
    evidence = check.evidence
    gaps, certain = (evidence.truth - predicted)[:, 0], evidence.certain
    kinds = (rows & among for rows in (check.own, certain & ~check.own))
    found = [Errors.of(gaps[rows], evidence.groups[rows]) for rows in kinds if rows.any()]
    if (rows := among & ~certain).any():
        own, said = predicted[rows], evidence.truth[rows]
        together = max(float(((own - own.mean()) * (said - said.mean())).mean()), 0)
        shared = 2 * together * (_most_stretch(source, own, said) - 1) if check.trusted else 0
        own_errors = Errors.of(gaps[rows], evidence.groups[rows])
        found.append(own_errors.through(_source_errors(source), shared))
    return found


def _contradicted(source: SourceCheck, check: TargetCheck, true: BoolArray) -> bool:
    """Whether the other rows' line errs more on these, than those rows say that it can.

    So it is where the target's numbers lie higher than the source's, for the same thing.
    """
    if true.all() or true.sum() < FEWEST_LABELS:
        return False
    predicted = _line(source, check, ~true)(check.scores)
    own, others = (_errors(source, check, predicted, rows)[0] for rows in (true, ~true))
    ratio = own.squared.value / (np.square(others.sample).mean() or 1e-30)
    return bool(fdtrc(own.n_independent, others.n_independent, ratio) < LEVEL)


def _telling(source: SourceCheck, check: TargetCheck) -> BoolArray:
    """The target's own labels are the best evidence, then labelled pairs, then guesses."""
    for rows in (check.own, check.evidence.certain):
        enough = len(np.unique(check.evidence.groups[rows])) >= HANDFUL
        if enough or _contradicted(source, check, rows):
            return rows
    return np.ones(len(check.own), bool)


def _reach(kinds: list[Errors]) -> float:
    widths = [half_width(each.sample, each.n_independent) for each in kinds]
    return float(np.average(widths, weights=[each.n_independent for each in kinds]))


def _estimate(kinds: list[Errors], n_predicted: int, unit: float) -> Estimate:
    """Mean squares are compared in ratio. The predicted rows are a sample too."""
    squares = ((max(each.squared.value, 1e-30), each.squared.variance) for each in kinds)
    level, doubt = combined([Reading(np.log(m), variance / m**2) for m, variance in squares])
    squared = Reading(np.exp(level), np.exp(2 * level) * (doubt + 2 / max(n_predicted, 1)))
    return Estimate(*(unit * each for each in root_of(squared)))


def _cutoffs(reach: float, source: SourceCheck) -> FloatArray:
    """The half-width, then the interval of a row of which nothing is known."""
    return np.r_[reach, np.quantile(source.truth, [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2])]


def _on_source_rows(grounds: Grounds) -> Assessment:
    """The target's values may lie higher than the source's, or spread more. That may be true, or a
    fault of the bridge. No label can tell, so the interval allows for both."""
    source, normal = grounds.source, ndtri((1 + COVERAGE) / 2)
    line = Line(source.calibration.temperature, source.calibration.bias)
    errors, own, theirs = _source_errors(source), line(grounds.typical), line(source.scores)
    offset, scatter = abs(own.mean() - theirs.mean()), np.sqrt(abs(own.var() - theirs.var()))
    reach = offset + np.hypot(half_width(errors.sample, errors.n_independent), normal * scatter)
    of_mean = half_width(source.truth - source.truth.mean(), errors.n_independent)
    facts = {"too_far": bool(reach > of_mean and offset + normal * scatter > FAR * of_mean)}
    if not grounds.sound:  # the values may then be unrelated to the truth
        reach = max(reach, offset + np.hypot(of_mean, normal * own.std()))
    return Assessment(line, _cutoffs(reach, source), None, None, facts)


def assess(grounds: Grounds, unit: float) -> Assessment:
    """`unit` is the size of one step of the targets, in the label's own unit."""
    source, check = grounds.source, grounds.target
    if check is None:
        return _on_source_rows(grounds)
    telling = _telling(source, check)

    def in_turn(others: BoolArray, own: BoolArray) -> FloatArray:
        rows = others & telling if (others & telling).any() else others
        return _line(source, check, rows)(check.scores[own])

    predicted = check.evidence.in_turns(in_turn)
    kinds = _errors(source, check, predicted, telling)
    return Assessment(
        _line(source, check, telling),
        _cutoffs(_reach(kinds), source),
        predicted,
        _estimate(kinds, grounds.n_predicted, unit) if check.like_target else None,
        {"labels_overrule": _contradicted(source, check, check.own)},
        None if telling.all() else telling,
    )
