"""The process that local workers are forked from.

Importing the libraries takes seconds. Started first, the template does it once for all workers,
while the driver does the same on another core. It also replaces a killed worker at once.
"""

import os
import signal
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib.machinery import ModuleSpec

import psutil

START_METHOD = "forkserver" if sys.platform == "linux" else "spawn"
ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "NUMBA")}
# Kernels make and drop large arrays all the time. Without these, glibc faults each one in anew.
TUNABLES = ("hugetlb=1", f"mmap_threshold={2**25}", f"trim_threshold={2**27}")
ALLOCATOR = {"GLIBC_TUNABLES": ":".join(f"glibc.malloc.{each}" for each in TUNABLES)}


@contextmanager
def environment(changes: Mapping[str, str]) -> Iterator[None]:
    """Put the environment back afterwards, whoever changed it."""
    before = dict(os.environ)
    os.environ.update(changes)
    try:
        yield
    finally:
        for name in os.environ.keys() - before:
            del os.environ[name]
        os.environ.update(before)


@contextmanager
def _main_hidden() -> Iterator[None]:
    """Keep new processes from running the user's script again: it may have no `__main__` guard."""
    main = sys.modules["__main__"]
    before, main.__spec__ = getattr(main, "__spec__", None), ModuleSpec("__main__", None)
    try:
        yield
    finally:
        main.__spec__ = before


def _start() -> list[psutil.Process]:
    """Return the new fork server, or nothing if this program has its own already."""
    from multiprocessing import forkserver, resource_tracker

    resource_tracker.ensure_running()
    before = set(psutil.Process().children())
    forkserver.set_forkserver_preload(["dtl.job.preload"])
    # Workers inherit the blocked signal: Ctrl-C is for the driver, which then ends them.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        with environment(ALLOCATOR | dict(os.environ) | ONE_THREAD):
            forkserver.ensure_running()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        forkserver.set_forkserver_preload(["__main__"])
    started = set(psutil.Process().children()) - before
    return [child for child in started if "forkserver" in " ".join(child.cmdline())]


@contextmanager
def fork_server(scheduler: str | None) -> Iterator[None]:
    """Enter this before importing anything heavy. With a scheduler it does nothing."""
    if scheduler is not None:
        yield
        return
    servers = _start() if START_METHOD == "forkserver" else []
    try:
        with _main_hidden():
            yield
    finally:
        for server in servers:
            with suppress(psutil.NoSuchProcess):
                for process in (*server.children(), server):
                    process.kill()
                # Left for multiprocessing to reap, which tells it to start another next time.
                while server.status() != psutil.STATUS_ZOMBIE:
                    os.sched_yield()
