"""The local cluster, as its driver sees it: one child process, which ends when the driver does.

Starting workers takes over a process's fork server and environment, and runs its `__main__` again.
In a child, none of that touches a program that calls `run_job`. Started first, the child also
imports the libraries while the driver does the same on another core.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, cast

import psutil

from dtl.errors import DtlError
from dtl.job.folder.attempt import input_paths
from dtl.settings.job import JobSettings
from dtl.store.files import bytes_on_disk

ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "NUMBA")}
ONE_THREAD["VECLIB_MAXIMUM_THREADS"] = "1"  # Apple's Accelerate
# Kernels make and drop large arrays all the time. Without these, glibc faults each one in anew.
TUNABLES = ("hugetlb=1", f"mmap_threshold={2**25}", f"trim_threshold={2**27}")
ALLOCATOR = {"GLIBC_TUNABLES": ":".join(f"glibc.malloc.{each}" for each in TUNABLES)}
CLOSING_SECONDS = 15
SMALL_JOB_BYTES = 10_000_000  # of all its input files


class SchedulerProcess:
    """Runs `local_scheduler`, and talks to it over its standard input and output."""

    def __init__(self) -> None:
        # With -P and this path, it finds the modules that the driver does, and no others.
        same_modules = {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "dtl.job.cluster.local_scheduler"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            env=ALLOCATOR | dict(os.environ) | ONE_THREAD | same_modules,
        )
        self._requests = cast(IO[bytes], self._process.stdin)
        self._replies = cast(IO[bytes], self._process.stdout)

    @contextmanager
    def serving(self, workers: int, memory: int, profile: bool) -> Iterator[tuple[str, str]]:
        """Start the workers, and give the addresses of the scheduler and of its dashboard."""
        try:
            with suppress(BrokenPipeError):  # then there is no reply either
                self._requests.write(json.dumps([workers, memory, profile]).encode() + b"\n")
            if not (reply := self._replies.readline()):
                raise DtlError(
                    "The local cluster did not start. If no cause is printed above, it most "
                    "likely ran out of memory: use fewer --workers."
                )
            address, dashboard = json.loads(reply)
            yield address, dashboard
        finally:
            self._requests.close()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(CLOSING_SECONDS)

    def kill(self) -> None:
        if self._process.poll() is None:
            child = psutil.Process(self._process.pid)
            child.suspend()  # so that it starts no process that the list would miss
            for process in (child, *child.children(recursive=True)):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        self._process.wait()
        self._requests.close()
        self._replies.close()


def is_small(settings: JobSettings) -> bool:
    """Whether a local job runs in the driver's own process. This reads no file."""
    if (settings.workers or 1) > 1 or settings.used_encoder or settings.performance_report:
        return False
    return bytes_on_disk(input_paths(settings)) <= SMALL_JOB_BYTES


@contextmanager
def local_cluster(settings: JobSettings) -> Iterator[SchedulerProcess | None]:
    """Enter this before importing anything heavy. It starts a process only if one is needed."""
    if settings.scheduler is not None or is_small(settings):
        yield None
        return
    process = SchedulerProcess()
    try:
        yield process
    finally:
        process.kill()
