"""Chang et al.'s completions and objective, against dense versions."""

from math import factorial

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import lsq_linear, minimize
from sklearn.exceptions import ConvergenceWarning

import dtl
from dtl.errors import DtlError
from dtl.graph.maths import completion
from dtl.graph.maths import squared_loss as propagation
from dtl.graph.maths.completion import Cross
from dtl.graph.maths.laplacian import Graph, Laplacian, reached
from dtl.graph.maths.margin_loss import margin_loss
from dtl.graph.maths.spectral import Spectrum
from dtl.graph.maths.squared_loss import LEAK, squared_loss
from dtl.graph.propagation import Propagation
from tests import data, oracles

KINDS = ["source_walk", "target_walk", "joint_walk", "walk", "diffusion", "low_rank"]
N_SOURCE, N_TARGET, ALPHAS = 40, 30, (3.0, 5.0)


def make_graph(rng, rows, rank):
    S, degrees = oracles.affinity(rng.normal(size=(rows, 3)), 6)
    values, vectors = (each[..., ::-1][..., :rank] for each in np.linalg.eigh(S))
    return Graph(sp.csr_array(S), degrees, Spectrum(values, vectors, 0.0))


def make_domains(seed=0, rank=N_SOURCE, pairs=25):
    """Pairs are drawn with repeats, so some are one-to-many."""
    rng = np.random.default_rng(seed)
    graphs = make_graph(rng, N_SOURCE, rank), make_graph(rng, N_TARGET, rank)
    links = rng.integers(N_SOURCE, size=pairs), rng.integers(N_TARGET, size=pairs)
    B = sp.coo_array((np.ones(pairs), links), shape=(N_SOURCE, N_TARGET)).toarray()
    return graphs, links, (graphs[0].affinity.toarray(), B, graphs[1].affinity.toarray())


def completed(kind, graphs, links, alphas=ALPHAS):
    return Propagation(np.zeros(1), 1.0, 1e-9, completion=kind, steps=3, alphas=alphas).cross(
        *graphs, links
    )


def joined(kind="diffusion"):
    graphs, links, (S, B, T) = make_domains()
    C = oracles.completion(kind, S, B, T, ALPHAS, steps=3, rank=N_SOURCE)
    literal = oracles.laplacian(S, C, T) + LEAK * np.eye(N_SOURCE + N_TARGET)
    return Laplacian(graphs, completed(kind, graphs, links)), literal


def some_signs():
    signs = np.zeros((N_SOURCE + N_TARGET, 2))
    signs[[*range(10), 50, 60]] = np.random.default_rng(1).choice([-1, 1], (12, 2))
    return signs


@pytest.mark.parametrize("kind", KINDS)
def test_each_completion_is_the_printed_one(kind):
    graphs, links, (S, B, T) = make_domains()
    cross = completed(kind, graphs, links)
    C = oracles.completion(kind, S, B, T, ALPHAS, steps=3, rank=N_SOURCE)
    np.testing.assert_allclose(cross.from_target(np.eye(N_TARGET)), C, atol=1e-7)
    np.testing.assert_allclose(cross.from_source(np.eye(N_SOURCE)), C.T, atol=1e-7)
    np.testing.assert_allclose(cross.source_degrees, C.sum(axis=1), atol=1e-7)
    np.testing.assert_allclose(cross.target_degrees, C.sum(axis=0), atol=1e-7)


def test_equation_8_gives_the_diffusion_kernel_once_it_has_factorials():
    graphs, links, (S, B, T) = make_domains()
    series = sum(oracles.weighted_walk(S, B, T, k, ALPHAS) / float(factorial(k)) for k in range(40))
    C = completed("diffusion", graphs, links).from_target(np.eye(N_TARGET))
    np.testing.assert_allclose(C / C.sum(), series / series.sum(), atol=1e-9)


def test_a_truncated_kernel_that_is_safe_is_left_as_printed():
    graphs, links, (S, B, T) = make_domains(rank=8)
    cross = completed("low_rank", graphs, links, (12.0, 12.0))
    C = oracles.completion("low_rank", S, B, T, (12.0, 12.0), rank=8)
    assert not cross.repaired
    np.testing.assert_allclose(cross.from_target(np.eye(N_TARGET)), C, atol=1e-9)


@given(seed=st.integers(0, 999), rank=st.integers(1, 20), pairs=st.integers(1, 12))
def test_a_truncated_kernel_never_makes_the_laplacian_indefinite(seed, rank, pairs):
    graphs, links, _ = make_domains(seed, rank, pairs)
    laplacian = Laplacian(graphs, completed("low_rank", graphs, links, (1.0, 1.0)))
    L = np.diagflat(laplacian.diagonal) - laplacian.neighbours(np.eye(N_SOURCE + N_TARGET))
    assert np.linalg.eigvalsh(L)[0] > -1e-6


