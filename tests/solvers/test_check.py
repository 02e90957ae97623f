"""What a check on true labels says, against textbook tests and simulated sheets.

A rate's bound is what the promised rate falls short of about once in a hundred such tests.
"""

import numpy as np
import pytest
from scipy.stats import binomtest

from benchmarks import sheets
from dtl.judge.acceptance import NEVER, certified_threshold, rows_to_certify
from dtl.judge.bounds import error_interval, p_value_of_gain
from dtl.judge.comparison import Shown, compare_with_constant
from dtl.judge.draw import continued, first_draw, random_order
from dtl.judge.recalibration import adjusted, adjusted_model
from dtl.numerics.two_samples import standing
from dtl.tasks.classes.task import Classes
from dtl.tasks.estimate import Errors
from dtl.tasks.number.task import Number

TASK, NONE = Classes(("a", "b")), np.zeros(0)


def alone(n_rows):
    """Return the groups and the weights of a simple random sample."""
    return np.arange(n_rows), np.ones(n_rows)


def compared(said, true, groups=None, weights=None):
    own = alone(len(said))
    sample = own[0] if groups is None else groups, own[1] if weights is None else weights
    truth = np.eye(2)[true] if np.ndim(true) == 1 else true
    return compare_with_constant(TASK, np.eye(2)[said], truth, NONE, *sample)


@pytest.mark.parametrize(("wrong", "n_rows"), [(0, 1), (0, 10), (9, 40), (100, 100), (3, 2000)])
def test_single_rows_get_clopper_and_pearsons_interval(wrong, n_rows):
    errors = Errors.plain(1.0 * (np.arange(n_rows) < wrong))
    exact = binomtest(wrong, n_rows).proportion_ci()
    assert error_interval(errors, *alone(n_rows), 1)[1:] == pytest.approx(exact, abs=0.002)


def test_a_skipped_row_is_right_for_one_end_and_wrong_for_the_other():
    errors = Errors.plain(np.r_[np.ones(4), np.full(6, np.nan), np.zeros(30)])
    ends = binomtest(4, 40).proportion_ci().low, binomtest(10, 40).proportion_ci().high
    assert error_interval(errors, *alone(40), 1) == pytest.approx((4 / 34, *ends), abs=0.002)


def test_the_saddlepoint_agrees_with_drawing_the_weights():
    rng = np.random.default_rng(0)
    gains = rng.lognormal(size=25) - 0.7
    sums = rng.exponential(size=(200_000, 26)) @ np.r_[gains, -5]
    assert p_value_of_gain(gains, 5) == pytest.approx(np.mean(sums <= 0), rel=0.1)


@pytest.mark.parametrize("name", sheets.INTERVAL_CASES)
def test_the_interval_holds(name):
    assert sheets.interval_rates(sheets.INTERVAL_CASES[name], range(40))[0] >= 34 / 40


@pytest.mark.parametrize("name", sheets.GUARANTEE_CASES)
def test_the_guarantee_holds_for_every_class(name):
    case, looks = sheets.GUARANTEE_CASES[name]
    holds, accepts, _ = sheets.guarantee_rates((case, looks[:12]), range(20))
    assert holds >= 14 / 20
    assert accepts >= 0.5 or not name.startswith(("Honest", "98%", "A class", "Groups, 98%"))


