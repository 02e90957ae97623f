"""A small job runs on threads of the driver, and is in all else a run like any other."""

import os
import signal
from functools import partial

import psutil
import pytest

from dtl.job.cluster import local_cluster
from dtl.settings.loading import load_job
from tests.cluster.machines import at_stages, computed, pause, summary, until


def _as_in_a_terminal(gate):
    os.setsid()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    at_stages(["bridge"], partial(pause, gate))


def test_it_gives_a_clusters_bits_and_resumes_a_clusters_run(job):
    job.dtl("run", *job.flags).ends()
    job.assert_clean()
    job.start().ends()
    assert computed(job.out) == set()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_it_opens_no_port_and_a_signal_cancels_it(job, number):
    gate = job.folder / "gate"
    run = job.dtl("run", *job.flags, prepare=partial(_as_in_a_terminal, gate))
    until(gate.exists)
    driver = psutil.Process(run.process.pid)
    assert not driver.children()
    assert not driver.net_connections("tcp")
    driver.send_signal(number)
    gate.unlink()
    assert run.ends(1).endswith("dtl: Interrupted. Run the same command to resume.\n")
    assert summary(job.out)["status"] == "cancelled"
    job.dtl("run", *job.flags).ends()
    assert "ingest" not in computed(job.out)
    job.assert_clean()


def test_more_bytes_or_workers_start_a_cluster(job, monkeypatch):
    def is_small(**settings):
        return local_cluster.is_small(load_job(None, job.tables | settings))

    assert is_small()
    assert is_small(workers=1)
    assert not is_small(workers=2)
    assert not is_small(performance_report=True)
    assert not is_small(target="s3://bucket/target.parquet")
    n_bytes = sum(map(os.path.getsize, job.tables.values()))
    monkeypatch.setattr(local_cluster, "SMALL_JOB_BYTES", n_bytes - 1)
    assert not is_small()
