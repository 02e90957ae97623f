"""Chang et al.'s tables and curves, as ROC AUC: their figures, and dtl's and its peers'."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

import dtl
from benchmarks import paired_tasks, peers
from benchmarks.harness import print_table, run_parts
from benchmarks.paired_tasks import Task, as_numbers

PUBLISHED = ("SVM", "SSL", "HFA", "MMDT", "HHTL", "CorrNet", "KerTL")
MEASURED = ("Label projection", "Joined graph", "CCA", "dtl `induction`", "dtl `auto`")
# In thousandths, from the paper's tables 2 and 3
TABLE_2 = {"dvd": (564, 558, 550, 563, 707, 604, 715), "music": (500, 542, 536, 528, 711, 659, 730)}
TABLE_3 = (
    (950, 965, 891, 855, 971, 987, 989),
    (906, 915, 500, 838, 989, 994, 996),
    (699, 739, 539, 567, 867, 931, 962),
    (628, 785, 637, 664, 861, 892, 939),
    (672, 613, 500, 477, 867, 937, 958),
    (598, 607, 500, 543, 774, 877, 959),
    (848, 877, 677, 536, 937, 962, 985),
    (714, 736, 441, 686, 919, 956, 968),
    (494, 592, 720, 651, 823, 890, 936),
    (674, 690, 430, 623, 846, 918, 929),
)
HEADER = [*(f"{name} (published)" for name in PUBLISHED), *MEASURED]


def _ours(task: Task, y: np.ndarray | None = None) -> list[np.ndarray]:
    estimators = dtl.KernelInduction, dtl.TransferClassifier
    return [task.aucs(task.fit(each, y).label_distributions_) for each in estimators]


def _measured(task: Task, y: np.ndarray | None = None) -> np.ndarray:
    """Return shape (classes, methods). The peers use no target label."""
    others = peers.label_projection, peers.joined_graph, peers.cca
    return np.column_stack([*(task.aucs(task.by_peer(peer)) for peer in others), *_ours(task, y)])


def table3(folder: Path) -> None:
    """One ten-class fit with no target label, where the paper has two for each digit's own fit."""
    tasks = (paired_tasks.digits(folder, np.random.default_rng(seed)) for seed in range(5))
    figures = np.c_[np.array(TABLE_3) / 1000, np.mean([_measured(task) for task in tasks], axis=0)]
    rows = [[digit, *row] for digit, row in enumerate(figures)]
    print_table(["Digit", *HEADER], [*rows, ["Mean", *figures.mean(axis=0)]])


def table2(folder: Path) -> None:
    """English book reviews to German ones, with two target labels and 800 pairs."""

    def rows() -> Iterator[list[Any]]:
        for product, published in TABLE_2.items():
            draws = []
            for rng in map(np.random.default_rng, range(3)):
                task = paired_tasks.reviews(folder, rng, product)
                draws.append(_measured(task, task.target_labels(rng, 2)))
            yield [product, *np.array(published) / 1000, *np.mean(draws, axis=(0, 1))]

    print_table(["Target", *HEADER], rows())


def _curve_tasks(folder: Path, most_pairs: int) -> Iterator[tuple[str, Task]]:
    yield "MNIST", paired_tasks.digits(folder, np.random.default_rng(0), most_pairs)
    yield "DVDs", paired_tasks.reviews(folder, np.random.default_rng(0), "dvd")


def over_pairs(folder: Path) -> None:
    rows = (
        [f"{name}, {count:,}", *_measured(task.with_pairs(count)).mean(axis=0)]
        for name, task in _curve_tasks(folder, 3000)
        for count in sorted({64, 256, min(1024, task.pairs), task.pairs})
    )
    print_table(["Pairs", *MEASURED], rows)


def over_labels(folder: Path) -> None:
    def rows() -> Iterator[list[Any]]:
        for name, task in _curve_tasks(folder, 1024):
            X, n_classes = as_numbers(task.target), task.labels.max() + 1
            for count in n_classes * np.array([1, 4, 16, 64]):
                y = task.target_labels(np.random.default_rng(0), count)
                alone = LogisticRegression(max_iter=1000).fit(X[y >= 0] / X.max(), y[y >= 0])
                aucs = task.aucs(alone.predict_proba(X / X.max())), *_ours(task, y)
                yield [f"{name}, {count}", *np.mean(aucs, axis=1)]

    print_table(["Target labels", "Those alone, logistic regression", *MEASURED[-2:]], rows())


if __name__ == "__main__":
    run_parts(__doc__, {part.__name__: part for part in (table3, table2, over_pairs, over_labels)})
