"""Schedulers, workers and drivers as real processes on loopback, forked so that they start fast."""

import asyncio
import gc
import json
import logging
import multiprocessing
import os
import resource
import signal
import socket
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import distributed
import pandas as pd
import psutil

from dtl.store import lock

CONTEXT = multiprocessing.get_context("forkserver")
LOOPBACK = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def _main(environment, function, *arguments):
    gc.set_threshold(50_000)  # as the command does
    os.environ.update(environment)
    sys.exit(function(*arguments))


def start(function, *arguments, environment=()):
    CONTEXT.set_forkserver_preload(["tests.cluster.preload", "dtl.job.cluster.preload"])
    process = CONTEXT.Process(target=_main, args=(dict(environment), function, *arguments))
    process.start()
    return process


def _serve(kind, *arguments, **options):
    async def serve():
        place = LOOPBACK | {"dashboard": False}
        async with getattr(distributed, kind)(*arguments, **place, **options) as server:
            await server.finished()

    logging.disable()
    asyncio.run(serve())


def _scheduler(port):
    _serve("Scheduler", port=port)


def _worker(address, prepare, memory):
    prepare()
    _serve("Worker", address, nthreads=1, memory_limit=memory)


def _busy(dask_worker):
    return bool(dask_worker.state.tasks)


class Cluster:
    def __init__(self, n_workers=2, environment=(), prepare=bool, memory="4GiB"):
        port, self._environment, self._prepare = free_port(), environment, prepare
        self.address, self.scheduler = f"tcp://127.0.0.1:{port}", start(_scheduler, port)
        self.workers = []
        for _ in range(n_workers):
            self.add_worker(memory)

    def add_worker(self, memory="4GiB"):
        worker = start(_worker, self.address, self._prepare, memory, environment=self._environment)
        self.workers.append(worker)

    def wait_until_idle(self):
        """A dead driver's tasks run on to their end."""
        with distributed.Client(self.address, set_as_default=False) as client:
            until(lambda: not any(client.run(_busy).values()))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in (*self.workers, self.scheduler):
            process.kill()
            process.join()


def _dtl(arguments, log, prepare):
    from dtl import cli

    with open(log, "w", buffering=1) as sys.stdout:
        sys.stderr = sys.stdout
        prepare()
        code = cli.main(arguments)
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
    return code


class Command:
    """`dtl` in a process of its own, which first calls `prepare`."""

    def __init__(self, folder, *arguments, prepare=bool, environment=()):
        self.log = folder / f"{time.monotonic_ns()}.log"
        words = list(map(str, arguments))
        self.process = start(_dtl, words, self.log, prepare, environment=environment)

    def wait(self):
        """Return the exit code, and all that it printed."""
        self.process.join(180)
        self.process.kill()
        return self.process.exitcode, self.log.read_text()

    def ends(self, expected=0):
        code, printed = self.wait()
        assert code == expected, printed
        assert "Traceback" not in printed, printed
        return printed


def at_stages(stages, action):
    """In a driver: call `action` once in each stage, while its tasks run if it has any."""
    from dtl.execution.workspace import Workspace
    from dtl.job.cluster.runner import Runner

    lock.BEAT_SECONDS = 0.2  # status and cancel wait for a beat
    waiting, watch, count = set(stages), Runner._watch, Workspace._count
    one_at_a_time = threading.Lock()  # stages run side by side

    def reach(stage):
        with one_at_a_time:
            if stage in waiting:
                waiting.remove(stage)
                time.sleep(0.02)
                action()

    def watching(self, futures, keys, stage, step):
        reach(stage)
        return watch(self, futures, keys, stage, step)

    def counting(self, *arguments):
        reach(self.open_stage)
        return count(self, *arguments)

    Runner._watch, Workspace._count = watching, counting


def kill(pid=None):
    os.kill(pid or os.getpid(), signal.SIGKILL)


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def pause(gate):
    """Say that the driver has come this far, and wait until the file is deleted."""
    gate.touch()
    until(lambda: not gate.exists())


def limit_file_size(n_bytes):
    """Writes then fail as on a full disk, which could not be mounted without root."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (n_bytes, n_bytes))


def summary(out):
    with suppress(FileNotFoundError):
        return json.loads(Path(out, "summary.json").read_text())
    return {"status": None}


def predictions(out, **options):
    return pd.read_parquet(f"{out}/predictions.parquet", **options)


def computed(out):
    """Return the stages in which the last run computed any block."""
    return {s["name"] for s in summary(out)["stages"] if s["blocks"] > s["blocks_reused"]}
