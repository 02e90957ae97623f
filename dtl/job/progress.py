"""A run's progress on standard error: a bar a stage in a terminal, and plain lines elsewhere."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

LINE_SECONDS = 10.0


def say(message: str) -> None:
    """The work goes on though no one listens: the pipe may be closed, or the terminal gone."""
    if sys.stderr:
        with suppress(OSError):
            print(message, file=sys.stderr, flush=True)


class Progress:
    """Counts each stage's tasks. Stages take turns, so a total grows as its steps are reached."""

    def __init__(self) -> None:
        self._counts: dict[str, list[int]] = {}  # done and total
        self._stage = self._step = ""
        self._started = self._last_line = time.monotonic()
        self._bars: Any = None
        self._bar_of: dict[str, Any] = {}

    @contextmanager
    def shown(self) -> Iterator[None]:
        if not (sys.stderr and sys.stderr.isatty()):
            yield
            return
        from rich import progress as rich
        from rich.console import Console

        if (console := Console(stderr=True)).is_interactive:
            name, step = rich.TextColumn("{task.description}"), "{task.fields[step]}"
            columns = name, rich.BarColumn(), rich.MofNCompleteColumn(), rich.TextColumn(step)
            self._bars = rich.Progress(*columns, console=console, refresh_per_second=5)
            self._bars.start()
        try:
            yield
        finally:
            if self._bars:
                self._bars.stop()

    def begin(self, stage: str, step: str, tasks: int) -> None:
        first = stage not in self._counts
        self._counts.setdefault(stage, [0, 0])[1] += tasks
        if self._bars and first:
            self._bar_of[stage] = self._bars.add_task(stage, step=step)
        self._show(stage, step, first)

    def advance(self, stage: str, step: str, tasks: int) -> None:
        self._counts[stage][0] += tasks
        self._show(stage, step, False)

    def _show(self, stage: str, step: str, first: bool) -> None:
        self._stage, self._step = stage, step
        (done, total), now = self._counts[stage], time.monotonic()
        if self._bars:
            doing = step if done < total else ""
            self._bars.update(self._bar_of[stage], completed=done, total=total, step=doing)
        elif first or now - self._last_line > LINE_SECONDS:
            self._last_line = now
            count = "" if first else f", {done} of {total} tasks done"
            say(f"[{now - self._started:4.0f} s] {stage}: {step.replace('_', ' ')}{count}")

    def snapshot(self) -> dict[str, Any]:
        """Return what `dtl status` shows. The heartbeat's thread calls this."""
        tasks = {stage: list(counts) for stage, counts in self._counts.copy().items()}
        return {"stage": self._stage, "step": self._step, "tasks": tasks}
