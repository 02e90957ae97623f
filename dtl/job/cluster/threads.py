"""A small job's tasks run on Dask's threaded scheduler, in the driver's own process.

A cluster's processes would each import the libraries again, which takes longer than such a job.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import Context, copy_context
from dataclasses import dataclass
from typing import Any

import dask.threaded
from dask.system import CPU_COUNT

from dtl.execution.tasks import Execute, Tasks, one_blas_thread
from dtl.job.cluster.memory import memory_limit
from dtl.job.plan import Resources
from dtl.job.progress import Progress

MOST_THREADS = 6  # more would only wait for Python's lock


@dataclass(frozen=True)
class _Threads:
    executor: ThreadPoolExecutor
    count: int

    def resources(self) -> Resources:
        return Resources(1, self.count, here := memory_limit(), here, "threads")

    def runner(self, progress: Progress, check: Callable[[], Any] = bool) -> Execute:
        def execute(tasks: Tasks, stage: str, step: str) -> Sequence[Any]:
            wanted = set(tasks.keys)

            def after_task(key: Any, *_: Any) -> None:
                progress.advance(stage, step, int(key in wanted))
                check()

            check()
            progress.begin(stage, step, len(wanted))
            callbacks = [(None, None, None, after_task, None)]
            return dask.threaded.get(*tasks, pool=self.executor, callbacks=callbacks)

        return execute

    def check_storage(self, paths: Sequence[str], mark: str | None = None) -> None:
        """Check nothing, since the threads see the same files as the driver."""


def _inherit(context: Context) -> None:
    """Give a new thread its job's context, by which its warnings reach that job's summary."""
    for variable, value in context.items():
        variable.set(value)


@contextmanager
def threads(count: int | None) -> Iterator[_Threads]:
    count = count or min(CPU_COUNT, MOST_THREADS)
    executor = ThreadPoolExecutor(count, "dtl task", _inherit, (copy_context(),))
    with one_blas_thread, executor:
        try:
            yield _Threads(executor, count)
        finally:
            executor.shutdown(cancel_futures=True)
