"""The confidence above which a class can be accepted without review, at a given precision."""

from bisect import bisect_left
from functools import cache

import numpy as np

from dtl.constants import ROW_COVERAGE, Z
from dtl.numerics.arrays import BoolArray, FloatArray, IntArray
from dtl.tasks.classes.decision import decided_with_confidence
from dtl.tasks.estimate import Estimate, group_totals

NEVER = 2.0  # a threshold that no confidence reaches
STEPS = 50  # of the stakes that are averaged over, and of the thresholds that are tried
STAKES = np.linspace(0, 1, 2 * STEPS + 1)[1::2]  # the middle of each step


def running_precision(confidence: FloatArray, right: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the confidences, highest first, and the precision of the rows down to each."""
    order = np.argsort(-confidence, kind="stable")
    return confidence[order], np.cumsum(right[order]) / np.arange(1, len(order) + 1)


def _last_of_equals(falling: FloatArray) -> BoolArray:
    """Mark the last of each run of ties, as a threshold takes all tied rows or none of them."""
    return np.r_[falling[1:] < falling[:-1], True][: len(falling)]


def expected_threshold(asked: float, confidence: FloatArray, chances: FloatArray) -> float:
    """Return the lowest confidence at which the expected precision reaches `asked`, or NEVER.

    The expected precision is the mean of the accepted rows' `chances` of being right.
    """
    confidence, expected = running_precision(confidence, chances)
    return float(confidence[(expected >= asked) & _last_of_equals(confidence)].min(initial=NEVER))


def _has_paid(log_wealths: FloatArray) -> bool:
    """Return whether the wealth, averaged over the stakes, is enough for the guarantee."""
    return bool(np.logaddexp.reduce(log_wealths) >= np.log(STEPS / (1 - ROW_COVERAGE)))


def thresholds_by_estimate(
    asked: float, probabilities: FloatArray, costs: FloatArray, error: Estimate, basis: str
) -> FloatArray:
    """Return a threshold for each predicted class, at which the expected precision is `asked`.

    For safety, each row's odds of error are raised as if the estimated `error` were one standard
    error too low. Half of that is enough when the `basis` is agreement with a source model, as that
    model errs too.
    """
    said, confidence = decided_with_confidence(probabilities, costs)
    doubt = (error.high - error.value) / Z / (2 if basis == "agreement" else 1)
    usual, worst = np.clip([error.value, error.value + doubt], 1e-6, 1 - 1e-6)
    odds = (1 - confidence) * worst / (1 - worst) * (1 - usual) / usual
    chances, classes = confidence / (confidence + odds), range(probabilities.shape[1])
    return np.array(
        [expected_threshold(asked, confidence[said == k], chances[said == k]) for k in classes]
    )


def _shows_precision(asked: float, right: BoolArray, groups: IntArray, weights: FloatArray) -> bool:
    """Return whether a bet that the rows are right more often than `asked` has paid tenfold.

    A share of the wealth is staked on each group, and the wealth is averaged over all such shares
    (Waudby-Smith and Ramdas 2023). If the precision is too low, then by Ville's inequality at most
    one sheet in ten ever gets there, however often its owner looks.
    """
    worst_loss = asked * group_totals(weights, groups).max()
    gains = group_totals(weights * (right - asked), groups) / worst_loss
    gains, counts = np.unique(gains, return_counts=True)
    return _has_paid(np.log1p(np.outer(STAKES, gains)) @ counts)


@cache
def rows_to_certify(asked: float) -> int:
    """Return the fewest rows of one predicted class that certify the precision, if all right."""
    growth = np.log1p(STAKES * (1 - asked) / asked)
    return bisect_left(range(2**40), True, key=lambda n_rows: _has_paid(n_rows * growth))


def certified_threshold(
    asked: float, confidence: FloatArray, right: BoolArray, groups: IntArray, weights: FloatArray
) -> float:
    """Return the lowest confidence down to which the sampled rows show the precision, or NEVER.

    This is Learn-then-Test (Angelopoulos et al. 2021): the threshold falls until a test fails, so
    the level holds however many are tried. The first test decides whether there is any threshold,
    and should have many rows, but sure ones. So it takes the geometric mean of the fewest rows that
    could pass and of all the rows, which does not depend on the labels.
    """

    def passes(threshold: float, outcomes: BoolArray) -> bool:
        rows = confidence >= threshold
        return _shows_precision(asked, outcomes[rows], groups[rows], weights[rows])

    falling, faultless, found = -np.sort(-confidence), np.ones(len(right), bool), NEVER
    fewest = 1 + bisect_left(falling, True, key=lambda each: passes(each, faultless))
    if fewest > len(falling):
        return NEVER
    counts = np.ceil(np.linspace(np.sqrt(fewest * len(falling)), len(falling), STEPS)).astype(int)
    for threshold in np.unique(falling[counts - 1])[::-1]:
        if not passes(threshold, right):
            break
        found = float(threshold)
    return found
