"""Runs pure steps on blocks as Dask array computations, and keeps what they return."""

import time
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar, get_args

import dask.array as da
import numpy as np
from dask.task_spec import Task
from threadpoolctl import ThreadpoolController

from dtl.execution.arguments import LargeArguments, unpack
from dtl.execution.results import from_block, to_block, types_of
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
Result = TypeVar("Result")


@dataclass
class StageCost:
    name: str
    seconds: float = 0.0
    blocks: int = 0
    blocks_reused: int = 0


class _Finished(NamedTuple):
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


def _finish(store: Store, name: str, compute: Callable[[], Iterable[Any]]) -> _Finished:
    if (found := store.find(name)) is not None:
        return _Finished(found, True)
    return _Finished(store.keep(name, map(to_block, compute())), False)


def _run(store: Store, name: str, step: Callable[..., Any], call: Any, shared: Any) -> np.ndarray:
    return _boxed([_finish(store, name, lambda: step(*unpack(call), **unpack(shared)))])


def _as_list(step: Callable[..., Result], *arguments: Any, **named: Any) -> list[Result]:
    return [step(*arguments, **named)]


def _name(step: Callable[..., Any]) -> str:
    return step.__name__.strip("_")


class Workspace:
    """A store and a scheduler: all that differs between the batch job and an estimator.

    A step is a module-level function whose result holds arrays, sparse matrices, text arrays and
    JSON values. It must be deterministic and leave its arguments unchanged. A step that has
    finished on the same arguments is not run again.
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

    def _count(self, name: str, outcome: _Finished) -> Sequence[Block]:
        cost = self.costs[self._open_stages[-1]]
        cost.blocks += len(outcome.blocks)
        if outcome.reused:
            cost.blocks_reused += len(outcome.blocks)
        self.used.append(name)
        return outcome.blocks

    def _compute(
        self, step: Callable[..., Any], work: Any, columns: Any, shared: dict[str, Any]
    ) -> list[Sequence[Block]]:
        """Run `work`, which yields the results of `step`, on each call's arguments."""
        title, stage = _name(step), self._open_stages[-1]
        calls = list(zip(*columns, strict=True))
        common = self.store.name(f"{step.__module__}.{title}", shared)
        names = [self.store.name(title, (common, i, call)) for i, call in enumerate(calls)]
        if not calls:
            return []
        large, key = LargeArguments(self.store), f"{stage}_{title}-{uuid.uuid4().hex}"
        packed, common = large.pack((calls, shared))
        graph = {
            (key, i): Task((key, i), partial(_run, self.store, name, work, call, common))
            for i, (name, call) in enumerate(zip(names, packed, strict=True))
        }
        results = da.Array(graph, key, ((1,) * len(calls),), meta=np.empty(0, object))
        outcomes = list(self._execute(results, stage, title))
        large.clear()
        return [self._count(name, outcome) for name, outcome in zip(names, outcomes, strict=True)]

    def map(
        self, step: Callable[..., Result], *columns: Iterable[Any], **shared: Any
    ) -> list[Result]:
        """Call `step(*items, **shared)` on the workers, once for each item of the columns."""
        results = self._compute(step, partial(_as_list, step), columns, shared)
        return [from_block(block, types_of(step)["return"]) for (block,) in results]

    def expand(
        self, step: Callable[..., Iterable[Result]], *columns: Iterable[Any], **shared: Any
    ) -> list[list[Result]]:
        """As `map`, for a step that yields any number of results."""
        (kind,) = get_args(types_of(step)["return"])
        results = self._compute(step, step, columns, shared)
        return [[from_block(block, kind) for block in blocks] for blocks in results]

    def once(self, step: Callable[..., Result], *arguments: Any) -> Result:
        """Call `step` here, on the single node, unless its result is already stored.

        It may be handed this workspace. The blocks that it makes on the way are then deleted.
        """
        name, first = self.store.name(_name(step), arguments), len(self.used)
        outcome = _finish(self.store, name, partial(_as_list, step, *arguments))
        self.store.discard(set(self.used[first:]) - set(self.used[:first]))
        del self.used[first:]
        return from_block(self._count(name, outcome)[0], types_of(step)["return"])

    def reduce(self, step: Callable[[Sequence[Result]], Result], parts: list[Result]) -> Result:
        """Combine results in a tree, a few at a time and always in the same order."""
        while len(parts) > 1:
            parts = self.map(step, [parts[i : i + 8] for i in range(0, len(parts), 8)])
        return parts[0]
