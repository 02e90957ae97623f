"""Records each stage's time and blocks, and which blocks are in use, across all threads."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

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


@dataclass
class StageCost:
    name: str
    seconds: float = 0.0
    blocks: int = 0
    blocks_reused: int = 0


@dataclass
class Strand:
    """One thread's open stages, and the tasks that it has used."""

    stages: list[str]
    used: list[str]


class Ledger:
    def __init__(self) -> None:
        self.costs = {name: StageCost(name) for name in STAGES}
        self._main = Strand(["ingest"], [])
        self._branches: dict[int, Strand] = {}  # by thread; the main strand waits for them
        self._since, self._lock = time.perf_counter(), threading.RLock()

    @property
    def strand(self) -> Strand:
        return self._branches.get(threading.get_ident(), self._main)

    @property
    def branched(self) -> bool:
        return threading.get_ident() in self._branches

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Share the time since the last change among the stages that were open."""
        with self._lock:
            before, self._since = self._since, time.perf_counter()
            for strand in (busy := list(self._branches.values()) or [self._main]):
                self.costs[strand.stages[-1]].seconds += (self._since - before) / len(busy)
            yield

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        with self._changing():
            self.strand.stages.append(name)
        try:
            yield
        finally:
            with self._changing():
                self.strand.stages.pop()

    @contextmanager
    def branch(self, parent: Strand) -> Iterator[None]:
        """Give this thread a strand of its own, whose tasks join the parent's at its end."""
        with self._changing():
            own = Strand(parent.stages[-1:], [])
            self._branches[threading.get_ident()] = own
        try:
            yield
        finally:
            with self._changing():
                del self._branches[threading.get_ident()]
                parent.used += own.used

    def count(self, name: str, n_blocks: int, reused: bool) -> None:
        with self._lock:
            cost = self.costs[self.strand.stages[-1]]
            cost.blocks += n_blocks
            cost.blocks_reused += n_blocks if reused else 0
            self.strand.used.append(name)
