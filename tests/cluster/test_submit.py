"""Detached jobs, and the checks of a cluster before any work."""

import json
import signal
import sys
from functools import partial

import pandas as pd
import pytest

from tests.cluster.machines import Cluster, at_stages, free_port, kill, pause, summary, until


def ended(job):
    until(lambda: summary(job.out)["status"] != "running" and not any(job.out.glob("*.lock")))
    return summary(job.out)["status"]


def test_a_job_outlives_its_client_on_one_worker_and_can_be_cancelled(job):
    gate = job.folder / "gate"
    with Cluster(1, prepare=partial(at_stages, ["knn"], partial(pause, gate))) as cluster:
        assert "dtl status" in job.start(command="submit", on=cluster).ends()
        until(gate.exists)
        assert job.status().startswith(f"Status: running, as process {cluster.workers[0].pid}")
        cancel = job.dtl("cancel", job.out)
        until(lambda: any(job.out.glob("*.cancel")))
        gate.unlink()
        assert cancel.ends().startswith("Status: cancelled.")
        assert not (job.out / "predictions.parquet").exists()
        job.start(command="submit", on=cluster).ends()
        assert ended(job) == "done"
    assert job.status().startswith("Status: done.\nVerdict: reliable.")
    assert "Nothing to cancel" in job.dtl("cancel", job.out).ends()
    job.assert_clean()


def test_another_worker_takes_over_from_a_killed_driver(job):
    gate = job.folder / "gate"
    with Cluster(prepare=partial(at_stages, ["eigensolve"], partial(pause, gate))) as cluster:
        job.start(command="submit", on=cluster).ends()
        until(gate.exists)
        gate.unlink()
        kill(json.loads(max(job.out.glob("*.lock")).read_text())["pid"])
        until(gate.exists)
        gate.unlink()
        assert ended(job) == "done"
    job.assert_clean()


def test_status_gives_a_submitted_jobs_failure(job):
    job.tables["pairs"] = job.folder / "pairs.csv"
    pd.DataFrame({"source_id": [0, 1], "target_id": [0, "lost"]}).to_csv(
        job.tables["pairs"], index=False
    )
    job.start(command="submit").ends()
    assert ended(job) == "failed"
    assert "'lost'" in job.status()


def test_a_dead_run_can_be_cancelled(job):
    job.start(prepare=partial(at_stages, ["ingest"], kill)).ends(-signal.SIGKILL)
    assert job.dtl("cancel", job.out).ends().startswith("Status: cancelled.")


def _impatient():
    from dtl.job.cluster import connection

    connection.CONNECT_SECONDS = 0.2


def test_a_scheduler_must_be_given_and_reachable(job):
    assert "--scheduler" in job.dtl("submit", *job.flags).ends(2)
    assert "tcp://HOST" in job.start("--scheduler", "nowhere").ends(2)
    printed = job.start("--scheduler", f"tcp://127.0.0.1:{free_port()}", prepare=_impatient).ends(1)
    assert "cannot be reached" in printed
    assert "refused" in printed


def _older_numpy():
    from dtl.versions import versions

    versions()["numpy"] = "1.0"


def _no_dtl():
    sys.modules["dtl.job.cluster.preflight"] = None


def _other_disk(ending):
    """This worker finds nothing under any path with that part."""
    import fsspec.core

    find = fsspec.core.url_to_fs
    fsspec.url_to_fs = fsspec.core.url_to_fs = lambda url: find(url.replace(ending, "/absent"))


@pytest.mark.parametrize(
    ("fault", "code", "message"),
    [
        (_older_numpy, 1, "numpy 1.0 there"),
        (_no_dtl, 1, "cannot load dtl"),
        (partial(_other_disk, "/target.parquet"), 2, "cannot read"),
        (partial(_other_disk, "/run/"), 2, "does not see the run's folder"),
    ],
)
def test_a_faulty_worker_is_named_before_any_work(job, fault, code, message):
    with Cluster(1, prepare=fault) as cluster:
        printed = job.start(on=cluster).ends(code)
    assert message in printed
    assert "The worker tcp://127.0.0.1" in printed
    assert not (job.out / "work.zarr").exists()
