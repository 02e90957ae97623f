"""Awkward inputs give probabilities, and say which rows no evidence reaches."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import example, given, settings
from hypothesis import strategies as st

import dtl
from tests import data

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
ESTIMATORS = pytest.mark.parametrize("estimator", [dtl.TransferClassifier, dtl.KernelInduction])


def assert_probabilities(model, X):
    for chances in (model.label_distributions_, model.predict_proba(X)):
        assert (chances >= 0).all()
        np.testing.assert_allclose(chances.sum(axis=1), 1, atol=1e-5)


HARMLESS = {
    "constant columns": lambda X: np.c_[X, np.zeros(len(X)), np.full(len(X), 1e9)],
    "an offset": lambda X: X + 1e7,
    "a tiny unit": lambda X: X * 1e-15,
    "one column in a huge unit": lambda X: np.c_[X, 1e6 * np.sin(np.arange(len(X)) ** 2)],
    "missing cells": lambda X: np.where(np.arange(X.size).reshape(X.shape) % 31, X, np.nan),
    "sparse storage": sp.csr_array,
}


@pytest.mark.parametrize("name", HARMLESS)
def test_what_holds_no_information_does_no_harm(name):
    task = data.blobs(gap=5)
    task = replace(task, source=HARMLESS[name](task.source), target=HARMLESS[name](task.target))
    model = task.fit()
    assert_probabilities(model, task.target)
    assert task.accuracy(model) > 0.9


@ESTIMATORS
def test_rows_with_more_duplicates_than_neighbours(estimator):
    task = data.blobs(gap=5)
    rows = np.r_[np.arange(240), np.arange(0, 60, 10).repeat(30)]
    task = replace(task, target=task.target[rows], truth=task.truth[rows])
    model = task.fit(estimator)
    assert_probabilities(model, task.target)
    assert task.accuracy(model) > 0.9


@ESTIMATORS
@pytest.mark.parametrize("side", ["source", "target"])
def test_a_domain_of_identical_rows_is_unreliable(estimator, side):
    task = replace(data.blobs(), **{side: np.ones((240, 5))})
    model = task.fit(estimator)
    assert_probabilities(model, task.target)
    assert model.verdict_ == "unreliable"


@ESTIMATORS
def test_empty_documents_are_unsupported_and_get_the_class_shares(estimator):
    task = data.documents()
    task.target[[3, 150, 151]], task.source[[5, 100]] = ["", "  ?! ", None], ""
    model = task.fit(estimator)
    assert_probabilities(model, task.target)
    assert not model.supported_[[150, 151]].any() and model.supported_[152:].all()
    np.testing.assert_allclose(model.label_distributions_[150], 1 / 3, atol=0.1)
    np.testing.assert_allclose(model.predict_proba([""])[0], model.label_distributions_[150])


def test_a_component_that_no_label_reaches_is_unsupported():
    task = data.blobs()
    task.target[200:] += 100
    model = task.fit(dtl.KernelInduction)
    assert_probabilities(model, task.target)
    np.testing.assert_array_equal(model.supported_, np.arange(240) < 200)


@ESTIMATORS
@settings(max_examples=15)
@given(seed=st.integers(0, 99), rows=st.integers(4, 30), pairs=st.integers(1, 4), own=st.booleans())
def test_tiny_tasks_with_k_and_rank_above_the_rows(estimator, seed, rows, pairs, own):
    task = data.blobs(seed, rows=30, pairs=pairs)
    task = replace(task, target=task.target[:rows], truth=task.truth[:rows])
    y = np.where(np.arange(rows) % 3 == 1, task.truth, None) if own else None
    model = task.fit(estimator, y, neighbors=100, features=50)
    assert_probabilities(model, task.target)
    assert model.verdict_ in ("unchecked", "unreliable")  # so few rows can show nothing


@settings(max_examples=6)
@given(seed=st.integers(0, 99), pairs=st.sampled_from([0, 12, 30]), text=st.booleans())
@example(seed=4, pairs=30, text=True)  # both labels fall in one fold
def test_two_target_labels(seed, pairs, text):
    task = (data.documents if text else data.blobs)(seed=seed, rows=70, pairs=pairs)
    y = np.where(np.random.default_rng(seed).permutation(70) < 2, task.truth, None)
    assert_probabilities(task.fit(y=y), task.target)
