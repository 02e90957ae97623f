"""A run's progress on standard error: a bar a stage in a terminal, and plain lines elsewhere."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from dtl.errors import without_url_secrets

LINE_SECONDS, TICK_SECONDS = 8.0, 1.0


def say(message: str) -> None:
    """Print a line to standard error. A closed pipe or a lost terminal does not stop the job."""
    if sys.stderr:
        with suppress(OSError):
            print(without_url_secrets(message), file=sys.stderr, flush=True)


class Progress:
    """Counts each stage's tasks. Stages take turns, so a total grows as its steps are reached."""

    def __init__(self) -> None:
        self._counts: dict[str, list[int]] = {}  # done and total
        self._stage = self._step = ""
        self._started = self._last_line = time.monotonic()
        self.open_stage: Callable[[], str] = lambda: self._stage  # the driver's, between rounds
        self._bars: Any = None
        self._bar_of: dict[str, Any] = {}

    def _start_bars(self) -> None:
        from rich import progress as rich
        from rich.console import Console

        if (console := Console(stderr=True)).is_interactive:
            name, step = rich.TextColumn("{task.description}"), "{task.fields[step]}"
            columns = name, rich.BarColumn(), rich.MofNCompleteColumn(), rich.TextColumn(step)
            self._bars = rich.Progress(*columns, console=console, refresh_per_second=5)
            self._bars.start()

    @contextmanager
    def shown(self) -> Iterator[None]:
        if sys.stderr and sys.stderr.isatty():
            self._start_bars()
        ended = threading.Event()
        ticking = threading.Thread(target=self._tick, args=(ended,), name="dtl progress")
        ticking.start()
        try:
            yield
        finally:
            ended.set()
            ticking.join()
            if self._bars:
                self._bars.stop()

    def _tick(self, ended: threading.Event) -> None:
        """Report regularly, since long tasks and the driver's own work would else be silent."""
        while not ended.wait(TICK_SECONDS):
            done, total = self._counts.get(self._stage, (0, 0))
            if done < total:
                self._show(self._stage, self._step, False)
                continue
            now, doing = time.monotonic(), f"{self.open_stage()}: working in the main process"
            if self._stage in self._bar_of:
                step = f"{doing}, {now - self._started:.0f} s"
                self._bars.update(self._bar_of[self._stage], step=step)
            elif now - self._last_line > LINE_SECONDS:
                self._say(doing)

    def _say(self, doing: str) -> None:
        self._last_line = time.monotonic()
        say(f"[{self._last_line - self._started:4.0f} s] {doing}")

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
        if self._stage != stage and self._stage in self._bar_of:
            self._bars.update(self._bar_of[self._stage], step="")
        self._stage, self._step = stage, step
        (done, total), now = self._counts[stage], time.monotonic()
        if self._bars:
            doing = step if done < total else ""
            self._bars.update(self._bar_of[stage], completed=done, total=total, step=doing)
        elif first or now - self._last_line > LINE_SECONDS:
            count = "" if first else f", {done} of {total} tasks done"
            self._say(f"{stage}: {step.replace('_', ' ')}{count}")

    def snapshot(self) -> dict[str, Any]:
        """Return what `dtl status` shows. The heartbeat's thread calls this."""
        tasks = {stage: list(counts) for stage, counts in self._counts.copy().items()}
        return {"stage": self._stage, "step": self._step, "tasks": tasks}
