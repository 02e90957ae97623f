"""A process-wide change, such as a limit on BLAS threads, that several threads need at once."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from typing import Any


class SharedContext:
    """Enters a context for the first of any overlapping users, and leaves it after the last.

    If each entered its own, one that began second and ended last would restore the changed state.
    """

    def __init__(self, make: Callable[[], AbstractContextManager[Any]]) -> None:
        self._make, self._lock, self._users, self._undo = make, threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._undo.enter_context(self._make())
            self._users += 1

    def __exit__(self, *failure: Any) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._undo.close()
