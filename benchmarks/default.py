"""The default method on wrong pairs and unequal classes, and the pairs that it asks for."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import paired_tasks, peers
from benchmarks.harness import print_table, run_parts
from benchmarks.paired_tasks import Rng, Task
from benchmarks.processes import run_dtl
from jobs import public_data


def _generators(count: int) -> Iterator[Rng]:
    return map(np.random.default_rng, range(count))


def hardships(folder: Path) -> None:
    builders = {
        "As they are": lambda rng: paired_tasks.digits(folder, rng),
        "30% of the pairs wrong": lambda rng: paired_tasks.digits(folder, rng).with_wrong_pairs(
            rng, 0.3
        ),
        "Classes 20 to 1": lambda rng: paired_tasks.unequal_digits(folder, rng),
    }

    def figures(task: Task) -> list[float]:
        both = task.by_peer(peers.label_projection), task.fit().label_distributions_
        return [x for scores in both for x in (task.aucs(scores).mean(), task.accuracy(scores))]

    rows = (
        [name, *np.mean([figures(build(rng)) for rng in _generators(3)], axis=0)]
        for name, build in builders.items()
    )
    print_table(["MNIST halves", "Label projection: AUC", "Accuracy", "dtl: AUC", "Accuracy"], rows)


def _after_pairing(folder: Path, rng: Rng, scratch: Path) -> list[float]:
    """The source gains the left half of each row that is paired; scored rows never are."""
    left, right, digits = paired_tasks.halves(folder)
    pool, known, scored, _ = np.split(rng.permutation(len(digits)), [1500, 3500, 5500])
    first = left[np.r_[pool[:32], known]], digits[known], right[pool], digits[pool], 32
    public_data.write_tables(public_data.paired_tables(*first), scratch)
    run_dtl(scratch, scratch / "run")
    named = pd.read_csv(scratch / "run/pair_next.csv")["id"].to_numpy()[:64]
    figures = []
    for more in (rng.choice(np.arange(32, len(pool)), 64, replace=False), named):
        paired = np.r_[pool[:32], pool[more]]
        own, labels = (
            np.r_[paired, np.setdiff1d(pool, paired), scored],
            np.r_[[-1] * 96, digits[known]],
        )
        task = Task(left[np.r_[paired, known]], labels, right[own], digits[own], 96, len(scored))
        scores = task.fit().label_distributions_
        figures += [task.aucs(scores).mean(), task.accuracy(scores)]
    return figures


def next_pairs(folder: Path) -> None:
    with TemporaryDirectory() as scratch:
        draws = [_after_pairing(folder, rng, Path(scratch)) for rng in _generators(10)]
    at_random, named = np.mean(draws, axis=0).reshape(2, 2)
    rows: list[Any] = [["At random", *at_random], ["From pair_next.csv", *named]]
    print_table(["64 more pairs, after 32", "AUC", "Accuracy"], rows)


if __name__ == "__main__":
    parts = hardships, next_pairs
    run_parts(__doc__, {part.__name__: part for part in parts})
