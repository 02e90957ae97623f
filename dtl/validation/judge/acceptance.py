"""The confidence above which a class can be accepted without review, at a given precision."""

from typing import NamedTuple

import numpy as np
from scipy.special import bdtr

from dtl.constants import ROW_COVERAGE
from dtl.numerics.arrays import BoolArray, FloatArray

NEVER = 2.0  # a threshold that no confidence reaches


class Acceptance(NamedTuple):
    threshold: float
    # "check", "labels", "agreement" or "expectation"; with none, no row is accepted
    backed_by: str | None


def running_precision(confidence: FloatArray, right: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the confidences, highest first, and how right the rows are down to each."""
    order = np.argsort(-confidence, kind="stable")
    return confidence[order], np.cumsum(right[order]) / np.arange(1, len(order) + 1)


def _last_of_equals(falling: FloatArray) -> BoolArray:
    """A threshold takes all rows of one confidence, or none of them."""
    return np.r_[falling[1:] < falling[:-1], True][: len(falling)]


def expected_threshold(asked: float, confidence: FloatArray, chances: FloatArray) -> float:
    """Accept as many rows as average to the precision, by their `chances` of being right."""
    confidence, expected = running_precision(confidence, chances)
    return float(confidence[(expected >= asked) & _last_of_equals(confidence)].min(initial=NEVER))


def rows_to_certify(asked: float) -> int:
    """Return how many accepted rows, all right, show the precision."""
    return int(np.ceil(np.log(1 - ROW_COVERAGE) / np.log(asked)))


def certified_threshold(asked: float, confidence: FloatArray, right: BoolArray) -> float:
    """Learn-then-Test (Angelopoulos et al. 2021): lower the threshold until a binomial test fails.

    The order is fixed beforehand, so the level holds however many are tried. It starts where one
    error can be borne, if the rows reach so far, since a first test that fails ends it.
    """
    confidence, found = running_precision(confidence, right * 1.0)
    counts = np.arange(1, len(found) + 1)
    passes = bdtr(np.round(counts * (1 - found)), counts, 1 - asked) <= 1 - ROW_COVERAGE
    bears_one = bdtr(1, counts, 1 - asked) <= 1 - ROW_COVERAGE
    first = counts[bears_one].min() if bears_one.any() else rows_to_certify(asked)
    tried = (counts >= first) & _last_of_equals(confidence)
    return float(confidence[tried][np.logical_and.accumulate(passes[tried])].min(initial=NEVER))
