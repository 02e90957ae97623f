"""Warnings as plain lines for the user."""

import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any

from dtl.errors import InputWarning
from dtl.job.progress import say

# The notes of the job that this thread works for. A job's own threads inherit them.
_NOTES: ContextVar[list[str] | None] = ContextVar("notes", default=None)


def tell(notes: Iterable[str]) -> None:
    for note in notes:
        warnings.warn(note, InputWarning, stacklevel=2)


class _Listener:
    """Hands each warning to its own job, until the last of any overlapping jobs has ended.

    Python has one hook for the warnings of all threads, so jobs cannot each set their own.
    """

    def __init__(self) -> None:
        self._lock, self._jobs, self._undo = threading.Lock(), 0, ExitStack()

    def _listen(self) -> None:
        show_other = warnings.showwarning

        def show(message: Warning | str, category: type[Warning], *place: Any, **rest: Any) -> None:
            # By name, since importing scikit-learn takes as long as a small job.
            is_note = category is InputWarning or category.__name__ == "ConvergenceWarning"
            if not is_note or (notes := _NOTES.get()) is None:
                show_other(message, category, *place, **rest)
            elif str(message) not in notes:
                notes.append(str(message))
                say(f"Warning: {message}")

        self._undo.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("always", category=UserWarning, module=r"dtl\.")
        warnings.showwarning = show

    def __enter__(self) -> None:
        with self._lock:
            if not self._jobs:
                self._listen()
            self._jobs += 1

    def __exit__(self, *failure: Any) -> None:
        with self._lock:
            self._jobs -= 1
            if not self._jobs:
                self._undo.close()


_listener = _Listener()


@contextmanager
def collected_notes() -> Iterator[list[str]]:
    """Print dtl's own warnings once each, as they come, and keep them for the summary."""
    notes: list[str] = []
    token = _NOTES.set(notes)
    try:
        with _listener:
            yield notes
    finally:
        _NOTES.reset(token)
