import dask.array as da
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

import dtl
from dtl.estimators import row_blocks
from dtl.execution.arrays import from_blocks
from dtl.execution.workspace import Workspace
from dtl.graph import approximate
from dtl.graph.approximate import approximate_neighbours
from dtl.graph.build import normalised_graph
from dtl.graph.neighbours import exact_neighbours
from dtl.numerics.arrays import stack_rows, unit_rows
from tests import oracles

FORMS = pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
METRICS = pytest.mark.parametrize("metric", ["euclidean", "cosine"])


def in_blocks(X, size):
    parts = [X[start : start + size] for start in range(0, X.shape[0], size)]
    return from_blocks(parts, [part.shape[0] for part in parts], X.shape[1])


def joined(array, key):
    return stack_rows([block[key] for block in Workspace().compute(array)[0]])


@FORMS
@METRICS
@given(seed=st.integers(0, 999), rows=st.integers(2, 80), k=st.integers(1, 90))
def test_distances_are_the_smallest_with_duplicates_and_zero_rows(form, metric, seed, rows, k):
    rng, k = np.random.default_rng(seed), min(k, rows - 1)
    X = (rng.normal(size=(rows, 6)) * (rng.random((rows, 6)) < 0.4))[rng.integers(rows, size=rows)]
    gaps, found = dtl.nearest_neighbors(form(X), k, metric)
    np.testing.assert_allclose(gaps, oracles.neighbours(X, k, metric)[0], atol=1e-7)
    true_gaps = np.take_along_axis(oracles.distances(X, metric), found, 1)
    np.testing.assert_allclose(gaps, true_gaps, atol=1e-7)
    assert all(len(set(row)) == k for row in found)


@FORMS
@pytest.mark.parametrize("size", [230, 600, 2300])
def test_ties_go_to_the_earlier_row_under_any_chunking(form, size):
    X = np.random.default_rng(0).integers(3, size=(2300, 5)).astype(np.float32)
    lists = exact_neighbours(Workspace(), in_blocks(form(X), size), 12, cosine=False)
    np.testing.assert_array_equal(joined(lists, "rows"), oracles.neighbours(X, 12)[1])


@pytest.mark.parametrize(("offset", "unit"), [(1e7, 1), (0, 1e-20), (0, 1e12)])
def test_neither_an_offset_nor_a_unit_changes_the_neighbours(offset, unit):
    X = np.random.default_rng(1).normal(size=(700, 8))
    found = dtl.nearest_neighbors(offset + unit * X, 5)[1]
    np.testing.assert_array_equal(found, oracles.neighbours(X, 5)[1])


@METRICS
@pytest.mark.parametrize("size", [13, 90])
def test_the_graph_is_the_literal_one(metric, size):
    X, cosine = np.random.default_rng(2).normal(size=(90, 4)), metric == "cosine"
    workspace, blocks = Workspace(), in_blocks(unit_rows(X) if cosine else X, size)
    lists = exact_neighbours(workspace, blocks, 7, cosine)
    graph = normalised_graph(workspace, lists, cosine)
    S, degrees = oracles.affinity(X, 7, metric)
    np.testing.assert_allclose(joined(graph, "affinity").toarray(), S, atol=1e-6)
    np.testing.assert_allclose(joined(graph, "degrees"), degrees, rtol=1e-6)


def clustered(kind):
    rng = np.random.default_rng(3)
    if kind == "dense":
        return rng.normal(size=(8000, 5)).astype(np.float32)
    words = rng.integers(200, size=(8000, 1)) * 10 + rng.integers(30, size=(8000, 12))
    entries = rng.random(words.size, np.float32), (np.arange(8000).repeat(12), words.ravel())
    return unit_rows(sp.csr_array(entries))


@pytest.mark.parametrize("kind", ["dense", "sparse"])
def test_approximate_search_reaches_and_reports_its_recall(kind):
    X, cosine = clustered(kind), kind == "sparse"
    true = joined(exact_neighbours(Workspace(), in_blocks(X, 8000), 10, cosine), "rows")
    lists, reported = approximate_neighbours(Workspace(), in_blocks(X, 3000), 10, cosine, seed=0)
    blocks, (reported,) = Workspace().compute(lists, reported)
    found = stack_rows([block["rows"] for block in blocks])
    recall = (found[:, :, None] == true[:, None, :]).any(axis=2).mean()
    assert 0.95 <= recall < 1
    assert reported["recall"] == pytest.approx(recall, abs=0.015)
    recut, _ = approximate_neighbours(Workspace(), in_blocks(X, 1700), 10, cosine, seed=0)
    np.testing.assert_array_equal(joined(recut, "rows"), found)


def test_approximate_search_of_identical_rows_fills_every_list():
    gaps, found = dtl.nearest_neighbors(np.ones((4500, 3)), 4, exact=False)
    assert not gaps.any()
    assert (found != np.arange(4500)[:, None]).all() and found.max() < 4500


@pytest.mark.parametrize("k", [0, 5, 2.5])
def test_an_impossible_k_is_refused(k):
    with pytest.raises(dtl.InputError, match="give from 1 to 4"):
        dtl.nearest_neighbors(np.eye(5), k)


@FORMS
@METRICS
def test_a_dask_array_has_the_same_neighbours(form, metric, monkeypatch):
    monkeypatch.setattr(row_blocks, "SMALL_ROWS", 10)
    X = np.random.default_rng(4).normal(size=(60, 6))
    lazy = da.from_array(X, ((3, 0, 4, 30, 2, 21), 4)).map_blocks(form)
    gaps, found = dtl.nearest_neighbors(lazy, 8, metric)
    true_gaps, true = oracles.neighbours(X, 8, metric)
    np.testing.assert_array_equal(found, true)
    np.testing.assert_allclose(gaps, true_gaps, atol=1e-7)


@pytest.mark.parametrize("n_groups", [4, 5])
def test_where_cells_would_save_nothing_the_search_is_exact(n_groups, monkeypatch):
    monkeypatch.setattr(approximate, "GROUP_ROWS", 1200 // n_groups)
    X, workspace = np.random.default_rng(5).normal(size=(1200, 60)), Workspace()
    found = approximate_neighbours(workspace, in_blocks(X, 500), 5, cosine=False, seed=0)
    blocks, (reported,) = workspace.compute(*found)
    rows = stack_rows([block["rows"] for block in blocks])
    np.testing.assert_array_equal(rows, oracles.neighbours(X, 5)[1])
    assert reported["recall"] is None
