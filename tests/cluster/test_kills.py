"""Whatever is killed, and whenever, the run ends in the predictions of a clean one."""

import json
import os
import re
import signal
import sys
from functools import partial
from urllib.request import ProxyHandler, build_opener

import psutil

from dtl.execution.workspace import STAGES
from tests.cluster.machines import Cluster, at_stages, is_alive, kill, pause, summary, until


def test_a_worker_is_killed_in_every_stage(job):
    gate = job.folder / "gate"
    with Cluster(n_workers=1) as cluster:
        run = job.start(on=cluster, prepare=partial(at_stages, STAGES, partial(pause, gate)))
        for _ in STAGES:
            until(gate.exists)
            cluster.workers[-1].kill()
            cluster.add_worker()
            gate.unlink()
        run.ends()
    job.assert_clean()


def marks(out):
    """Return each finished task's completion mark: when it was written, and its blocks."""
    paths = (p for p in out.glob("work.zarr/*-*/zarr.json") if "argument" not in p.parent.name)
    return {
        path: (path.stat().st_mtime_ns, len(json.loads(path.read_text())["attributes"]["records"]))
        for path in paths
    }


def test_the_driver_is_killed_in_every_stage_and_no_finished_block_is_redone(job, cluster):
    finished = {}
    for stage in STAGES:
        job.start(prepare=partial(at_stages, [stage], kill)).ends(-signal.SIGKILL)
        assert not (job.out / "predictions.parquet").exists()
        if stage == "propagation":
            cluster.wait_until_idle()
            finished = marks(job.out)
    assert job.status().startswith("Status: dead.")
    job.start().ends()
    reused = sum(stage["blocks_reused"] for stage in summary(job.out)["stages"])
    at_end = marks(job.out)
    kept = {path: mark for path, mark in finished.items() if path in at_end}  # not a graph's scraps
    assert 20 < sum(n_blocks for _, n_blocks in kept.values()) < reused
    assert kept.items() <= at_end.items()
    job.assert_clean()
    assert not [path for path in job.out.rglob("*") if path.suffix in (".partial", ".lock")]


def test_the_scheduler_is_killed_in_every_stage(job):
    for stage in STAGES:
        with Cluster(n_workers=1) as cluster:
            killing = partial(at_stages, [stage], partial(kill, cluster.scheduler.pid))
            assert "scheduler was lost" in job.start(on=cluster, prepare=killing).ends(1)
    assert job.status().startswith("Status: failed. The connection to the scheduler")
    job.start().ends()
    job.assert_clean()


def _kill_after_moves(count):
    from dtl.store import files

    move, moved = files.move_file, []

    def moving(origin, url):
        move(origin, url)
        if "outputs.partial" in origin and "outputs.partial" not in url:
            moved.append(url)
        if len(moved) == count:
            kill()

    files.move_file = moving


def test_a_kill_between_two_outputs_is_never_called_done(job):
    job.copy_clean_run()
    job.start("--set", "gamma=0.1", prepare=partial(_kill_after_moves, 2)).ends(-signal.SIGKILL)
    assert (summary(job.out)["status"], summary(job.out)["earlier_result"]) == ("running", None)
    job.start().ends()
    job.assert_clean()


def _as_in_a_terminal(gate):
    os.setsid()
    os.environ["OPENBLAS_NUM_THREADS"] = "4"
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    os.dup2(sys.stderr.fileno(), 2)  # so the log also has what the cluster's processes print
    at_stages(["screening"], partial(pause, gate))


def _interrupt(job, number):
    gate = job.folder / f"gate{number}"
    run = job.dtl("run", *job.flags, "--workers", 2, prepare=partial(_as_in_a_terminal, gate))
    until(gate.exists)
    driver = psutil.Process(run.process.pid)
    family = [driver, *driver.children(recursive=True)]
    sockets = [each for process in family for each in process.net_connections("tcp")]
    assert len(family) >= 4  # with the scheduler and two workers
    assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
    assert {process.environ()["OPENBLAS_NUM_THREADS"] for process in family[1:]} == {"1"}
    # A terminal sends Ctrl-C to the whole group.
    (os.killpg if number == signal.SIGINT else os.kill)(driver.pid, number)
    until(lambda: not any(map(is_alive, family)), 20)
    return run


def test_the_printed_dashboard_answers_every_visit(job):
    gate = job.folder / "gate"
    waiting = partial(at_stages, ["screening"], partial(pause, gate))
    run = job.dtl("run", *job.flags, "--workers", 2, prepare=waiting)
    until(gate.exists)
    address = re.search(r"Dashboard: (http://127\.0\.0\.1:\S+)", run.log.read_text())[1]
    direct = build_opener(ProxyHandler({}))
    for _ in range(2):  # the first one sets it up
        assert b"Bokeh" in direct.open(address, timeout=60).read()
    run.process.terminate()
    run.ends(1)


def test_a_signal_leaves_no_process_of_the_local_cluster(job):
    for number in (signal.SIGINT, signal.SIGTERM):
        printed = _interrupt(job, number).ends(1)
        assert "Dashboard: http://127.0.0.1:" in printed
        assert printed.endswith("dtl: Interrupted. Run the same command to resume.\n")
        assert summary(job.out)["status"] == "cancelled"
    _interrupt(job, signal.SIGKILL).ends(-signal.SIGKILL)
    assert job.status().startswith("Status: dead.")
