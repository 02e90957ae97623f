"""The batch job on a real cluster gives the estimator's result, however the work is cut."""

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import dtl
from dtl.job.run import run
from dtl.settings.loading import load_job
from tests import data

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
TASKS = {"numbers": data.blobs(rows=700, pairs=80, gap=3), "text": data.documents()}
ESTIMATORS = {"auto": dtl.TransferClassifier, "induction": dtl.KernelInduction}


@pytest.fixture(scope="module")
def scheduler():
    with LocalCluster(n_workers=2, **LOOPBACK) as cluster:
        yield cluster.scheduler_address


def chances(folder):
    return pd.read_parquet(folder / "run/predictions.parquet").filter(like="p_").to_numpy()


@pytest.mark.parametrize(
    ("kind", "method", "block_rows"),
    [("numbers", "auto", 260), ("numbers", "induction", 190), ("text", "auto", 90)],
)
def test_the_job_and_its_model_agree_with_the_estimator(
    scheduler, tmp_path, kind, method, block_rows
):
    task = TASKS[kind]
    flags = task.write(tmp_path) | {"out": str(tmp_path / "run"), "scheduler": scheduler}
    summary = run(load_job(None, flags | {"method": method, "block_rows": block_rows}))
    fitted = task.fit(ESTIMATORS[method])
    assert summary["verdict"] == fitted.verdict_ == "reliable"
    np.testing.assert_allclose(chances(tmp_path), fitted.label_distributions_, atol=1e-4)
    stored = dtl.load_model(tmp_path / "run")
    np.testing.assert_allclose(
        stored.predict_proba(task.target), fitted.predict_proba(task.target), atol=1e-4
    )


def test_one_local_worker_gives_the_same_bits_as_two(scheduler, tmp_path):
    flags = TASKS["numbers"].write(tmp_path) | {"method": "induction", "block_rows": 400}
    run(load_job(None, flags | {"out": str(tmp_path / "one/run"), "workers": 1}))
    run(load_job(None, flags | {"out": str(tmp_path / "two/run"), "scheduler": scheduler}))
    np.testing.assert_array_equal(chances(tmp_path / "one"), chances(tmp_path / "two"))


def test_an_estimator_uses_the_active_client(scheduler):
    task = TASKS["numbers"]
    on_threads = task.fit()
    with Client(scheduler) as client:
        before = client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)
        on_cluster = task.fit()
        assert client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) > before
    np.testing.assert_allclose(
        on_cluster.label_distributions_, on_threads.label_distributions_, atol=1e-4
    )
