"""Clusters that start empty, grow, or run short of memory."""

import os
from functools import partial
from types import SimpleNamespace

import pandas as pd
import pytest
from distributed import Client, LocalCluster, get_worker
from distributed.core import Status

from dtl.errors import DtlError
from dtl.execution.tasks import Tasks
from dtl.job import plan
from dtl.job.cluster import memory, runner
from dtl.job.cluster.choice import expected_resources
from dtl.job.progress import Progress
from dtl.settings.job import JobSettings
from tests.cluster.machines import LOOPBACK, Cluster, until

GIB = 2**30
SMALLEST_WORKER = plan.PROCESS_BYTES + plan.FITTING_BYTES * 640 // plan.FITTING_ROWS


def test_an_adaptive_cluster_starts_from_no_workers(job):
    with LocalCluster(n_workers=0, threads_per_worker=1, processes=False, **LOOPBACK) as cluster:
        cluster.adapt(minimum=0, maximum=1, interval="20ms")
        on = "--scheduler", cluster.scheduler_address, "--set", "worker_timeout=20"
        job.dtl("screen", job.tables["source"], "--out", job.out, *on).ends()
    assert (job.out / "features.csv").exists()


def test_a_cluster_with_no_workers_does_not_hang(job):
    with Cluster(0) as cluster:
        printed = job.start("--set", "worker_timeout=0.1", on=cluster).ends(1)
    assert "For 0.1 s the cluster has had no workers" in printed


def _fill_memory(address, block):
    """The worker at this address pauses for good, with the next task already in its hands."""
    if (worker := get_worker()).address == address:
        until(lambda: worker.state.ready)
        worker.memory_manager.memory_limit = 1
        until(lambda: worker.status == Status.paused)
    return block


@pytest.fixture
def pausing():
    """Give a cluster of one worker, and a call that runs two tasks, of which the first fills it."""
    with Cluster(1) as cluster, Client(cluster.address) as client:
        (address,) = until(client.nthreads)
        tasks = Tasks.calling("fill", [partial(_fill_memory, address, i) for i in range(2)])

        def run(worker_timeout, check):
            return runner.Runner(client, Progress(), worker_timeout, check)(tasks, "stage", "step")

        yield cluster, client, run


def polls(most):
    """A check that fails a run which would wait for ever."""
    left = iter(range(most))
    return lambda: next(left)


def test_a_cluster_whose_workers_stay_paused_does_not_hang(pausing):
    _, _, run = pausing
    with pytest.raises(DtlError, match=r"paused for lack of memory, such as tcp://127\.0\.0\.1"):
        run(0.1, polls(60))


def test_another_worker_takes_the_task_that_a_paused_one_holds(pausing, monkeypatch):
    cluster, client, run = pausing
    monkeypatch.setattr(runner, "STALL_SECONDS", 0)
    poll = polls(60)

    def add_a_worker_once_one_task_is_done():
        poll()
        if len(cluster.workers) == 1 and any(client.has_what().values()):
            cluster.add_worker()

    assert run(60, add_a_worker_once_one_task_is_done) == [0, 1]
    assert len(cluster.workers) == 2


def test_a_job_is_refused_if_it_would_pause_a_worker(job):
    with Cluster(1, memory=int(1.1 * SMALLEST_WORKER)) as cluster:
        assert "A worker needs about" in job.start("--dry-run", on=cluster).ends(2)


def test_a_worker_that_drives_a_job_needs_room_for_a_task_as_well(job):
    with Cluster(1, memory=int(1.05 * SMALLEST_WORKER / 0.8)) as cluster:
        job.start("--dry-run", on=cluster).ends()
        assert "drives this job needs" in job.start(command="submit", on=cluster).ends(2)
    assert not job.out.exists()


def test_the_plan_is_checked_again_once_the_classes_are_known(job):
    source = pd.concat([pd.read_parquet(job.tables["source"])] * 25, ignore_index=True)
    source = source.assign(id=range(4000), label=[f"c{i // 4}" for i in range(4000)])
    source.to_parquet(path := job.folder / "many.parquet")
    job.tables["source"] = path
    with Cluster(1, memory="900MiB") as cluster:
        job.start("--dry-run", on=cluster).ends()
        assert "or fewer classes" in job.start(on=cluster).ends(2)


def test_blocks_are_planned_for_more_workers_than_have_come(cluster):
    table = SimpleNamespace(estimated_rows=10**6, estimated_bytes=40 * 10**6)
    have = expected_resources(JobSettings(scheduler=cluster.address))
    assert 10**6 / plan.block_rows(table, have) >= 32


@pytest.mark.parametrize(
    ("own", "limits", "environment"),
    [
        ("0::/job/step", {"job/memory.max": GIB, "job/step/memory.max": "max"}, {}),
        ("0::/job", {"job/memory.max": 2 * GIB, "job/memory.high": GIB}, {}),
        ("5:cpu:/\n4:memory:/job/step", {"memory/job/memory.limit_in_bytes": GIB}, {}),
        ("0::/", {}, {"SLURM_MEM_PER_NODE": "1024"}),
        ("0::/", {}, {"SLURM_MEM_PER_CPU": "256", "SLURM_CPUS_ON_NODE": "4"}),
    ],
)
def test_a_local_run_plans_within_its_batch_jobs_memory(
    tmp_path, monkeypatch, own, limits, environment
):
    for name, content in {"own": own, **limits}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(memory, "OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "GROUPS", tmp_path)
    monkeypatch.setattr(os, "environ", {"SLURMD_NODENAME": "node", **environment})
    have = expected_resources(JobSettings(workers=2))
    assert have.worker_bytes < have.driver_bytes == GIB
    assert expected_resources(JobSettings()).driver_bytes == GIB
