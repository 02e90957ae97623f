"""What the target's graph adds to a few labels: python -m benchmarks.graph_kernel --data DATA

Each task is fitted with no labels, and then with and without the graph's kernel in the residual.
"""

from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks import many_tasks
from benchmarks.harness import print_table, run_parts, timed
from benchmarks.many_tasks import Task
from dtl.problem import Problem

DRAWS, LABELS = 2, 20


def _moved_digits(folder: Path, n_rows: int) -> Task:
    """Return digits whose target lies three pixels lower, at a quarter of the pixels."""
    data = many_tasks.arrays(folder, "mnist")
    images, y = data["X"].reshape(-1, 28, 28), data["y"].astype(str)

    def table(rows: slice, lower: int) -> pd.DataFrame:
        pixels = np.roll(images[rows], lower, axis=1)[:, ::2, ::2].reshape(len(y[rows]), -1)
        names = [f"row {i} column {j}" for i in range(14) for j in range(14)]
        return pd.DataFrame(pixels.astype("float32"), columns=names).assign(label=y[rows])

    return Task.of(table(slice(1000), 0), table(slice(1000, 1000 + n_rows), 3))


def _row(name: str, task: Task) -> list[Any]:
    blind, found = task.accuracy(task.fit().transduction_), []
    for without_graph in (patch.object(Problem, "graphs_target", False), nullcontext()):
        accuracies, seconds = [], 0.0
        for seed in range(DRAWS):
            order = np.random.default_rng(seed).permutation(len(task.truth))
            labelled = task._replace(shown=order < LABELS)
            with without_graph:
                spent, fitted = timed(labelled.fit)
            accuracies.append(labelled.accuracy(fitted.transduction_))
            seconds += spent
        found.append((np.mean(accuracies), seconds))
    (without, quick), (with_graph, slow) = found
    return [name, f"{len(task.truth):,}", blind, without, with_graph, f"{slow / quick:.1f}"]


def _rows(folder: Path) -> Iterator[list[Any]]:
    rng = np.random.default_rng(0)
    yield _row("Gas sensors, batch 1 to 6", many_tasks.sensors(folder, rng, (1, 6)))
    yield _row("Census", many_tasks.census(folder, rng))
    for n_rows in (1000, 30_000):
        yield _row("Digits, moved", _moved_digits(folder, n_rows))


def graph(folder: Path) -> None:
    header = "Task", "Target rows", "No labels", "Without the graph", "With it", "Time, as a ratio"
    print_table(header, _rows(folder))


if __name__ == "__main__":
    run_parts(__doc__, {"graph": graph})
