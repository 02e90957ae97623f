"""The parts of choosing without target labels: regressions, blends, calibration and tests."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import expm
from scipy.special import softmax
from scipy.stats import kstest
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel

from dtl.evidence import Evidence
from dtl.hypotheses.cooccurrence import translate_weights
from dtl.labels import Labels
from dtl.learners.maths import diffusion_map, ridges
from dtl.learners.maths.learner import Training
from dtl.learners.maths.stacking import stack
from dtl.numerics.ridge import Ridge, kernel_ridge, linear_ridge
from dtl.numerics.shuffles import shuffle_test
from dtl.posterior.information import NOISE, most_informative
from dtl.settings.sizes import Sizes
from dtl.tasks.classes.calibration import calibrate, log_like, matching_bias
from tests import oracles


def evidence_of(Y, n_checked):
    labels, checked = Labels(np.arange(len(Y)), Y, np.ones(len(Y), bool)), np.arange(n_checked)
    return Evidence.plain(labels, checked, folds=checked % 5, groups=checked)


def regression_task(rows, sparse):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 5))
    Y = np.eye(3)[X[:, :3].argmax(axis=1)]
    if sparse:
        X /= np.linalg.norm(X, axis=1, keepdims=True)
    K = X @ X.T if sparse else rbf_kernel(X, gamma=1 / X.var(0).sum())
    return sp.csr_array(X) if sparse else X, Y, K


def ridge(sparse):
    """Return the learner, with 0.5 as its only penalty."""
    return (ridges.SparseRidge if sparse else ridges.KernelRidge)("", penalties=(0.5,))


def blend_weights(held_out, truth, names):
    even, mean = np.full(len(names), 1 / len(names)), truth.mean(axis=0)
    weights = stack(even, held_out - mean, truth - mean, mean, np.ones(len(truth))).weights
    return weights / weights.sum()


GROUPS = {"single rows": np.arange(30), "groups": np.random.default_rng(0).integers(14, size=30)}


@pytest.mark.parametrize("name", GROUPS)
def test_ridge_in_closed_form_equals_a_refit_without_each_group(name):
    """Ten rows are fitted but not checked, and an offset makes the intercept matter."""
    X, Y, *_ = regression_task(40, sparse=False)
    X, checked, groups = X + 2, np.arange(5, 35), GROUPS[name]
    K, everyone = X @ X.T, np.arange(40)
    dual, (primal,) = (
        kernel_ridge(K, Y, 0.5, checked, groups),
        linear_ridge(X, Y, [0.5], checked, groups),
    )
    for solution, inputs in ((dual, K), (primal, X)):
        whole = inputs @ solution.weights + solution.bias
        np.testing.assert_allclose(whole, oracles.ridge(K, Y, 0.5, everyone), atol=1e-9)
        refitted = oracles.ridge_without_groups(K, Y, 0.5, checked, groups)
        np.testing.assert_allclose(solution.held_out, refitted, atol=1e-9)


def test_a_group_that_has_most_rows_is_held_out_with_no_square_of_its_rows():
    rng, rows = np.random.default_rng(0), np.arange(200_000)  # the square is 320 GB
    X, Y = rng.normal(size=(2, len(rows), 2))
    (fit,) = linear_ridge(X, Y, [1e-9], rows, (rows >= 1000).astype(int))
    line = np.linalg.lstsq(np.c_[X[:1000], np.ones(1000)], Y[:1000], rcond=None)[0]
    np.testing.assert_allclose(fit.held_out[1000:], X[1000:] @ line[:2] + line[2], atol=1e-6)


def test_a_group_that_has_all_rows_is_predicted_by_their_mean_alone():
    X, Y, K = regression_task(40, sparse=False)
    rows, groups = np.arange(40), np.zeros(40, int)
    for fit in kernel_ridge(K, Y, 0.5, rows, groups), *linear_ridge(X, Y, [0.5], rows, groups):
        np.testing.assert_allclose(fit.held_out - Y.mean(axis=0), 0, atol=0.01)


def test_a_table_wider_than_it_is_long_gets_the_same_line_with_no_square_of_its_columns():
    rng, rows = np.random.default_rng(0), np.arange(30)
    X, Y = rng.normal(2, size=(30, 200_000)), rng.normal(size=(30, 2))  # the square is 320 GB
    (fit,), K = linear_ridge(X, Y, [1e5], rows, groups := GROUPS["groups"]), X @ X.T
    np.testing.assert_allclose(
        X @ fit.weights + fit.bias, oracles.ridge(K, Y, 1e5, rows), atol=1e-6
    )
    refitted = oracles.ridge_without_groups(K, Y, 1e5, rows, groups)
    np.testing.assert_allclose(fit.held_out, refitted, atol=1e-6)


def test_a_stretched_line_on_one_column_is_least_squares_whatever_the_penalty():
    rng, rows = np.random.default_rng(0), np.arange(30)
    X, Y = rng.normal(2, size=(30, 1)), rng.normal(size=(30, 2))
    (fit,) = linear_ridge(X, Y, [500.0], rows, rows, stretched=True)
    np.testing.assert_allclose([fit.weights[0], fit.bias], np.polyfit(X[:, 0], Y, 1))


def test_a_system_that_is_not_positive_definite_is_refused():
    with pytest.raises(np.linalg.LinAlgError):
        Ridge(np.array([[1.0, 3.0], [3.0, 1.0]]), 0.1)


@pytest.mark.parametrize("sparse", [False, True])
def test_held_out_scores_are_those_of_refitting_without_each_row(sparse):
    X, Y, K = regression_task(40, sparse)
    given, rows = Training(X, evidence_of(Y, 40), Sizes(), 0), np.arange(40)
    predictor, bias, held_out, _ = ridge(sparse).fit(given)
    refitted = oracles.ridge_without_groups(K, Y, 0.5, rows, rows)
    np.testing.assert_allclose(held_out, refitted, atol=1e-5)
    np.testing.assert_allclose(predictor(X) + bias, oracles.ridge(K, Y, 0.5, rows), atol=1e-5)


@pytest.mark.parametrize("sparse", [False, True])
def test_the_fit_for_many_rows_is_near_the_exact_one(sparse):
    X, Y, K = regression_task(600, sparse)
    given = Training(X, evidence_of(Y, 100), Sizes(exact=100, landmarks=250), 0)
    held_out = ridge(sparse).fit(given).held_out
    mean, oracle = Y[100:].mean(axis=0), KernelRidge(alpha=0.5, kernel="precomputed")
    exact = oracle.fit(K[100:, 100:], Y[100:] - mean).predict(K[:100, 100:]) + mean
    assert np.abs(held_out - exact).mean() < 0.01


@pytest.mark.parametrize(("rows", "noise", "least"), [(80, 2.0, 0.9), (2000, 0.1, 0.995)])
def test_a_line_is_penalised_as_much_as_its_rows_need(rows, noise, least):
    """Forty columns share one cause. Least squares would chase the noise of a few rows."""
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(rows + 2000, 1)) + rng.normal(size=(rows + 2000, 40))) / np.sqrt(2)
    exact = 2 * X.mean(axis=1, keepdims=True) + 0.3 * X[:, :1]
    Y = exact[:rows] + noise * rng.normal(size=(rows, 1))
    fit = ridges.LinearRidge("").fit(Training(X[:rows], evidence_of(Y, rows), Sizes(), 0))
    scores, exact = fit.predictor(X[rows:]).ravel(), exact[rows:].ravel()
    assert np.corrcoef(scores, exact)[0, 1] > least
    assert np.polyfit(scores, exact, 1)[0] == pytest.approx(1, abs=0.2)


def test_a_blend_weighs_candidates_by_their_precision_and_drops_noise():
    rng = np.random.default_rng(0)
    truth = np.eye(3)[rng.integers(3, size=5000)]
    good, fair, noise = rng.normal(size=(3, *truth.shape))
    held_out = np.stack([truth + 0.5 * good, truth + fair, noise])
    weights = blend_weights(held_out, truth, ["good", "fair", "noise"])
    np.testing.assert_allclose(weights, [0.8, 0.2, 0], atol=0.02)


def test_a_blend_of_many_classes_recovers_the_weights_that_drew_the_labels():
    rng = np.random.default_rng(0)
    held_out = rng.normal(size=(3, 3000, 40)) * np.reshape([0.02, 0.2, 0.1], (3, 1, 1))
    logits = 90 * held_out[0] + 10 * held_out[1]
    truth = np.eye(40)[(logits + rng.gumbel(size=logits.shape)).argmax(axis=1)]
    weights = blend_weights(held_out, truth, ["faint", "loud", "noise"])
    np.testing.assert_allclose(weights, [0.9, 0.1, 0], atol=0.02)


def test_a_faint_candidate_that_ranks_many_classes_well_is_not_drowned_by_a_sharp_one():
    rng = np.random.default_rng(0)
    classes = rng.integers(300, size=1500)
    truth = np.eye(300)[classes]
    sharp = np.eye(300)[np.where(rng.random(1500) < 0.6, classes, rng.integers(300, size=1500))]
    faint = 0.04 * truth + rng.normal(0, 0.01, truth.shape)
    held_out = np.stack([sharp, faint])
    weights = blend_weights(held_out, truth, ["sharp", "faint"])
    alone = (faint.argmax(axis=1) == classes).mean()
    assert (np.tensordot(weights, held_out, 1).argmax(axis=1) == classes).mean() > alone > 0.8


def test_calibration_recovers_the_probabilities_that_drew_the_labels():
    rng = np.random.default_rng(0)
    scores = rng.normal(0.3, 0.3, (20_000, 3))
    chances = softmax(1.7 * log_like(scores) + [1.5, 0, -1], axis=1)
    truth = rng.multinomial(1, chances).astype(float)
    found = calibrate(scores, truth, scores, np.full(3, 1 / 3))(scores)
    assert np.abs(found - chances).mean() < 0.01


@given(seed=st.integers(0, 999), classes=st.integers(2, 8))
def test_a_bias_gives_the_wanted_class_shares(seed, classes):
    rng = np.random.default_rng(seed)
    logits, shares = 3 * rng.normal(size=(200, classes)), rng.dirichlet(np.ones(classes))
    found = softmax(logits + matching_bias(logits, shares), axis=1).mean(axis=0)
    np.testing.assert_allclose(found, shares, atol=1e-3)


def test_the_pair_test_has_uniform_p_values_under_its_null():
    def p_value(seed):
        rng = np.random.default_rng(seed)
        kernel, scores = rbf_kernel(rng.normal(size=(25, 3))), rng.dirichlet([1, 1, 1], 25)
        return shuffle_test([kernel], scores, seed + 1).p_value

    assert kstest([p_value(seed) for seed in range(150)], "uniform").pvalue > 0.01


def test_next_rows_are_those_of_a_literal_greedy_search():
    rng = np.random.default_rng(0)
    K, chosen = rbf_kernel(rng.normal(size=(30, 2))), [0, 1, 2, 3]

    def doubt_left(rows):
        told = K[:, rows] @ np.linalg.inv(K[np.ix_(rows, rows)] + NOISE * np.eye(len(rows)))
        return (K - told @ K[rows]).diagonal()[4:].sum()

    for _ in range(8):
        chosen.append(min(set(range(30)) - set(chosen), key=lambda row: doubt_left([*chosen, row])))
    assert (most_informative(K, 4, 8)[0] + 4).tolist() == chosen[4:]


def test_a_dictionary_carries_each_weight_to_its_translation():
    rng = np.random.default_rng(0)
    source, order, weights = rng.random((400, 30)) < 0.15, rng.permutation(30), rng.random((30, 2))
    found = translate_weights(sp.csr_array(source), sp.csr_array(source[:, order]), weights)
    np.testing.assert_allclose(found, weights[order], atol=0.03)


def test_a_fit_on_the_diffusion_map_is_ridge_with_the_diffusion_kernel(monkeypatch):
    monkeypatch.setattr(diffusion_map, "PENALTIES", (0.5,))
    X, Y, *_ = regression_task(50, sparse=False)
    S, Y, rows = oracles.affinity(X, 6)[0], Y[:30], np.arange(30)
    values, vectors = np.linalg.eigh(S)
    alpha, _, _, held_out = fit = diffusion_map.fit_on_map(values, vectors[:30], evidence_of(Y, 30))
    K = expm(alpha * S)
    K /= np.sqrt(np.outer(K.diagonal(), K.diagonal()))
    refitted = oracles.ridge_without_groups(K, Y, 0.5, rows, rows)
    np.testing.assert_allclose(held_out, refitted, atol=1e-8)
    whole = diffusion_map.scores_on_map(values, vectors, fit)
    np.testing.assert_allclose(whole, oracles.ridge(K, Y, 0.5, rows), atol=1e-8)
