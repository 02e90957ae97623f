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

LEAST_LEFT = 1 / 3  # of the sum of squares, where two equally good models err independently


def _most_stretch(source: SourceCheck, scores: FloatArray, guesses: FloatArray) -> float:
    """Return the largest factor by which a fit to a source model's guesses may be too narrow.

    A guess is shrunk towards the mean, by the share of the variance that its model explains.

    What is fitted to guesses is shrunk again, if the two domains err independently; if they err
    alike it is not. Nor is the target taken to know more than the source does.
    """
    return 1 / max(skill(source.predicted, source.truth), correlation(scores, guesses), 1 / 2)


def _line(samples: Samples) -> Line:
    """Return the map from scores to values. The posterior has fitted their slope and level already.

    Only what it fitted to guesses is stretched: by the middle, in ratio, of what they allow.
    """
    known, line = samples.known, Line(1.0, np.zeros(1))
    if (guessed := (known.weights > 0) & ~known.certain).sum() < 2:
        return line
    most = _most_stretch(samples.source, samples.scores[guessed], known.truth[guessed])
    share = known.weights[guessed].sum() / known.weights.sum()
    mean = float(np.average(known.truth[:, 0], weights=known.weights))
    return line.stretched(most ** (share / 2), mean)


def calibrated(samples: Samples) -> Calibrated:
    """Return the line, and four cutoffs: a half-width, two blind ends, and the errors' growth.

    `finished` sets the half-width. The blind ends are for a row of which nothing is known.
    """
    ends = np.quantile(samples.source.truth, [(1 - ROW_COVERAGE) / 2, (1 + ROW_COVERAGE) / 2])
    evidence, cutoffs = samples.known, np.r_[0, ends, 0]
    return Calibrated(_line(samples), cutoffs, {}, evidence.truth, evidence.weights, evidence.reach)


def through_guesses(
    measurement: Measurement, guesses: Guesses, source: SourceCheck, cutoffs: FloatArray
) -> Measurement:
    """Return the error against the truth: that against the guesses, plus the source model's own.

    The target's rows may know what the source's miss, which takes some off the mean square. Only
    true labels can tell, so the result lies half-way, in ratio, and its interval holds both ends.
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
    """Return the size that a new row's error stays within, as often as an interval should hold.

    It is the conformal quantile. Very few rows have none, and get Student's for normal errors.
    """
    if (level := ROW_COVERAGE * (len(gaps) + 1) / len(gaps)) <= 1:
        return float(np.quantile(np.abs(gaps), level))
    normal = stdtrit(len(gaps), (1 + ROW_COVERAGE) / 2) * np.sqrt(np.square(gaps).mean())
    return float(max(normal, np.abs(gaps).max()))


def finished(
    found: Calibrated, error: Measurement, samples: Samples, gaps: FloatArray
) -> Calibrated:
    """Return `found` with the intervals' half-width, and its growth, which the source shows.

    The residuals give the interval its shape. The error, plus a standard error, gives its size.
    """
    shape = half_width(gaps) / (np.sqrt(np.square(gaps).mean()) or 1)
    reach = (shape or Z) * np.sqrt(error.value + np.sqrt(error.variance))
    source, ends = samples.source, found.cutoffs[1:3]
    growth = growth_of_errors(source.predicted, source.truth, ends)
    return found._replace(cutoffs=np.r_[reach, ends, growth])
