"""The parts of choosing without target labels: regressions, blends, calibration and tests."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from scipy.stats import kstest
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from dtl.encoding.encoder import Encoded
from dtl.encoding.preparation import Preparation
from dtl.solvers import ridge
from dtl.solvers.blending import blend_weights
from dtl.solvers.calibration import calibrate, log_like, matching_bias
from dtl.solvers.dictionary import translate_weights
from dtl.solvers.next_pairs import NOISE, most_informative
from dtl.solvers.pair_test import shuffle_test


def regression_task(rows, sparse):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 5))
    Y = np.eye(3)[X[:, :3].argmax(axis=1)]
    preparation = Preparation("plain", np.arange(5), np.ones(5), None if sparse else np.zeros(5))
    if sparse:
        X /= np.linalg.norm(X, axis=1, keepdims=True)
    kernel = {"kernel": "linear"} if sparse else {"kernel": "rbf", "gamma": 1 / X.var(0).sum()}
    encoded = Encoded(sp.csr_array(X) if sparse else X)
    return X, Y, preparation, encoded, KernelRidge(alpha=0.5, **kernel)


@pytest.mark.parametrize("sparse", [False, True])
def test_held_out_scores_are_those_of_refitting_without_each_row(sparse, monkeypatch):
    monkeypatch.setattr(ridge, "PENALTIES", (0.5,))
    X, Y, preparation, encoded, oracle = regression_task(40, sparse)
    scorer, held_out = ridge.fit_ridge(preparation, encoded, Y, np.arange(40))
    mean = Y.mean(axis=0)
    refitted = cross_val_predict(oracle, X, Y - mean, cv=LeaveOneOut())
    np.testing.assert_allclose(held_out, refitted + mean, atol=1e-5)
    np.testing.assert_allclose(
        scorer(encoded), oracle.fit(X, Y - mean).predict(X) + mean, atol=1e-5
    )


@pytest.mark.parametrize("sparse", [False, True])
def test_the_fit_for_many_rows_is_near_the_exact_one(sparse, monkeypatch):
    for name, value in {"PENALTIES": (0.5, 0.5), "EXACT_ROWS": 100, "LANDMARKS": 250}.items():
        monkeypatch.setattr(ridge, name, value)
    X, Y, preparation, encoded, oracle = regression_task(600, sparse)
    _, held_out = ridge.fit_ridge(preparation, encoded, Y, np.arange(100))
    exact = oracle.fit(X[100:], Y[100:] - Y.mean(axis=0)).predict(X[:100]) + Y.mean(axis=0)
    assert np.abs(held_out - exact).mean() < 0.01


def test_a_blend_weighs_candidates_by_their_precision_and_drops_noise():
    rng = np.random.default_rng(0)
    truth = np.eye(3)[rng.integers(3, size=5000)]
    good, fair, noise = rng.normal(size=(3, *truth.shape))
    weights = blend_weights([truth + 0.5 * good, truth + fair, noise], truth)
    np.testing.assert_allclose(weights, [0.8, 0.2, 0], atol=0.02)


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
    K, doubt, chosen = rbf_kernel(rng.normal(size=(30, 2))), rng.random(26), [0, 1, 2, 3]

    def doubt_left(rows):
        told = K[:, rows] @ np.linalg.inv(K[np.ix_(rows, rows)] + NOISE * np.eye(len(rows)))
        return doubt @ (K - told @ K[rows]).diagonal()[4:]

    for _ in range(8):
        chosen.append(min(set(range(30)) - set(chosen), key=lambda row: doubt_left([*chosen, row])))
    assert (most_informative(K, 4, doubt, 8)[0] + 4).tolist() == chosen[4:]


def test_a_dictionary_carries_each_weight_to_its_translation():
    rng = np.random.default_rng(0)
    source, order, weights = rng.random((400, 30)) < 0.15, rng.permutation(30), rng.random((30, 2))
    found = translate_weights(sp.csr_array(source), sp.csr_array(source[:, order]), weights)
    np.testing.assert_allclose(found, weights[order], atol=0.03)
