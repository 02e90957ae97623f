"""From held-out scores to the target's class shares, and so to its calibration."""

from typing import Any, NamedTuple

import numpy as np

from dtl.constants import LEAST_WEIGHT, MATERIAL, PRIOR_ROWS, SIGNIFICANCE
from dtl.evidence import Origin
from dtl.numerics.arrays import FloatArray
from dtl.tasks.classes.calibration import Softmax, calibrate, log_like
from dtl.tasks.classes.shares import MeanTest, could_be_drawn_from
from dtl.tasks.estimate import effective_rows
from dtl.tasks.task import Calibrated, Samples, SourceCheck

NO_CUTOFFS = np.zeros(0)


class _Shares(NamedTuple):
    values: FloatArray
    calibration: Softmax  # which has the right temperature
    against: FloatArray  # the shares that they were compared with
    p_value: float
    remixed: bool  # whether the known rows hold the classes in other shares


def _shift_from_source(check: SourceCheck, scores: FloatArray) -> MeanTest:
    """Return the test of the source's mean probabilities against those of these scores.

    The source's own mix of classes is known. So its groups lower the number of rows only as far as
    their probabilities agree within a class, by Kish's design effect.
    """
    known, truth = check.calibration(check.scores), check.truth
    residuals = known - truth @ (truth.T @ known / truth.sum(axis=0).clip(1e-9)[:, None])
    owners, sums = np.unique(check.evidence.groups, return_inverse=True)[1], np.zeros(known.shape)
    np.add.at(sums, owners, residuals)
    effect = max(np.square(sums).sum() / (np.square(residuals).sum() or 1), 1)
    return MeanTest.of(known, np.ones(len(known)), len(known) / effect, check.calibration(scores))


def carried(check: SourceCheck, scores: FloatArray, retention: float) -> Softmax:
    """Return the source's calibration, adapted to unlabelled rows that have these scores.

    The class shares are estimated anew by EM only if the link loses almost no skill, as EM would
    mistake any other shift in the scores for a change of shares. Otherwise the bias moves, as far
    as the scores have shrunk, to one under which average scores give even probabilities. A class
    that only the target's labels have gets the mean bias.
    """
    temperature, bias = check.calibration.temperature, check.calibration.bias
    if retention < 1 - LEAST_WEIGHT:
        usual = check.truth.mean(axis=0)
        own, theirs = (np.square(each - usual).mean() for each in (scores, check.scores))
        faded = 1 - min(np.sqrt(own / (theirs or 1)), 1)
        bias = (1 - faded) * bias - faded * temperature * log_like(usual)
    else:
        usual = check.calibration(check.scores).mean(axis=0)
        factors = _shift_from_source(check, scores).factors(usual, check.calibration(scores))
        bias = bias + np.log(factors)
    is_known = check.evidence.labels.present
    return Softmax(temperature, np.where(is_known, bias, bias[is_known].mean()))


def _by_known_rows(samples: Samples, start: Softmax, expected: FloatArray) -> _Shares:
    """Return the class shares of the rows to be predicted, estimated from the known rows.

    If the known rows' scores show that they were not drawn at random, EM corrects their shares.
    """
    scores, evidence, typical = samples.scores, samples.known, samples.typical
    truth, weights, usual = evidence.truth, evidence.weights, start.temperature
    n_rows, theirs = effective_rows(evidence.groups, weights), weights @ truth / weights.sum()
    shift = MeanTest.of(start(scores), weights, n_rows, start(typical))
    steadied = (n_rows * theirs + expected) / (n_rows + 1)
    if shift.found:
        fitted = calibrate(scores, truth, scores, steadied, weights, usual)
        shares = steadied * shift.factors(steadied, fitted(typical))
        prior_rows = PRIOR_ROWS * len(shares)
        shares += (1 - samples.fitted) * prior_rows / (prior_rows + n_rows) * (expected - shares)
    else:
        prior = expected if could_be_drawn_from(expected, theirs, n_rows) else steadied
        fitted = calibrate(scores, truth, typical, prior, weights, usual)
        shares = fitted(typical).mean(axis=0)
    # Rows that differ from the known ones in other ways would be mistaken for a change of shares.
    shares = expected + evidence.reach**2 * (shares - expected)
    return _Shares(shares, fitted, theirs, shift.p_value, shift.found)


def _facts(shares: _Shares, against: str, compared: bool) -> dict[str, Any]:
    """Return what the summary says of the shift in the class shares."""
    distance = float(np.abs(shares.values - shares.against).sum() / 2) if compared else 0.0
    found = {"against": against, "p_value": shares.p_value, "distance": distance}
    return {"shift": found | {"material": distance > MATERIAL}}


def calibrated(samples: Samples) -> Calibrated:
    """Return the calibration for the rows to be predicted.

    A given `prior` replaces the estimated shares, and a class that cannot occur gets no
    probability. The known rows are reweighted to the same shares, so that their errors speak for
    the target.
    """
    source, typical, evidence = samples.source, samples.typical, samples.known
    # The labels have moved the scores already, which must not be mistaken for a change of shares.
    start = carried(source, samples.without_labels, samples.retention)
    usual = source.truth.mean(axis=0)
    expected = samples.fitted * usual + (1 - samples.fitted) * start(typical).mean(axis=0)
    if evidence.weights.any():
        found = _by_known_rows(samples, start, expected)
        own = (evidence.origins[evidence.weights > 0] == Origin.LABEL).all()
        facts = _facts(found, "labels" if own else "pairs", found.remixed)
    else:
        p_value = _shift_from_source(source, samples.without_labels).p_value
        found = _Shares(expected, start, usual, p_value, remixed=False)
        facts = _facts(found, "source", compared=found.p_value <= SIGNIFICANCE)
    calibration = found.calibration.matching(typical, found.values)
    if samples.given_prior is not None:
        calibration = calibration.matching(samples.everyone, samples.given_prior)
    calibration = calibration.among(samples.possible)
    shares, truth, weights = calibration(typical).mean(axis=0), evidence.truth, evidence.weights
    if not (found.remixed or samples.given_prior is not None or not samples.possible.all()):
        return Calibrated(calibration, NO_CUTOFFS, facts, truth, weights, evidence.reach)
    moved = truth * shares / found.against.clip(1e-9)
    masses, reach = moved.sum(axis=1), shares[weights @ truth >= 1 / 2].sum()
    truth = moved / masses.clip(1e-30)[:, None]
    return Calibrated(
        calibration, NO_CUTOFFS, facts, truth, weights * masses, min(evidence.reach, reach)
    )
