"""Computes a step's tasks on a cluster, while showing progress and watching for faults."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from distributed import Client, Future, KilledWorker, wait

from dtl.errors import DtlError
from dtl.execution.tasks import Tasks
from dtl.job.cluster.sealed import sealed
from dtl.job.cluster.workers import (
    POLL_SECONDS,
    take_back_from_paused,
    talking_to_scheduler,
    wait_for_a_worker,
)
from dtl.job.progress import Progress

# Longer than Dask's heartbeats, so that the scheduler knows which tasks have begun.
STALL_SECONDS = 10.0


@dataclass(frozen=True)
class Runner:
    client: Client
    progress: Progress
    worker_timeout: float
    check: Callable[[], Any] = bool  # raises if the run must stop

    def __call__(self, tasks: Tasks, stage: str, step: str) -> list[Any]:
        self.check()
        self.progress.begin(stage, step, len(tasks.keys))
        with talking_to_scheduler():
            futures = self.client.get(sealed(tasks.graph), tasks.keys, sync=False)
        try:
            self._watch(futures, list(tasks.graph), stage, step)
            with talking_to_scheduler():
                return self.client.gather(futures)
        finally:
            for future in futures:  # a traceback would keep them, and so their tasks, alive
                future.release()

    def _watch(self, pending: list[Future], keys: list[Any], stage: str, step: str) -> None:
        moved = time.monotonic()
        while pending:
            with talking_to_scheduler(), suppress(TimeoutError):
                wait(pending, timeout=POLL_SECONDS)
            for future in pending:
                if future.status == "error":
                    self._raise(future, stage)
            left = [future for future in pending if future.status != "finished"]
            self.progress.advance(stage, step, len(pending) - len(left))
            if len(left) < len(pending):
                moved = time.monotonic()
            else:
                wait_for_a_worker(self.client, self.worker_timeout, self.check)
                if time.monotonic() - moved > STALL_SECONDS:
                    take_back_from_paused(self.client, keys)
                    moved = time.monotonic()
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
