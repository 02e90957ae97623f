"""Computes a step's tasks on a cluster, while showing progress and watching for faults."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import dask.array as da
from distributed import Client, Future, KilledWorker, futures_of, wait

from dtl.errors import DtlError, SchedulerLost
from dtl.job.progress import Progress, say

POLL_SECONDS = 0.5


@contextmanager
def _talking_to_scheduler() -> Iterator[None]:
    try:
        yield
    except (OSError, CancelledError, RuntimeError) as error:
        raise SchedulerLost(
            "The connection to the scheduler was lost. Finished blocks are kept: run the same "
            "command again, on any cluster."
        ) from error


def wait_for_a_worker(client: Client, seconds: float, check: Callable[[], Any] = bool) -> None:
    deadline = None
    while True:
        with _talking_to_scheduler():
            if client.nthreads():
                return
        if deadline is None:
            deadline = time.monotonic() + seconds
            say(f"The cluster has no workers. Waiting up to {seconds:g} s for one.")
        if time.monotonic() > deadline:
            raise DtlError(
                f"The cluster has had no workers for {seconds:g} s. Start some and run the same "
                "command again, or wait longer with --set worker_timeout=SECONDS."
            )
        check()
        time.sleep(POLL_SECONDS)


@dataclass(frozen=True)
class Runner:
    client: Client
    progress: Progress
    worker_timeout: float
    check: Callable[[], Any] = bool  # raises if the run must stop

    def __call__(self, tasks: da.Array, stage: str, step: str) -> list[Any]:
        self.check()
        self.progress.begin(stage, step, tasks.npartitions)
        with _talking_to_scheduler():
            held = self.client.persist(tasks, optimize_graph=False)
        futures = sorted(futures_of(held), key=lambda future: future.key[1])
        try:
            self._watch(futures, stage, step)
            with _talking_to_scheduler():
                return [item for chunk in self.client.gather(futures) for item in chunk]
        finally:
            for future in futures:  # a traceback would keep them, and so their tasks, alive
                future.release()

    def _watch(self, pending: list[Future], stage: str, step: str) -> None:
        while pending:
            with _talking_to_scheduler(), suppress(TimeoutError):
                wait(pending, timeout=POLL_SECONDS)
            for future in pending:
                if future.status == "error":
                    self._raise(future, stage)
            left = [future for future in pending if future.status != "finished"]
            self.progress.advance(stage, step, len(pending) - len(left))
            if len(left) == len(pending):
                wait_for_a_worker(self.client, self.worker_timeout, self.check)
            self.check()
            pending = left

    @staticmethod
    def _raise(future: Future, stage: str) -> None:
        try:
            future.result()
        except KilledWorker as error:
            raise DtlError(
                f"Workers died again and again in the stage {stage}, most likely for lack of "
                "memory. Use larger or fewer workers, or a lower --set block_rows=N."
            ) from error
