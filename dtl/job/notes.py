"""Warnings as plain lines for the user."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from dtl.errors import InputWarning
from dtl.job.progress import say


def tell(notes: Iterable[str]) -> None:
    for note in notes:
        warnings.warn(note, InputWarning, stacklevel=2)


@contextmanager
def collected_notes() -> Iterator[list[str]]:
    """Print dtl's own warnings once each, as they come, and keep them for the summary."""
    notes: list[str] = []
    show_other = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *place: Any, **rest: Any) -> None:
        # By name, since importing scikit-learn takes as long as a small job.
        if category is not InputWarning and category.__name__ != "ConvergenceWarning":
            show_other(message, category, *place, **rest)
        elif str(message) not in notes:
            notes.append(str(message))
            say(f"Warning: {message}")

    with warnings.catch_warnings():
        warnings.filterwarnings("always", category=UserWarning, module=r"dtl\.")
        warnings.showwarning = show
        yield notes
