"""The workers of a running cluster, which come, go and pause."""

import time
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

import dask
from distributed import Client, Scheduler, Worker
from distributed.core import Status

from dtl.errors import DtlError, SchedulerLost
from dtl.job.cluster.memory import memory_limit
from dtl.job.progress import say

POLL_SECONDS = 0.5


@contextmanager
def talking_to_scheduler() -> Iterator[None]:
    try:
        yield
    except (OSError, CancelledError, RuntimeError) as error:
        raise SchedulerLost(
            "The connection to the scheduler was lost. Finished blocks are kept: run the same "
            "command again, on any cluster."
        ) from error


def _capacity(dask_worker: Worker) -> tuple[int, int]:
    manager, machine = dask_worker.memory_manager, memory_limit()
    if not manager.memory_limit:
        return dask_worker.state.nthreads, machine
    steps = manager.memory_pause_fraction, dask.config.get("distributed.worker.memory.terminate")
    usable = manager.memory_limit * min(filter(None, steps), default=1)
    return dask_worker.state.nthreads, min(int(usable), machine)


def capacities(client: Client) -> list[tuple[int, int]]:
    """Return each worker's threads, and the bytes at which Dask would pause or kill it."""
    with talking_to_scheduler():
        answers = client.run(_capacity, on_error="ignore")  # one may have just died
    if not answers:
        raise DtlError("No worker of the cluster answers. See their logs, and run this again.")
    return list(answers.values())


def _activity(dask_scheduler: Scheduler) -> tuple[bool, list[str]]:
    """Return whether any worker can work, and those that are paused."""
    paused = [each for each in dask_scheduler.workers.values() if each.status == Status.paused]
    # A paused worker finishes the task that it has begun, which may free its memory.
    finishing = any(each.executing.keys() - each.long_running for each in paused)
    return bool(dask_scheduler.running) or finishing, [each.address for each in paused]


def _lack(paused: list[str]) -> tuple[str, str]:
    """Return what the cluster lacks, and the advice for that, as parts of a sentence."""
    if not paused:
        return "no workers", "Start some"
    lack = f"only workers that are paused for lack of memory, such as {paused[0]}"
    return lack, "Restart them, or give them a higher --memory-limit,"


def wait_for_a_worker(client: Client, seconds: float, check: Callable[[], Any] = bool) -> None:
    deadline = None
    while True:
        with talking_to_scheduler():
            working, paused = client.run_on_scheduler(_activity)
        if working:
            return
        lack, mend = _lack(paused)
        if deadline is None:
            deadline = time.monotonic() + seconds
            say(f"The cluster has {lack}. Waiting up to {seconds:g} s.")
        if time.monotonic() > deadline:
            raise DtlError(
                f"For {seconds:g} s the cluster has had {lack}. {mend} and run the same command "
                "again, or wait longer with --set worker_timeout=SECONDS."
            )
        check()
        time.sleep(POLL_SECONDS)


def _reassign(keys: Collection[Any], dask_scheduler: Scheduler) -> None:
    waiting = {
        task.key
        for worker in dask_scheduler.workers.values()
        if worker.status == Status.paused
        for task in worker.processing - worker.executing.keys()
    }
    dask_scheduler.transitions(dict.fromkeys(waiting.intersection(keys), "released"), "dtl-paused")


def take_back_from_paused(client: Client, keys: Collection[Any]) -> None:
    """Reschedule the tasks that wait on a paused worker.

    Dask would leave them there, even while other workers are idle.
    """
    with talking_to_scheduler():
        client.run_on_scheduler(_reassign, keys)
