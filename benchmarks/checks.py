"""What a check and some random labels are worth, over simulated sheets and small trials."""

import argparse
import warnings
from collections.abc import Callable
from typing import Any

import dask
import numpy as np
from sklearn import datasets

from benchmarks.harness import parse_with_parts, print_table
from benchmarks.paired_tasks import Rng, Task, two_views
from benchmarks.sheets import (
    GUARANTEE_CASES,
    INTERVAL_CASES,
    VERDICT_CASES,
    guarantee_rates,
    interval_rates,
    verdict_rates,
)

LABELS = (0, 10, 40, 160)
GOOD = 0.6  # of a constant guess's errors, that a good run avoids


def _views(rng: Rng, kind: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return a table's columns, dealt to two sides, and its classes."""
    if kind == 2:
        X, y = datasets.make_blobs(800, 16, centers=4, cluster_std=9, random_state=rng.integers(99))
    else:
        X, y = (datasets.load_digits, datasets.load_breast_cancer)[kind](return_X_y=True)
    left, right = np.array_split(rng.permutation(X, axis=1), 2, axis=1)
    return left, right, y


def another_scanner(task: Task, rng: Rng) -> Task:
    """The rows to be predicted have other gains, and more noise, than the paired ones."""
    paired, rest = np.split(task.target, [task.pairs])
    rest = rest * rng.lognormal(0, 0.4, rest.shape[1]) + rng.normal(0, rest.std(axis=0), rest.shape)
    return task._replace(target=np.r_[paired, rest])


def out_of_step(task: Task, rng: Rng) -> Task:
    """Pairs that are sorted by class, and then shifted: no test without labels can see that."""
    order, rows = np.argsort(task.truth[: task.pairs]), np.arange(len(task.truth))
    rows[order] = np.roll(order, task.pairs // (task.truth.max() + 1))
    return task._replace(target=task.target[rows], truth=task.truth[rows])


def other_mix(task: Task, rng: Rng) -> Task:
    odds = rng.permutation(np.geomspace(1, 0.05, task.truth.max() + 1))[task.truth[task.pairs :]]
    drawn = rng.choice(len(odds), 2 * len(odds) // 3, replace=False, p=odds / odds.sum())
    rows = np.r_[: task.pairs, task.pairs + rng.permutation(drawn)]
    return task._replace(target=task.target[rows], truth=task.truth[rows])


def draw(seed: int) -> Task:
    """Three tables and five cases take turns. In the last, drifted columns stand in for pairs."""
    left, right, y = _views(rng := np.random.default_rng([seed, 2]), seed % 3)
    if seed % 5 == 4:
        drifted = left * rng.lognormal(0, 0.3, left.shape[1]) + rng.normal(0, left.std(axis=0) / 2)
        return two_views(rng, left, drifted, y, 0, 120, 400)
    traps: list[Callable[[Task, Rng], Task]] = [another_scanner, out_of_step, other_mix]
    task = two_views(rng, left, right, y, 48, 120, 400)
    return traps[seed % 5 - 1](task, rng) if seed % 5 else task


def labelled(seed: int, count: int) -> list[float]:
    """Return the accuracy on rows that never get a label, whether it is good, and if doubted."""
    task, last = draw(seed), slice(-100, None)
    y, rows = np.full(len(task.truth), -1), task.pairs + np.arange(count)
    y[rows] = task.truth[rows]
    model = task.fit(y=y)
    accuracy = np.mean((model.transduction_ == task.truth)[last])
    good = 1 - accuracy <= (1 - GOOD) * (1 - np.bincount(task.truth[last]).max() / 100)
    return [accuracy, good, good and (model.verdict_ == "unreliable" or model.evidence_["poor"])]


def intervals(seeds: range) -> None:
    rows = ([name, *interval_rates(case, seeds)] for name, case in INTERVAL_CASES.items())
    print_table(["Sheets of 100 rows", "The 95% interval holds", "Median width"], rows)


def guarantee(seeds: range) -> None:
    rows = ([name, *guarantee_rates(case, seeds)] for name, case in GUARANTEE_CASES.items())
    print_table(["Case", "Holds for every class", "Sheets that accept", "Rows accepted"], rows)


def verdicts(seeds: range) -> None:
    rows = (
        [name, n_rows, *verdict_rates(case, n_rows, seeds)]
        for name, case in VERDICT_CASES.items()
        for n_rows in (5, 20, 40)
    )
    print_table(["Case", "Rows", "Shown to beat a constant", "Shown not to be fair"], rows)


def labels(seeds: range) -> None:
    def row(count: int) -> list[Any]:
        accuracy, good, doubted = np.array([labelled(seed, count) for seed in seeds]).T
        return [count, accuracy.mean(), int(good.sum()), int(doubted.sum())]

    print_table(["Random labels", "Accuracy", "Good runs", "Of those, doubted"], map(row, LABELS))


if __name__ == "__main__":
    parts = {"intervals": intervals, "guarantee": guarantee, "verdicts": verdicts, "labels": labels}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, help="200 for `labels`, and 1,000 for the others")
    arguments = parse_with_parts(parser, parts)
    warnings.simplefilter("ignore")
    with dask.config.set(scheduler="synchronous"):  # these tasks are too small for threads
        for name in arguments.parts:
            parts[name](range(arguments.trials or (200 if name == "labels" else 1000)))
