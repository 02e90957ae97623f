"""Runs pure steps on blocks, alone or as Dask array expressions, and keeps what they return."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import copy_context
from functools import partial
from typing import Any, TypeVar, get_args

from dask.array.core import Array
from dask.core import flatten
from dask.highlevelgraph import HighLevelGraph

from dtl.execution.arguments import LargeArguments, unpack
from dtl.execution.ledger import STAGES as STAGES
from dtl.execution.ledger import Ledger, StageCost
from dtl.execution.results import from_block, types_of
from dtl.execution.steps import Finished, Step, StoredChunk, finish, opened, title_of
from dtl.execution.tasks import Execute, Tasks, on_active_scheduler
from dtl.store.records import Block
from dtl.store.work import Memory, Store

Result = TypeVar("Result")


def _run(store: Store, name: str, step: Callable[..., Any], call: Any, shared: Any) -> Finished:
    return finish(store, name, lambda: step(*unpack(call), **unpack(shared)))


def _as_list(step: Callable[..., Result], *arguments: Any, **named: Any) -> list[Result]:
    return [step(*arguments, **named)]


class Workspace:
    """A store and a scheduler: all that differs between the batch job and an estimator.

    A step is a module-level function whose result holds arrays, sparse matrices, text arrays and
    JSON values. It must be deterministic and leave its arguments unchanged. A step that has
    finished on the same arguments is not run again.
    """

    fingerprint = "workspace"  # results do not depend on where they are computed

    def __init__(
        self,
        store: Store | None = None,
        execute: Execute = on_active_scheduler,
        in_process: bool = False,
    ) -> None:
        """Tasks that run `in_process` are handed their arguments as they are."""
        self.store = store or Memory()
        self._shipping = Memory() if in_process else self.store
        self.most_iterations = 0  # of any propagation
        self._execute, self._ledger = execute, Ledger()
        self._spent: set[str] = set()  # tasks whose blocks wait to be deleted

    @property
    def costs(self) -> dict[str, StageCost]:
        return self._ledger.costs

    @property
    def used(self) -> list[str]:
        return self._ledger.strand.used

    @property
    def open_stage(self) -> str:
        return self._ledger.strand.stages[-1]

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Count the time and the blocks within for this stage, except those of an inner one."""
        with self._ledger.stage(name):
            yield

    def _count(self, task: Finished) -> Sequence[Block]:
        self._ledger.count(task.name, len(task.blocks), task.reused)
        return task.blocks

    def _discard(self, names: Iterable[str]) -> None:
        """Delete these tasks' blocks, unless they are in use.

        Inside `together` the deletion waits, since another call may still be using them.
        """
        self._spent.update(names)
        if self._spent and not self._ledger.branched:
            self.store.discard(self._spent.difference(self.used))
            self._spent.clear()

    def together(self, *calls: Callable[[], Any]) -> list[Any]:
        """Return the results of independent calls, made at once so that they share the workers."""
        if len(calls) < 2 or not self.store.lasting:  # in memory, all would hold blocks at once
            return [call() for call in calls]
        parent = self._ledger.strand

        def branch(call: Callable[[], Any]) -> Any:
            with self._ledger.branch(parent):
                return call()

        pool = ThreadPoolExecutor(len(calls))
        futures = [pool.submit(copy_context().run, branch, call) for call in calls]
        pool.shutdown(wait=False)  # or Ctrl-C would wait for them
        wait(futures)
        results = [future.result() for future in futures]
        self._discard(())
        return results

    def _compute(
        self, step: Callable[..., Any], work: Any, columns: Any, shared: dict[str, Any]
    ) -> list[Sequence[Block]]:
        """Run `work`, which yields the results of `step`, on each call's arguments."""
        title, stage = title_of(step), self.open_stage
        if not (calls := list(zip(*columns, strict=True))):
            return []
        common = self.store.name(f"{step.__module__}.{title}", shared)
        names = [self.store.name(title, (common, i, call)) for i, call in enumerate(calls)]
        large = LargeArguments(self._shipping)
        packed, common = large.pack(calls), large.pack(shared, len(calls))
        runs = [
            partial(_run, self.store, name, work, call, common)
            for name, call in zip(names, packed, strict=True)
        ]
        tasks = Tasks.calling(f"{stage}_{title}", runs)
        finished = self._execute(tasks, stage, title)
        self._discard(large.names)
        return [self._count(task) for task in finished]

    def map(
        self, step: Callable[..., Result], *columns: Iterable[Any], **shared: Any
    ) -> list[Result]:
        """Return `step(*items, **shared)` for each item of the columns, computed on workers."""
        results = self._compute(step, partial(_as_list, step), columns, shared)
        return [from_block(block, types_of(step)["return"]) for (block,) in results]

    def on_a_worker(self, step: Callable[..., Result], *arguments: Any) -> Result:
        """Return `step(*arguments)`, computed on a worker so as not to hold the driver's GIL."""
        (result,) = self.map(step, *([each] for each in arguments))
        return result

    def expand(
        self, step: Callable[..., Iterable[Result]], *columns: Iterable[Any], **shared: Any
    ) -> list[list[Result]]:
        """As `map`, for a step that yields any number of results."""
        (kind,) = get_args(types_of(step)["return"])
        results = self._compute(step, step, columns, shared)
        return [[from_block(block, kind) for block in blocks] for blocks in results]

    def reduce(self, step: Callable[[Sequence[Result]], Result], parts: list[Result]) -> Result:
        """Combine results in a tree, a few at a time and always in the same order."""
        while len(parts) > 1:
            parts = self.map(step, [parts[i : i + 8] for i in range(0, len(parts), 8)])
        return parts[0]

    def _forget(self, first: int, but: Sequence[str] = ()) -> None:
        """Delete the blocks of the tasks in `used` from position `first` on, `but` for some."""
        made, self.used[first:] = self.used[first:], but
        self._discard(made)

    def once(self, step: Callable[..., Result], *arguments: Any) -> Result:
        """Return `step(*arguments)`, computed in the driver unless it is already stored.

        The step may be handed this workspace. The blocks that it makes on the way are then deleted.
        """
        name, first = self.store.name(title_of(step), arguments), len(self.used)
        task = finish(self.store, name, partial(_as_list, step, *arguments))
        self._forget(first)
        return from_block(self._count(task)[0], types_of(step)["return"])

    def once_in_blocks(self, step: Callable[..., list[Any]], *arguments: Any) -> list[Any]:
        """As `once`, for a step that returns the workers' blocks, which stay where they are."""
        if not self.store.lasting:
            return step(*arguments)
        name, first = self.store.name(title_of(step), arguments), len(self.used)
        if listed := self.store.find(name):
            found = {task: self.store.find(task) for task, _ in listed[0]["places"]}
            if all(found.values()):
                self.used.append(name)
                read = {t: self._count(Finished(t, b or (), True)) for t, b in found.items()}
                return [read[task][number] for task, number in listed[0]["places"]]
        blocks = step(*arguments)
        places = [self.store.place_of(block) for block in blocks]
        self.store.keep(name, [{"places": places}])
        self._forget(first, but=[name, *(task for task, _ in places)])
        return blocks

    def _step(self, function: Callable[..., Any], shared: Any, label: str, kept: bool) -> Step:
        large = LargeArguments(self._shipping)
        common = self.store.name(f"{function.__module__}.{function.__name__}", shared)
        step = Step(self.store, function, large.pack(shared), common, label, kept)
        self.used.extend(large.names)
        return step

    def kept(self, function: Callable[..., Any], **shared: Any) -> Step:
        """Return a block function whose results are stored. Use it within the same stage."""
        return self._step(function, shared, f"{self.open_stage}_{title_of(function)}", kept=True)

    def deferred(self, function: Callable[..., Any], **shared: Any) -> Step:
        """Return a block function whose results are not worth storing."""
        return self._step(function, shared, title_of(function), kept=False)

    def compute(self, *arrays: Array) -> list[list[Any]]:
        """Compute array expressions as one graph, and return the blocks of each."""
        stage, graph = self.open_stage, HighLevelGraph.merge(*(each.dask for each in arrays))
        results = [list(flatten(each.__dask_keys__())) for each in arrays]
        keys = dict.fromkeys(key for own in results for key in own)
        if self.store.lasting:  # the handles on the way show progress, and what is in use
            for name, layer in graph.layers.items():
                if name.startswith(f"{stage}_"):
                    keys |= dict.fromkeys(layer.get_output_keys())
        # Not optimised: Dask would fuse a step into each of the tasks that take its pieces.
        tasks = Tasks(dict(graph.cull(set(keys))), list(keys))
        chunks = dict(zip(keys, self._execute(tasks, stage, "blocks"), strict=True))
        stored = {c.task.name: c.task for c in chunks.values() if isinstance(c, StoredChunk)}
        for task in stored.values():
            self._count(task)
        return [[opened(chunks[key]) for key in own] for own in results]
