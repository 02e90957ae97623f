"""Runs pure block kernels as Dask array computations, and keeps what they return."""

import time
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.task_spec import Task
from threadpoolctl import ThreadpoolController

from dtl.execution.arguments import LargeArguments, unpack
from dtl.store.records import Block
from dtl.store.work import Memory, Store

STAGES = (
    "ingest",
    "screening",
    "knn",
    "laplacian",
    "eigensolve",
    "bridge",
    "propagation",
    "calibration",
    "model",
    "predictions",
)

# Computes a one-dimensional array of tasks; it is told the stage and the step, to show progress.
Execute = Callable[[da.Array, str, str], Iterable[Any]]


@dataclass
class StageCost:
    name: str
    seconds: float = 0.0
    blocks: int = 0
    blocks_reused: int = 0


class _Outcome(NamedTuple):
    blocks: Sequence[Block]
    reused: bool


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def on_active_scheduler(tasks: da.Array, stage: str, step: str) -> Iterable[Any]:
    """Use the active Dask client, else threads. Tasks fill the cores, so BLAS gets one each."""
    with _thread_pools().limit(limits=1), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return tasks.compute()


def _boxed(items: Sequence[Any]) -> np.ndarray:
    return np.fromiter(items, object, len(items))


def _outcome(store: Store, name: str, compute: Callable[[], Block | Iterable[Block]]) -> _Outcome:
    if (found := store.find(name)) is not None:
        return _Outcome(found, True)
    result = compute()
    return _Outcome(store.keep(name, [result] if isinstance(result, Mapping) else result), False)


def _run(store: Store, name: str, kernel: Callable[..., Any], call: Any, shared: Any) -> np.ndarray:
    return _boxed([_outcome(store, name, lambda: kernel(*unpack(call), **unpack(shared)))])


def _step(kernel: Callable[..., Any]) -> str:
    return kernel.__name__.strip("_")


class Workspace:
    """A store and a scheduler: all that differs between the batch job and an estimator.

    A kernel is a module-level function that returns a block: a dictionary of arrays, sparse
    matrices, text arrays and JSON values. It must be deterministic and leave its arguments
    unchanged. A task whose kernel and arguments are those of a finished one is not run again.
    """

    fingerprint = "workspace"  # results do not depend on where they are computed

    def __init__(self, store: Store | None = None, execute: Execute = on_active_scheduler) -> None:
        self.store = store or Memory()
        self.costs = {name: StageCost(name) for name in STAGES}
        self.used: list[str] = []
        self.most_iterations = 0  # of any propagation
        self._execute = execute
        self._open_stages = ["ingest"]
        self._since = time.perf_counter()

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Charge the time and the blocks within to this stage, bar those of an inner one."""
        self._charge_time()
        self._open_stages.append(name)
        try:
            yield
        finally:
            self._charge_time()
            self._open_stages.pop()

    def _charge_time(self) -> None:
        before, self._since = self._since, time.perf_counter()
        self.costs[self._open_stages[-1]].seconds += self._since - before

    def _count(self, name: str, outcome: _Outcome) -> Sequence[Block]:
        cost = self.costs[self._open_stages[-1]]
        cost.blocks += len(outcome.blocks)
        cost.blocks_reused += outcome.reused * len(outcome.blocks)
        self.used.append(name)
        return outcome.blocks

    def expand(
        self, kernel: Callable[..., Iterable[Block] | Block], *columns: Iterable[Any], **shared: Any
    ) -> list[Sequence[Block]]:
        """As `map`, for a kernel that yields any number of blocks."""
        step, stage = _step(kernel), self._open_stages[-1]
        calls = list(zip(*columns, strict=True))
        common = self.store.name(f"{kernel.__module__}.{step}", shared)
        names = [self.store.name(step, (common, i, call)) for i, call in enumerate(calls)]
        if not calls:
            return []
        cargo, key = LargeArguments(self.store), f"{stage}_{step}-{uuid.uuid4().hex}"
        packed, common = cargo.pack((calls, shared))
        graph = {
            (key, i): Task((key, i), partial(_run, self.store, name, kernel, call, common))
            for i, (name, call) in enumerate(zip(names, packed, strict=True))
        }
        results = da.Array(graph, key, ((1,) * len(calls),), meta=np.empty(0, object))
        outcomes = list(self._execute(results, stage, step))
        cargo.clear()
        return [self._count(name, outcome) for name, outcome in zip(names, outcomes, strict=True)]

    def map(
        self, kernel: Callable[..., Block], *columns: Iterable[Any], **shared: Any
    ) -> list[Block]:
        """Call `kernel(*items, **shared)` on the workers, once for each item of the columns."""
        return [blocks[0] for blocks in self.expand(kernel, *columns, **shared)]

    @contextmanager
    def scratch(self) -> Iterator[None]:
        """Delete the blocks made within, once they have served."""
        first = len(self.used)
        yield
        self.store.discard(set(self.used[first:]) - set(self.used[:first]))
        del self.used[first:]

    def once(self, kernel: Callable[..., Block], *arguments: Any) -> Block:
        """Call `kernel` here, on the single node, unless its block is already stored.

        It may be handed this workspace. The blocks that it makes on the way are then deleted.
        """
        name = self.store.name(_step(kernel), arguments)
        with self.scratch():
            outcome = _outcome(self.store, name, lambda: kernel(*arguments))
        return self._count(name, outcome)[0]

    def reduce(self, kernel: Callable[[Sequence[Block]], Block], blocks: Sequence[Block]) -> Block:
        """Combine blocks in a tree, a few at a time and always in the same order."""
        while len(blocks) > 1:
            blocks = self.map(kernel, [blocks[i : i + 8] for i in range(0, len(blocks), 8)])
        return blocks[0]
