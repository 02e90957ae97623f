"""Transfer with no pairs and no target labels: what propagation adds."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import dtl
from benchmarks.analogy_tasks import TASKS, Task
from benchmarks.harness import class_aucs, print_table, run_parts

SEEDS = range(3)


def _fitted(task: Task, propagate: bool) -> dtl.StructuralAnalogy:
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


if __name__ == "__main__":
    run_parts(__doc__, {"ablation": ablation})
