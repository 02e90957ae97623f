import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from sklearn.exceptions import ConvergenceWarning

import dtl
from dtl.graph import eigensolve
from dtl.numerics.products import inner_products, row_sums, times, weighted_gram
from tests import oracles


def graph(rows=900, seed=0):
    return oracles.affinity(np.random.default_rng(seed).normal(size=(rows, 3)), 8)[0]


def ring(rows):
    return np.roll(np.eye(rows), 1, 0) + np.roll(np.eye(rows), -1, 0)


MATRICES = {
    "neighbour graph": graph,
    "small graph": lambda: graph(50),
    "largest magnitudes negative": lambda: graph() - 0.8 * np.eye(900),
    "bipartite, with double eigenvalues": lambda: ring(700),
    "more components than the rank": lambda: np.kron(np.eye(100), np.ones((8, 8))),
    "mostly empty": lambda: np.pad(graph(12), (0, 700)),
    "zero": lambda: np.zeros((700, 700)),
    "huge unit": lambda: 1e12 * graph(),
}


@pytest.mark.parametrize("name", MATRICES)
@pytest.mark.parametrize("tol", [1e-3, 1e-8])
def test_eigenpairs_are_the_algebraically_largest(name, tol):
    S = MATRICES[name]()
    radius = np.linalg.eigvalsh(np.abs(S))[-1]
    values, vectors = dtl.top_eigenpairs(sp.csr_array(S), 20, tol=tol)
    np.testing.assert_allclose(values, np.linalg.eigvalsh(S)[::-1][:20], atol=2 * tol * radius)
    assert np.linalg.norm(S @ vectors - vectors * values, axis=0).max() <= 1.2 * tol * radius
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(20), atol=max(tol, 1e-6))


def test_a_rank_above_the_rows_gives_every_pair():
    values, vectors = dtl.top_eigenpairs(sp.csr_array(ring(6)), 50, tol=1e-6)
    np.testing.assert_allclose(vectors * values @ vectors.T, ring(6), atol=1e-12)


def test_stopping_short_warns(monkeypatch):
    monkeypatch.setattr(eigensolve, "MAX_ROUNDS", 1)
    with pytest.warns(ConvergenceWarning, match="residual"):
        dtl.top_eigenpairs(sp.csr_array(graph()), 20, tol=1e-8)


def test_an_asymmetric_matrix_is_refused():
    with pytest.raises(dtl.InputError, match="not symmetric"):
        dtl.top_eigenpairs(sp.csr_array(np.triu(ring(6))), 2, tol=1e-6)


@given(seed=st.integers(0, 999), rows=st.integers(1, 70), width=st.integers(1, 40))
def test_sparse_products_are_the_dense_ones(seed, rows, width):
    rng = np.random.default_rng(seed)
    A = rng.normal(size=(rows, 50)) * (rng.random((rows, 50)) < np.linspace(0, 0.3, 50))
    F, S = rng.normal(size=(50, width)), sp.csr_array(A)
    np.testing.assert_allclose(times(S, F), A @ F, atol=1e-12)
    np.testing.assert_allclose(inner_products(S, S), A @ A.T, atol=1e-12)
    np.testing.assert_allclose(row_sums(S), A.sum(axis=1), atol=1e-12)
    weights = rng.random(50)
    np.testing.assert_allclose(weighted_gram(F, weights), F.T @ np.diag(weights) @ F, atol=1e-12)
