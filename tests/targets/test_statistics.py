"""The tasks' own mathematics, against scikit-learn and against simulation."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import rankdata
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import f1_score
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from dtl.evidence import Evidence, Origin
from dtl.judge.estimate import Alternatives, assess
from dtl.labels import Labels
from dtl.learners.maths import ridges
from dtl.learners.maths.learner import Training
from dtl.numerics.kernels import kernel_among
from dtl.numerics.shuffles import shuffle_test
from dtl.settings.sizes import Sizes
from dtl.tasks.estimate import sampled
from dtl.tasks.number.assessment import half_width
from dtl.tasks.number.line import fit_line
from dtl.tasks.number.task import Number
from dtl.tasks.tags.calibration import fit_curves, log_like
from dtl.tasks.tags.f1 import best_threshold, f1_errors, micro_f1
from dtl.tasks.task import Samples, SourceCheck


def evidence_of(targets, certain=True):
    rows = np.arange(len(targets))
    return Evidence.plain(Labels(rows, targets, np.full(len(rows), certain)), rows, rows % 5, rows)


@pytest.mark.parametrize("width", [5, 40])
def test_the_straight_fit_is_a_ridge_and_its_held_out_scores_are_refits(monkeypatch, width):
    monkeypatch.setattr(ridges, "LINEAR_PENALTIES", [1e-7])
    rng = np.random.default_rng(0)
    X, y = rng.normal(3, size=(20, width)).astype("f"), rng.normal(size=(20, 1))
    fit = ridges.LinearRidge("").fit(Training(X, evidence_of(y), Sizes(), 0))
    ridge, X, new = Ridge(20e-7 * X.var(axis=0).mean()), X.astype(float), X + 1
    refits = cross_val_predict(ridge, X, y[:, 0], cv=LeaveOneOut())
    np.testing.assert_allclose(fit.held_out[:, 0], refits, atol=1e-5)
    expected = ridge.fit(X, y[:, 0]).predict(new)
    np.testing.assert_allclose((fit.predictor(new) + fit.bias)[:, 0], expected, atol=1e-5)


def test_the_line_is_least_squares_on_many_rows_and_never_falls():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(5000, 1))
    y = rng.normal(2 * x + 1)
    line = fit_line(x, y)
    assert [line.temperature, *line.bias] == pytest.approx(np.polyfit(x[:, 0], y[:, 0], 1), 0.01)
    assert fit_line(x, -y).temperature == 0


@pytest.mark.parametrize("n_rows", [4, 12, 100])
@pytest.mark.parametrize("freedom", [2, 1000], ids=["heavy tails", "normal"])
def test_the_half_width_holds_nine_new_errors_in_ten(n_rows, freedom):
    errors = np.random.default_rng(0).standard_t(freedom, (600, n_rows + 20))
    inside = [np.abs(row[n_rows:]) <= half_width(row[:n_rows]) for row in errors]
    assert 0.85 <= np.mean(inside) <= 0.94


@pytest.mark.parametrize("shared", [0, 0.5, 0.95], ids=["apart", "partly alike", "alike"])
def test_intervals_from_guesses_hold_however_the_two_sides_err(shared):
    """Where they err alike, the two sides agree almost exactly and are both wrong."""
    rng, task = np.random.default_rng(0), Number()
    y, common, left, right = rng.normal(size=(4, 3000, 1))
    theirs, own = (
        (y + 0.6 * (shared**0.5 * common + (1 - shared) ** 0.5 * noise)) / 1.36
        for noise in (left, right)
    )
    source = SourceCheck.of(task, theirs[:1000], evidence_of(y[:1000]), np.zeros(1))
    pairs, new = slice(1000, 1300), slice(1300, None)
    evidence = replace(evidence_of(theirs[pairs], False), origins=np.full(300, Origin.PAIR))
    samples = Samples(
        source=source,
        known=evidence,
        scores=own[pairs],
        typical=own[new],
        without_labels=own[new],
        everyone=own,
        retention=1,
        fitted=1,
        err_alike=False,
        possible=np.ones(1, bool),
        given_prior=None,
    )
    alternatives = Alternatives(np.ones(1), own[None, new], own[new], [None], 1.0, True)
    found, _, error, *_ = assess(task, samples, alternatives)
    errors, (_, low, high) = (
        np.abs(found.calibration(own[new]) - y[new]),
        task.scale.interval(error, 1700),
    )
    assert 0.89 <= np.mean(errors <= found.cutoffs[0]) <= 0.99
    assert low <= np.mean(errors**2) <= high


def test_the_kernel_on_a_number_follows_the_distance_between_ranks():
    y = np.random.default_rng(0).standard_cauchy((320, 1))
    marks, ranks, centre = Number().indicators(y).marks, rankdata(y), np.eye(320) - 1 / 320
    kernels = marks @ marks.T, -np.abs(ranks[:, None] - ranks)
    assert np.corrcoef([(centre @ K @ centre).ravel() for K in kernels])[0, 1] > 0.99


def drawn_tags(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    scores = rng.uniform(-0.1, 0.9, (n_rows, 3))
    chances = expit(log_like(scores) * [0.7, 1, 1.5] + [0, -1, 0.5])
    return scores, chances, (rng.random(chances.shape) < chances).astype(float)


def test_on_many_rows_each_curve_is_a_logistic_regression():
    scores, _, truth = drawn_tags(6000)
    found = fit_curves(scores, truth, truth.mean(axis=0))(scores)
    for own, z, y in zip(found.T, log_like(scores).T, truth.T, strict=True):
        expected = LogisticRegression(C=1e9).fit(z[:, None], y).predict_proba(z[:, None])[:, 1]
        np.testing.assert_allclose(own, expected, atol=0.01)


def test_a_tag_that_no_held_out_row_has_stays_rare_and_still_ranks():
    scores, _, truth = drawn_tags(200)
    truth[:, 0] = 0
    found = fit_curves(scores, truth, np.array([0.002, 0.2, 0.5]))(scores)[:, 0]
    assert 0.0002 < found.mean() < 0.01
    assert np.array_equal(np.argsort(found), np.argsort(scores[:, 0]))


def test_the_threshold_is_as_good_as_a_search_finds():
    _, chances, truth = drawn_tags(3000)
    searched = [f1_score(truth, chances >= t, average="micro") for t in np.arange(0.1, 0.8, 0.05)]
    given = chances >= best_threshold(chances, truth)
    assert micro_f1(given, truth) == pytest.approx(f1_score(truth, given, average="micro"))
    assert micro_f1(given, truth) > max(searched) - 0.004


@pytest.mark.parametrize("copies", [1, 4])
def test_the_variance_of_f1_is_that_between_samples_even_of_repeated_rows(copies):
    readings = []
    for seed in range(300):
        _, chances, truth = (each.repeat(copies, axis=0) for each in drawn_tags(100, seed))
        groups = np.arange(100).repeat(copies)
        readings.append(sampled(f1_errors(chances > 0.35, truth), groups, np.ones(len(groups))))
    values, variances = np.transpose(readings)
    assert variances.mean() == pytest.approx(values.var(), rel=0.25)


def test_pairs_pass_where_the_number_lies_in_a_faint_direction():
    rng = np.random.default_rng(0)
    amounts = rng.normal(size=(30, 4))
    X = rng.normal(amounts * [0.02, 1, 1, 1] @ rng.normal(size=(4, 40)), 0.002)
    kernels, y = [kernel_among(X)], amounts[:, :1]
    assert shuffle_test(kernels, y, 0).p_value > 0.05
    assert shuffle_test(kernels, y, 0, X).p_value == 0.002
    shuffled = [shuffle_test(kernels, rng.permutation(y), seed, X).p_value for seed in range(40)]
    assert 0.35 < np.mean(shuffled) < 0.65
