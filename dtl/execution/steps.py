"""Steps as the block functions of Dask arrays, whose chunks then lie in the store.

In a run's folder a chunk is a small handle, and a step reads the chunks that it is given. So no
worker holds a block between tasks, and a step that has finished reads none. In memory a chunk is
the value itself.
"""

import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, get_args, get_origin

import pyarrow as pa

from dtl.execution.arguments import unpack
from dtl.execution.results import from_block, to_block, types_of
from dtl.store.fingerprints import fingerprint
from dtl.store.records import Block
from dtl.store.work import Store


@dataclass(frozen=True)
class Finished:
    """What a task left in the store."""

    name: str
    blocks: Sequence[Block]
    reused: bool


def finish(store: Store, name: str, compute: Callable[[], Iterable[Any]]) -> Finished:
    """Return the task's stored blocks, after computing and storing them if there are none."""
    if (found := store.find(name)) is not None:
        return Finished(name, found, True)
    blocks = store.keep(name, map(to_block, compute()))
    pa.default_memory_pool().release_unused()  # or it keeps all that reading a file ever took
    return Finished(name, blocks, False)


def title_of(function: Callable[..., Any]) -> str:
    return function.__name__.strip("_")


def _yields(function: Callable[..., Any]) -> bool:
    return get_origin(types_of(function)["return"]) is Iterator


@dataclass(frozen=True)
class StoredChunk:
    task: Finished
    function: Callable[..., Any]  # that returned it

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(list(self.task.blocks))

    def read(self) -> Any:
        kind = types_of(self.function)["return"]
        if _yields(self.function):
            return [from_block(block, get_args(kind)[0]) for block in self.task.blocks]
        return from_block(self.task.blocks[0], kind)


@dataclass(frozen=True)
class _DeferredChunk:
    fingerprint: str
    step: "Step"
    chunks: Sequence[Any]

    def read(self) -> Any:
        return self.step.apply(self.chunks)


def opened(chunk: Any) -> Any:
    """Return the value of a chunk, or of each in a list."""
    if isinstance(chunk, list):
        return [opened(each) for each in chunk]
    return chunk.read() if isinstance(chunk, StoredChunk | _DeferredChunk) else chunk


class Step:
    """A function of chunks, with the arguments that all of its calls share.

    One that is not `kept` leaves its work to the step that reads its chunk.
    """

    def __init__(
        self,
        store: Store,
        function: Callable[..., Any],
        shared: Any,
        common: str,
        label: str,
        kept: bool,
    ) -> None:
        self.store, self.function, self.shared, self.kept = store, function, shared, kept
        self.__name__, self._token = label, uuid.uuid4().hex
        self._common = common  # the name of the function with those arguments

    def __dask_tokenize__(self) -> str:
        """Return a unique token, since Dask would answer a reused key with an earlier result."""
        return self._token

    def apply(self, chunks: Sequence[Any]) -> Any:
        return self.function(*map(opened, chunks), **unpack(self.shared))

    def __call__(self, *chunks: Any) -> Any:
        several = _yields(self.function)
        if not self.store.lasting:
            return list(self.apply(chunks)) if several else self.apply(chunks)
        name = self.store.name(title_of(self.function), (self._common, chunks))
        if not self.kept:
            return _DeferredChunk(name, self, chunks)
        task = finish(
            self.store, name, lambda: self.apply(chunks) if several else [self.apply(chunks)]
        )
        return StoredChunk(task, self.function)
