"""Warnings as plain lines for the user."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from dtl.errors import InputWarning
from dtl.execution.overlapping import SharedContext
from dtl.job.progress import say

# The notes of the job that this thread works for. A job's own threads inherit them.
_NOTES: ContextVar[list[str] | None] = ContextVar("notes", default=None)


def tell(notes: Iterable[str]) -> None:
    """Raise each note as an InputWarning."""
    for note in notes:
        warnings.warn(note, InputWarning, stacklevel=2)


@contextmanager
def _routed_to_jobs() -> Iterator[None]:
    """Hand each warning to the job whose thread raised it."""
    show_other = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *place: Any, **rest: Any) -> None:
        # By name, since importing scikit-learn takes as long as a small job.
        is_note = category is InputWarning or category.__name__ == "ConvergenceWarning"
        if not is_note or (notes := _NOTES.get()) is None:
            show_other(message, category, *place, **rest)
        elif str(message) not in notes:
            notes.append(str(message))
            say(f"Warning: {message}")

    with warnings.catch_warnings():
        warnings.filterwarnings("always", category=UserWarning, module=r"dtl\.")
        warnings.showwarning = show
        yield


# Python has one hook for the warnings of all threads, so jobs cannot each set their own.
_listener = SharedContext(_routed_to_jobs)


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
