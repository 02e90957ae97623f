"""What a command needs of whatever runs its tasks: a cluster, or a few threads."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from dtl.execution.tasks import Execute
from dtl.job.plan import Resources
from dtl.job.progress import Progress


class Pool(Protocol):
    def resources(self) -> Resources:
        """Return what it has now; a cluster may grow."""

    def runner(self, progress: Progress, check: Callable[[], Any] = bool) -> Execute:
        """Return the function that computes tasks on this pool.

        `check` is called while tasks run, and raises if the run must stop.
        """

    def check_storage(self, paths: Sequence[str], mark: str | None = None) -> None:
        """Raise unless every worker sees these inputs, and can write beside the file `mark`."""
