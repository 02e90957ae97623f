import tracemalloc

import dask
import dask.array as da
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

import dtl
from dtl.estimators import kernels, row_blocks
from tests import oracles

KERNELS = pytest.mark.parametrize("kernel", ["linear", "rbf"])


def literal(X, y, kernel, formula=oracles.hsic_as_printed):
    return [formula(oracles.feature_kernel(column, kernel), y) for column in X.T]


@KERNELS
def test_scores_are_the_u_statistic(kernel):
    X, y = np.random.default_rng(0).normal(size=(8, 3)), np.array([0, 0, 1, 1, 1, 2, 2, 0])
    expected = literal(X, y, kernel, oracles.hsic_as_u_statistic)
    np.testing.assert_allclose(dtl.hsic_scores(X, y, kernel), expected, atol=1e-8)


@KERNELS
@given(seed=st.integers(0, 999), rows=st.integers(4, 60), classes=st.integers(1, 9))
def test_dense_and_sparse_columns_follow_equation_7(kernel, seed, rows, classes):
    rng = np.random.default_rng(seed)
    columns = rng.normal(size=rows), rng.poisson(0.5, rows), rng.standard_cauchy(rows)
    X = np.column_stack([*columns, rng.poisson(15, rows), np.full(rows, 3), np.zeros(rows)])
    y = rng.integers(classes, size=rows)
    for form in (X, sp.csr_array(X)):
        found = dtl.hsic_scores(form, y, kernel)
        np.testing.assert_allclose(found, literal(X, y, kernel), rtol=1e-7, atol=1e-7)


@KERNELS
def test_an_offset_costs_no_digits(kernel):
    rng = np.random.default_rng(1)
    y = rng.integers(3, size=200)
    X = rng.normal(size=(200, 2)) + y[:, None]
    np.testing.assert_allclose(dtl.hsic_scores(X + 1e8, y, kernel), literal(X, y, kernel), 1e-6)


@KERNELS
def test_blocks_add_up_and_unlabelled_rows_are_skipped(kernel):
    rng = np.random.default_rng(2)
    X, y = rng.poisson(1, (9000, 3)).astype(float), np.full(9000, None)
    known = rng.choice(9000, 150, replace=False)
    y[known] = rng.choice(["x", "y", "z"], 150)
    expected = literal(X[known], y[known], kernel)
    np.testing.assert_allclose(dtl.hsic_scores(sp.csr_array(X), y, kernel), expected, atol=1e-8)


def test_only_the_rbf_kernel_sees_a_difference_in_spread():
    rng = np.random.default_rng(3)
    y = np.arange(2000) % 2
    X = rng.normal(size=(1000, 1)).repeat(2, axis=0) * (1 + 2 * y[:, None])
    X = (X - X.mean()) / X.std()
    assert abs(dtl.hsic_scores(X, y)[0]) < 1e-3 < 1e-2 < dtl.hsic_scores(X, y, "rbf")[0]


def test_refusals_name_the_cause():
    with pytest.raises(dtl.InputError, match="at least 4 labelled rows"):
        dtl.hsic_scores(np.eye(3), [0, 1, 1])
    with pytest.raises(dtl.InputError, match="'linear' or 'rbf'"):
        dtl.hsic_scores(np.eye(4), [0, 1, 1, 0], "cubic")


@KERNELS
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array, sp.csr_matrix])
@pytest.mark.parametrize("chunks", [(7, 2), (40, 5)])
def test_a_dask_array_follows_equation_7(kernel, form, chunks, monkeypatch):
    monkeypatch.setattr(row_blocks, "SMALL_ROWS", 1)
    monkeypatch.setattr(kernels, "PASS_VALUES", 150)
    rng = np.random.default_rng(4)
    X, y = rng.poisson(2, (70, 5)) * 1.5, rng.integers(3, size=70)
    lazy = da.from_array(X, chunks).map_blocks(form)
    np.testing.assert_allclose(dtl.hsic_scores(lazy, y, kernel), literal(X, y, kernel), atol=1e-7)


@KERNELS
def test_a_dask_array_is_never_held_whole(kernel, monkeypatch):
    monkeypatch.setattr(kernels, "CPU_COUNT", 2)
    monkeypatch.setattr(kernels, "PASS_VALUES", 400_000)
    y = np.arange(40_000) % 3
    X = da.random.default_rng(5).normal(size=(len(y), 50), chunks=(2000, 50))
    dtl.hsic_scores(X[:4000], y[:4000], kernel)  # compiling takes memory too
    with dask.config.set(num_workers=2):
        tracemalloc.start()
        dtl.hsic_scores(X, y, kernel)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert peak < X.nbytes


def test_sparse_entries_may_be_unsorted_and_repeated():
    rng = np.random.default_rng(6)
    y, columns = rng.integers(4, size=50), rng.permuted(np.tile(np.arange(9), (50, 1)), axis=1)
    for indices in (columns[:, :4], columns[:, :4] // 2):
        X = sp.csr_array((rng.random(200), indices.ravel(), np.arange(0, 201, 4)), (50, 9))
        before = X.indices.copy()
        found = dtl.hsic_scores(X, y)
        np.testing.assert_array_equal(X.indices, before)
        np.testing.assert_allclose(found, literal(X.toarray(), y, "linear"), atol=1e-12)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array, da.from_array])
def test_a_missing_value_is_refused(form):
    with pytest.raises(ValueError, match="contains NaN"):
        dtl.hsic_scores(form(np.diag([1, 2, 3, np.nan])), [0, 1, 1, 0])
