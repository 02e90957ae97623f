"""What a scheduler is asked for, and the two that need no cluster."""

import threading
import uuid
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import dask
import dask.array as da
from dask.base import get_scheduler
from dask.task_spec import Task
from threadpoolctl import ThreadpoolController


class Tasks(NamedTuple):
    graph: Mapping[Any, Any]
    keys: list[Any]  # whose results are wanted

    @classmethod
    def calling(cls, name: str, calls: Sequence[Callable[[], Any]]) -> "Tasks":
        """Return independent tasks. A key that was used before would get that task's result."""
        name = f"{name}-{uuid.uuid4().hex}"
        graph = {(name, i): Task((name, i), call) for i, call in enumerate(calls)}
        return cls(graph, list(graph))


# Returns the result of each key. It is told the stage and the step, to show progress.
Execute = Callable[[Tasks, str, str], Sequence[Any]]


class _OneThreadEach:
    """Holds BLAS to one thread until the last of any overlapping users has left.

    If each restored the limit that it found, one that began second and ended last would leave 1.
    """

    def __init__(self) -> None:
        self._lock, self._users = threading.Lock(), 0

    @cached_property
    def _pools(self) -> ThreadpoolController:
        return ThreadpoolController()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit = self._pools.limit(limits=1, user_api="blas")
            self._users += 1

    def __exit__(self, *failure: Any) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.restore_original_limits()


one_blas_thread = _OneThreadEach()


def on_active_scheduler(tasks: Tasks, stage: str, step: str) -> Sequence[Any]:
    """Use the active Dask client, else threads. Tasks fill the cores, so BLAS gets one each."""
    with one_blas_thread, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return get_scheduler(cls=da.Array)(*tasks)


def in_this_thread(tasks: Tasks, stage: str, step: str) -> Sequence[Any]:
    """For work that costs less than handing it out would."""
    with one_blas_thread:
        return dask.get(*tasks)
