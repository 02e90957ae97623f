"""Warnings as plain lines for the user."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sklearn.exceptions import ConvergenceWarning

from dtl.errors import InputWarning


@contextmanager
def collected_notes() -> Iterator[list[str]]:
    """Print dtl's own warnings once each, as they come, and keep them for the summary."""
    notes: list[str] = []
    show_other = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *place: Any, **rest: Any) -> None:
        if not issubclass(category, InputWarning | ConvergenceWarning):
            show_other(message, category, *place, **rest)
        elif str(message) not in notes:
            notes.append(str(message))
            print(f"Warning: {message}", file=sys.stderr)

    with warnings.catch_warnings():
        for category in (InputWarning, ConvergenceWarning):
            warnings.simplefilter("always", category)
        warnings.showwarning = show
        yield notes
