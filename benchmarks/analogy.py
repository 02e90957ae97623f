"""Transfer with no pairs and no target labels: what propagation adds, and how the cost grows."""

import time
import tracemalloc
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import dtl
from benchmarks.analogy_tasks import TASKS, Task, shuffled_pixels
from benchmarks.harness import class_aucs, print_table, run_parts

SEEDS = range(3)
ROWS = (8000, 16_000, 32_000)


def _fitted(task: Task, propagate: bool = True) -> dtl.StructuralAnalogy:
    model = dtl.StructuralAnalogy(propagate=propagate)
    return model.fit(task.target, source=dtl.Domain(task.source, task.labels))


def _quality(model: dtl.StructuralAnalogy, task: Task) -> list[float]:
    truth = np.searchsorted(model.classes_, task.truth)
    auc = class_aucs(model.label_distributions_, truth).mean()
    return [np.mean(model.transduction_ == task.truth), auc]


def ablation(folder: Path) -> None:
    """Accuracy / macro AUC on the target's rows."""

    def rows() -> Iterator[list[Any]]:
        for name, build in TASKS.items():
            figures, reliable = [], 0
            for seed in SEEDS:
                task = build(folder, np.random.default_rng(seed))
                models = [_fitted(task, propagate) for propagate in (False, True)]
                figures.append([_quality(model, task) for model in models])
                reliable += models[1].verdict_ == "reliable"
            cells = (f"{accuracy:.3f} / {auc:.3f}" for accuracy, auc in np.mean(figures, axis=0))
            yield [name, *cells, f"{reliable} of {len(SEEDS)}"]

    print_table(["Accuracy / AUC", "Translation alone", "With propagation", "Reliable"], rows())


def scaling(folder: Path) -> None:
    """Shuffled MNIST columns. Memory is the peak of NumPy's arrays, beside the input."""

    def rows() -> Iterator[list[Any]]:
        for n_rows in ROWS:
            task = shuffled_pixels(folder, np.random.default_rng(0), n_rows, n_rows)
            tracemalloc.start()
            start = time.process_time()
            model = _fitted(task)
            seconds, peak = time.process_time() - start, tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            yield [f"{n_rows:,}", _quality(model, task)[0], round(seconds), peak // 10**6]

    _fitted(shuffled_pixels(folder, np.random.default_rng(0), 200))  # compiles the kernels
    print_table(["Rows a side", "Accuracy", "CPU seconds", "Peak MB"], rows())


if __name__ == "__main__":
    run_parts(__doc__, {"ablation": ablation, "scaling": scaling})