def test_the_printed_truncation_can_be_indefinite():
    graphs, links, (S, B, T) = make_domains(rank=12, pairs=2)
    C = oracles.completion("low_rank", S, B, T, (1.0, 1.0), rank=12)
    assert np.linalg.eigvalsh(oracles.laplacian(S, C, T))[0] < -0.01
    assert completed("low_rank", graphs, links, (1.0, 1.0)).repaired


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("gamma", "tolerance"), [(2**-10, 1e-3), (2**-10, 1e-8), (5.0, 1e-6)])
def test_the_squared_loss_is_solved_to_its_tolerance(kind, gamma, tolerance):
    (laplacian, L), targets = joined(kind), some_signs()
    weights = np.abs(targets[:, 0])
    exact = np.linalg.solve(np.diag(weights) + gamma * L, targets)
    found = squared_loss(laplacian, targets, weights, gamma, tolerance)
    assert found.error <= tolerance
    assert np.linalg.norm(found.scores - exact) <= 3 * tolerance * np.linalg.norm(exact)


def test_many_classes_are_solved_a_few_at_a_time(monkeypatch):
    monkeypatch.setattr(propagation, "MOST_SOLVED", 1)
    (laplacian, L), weights = joined(), np.abs(some_signs()[:, 0])
    targets = weights[:, None] * np.random.default_rng(0).normal(size=(len(L), 37))
    assert propagation.columns_at_once(len(L)) == 16
    found = squared_loss(laplacian, targets, weights, 1.0, 1e-8)
    exact = np.linalg.solve(np.diag(weights) + L, targets)
    np.testing.assert_allclose(found.scores, exact, atol=1e-6)


def logistic_optimum(L, signs, gamma):
    def objective(f):
        losses = np.logaddexp(0, -signs * f) * np.abs(signs)
        slope = -signs / (1 + np.exp(signs * f)) + 2 * gamma * L @ f
        return losses.sum() + gamma * f @ L @ f, slope

    return minimize(objective, np.zeros(len(L)), jac=True, method="BFGS", tol=1e-12).x


def hinge_optimum(L, signs, gamma):
    """Through the dual, as for a support vector machine with the kernel (2 gamma L)^-1."""
    rows = np.flatnonzero(signs)
    columns = np.linalg.inv(2 * gamma * L)[:, rows] * signs[rows]
    root = np.linalg.cholesky(signs[rows, None] * columns[rows])
    ones = np.linalg.solve(root, np.ones(len(rows)))
    return columns @ lsq_linear(root.T, ones, bounds=(0, 1), method="bvls", tol=1e-14).x


@pytest.mark.parametrize("gamma", [2**-10, 0.1])
@pytest.mark.parametrize("loss", ["hinge", "logistic"])
def test_adagrad_reaches_the_optimum(loss, gamma):
    (laplacian, L), signs = joined(), some_signs()
    optimum = hinge_optimum if loss == "hinge" else logistic_optimum
    exact = np.column_stack([optimum(L, column, gamma) for column in signs.T])
    found = margin_loss(laplacian, signs, np.zeros_like(signs), loss, gamma, 1e-7)
    assert found.error <= 1e-7
    np.testing.assert_allclose(found.scores, exact, atol=1e-3)


def test_an_indefinite_system_is_refused():
    graphs, _, _ = make_domains()
    C = 3 * np.random.default_rng(0).normal(size=(N_SOURCE, N_TARGET))
    cross = Cross(C.__matmul__, C.T.__matmul__, np.zeros(N_SOURCE), np.zeros(N_TARGET))
    with pytest.raises(DtlError, match="not positive definite"):
        squared_loss(Laplacian(graphs, cross), some_signs(), np.abs(some_signs()[:, 0]), 1.0, 1e-6)


def test_stopping_short_warns(monkeypatch):
    monkeypatch.setattr(propagation, "MAX_ITERATIONS", 0)
    with pytest.warns(ConvergenceWarning, match="did not reach its tolerance"):
        data.blobs().fit(dtl.KernelInduction, rank=4)


def test_a_label_reaches_rows_through_edges_and_pairs_only():
    two_couples = np.array([0, 0, 1, 1])
    labelled, links = np.arange(8) == 0, (np.array([1, 2]), np.array([3, 0]))
    found = reached([two_couples, two_couples], links, labelled)
    assert np.flatnonzero(found).tolist() == [0, 1, 6, 7]


def test_a_row_that_the_completed_kernel_barely_reaches():
    vectors = np.linalg.qr(np.random.default_rng(0).normal(size=(30, 30)))[0].astype(np.float32)
    degrees = np.r_[1e-12, np.ones(29)]
    root = completion._root(vectors, degrees)
    exact = vectors.T.astype(float) @ (vectors / degrees[:, None])
    np.testing.assert_allclose(root.T @ root, exact, atol=1e-5 * exact.max())
    assert np.linalg.matrix_rank(root) == 30
