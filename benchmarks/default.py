"""The default method: its accuracy, how far its own claims hold, and what choosing costs."""

from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import paired_tasks, peers
from benchmarks.harness import print_table, run_parts
from benchmarks.paired_tasks import TASKS, Rng, Task
from benchmarks.processes import choosing_over_shared, run_dtl
from jobs import public_data


def _generators(count: int) -> Iterator[Rng]:
    return map(np.random.default_rng, range(count))


def calibration_error(probabilities: np.ndarray, truth: np.ndarray) -> float:
    """Return the mean gap between confidence and accuracy, over ten bins of equal width."""
    confidence = probabilities.max(axis=1)
    gaps = confidence - (probabilities.argmax(axis=1) == truth)
    return float(np.abs(np.bincount((confidence * 9.999).astype(int), gaps)).sum() / len(truth))


def _claims(task: Task) -> list[float]:
    """New rows are the scored ones, under a second model that was fitted without them."""
    model, last = task.fit(), slice(-task.scored, None)
    scores, projected = model.label_distributions_, task.by_peer(peers.label_projection)
    estimate = model.evidence_["estimated_accuracy"] or {"value": np.nan}
    new = np.empty_like(scores)
    for half in np.array_split(np.arange(len(scores))[last], 2):
        without = task._replace(target=np.delete(task.target, half, axis=0)).fit()
        new[half] = without.predict_proba(task.target[half])
    aucs = task.aucs(projected).mean(), task.aucs(scores).mean()
    error = calibration_error(scores[last], task.truth[last])
    return [*aucs, task.accuracy(scores), task.accuracy(new), estimate["value"], error]


def _mean_claims(folder: Path, build: Callable[[Path, Rng], Task]) -> np.ndarray:
    """Few scored rows make noisy figures, so those tasks get more seeds."""
    seeds = 10 if build(folder, np.random.default_rng(0)).scored < 1000 else 3
    return np.mean([_claims(build(folder, rng)) for rng in _generators(seeds)], axis=0)


def claims(folder: Path) -> None:
    header = ["Task, pairs", "AUC, label projection", "AUC", "Accuracy", "On new rows"]
    rows = ([name, *_mean_claims(folder, build)] for name, build in TASKS.items())
    print_table([*header, "Estimated", "Calibration error"], rows)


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


def cost(folder: Path) -> None:
    rows = []
    for name in ("mnist", "reviews-dvd"):
        with TemporaryDirectory() as scratch:
            public_data.write_tables(public_data.TASKS[name](folder), Path(scratch))
            usage, summary = run_dtl(Path(scratch), Path(scratch, "run"))
        rows.append([name, usage.seconds, choosing_over_shared(summary)])
    print_table(["Job", "Seconds", "Choosing over shared stages"], rows)


if __name__ == "__main__":
    parts = claims, hardships, next_pairs, cost
    run_parts(__doc__, {part.__name__: part for part in parts})
