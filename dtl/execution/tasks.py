"""A graph of tasks to compute, and two ways to compute one without a cluster."""

import uuid
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import dask
import dask.array as da
from dask.base import get_scheduler
from dask.task_spec import Task
from threadpoolctl import ThreadpoolController

from dtl.execution.overlapping import SharedContext


class Tasks(NamedTuple):
    graph: Mapping[Any, Any]
    keys: list[Any]  # whose results are wanted

    @classmethod
    def calling(cls, name: str, calls: Sequence[Callable[[], Any]]) -> "Tasks":
        """Return one independent task for each call.

        The keys are unique, since Dask would answer a reused key with the earlier task's result.
        """
        name = f"{name}-{uuid.uuid4().hex}"
        graph = {(name, i): Task((name, i), call) for i, call in enumerate(calls)}
        return cls(graph, list(graph))


# Returns the result of each key. It is told the stage and the step, to show progress.
Execute = Callable[[Tasks, str, str], Sequence[Any]]


_thread_pools = cache(ThreadpoolController)  # finding them is slow
one_blas_thread = SharedContext(lambda: _thread_pools().limit(limits=1, user_api="blas"))


def on_active_scheduler(tasks: Tasks, stage: str, step: str) -> Sequence[Any]:
    """Return the tasks' results, computed on the active Dask client, or else on threads.

    The tasks already fill the cores, so BLAS is limited to one thread.
    """
    with one_blas_thread, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return get_scheduler(cls=da.Array)(*tasks)


def in_this_thread(tasks: Tasks, stage: str, step: str) -> Sequence[Any]:
    """Return the tasks' results, computed here. This suits work too small to distribute."""
    with one_blas_thread:
        return dask.get(*tasks)
