"""The batch job on a real cluster gives the estimator's result, however the work is cut."""

import numpy as np
import pandas as pd
import pytest
from distributed import Client

import dtl
from dtl.job.run import run
from dtl.settings.loading import load_job
from tests import data

TASKS = {"numbers": data.blobs(rows=700, pairs=80, gap=3), "text": data.documents()}
ESTIMATORS = {"auto": dtl.TransferClassifier, "induction": dtl.KernelInduction}


def chances(folder):
    return pd.read_parquet(folder / "run/predictions.parquet").filter(like="p_").to_numpy()


@pytest.mark.parametrize(
    ("kind", "method", "block_rows"),
    [("numbers", "auto", 260), ("numbers", "induction", 190), ("text", "auto", 90)],
)
def test_the_job_and_its_model_agree_with_the_estimator(
    cluster, tmp_path, kind, method, block_rows
):
    task = TASKS[kind]
    fitted = task.fit(ESTIMATORS[method])  # first, or both workers would compile
    flags = task.write(tmp_path) | {"out": str(tmp_path / "run"), "scheduler": cluster.address}
    flags |= {"method": method, "block_rows": block_rows}
    summary = run(load_job(None, flags))
    assert summary["verdict"] == fitted.verdict_ == "reliable"
    np.testing.assert_allclose(chances(tmp_path), fitted.label_distributions_, atol=1e-4)
    stored = dtl.load_model(tmp_path / "run")
    np.testing.assert_allclose(
        stored.predict_proba(task.target), fitted.predict_proba(task.target), atol=1e-4
    )


def test_an_estimator_uses_the_active_client(cluster):
    task = TASKS["numbers"]
    on_threads = task.fit()
    with Client(cluster.address) as client:
        before = client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)
        on_cluster = task.fit()
        assert client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) > before
    np.testing.assert_allclose(
        on_cluster.label_distributions_, on_threads.label_distributions_, atol=1e-4
    )
