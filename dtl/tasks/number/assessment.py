"""From held-out scores to the target's line and intervals. docs/numbers.md explains them."""

import numpy as np
from scipy.special import stdtrit

from dtl.constants import ROW_COVERAGE, Z
from dtl.numerics.arrays import FloatArray
from dtl.numerics.kernels import correlation, skill
from dtl.tasks.estimate import Errors, Measurement, Square
from dtl.tasks.number.line import Line
from dtl.tasks.number.widths import growth_of_errors
from dtl.tasks.task import Calibrated, Guesses, Samples, SourceCheck

LEAST_LEFT = 1 / 3  # the share of squared error left if two equal models err independently


def _most_stretch(source: SourceCheck, scores: FloatArray, guesses: FloatArray) -> float:
    """Return the largest factor by which a fit to a source model's guesses may vary too little.

    A guess is shrunk towards the mean, to the share of the variance that its model explains. A fit
    to guesses is shrunk again if the two domains err independently, but not if they err alike. The
    target is assumed to be no more informative than the source, and the factor is at most 2.
    """
    return 1 / max(skill(source.predicted, source.truth), correlation(scores, guesses), 1 / 2)


def _line(samples: Samples) -> Line:
    """Return the map from scores to values. The posterior has fitted their slope and level already.

    Only the share of the scores that was fitted to guesses is stretched. Its factor is the
    geometric mean of 1 and `_most_stretch`.
    """
    known, line = samples.known, Line(1.0, np.zeros(1))
    if (guessed := (known.weights > 0) & ~known.certain).sum() < 2:
        return line
    most = _most_stretch(samples.source, samples.scores[guessed], known.truth[guessed])
    share = known.weights[guessed].sum() / known.weights.sum()
    mean = float(np.average(known.truth[:, 0], weights=known.weights))
    return line.stretched(most ** (share / 2), mean)


def calibrated(samples: Samples) -> Calibrated:
    """Return the line, with the cutoffs (half-width, lowest, highest, growth of the errors).

    The first and last are 0 until `finished` sets them. The other two are quantiles of the source's
    labels, which an unsupported row's interval must cover.
    """
    ends = np.quantile(samples.source.truth, [(1 - ROW_COVERAGE) / 2, (1 + ROW_COVERAGE) / 2])
    evidence, cutoffs = samples.known, np.r_[0, ends, 0]
    return Calibrated(_line(samples), cutoffs, {}, evidence.truth, evidence.weights, evidence.reach)


def through_guesses(
    measurement: Measurement, guesses: Guesses, source: SourceCheck, cutoffs: FloatArray
) -> Measurement:
    """Return the error against the truth: that against the guesses, plus the source model's own.

    The target's rows may hold information that the source's lack, which lowers that sum. Only true
    labels can tell. So the result is the geometric mean of the sum and its lowered value, and its
    interval covers both.
    """
    own, said = guesses.predicted, guesses.said
    errors, groups = np.square(source.predicted - source.truth)[:, 0], source.evidence.groups
    theirs = Square().measured(Errors.plain(errors), groups, np.ones(len(groups)))
    together = max(
        float(guesses.mean((own - guesses.mean(own)) * (said - guesses.mean(said)))[0]), 0
    )
    most = measurement.value + theirs.value or 1e-30
    left = max(1 - 2 * together * (_most_stretch(source, own, said) - 1) / most, LEAST_LEFT)
    doubt = np.sqrt(measurement.variance + theirs.variance) / most - np.log(left) / 2 / Z
    return Measurement(value := float(most * np.sqrt(left)), float(doubt * value) ** 2)


def half_width(gaps: FloatArray) -> float:
    """Return the half-width that covers a new row's error with probability ROW_COVERAGE.

    It is the conformal quantile of the residuals `gaps`. If they are too few to have one, it is
    Student's quantile for normal errors, or the largest residual if that is more.
    """
    if (level := ROW_COVERAGE * (len(gaps) + 1) / len(gaps)) <= 1:
        return float(np.quantile(np.abs(gaps), level))
    normal = stdtrit(len(gaps), (1 + ROW_COVERAGE) / 2) * np.sqrt(np.square(gaps).mean())
    return float(max(normal, np.abs(gaps).max()))


def finished(
    found: Calibrated, error: Measurement, samples: Samples, gaps: FloatArray
) -> Calibrated:
    """Return `found` with the intervals' half-width, and its growth as fitted on the source.

    The residuals `gaps` give the ratio of the half-width to the root mean squared error. That ratio
    is applied to the estimated `error` plus one standard error.
    """
    shape = half_width(gaps) / (np.sqrt(np.square(gaps).mean()) or 1)
    reach = (shape or Z) * np.sqrt(error.value + np.sqrt(error.variance))
    source, ends = samples.source, found.cutoffs[1:3]
    growth = growth_of_errors(source.predicted, source.truth, ends)
    return found._replace(cutoffs=np.r_[reach, ends, growth])