def test_the_fewest_rows_certify_only_if_all_are_right_and_of_their_own_groups():
    needed = rows_to_certify(0.95)
    assert 0.95**needed <= 0.1
    confidence, right = np.linspace(1, 0.9, needed), np.ones(needed, bool)
    assert certified_threshold(0.95, confidence, right, *alone(needed)) == 0.9
    assert certified_threshold(0.95, confidence[1:], right[1:], *alone(needed - 1)) == NEVER
    assert certified_threshold(0.95, confidence, np.arange(needed) > 0, *alone(needed)) == NEVER
    assert (
        certified_threshold(0.95, confidence, right, np.arange(needed) // 2, 1.0 * right) == NEVER
    )


def test_a_batch_that_is_shown_to_fail_and_one_that_was_never_met_accept_nothing():
    target = sheets.batched(np.random.default_rng(0), right=(0.995, 0.995, 0.995, 0.3))
    run = sheets.checked(target, order := sheets.order_of(target, 0), 400, 0.9)
    assert run.batches["3"].comparison.shown is Shown.NOT_FAIR
    chosen = run.model.table(run.answers, sheets.IDS[target.batches])["accepted"].to_numpy()
    assert not chosen[target.batches == 3].any() and chosen.mean() > 0.5
    assert run.precision["accepted_share"] == chosen[order[400:]].mean()
    unmet = run.model.table(run.answers, np.full(sheets.ROWS, "new", object))
    assert not unmet["accepted"].to_numpy().any()


@pytest.mark.parametrize(("wins", "losses"), [(1, 0), (5, 0), (6, 0), (7, 1), (8, 1), (13, 4)])
def test_two_classes_get_mcnemars_exact_test(wins, losses):
    said, true = [1] * (wins + losses) + [0] * 30, [1] * wins + [0] * (losses + 30)
    exact = binomtest(wins, wins + losses, alternative="greater").pvalue <= 0.025
    assert (compared(said, true).shown is Shown.BEATS_CONSTANT) == exact


def test_one_row_shows_nothing_and_nor_does_one_group():
    for true in (0, 1):
        shown, more, _ = compared([0], [true])
        assert shown is Shown.TOO_FEW_ROWS and more >= 5  # no sign test passes on under six rows
    values = np.array([[0.0], [1.0], [3.0]])
    exact = compare_with_constant(Number(), values, values, NONE, *alone(3))
    assert exact.shown is Shown.TOO_FEW_ROWS
    far = compare_with_constant(Number(), values[:1] + 9, values[:1], NONE, *alone(1))
    assert far.shown is Shown.TOO_FEW_ROWS
    both = [0, 1] * 20
    assert compared(both, both).shown is Shown.BEATS_CONSTANT
    assert compared(both, both, groups=np.zeros(40, int)).shown is Shown.TOO_FEW_ROWS


def test_weights_skipped_rows_and_probabilities_count():
    said, true = np.array([0, 1] * 50), np.array([0, 1] * 40 + [1, 0] * 10)
    assert compared(said, true).shown is Shown.BEATS_CONSTANT
    assert compared(said, true, weights=1 + 20.0 * (said != true)).shown is Shown.NOT_FAIR
    skipped = np.where(np.arange(100)[:, None] < 30, np.eye(2)[true], np.nan)
    assert compared(said, skipped).shown is Shown.TOO_FEW_ROWS
    assert compared(said, 0.15 + 0.7 * np.eye(2)[said]).shown is Shown.BEATS_CONSTANT
    assert compared(said, np.full((100, 2), 0.5)).shown is Shown.NOT_FAIR


def test_the_rows_that_it_asks_for_settle_the_question():
    said, true = [0, 1] * 5, [0, 1] * 4 + [1, 0]
    shown, more, _ = compared(said, true)
    assert shown is Shown.TOO_FEW_ROWS
    times = 1 + -(-more // 10)
    assert compared(said * times, true * times).shown is Shown.BEATS_CONSTANT
    assert compared(said * (times - 2), true * (times - 2)).shown is Shown.TOO_FEW_ROWS


@pytest.mark.parametrize(
    ("name", "least", "most"),
    [
        ("Two classes, a coin's toss", 0, 4),
        ("61% right, where a constant gets 90%", 0, 0),
        ("Tags, noise", 0, 4),
        ("A number, as good as its mean", 0, 4),
        ("A number, 1% of them wild", 0, 4),
        ("Two classes, 90% right", 30, 40),
        ("Tags, good", 30, 40),
        ("A number, R² .85", 30, 40),
    ],
)
def test_the_comparison_holds_its_level_and_has_power(name, least, most):
    assert least <= 40 * sheets.verdict_rates(sheets.VERDICT_CASES[name], 40, range(40))[0] <= most


@pytest.mark.parametrize("n_rows", [2, 5, 20])
def test_a_few_rows_do_not_condemn_a_fair_number_whose_large_labels_they_miss(n_rows):
    case = sheets.VERDICT_CASES["A lognormal number, just fair"]
    assert sheets.verdict_rates(case, n_rows, range(40))[1] <= 4 / 40


def test_recalibration_brings_confidences_and_intervals_to_the_truth_and_changes_no_answer():
    rng = np.random.default_rng(0)
    cases = sheets.classes(rng, 0.7, (0.4, 0.3, 0.3)), sheets.tags(rng, 1), sheets.number(rng)
    for target in cases:
        run = sheets.checked(target, order := sheets.order_of(target, 0), 400)
        assert (run.answers.values[order[:400]] == target.truth[order[:400]]).all()
        rest, task, cutoffs = order[400:], target.task, run.model.cutoffs
        values, truth = run.answers.values[rest], target.truth[rest]
        before = task.errors(target.predicted[rest], truth, target.cutoffs)
        assert (task.errors(values, truth, cutoffs).amounts == before.amounts).all()
        if task.kind == "number":
            assert np.mean(abs(values - truth) <= cutoffs[0]) == pytest.approx(0.9, abs=0.04)
        else:
            foretold = task.errors(values, values, cutoffs).mean()
            assert foretold == pytest.approx(before.mean(), abs=0.06)


@pytest.mark.parametrize("make", [sheets.classes, sheets.tags])
def test_a_model_is_recalibrated_as_the_answers_are(make):
    model = sheets.plain_model(target := make(np.random.default_rng(0)), 1)
    change, scores = (0.6, 0.3 * (target.task.kind == "tags")), target.predicted
    expected = adjusted(model, model.calibration(scores), *change)
    assert adjusted_model(model, *change).calibration(scores) == pytest.approx(expected)


def test_the_draw_keeps_groups_whole_covers_each_batch_and_lets_added_rows_slot_in():
    ids, groups = sheets.IDS[:3000], np.arange(3000) // 6
    order = random_order(ids, ids[groups], np.zeros(3000, int), 1)
    assert set(np.bincount(groups[first_draw(order, order[:0], groups).listed])) == {0, 6}
    fewer = random_order(ids[:1500], ids[groups[:1500]], np.zeros(1500, int), 1)
    assert (order[order < 1500] == fewer).all()
    assert (continued(order, fewer[:60], np.arange(3000) < 1500) == order).all()
    batches = np.minimum(np.arange(3000) // 30, 3)
    order = random_order(ids, np.full(3000, "", object), batches, 1)
    assert set(batches[order[:4]]) == {0, 1, 2, 3} and np.bincount(batches[order[:100]]).min() > 5


@pytest.mark.parametrize("apart", [0, 0.4])
def test_the_reach_is_the_share_of_the_others_that_are_like_the_known_rows(apart):
    signs = np.random.default_rng(0).normal(size=(2, 900))
    signs[:, 300 : 300 + int(600 * apart)] += 10
    assert standing(*signs, 300, 300).reach == pytest.approx(1 - apart, abs=0.06)
