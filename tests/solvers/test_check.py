"""What a check on true labels says, against textbook intervals and simulation."""

import numpy as np
import pytest
from scipy.stats import binomtest

from dtl.numerics.two_samples import standing
from dtl.tasks.classes.task import Classes
from dtl.validation.judge.acceptance import NEVER, certified_threshold, rows_to_certify
from dtl.validation.judge.check import Check

TASK = Classes(("a", "b"))


def drawn(rng, n_rows, honesty=1.0):
    """Return probabilities and labels. With no honesty, a row's confidence says nothing."""
    confidence = 0.5 + 0.5 * rng.beta(0.5, 0.3, n_rows)
    right = rng.random(n_rows) < honesty * confidence + (1 - honesty) * 0.6
    return np.c_[confidence, 1 - confidence], np.eye(2)[1 - right]


def wilson(truth):
    return binomtest(int(truth[:, 1].sum()), len(truth)).proportion_ci(method="wilson")


def test_equally_sure_rows_get_wilsons_interval():
    predicted, truth = np.tile([0.8, 0.2], (40, 1)), np.eye(2)[[0] * 31 + [1] * 9]
    assert Check.of(TASK, predicted, truth, predicted, None).error[1:] == pytest.approx(
        wilson(truth)
    )


@pytest.mark.parametrize("honesty", [0, 1])
def test_the_interval_covers_whatever_the_confidence_and_is_narrower_where_it_is_true(honesty):
    rng, covered, widths = np.random.default_rng(0), 0, []
    for _ in range(400):
        predicted, truth = drawn(rng, 3000, honesty)
        _, low, high = Check.of(TASK, predicted[:80], truth[:80], predicted, None).error
        covered += low <= truth[:, 1].mean() <= high
        widths.append((high - low) / np.diff(wilson(truth[:80]))[0])
    assert covered >= 368  # 95% does worse 5 times in 1,000
    assert np.mean(widths) < (0.95 if honesty else 1.005)


def test_it_says_how_many_more_rows_would_settle_the_question():
    predicted, truth = np.tile([0.8, 0.2], (20, 1)), np.eye(2)[[0] * 15 + [1] * 5]
    check = Check.of(TASK, predicted, truth, predicted, None)
    more = check.rows_to_settle(TASK, 0.375)
    assert wilson(np.tile(truth, (1 + -(-more // 20), 1))).high < 0.375 < wilson(truth).high
    assert check.rows_to_settle(TASK, 0.9) == 0 and check.rows_to_settle(TASK, 0.25) is None


def test_28_right_of_30_do_not_back_95_percent():
    confidence = np.linspace(1, 0.9, 30)
    assert certified_threshold(0.95, confidence, np.arange(30) < 28) == NEVER
    needed = rows_to_certify(0.95)
    assert 0.95**needed <= 0.1 < 0.95 ** (needed - 1)
    assert certified_threshold(0.95, np.linspace(1, 0.9, needed), np.ones(needed, bool)) == 0.9


def test_a_certified_threshold_falls_short_at_most_one_time_in_ten():
    rng, short, accepted = np.random.default_rng(0), 0, []
    for _ in range(300):
        predicted, truth = drawn(rng, 5000, honesty=0.9)
        threshold = certified_threshold(0.9, predicted[:150, 0], truth[:150, 0] > 0)
        accepted.append((rows := predicted[:, 0] >= threshold).mean())
        short += rows.any() and truth[rows, 0].mean() < 0.9
    assert short <= 30 and np.mean(accepted) > 0.1


@pytest.mark.parametrize("apart", [0, 0.4])
def test_the_reach_is_the_share_of_the_others_that_are_like_the_known_rows(apart):
    signs = np.random.default_rng(0).normal(size=(2, 900))
    signs[:, 300 : 300 + int(600 * apart)] += 10
    assert standing(*signs, 300, 300).reach == pytest.approx(1 - apart, abs=0.06)
