"""The parts of choosing without target labels: regressions, blends, calibration and tests."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import expm
from scipy.special import softmax
from scipy.stats import beta, kstest
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from dtl.bridges.pairs.cooccurrence import translate_weights
from dtl.bridges.pairs.shuffles import shuffle_test
from dtl.evidence import Evidence
from dtl.learners.maths import diffusion_map
from dtl.learners.maths import fits as ridge
from dtl.learners.maths.blending import blend_weights
from dtl.settings.sizes import Sizes
from dtl.spaces.codebook import FEATURES
from dtl.spaces.space import Space
from dtl.tasks.calibration import calibrate, log_like, matching_bias
from dtl.tasks.task import Labels
from dtl.validation.estimate import estimate_accuracy
from dtl.validation.information import NOISE, most_informative
from tests import oracles


def evidence_of(Y, n_checked):
    labels = Labels(np.arange(len(Y)), Y, np.ones(len(Y), bool))
    return Evidence(labels, np.arange(n_checked), np.arange(n_checked) % 5)


def regression_task(rows, sparse):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 5))
    Y = np.eye(3)[X[:, :3].argmax(axis=1)]
    space = Space("plain", np.arange(5), np.ones(5), None if sparse else np.zeros(5))
    if sparse:
        X /= np.linalg.norm(X, axis=1, keepdims=True)
    kernel = {"kernel": "linear"} if sparse else {"kernel": "rbf", "gamma": 1 / X.var(0).sum()}
    encoded = {FEATURES: sp.csr_array(X) if sparse else X}
    return X, Y, space, encoded, KernelRidge(alpha=0.5, **kernel)


@pytest.mark.parametrize("sparse", [False, True])
def test_held_out_scores_are_those_of_refitting_without_each_row(sparse, monkeypatch):
    monkeypatch.setattr(ridge, "PENALTIES", (0.5,))
    X, Y, space, encoded, oracle = regression_task(40, sparse)
    scorer, held_out = ridge.fit_plain(
        space, ridge.Training(encoded, evidence_of(Y, 40), Sizes(), 0)
    )
    mean = Y.mean(axis=0)
    refitted = cross_val_predict(oracle, X, Y - mean, cv=LeaveOneOut())
    np.testing.assert_allclose(held_out, refitted + mean, atol=1e-5)
    np.testing.assert_allclose(
        scorer(encoded), oracle.fit(X, Y - mean).predict(X) + mean, atol=1e-5
    )


@pytest.mark.parametrize("sparse", [False, True])
def test_the_fit_for_many_rows_is_near_the_exact_one(sparse, monkeypatch):
    monkeypatch.setattr(ridge, "PENALTIES", (0.5, 0.5))
    X, Y, space, encoded, oracle = regression_task(600, sparse)
    given = ridge.Training(encoded, evidence_of(Y, 100), Sizes(exact=100, landmarks=250), 0)
    _, held_out = ridge.fit_plain(space, given)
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


def test_a_fit_on_the_diffusion_map_is_ridge_with_the_diffusion_kernel(monkeypatch):
    monkeypatch.setattr(diffusion_map, "PENALTIES", (0.5,))
    X, Y, *_ = regression_task(50, sparse=False)
    S, Y = oracles.affinity(X, 6)[0], Y[:30] - Y[:30].mean(axis=0)
    values, vectors = np.linalg.eigh(S)
    alpha, _, _, held_out = fit = diffusion_map.fit_on_map(values, vectors[:30], evidence_of(Y, 30))
    K = expm(alpha * S)
    K /= np.sqrt(np.outer(K.diagonal(), K.diagonal()))
    oracle = KernelRidge(alpha=0.5, kernel="precomputed")
    refitted = cross_val_predict(oracle, K[:30, :30], Y, cv=LeaveOneOut())
    np.testing.assert_allclose(held_out, refitted, atol=1e-8)
    np.testing.assert_allclose(
        diffusion_map.scores_on_map(values, vectors, fit),
        oracle.fit(K[:30, :30], Y).predict(K[:, :30]),
        atol=1e-8,
    )


def test_accuracy_on_true_labels_has_jeffreys_interval():
    said, truth = np.eye(2)[[0] * 50], np.eye(2)[[0] * 40 + [1] * 10]
    estimate = estimate_accuracy(said, truth, np.ones(50, bool), 0.6, translations=False)
    posterior = beta(40.5, 10.5)
    assert estimate == pytest.approx((posterior.mean(), *posterior.interval(0.95)))


@given(
    source=st.floats(0.6, 0.98),
    target=st.floats(0.6, 0.98),
    classes=st.integers(2, 10),
    shared=st.booleans(),
)
def test_the_interval_from_agreement_spans_shared_and_independent_errors(
    source, target, classes, shared
):
    rng = np.random.default_rng(0)
    truth, luck = rng.integers(classes, size=4000), rng.random((2, 4000))
    wrong = (truth + rng.integers(1, classes, (2, 4000))) % classes
    teacher = np.where(luck[0] < source, truth, wrong[0])
    # With shared errors, the target copies the source model and adds errors of its own.
    said = np.where(luck[1] < target, teacher if shared else truth, wrong[1])
    scores = np.eye(classes)[said] * (1 - luck[1] / 2)[:, None]
    estimate = estimate_accuracy(scores, np.eye(classes)[teacher], luck[0] < 0, source, False)
    assert estimate.low - 0.02 <= np.mean(said == truth) <= estimate.high + 0.02
