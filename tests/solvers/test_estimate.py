"""The estimate of accuracy, the class shares and the groups, on made-up scores."""

import numpy as np
import pytest
from scipy.special import softmax

from dtl.numerics.twins import twin_groups
from dtl.tasks.classes.accuracy import through_guesses
from dtl.tasks.classes.shares import MeanTest
from dtl.tasks.estimate import Errors, Measurement, Share
from dtl.tasks.task import Guesses

MANY = 10**12  # predicted rows, which then add no doubt of their own
SAID, TRUTH = np.eye(2)[[0] * 50], np.eye(2)[[0] * 40 + [1] * 10]
SHARE = Share()


def from_labels(predicted, truth, groups):
    errors = Errors.plain(1 - truth[np.arange(len(truth)), predicted.argmax(axis=1)])
    return SHARE.measured(errors, groups, np.ones(len(groups)))


def from_agreement(predicted, said, groups, alike):
    guesses = Guesses(predicted, said, np.ones(len(groups)), alike)
    return through_guesses(
        from_labels(predicted, said, groups).variance, guesses, predicted.argmax(1)
    )


def posteriors(rng, classes, gap, shares):
    """The exact probabilities of rows drawn from unit Gaussians, one on each axis."""
    rows = gap * np.eye(len(shares))[classes] + rng.normal(size=(len(classes), len(shares)))
    return softmax(gap * rows + np.log(shares), axis=1)


def test_true_labels_give_jeffreys_mean_and_agresti_and_coulls_width():
    value, low, high = SHARE.interval(from_labels(SAID, TRUTH, np.arange(50)), MANY)
    size = 50 + 1.96**2
    share = (40 + 1.96**2 / 2) / size
    assert value == pytest.approx(10.5 / 51)
    assert high - low == pytest.approx(2 * 1.96 * np.sqrt(share * (1 - share) / size), 1e-4)


def test_copies_of_a_row_count_once():
    copied = (each.repeat(3, axis=0) for each in (SAID, TRUTH, np.arange(50)))
    assert from_labels(*copied) == pytest.approx(from_labels(SAID, TRUTH, np.arange(50)))


def test_measurements_are_weighed_by_precision_unless_they_contradict_the_first():
    first = Measurement(0.8, 0.001)
    assert SHARE.combined([first, Measurement(0.84, 0.003)]) == pytest.approx((0.81, 0.00075))
    assert SHARE.combined([first, Measurement(0.95, 1e-6)]) == first


@pytest.mark.parametrize("n_classes", [2, 10])
@pytest.mark.parametrize(("source", "target"), [(1.5, 3), (2, 2), (3, 1.5)])
def test_agreement_gives_the_accuracy_where_the_sides_err_apart(n_classes, source, target):
    rng, shares = np.random.default_rng(0), np.full(n_classes, 1 / n_classes)
    truth = rng.integers(n_classes, size=4000)
    said, predicted = (posteriors(rng, truth, gap, shares) for gap in (source, target))
    measurement = from_agreement(predicted, said, np.arange(4000), alike=False)
    assert measurement.value == pytest.approx(np.mean(predicted.argmax(axis=1) != truth), abs=0.02)


@pytest.mark.parametrize("n_classes", [2, 10])
@pytest.mark.parametrize("gap", [1.5, 3])
def test_the_interval_reaches_the_accuracy_of_a_target_that_copies_the_source(n_classes, gap):
    rng, shares = np.random.default_rng(0), np.full(n_classes, 1 / n_classes)
    truth = rng.integers(n_classes, size=4000)
    said = posteriors(rng, truth, gap, shares)
    _, low, high = SHARE.interval(from_agreement(said, said, np.arange(4000), alike=True), 4000)
    assert (
        low <= 1 - said.max(axis=1).mean() <= high
    )  # exact probabilities give the expected accuracy


def test_rows_that_share_a_source_row_share_its_doubt():
    classes, rng = np.arange(300) % 3, np.random.default_rng(0)
    predicted, said = np.eye(3)[classes], 0.1 + 0.7 * np.eye(3)[classes]
    apart = said + 1e-9 * rng.random(said.shape)
    shared, own = (from_agreement(predicted, each, np.arange(300), False) for each in (said, apart))
    assert shared.variance - own.variance == pytest.approx(0.8 * 0.2 / 3, rel=0.02)


def shift_towards(shares, seed):
    rng, usual = np.random.default_rng(seed), np.array([0.6, 0.3, 0.08, 0.02])
    known, others = (
        posteriors(rng, rng.choice(4, rows, p=each), 2.5, usual)
        for rows, each in ((300, usual), (2000, usual if shares is None else shares))
    )
    shift, base = MeanTest.of(known, np.ones(300), 300, others), known.mean(axis=0)
    return base, shift.factors(base, others)


def test_a_shift_of_the_class_shares_is_measured():
    base, factors = shift_towards([0.1, 0.2, 0.7, 0], seed=0)
    np.testing.assert_allclose(base * factors, [0.1, 0.2, 0.7, 0], atol=0.04)


def test_unshifted_rows_are_left_alone_at_the_tests_level():
    moved = sum((shift_towards(None, seed)[1] != 1).any() for seed in range(100))
    assert moved <= 4  # a test at 1% does worse 3 times in 1,000


def test_near_copies_form_groups_and_tight_classes_do_not():
    rng = np.random.default_rng(0)
    rows, others = rng.normal(size=(2, 60, 8))
    groups, _ = twin_groups([(rng.normal(rows.repeat(3, axis=0), 0.02), others)], 3)
    np.testing.assert_array_equal(groups, np.arange(0, 180, 3).repeat(3))
    centres = 100 * np.eye(8)[np.arange(60) % 3]
    groups, _ = twin_groups([(centres + rows, centres + others)], 3)
    assert len(np.unique(groups)) > 55


def test_one_tight_class_among_loose_ones_is_no_group():
    rows = np.random.default_rng(0).normal(size=(150, 8))
    rows[:50] = 5 + rows[:50] / 100
    assert len(np.unique(twin_groups([(rows, rows[:0])], 3)[0])) == 150
