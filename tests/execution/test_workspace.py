"""Array expressions over a work store: what they keep, reuse and send."""

import threading
from functools import partial

import numpy as np
import pytest
import scipy.sparse as sp
import zarr

from dtl.errors import StoreError
from dtl.estimators import base
from dtl.execution.arrays import from_blocks
from dtl.execution.tasks import in_this_thread
from dtl.execution.workspace import Workspace
from dtl.graph import approximate, build
from dtl.graph.neighbours import exact_neighbours
from dtl.store import arrays
from dtl.store.work import WorkStore
from tests import data, oracles


@pytest.fixture
def store(tmp_path):
    return WorkStore.open(str(tmp_path / "work.zarr"))


def in_blocks(X, count):
    return from_blocks(np.split(X, count), [len(X) // count] * count, X.shape[1])


def test_an_expression_is_one_round_and_resumes_by_block(store):
    X, rounds = np.random.default_rng(0).normal(size=(90, 4)), []

    def counting(*given):
        rounds.append(given)
        return in_this_thread(*given)

    def search():
        with (workspace := Workspace(store, counting)).stage("knn"):
            (lists,) = workspace.compute(exact_neighbours(workspace, in_blocks(X, 3), 5, False))
        found = np.vstack([block["rows"] for block in lists])
        np.testing.assert_array_equal(found, oracles.neighbours(X, 5)[1])
        return workspace.used, workspace.costs["knn"]

    names, cost = search()
    assert (len(rounds), len(names), cost.blocks_reused) == (1, 3 + 3 + 3, 0)
    store.discard([next(name for name in names if name.startswith("search_across"))])
    again, cost = search()
    assert sorted(again) == sorted(names)
    assert cost.blocks - cost.blocks_reused == 2  # what the two blocks found in each other


def test_approximate_search_reads_no_more_with_more_groups(store, monkeypatch):
    """If each group read all rows, three times the groups would read about three times as much."""
    rng, read, real = np.random.default_rng(1), [], arrays._read
    X = (rng.normal(size=(4000, 2)) @ rng.normal(size=(2, 400))).astype(np.float32)
    monkeypatch.setattr(arrays, "_read", lambda url: read.append(found := real(url)) or found)
    totals = []
    for n_groups in (4, 12):
        monkeypatch.setattr(approximate, "GROUP_ROWS", len(X) // n_groups)
        workspace = Workspace(WorkStore.open(f"{store.url}{n_groups}"), in_this_thread)
        workspace.compute(*approximate.approximate_neighbours(workspace, in_blocks(X, 1), 3, 0, 0))
        totals.append(sum(each.nbytes for each in read))
        read.clear()
    assert totals[1] < 1.5 * totals[0]


def _doubled(values: np.ndarray) -> np.ndarray:
    return 2 * values


def _total(workspace: Workspace, values: np.ndarray) -> float:
    return float(sum(workspace.map(_doubled, [values])).sum())


@pytest.mark.parametrize(
    "task", [data.blobs(rows=240), data.documents(rows=240)], ids=["rows", "texts"]
)
def test_very_many_small_blocks_are_joined_and_give_the_same_graph(task, monkeypatch):
    def graph():
        target = task.problem().target
        space = target.spaces[0]
        return build.build_graph(target.workspace, target.table, space, 5, space.sparse, 0)

    whole = graph()
    monkeypatch.setattr(base, "BLOCK_ROWS", 7)
    monkeypatch.setattr(build, "FEW_BLOCKS", 4)
    cut = graph()
    assert (len(whole.blocks), len(cut.blocks)) == (1, 4)
    np.testing.assert_allclose(cut.affinity().toarray(), whole.affinity().toarray(), atol=1e-6)


def test_calls_made_together_overlap_and_leave_only_their_results(store, tmp_path):
    meeting = threading.Barrier(2, timeout=30)

    def once_both_have_come(*given):
        meeting.wait()
        return in_this_thread(*given)

    workspace = Workspace(store, once_both_have_come)
    calls = [partial(workspace.once, _total, workspace, np.arange(n)) for n in (3, 4)]
    assert workspace.together(*calls) == [6, 12]
    left = sorted(path.name for path in tmp_path.glob("work.zarr/*-*"))
    assert left == sorted(workspace.used)
    assert [name.split("-")[0] for name in left] == ["total", "total"]


def test_a_record_comes_back_whole_from_packed_compressed_and_chunked_arrays(
    store, tmp_path, monkeypatch
):
    monkeypatch.setattr(arrays, "CHUNK_BYTES", 500_000)
    rng = np.random.default_rng(2)
    record = {
        "empty": np.empty((0, 3)),
        "flags": rng.random(7) < 0.5,
        "texts": np.array(["a", "", "é"], object),
        "vectors": rng.random((4, 3), np.float32).T,
        "zeros": rng.random((1001, 200)) * (rng.random((1001, 200)) < 0.05),
    }
    inner = {"matrix": sp.random_array((5, 9), density=0.3, format="csr", rng=rng), "count": 3}
    store.keep("task", [record | {"inner": inner}])
    (found,) = store.find("task")
    for name, value in record.items():
        np.testing.assert_array_equal(found[name], value, strict=True)
    assert (found["inner"]["matrix"] != inner["matrix"]).nnz == 0
    folder = tmp_path / "work.zarr/task"
    own = {"0.pack", "0.vectors.values", "0.zeros.values", "zarr.json"}
    assert {path.name for path in folder.iterdir()} == own
    assert sum(path.stat().st_size for path in folder.rglob("c.*")) < record["zeros"].nbytes / 4
    np.testing.assert_array_equal(zarr.open_array(folder / "0.zeros.values"), record["zeros"])
    (folder / "0.zeros.values/c.1.0").unlink()
    assert store.find("task") is None
    with pytest.raises(StoreError, match="damaged"):
        found["zeros"]
