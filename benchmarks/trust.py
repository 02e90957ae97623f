"""How often the verdict and its interval are right, over many small trials. It needs no data."""

import argparse
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import dask
import numpy as np
from sklearn import datasets

import dtl
from benchmarks.harness import parse_with_parts, print_table
from benchmarks.paired_tasks import Rng, Task, two_views
from dtl.bridges.pairs import by_pairs
from dtl.problem import Problem
from dtl.transfer import Outcome

COPIES = 3
JITTER = 0.05  # of a column's deviation, between near-copies of a row


@cache
def _bundled(name: str) -> tuple[np.ndarray, np.ndarray]:
    return getattr(datasets, f"load_{name}")(return_X_y=True)


def digits(rng: Rng) -> Task:
    X, y = _bundled("digits")
    left, right = (half.reshape(len(X), -1) for half in np.split(X.reshape(-1, 8, 8), 2, axis=2))
    return two_views(rng, left, right, y, 60, 200, 200)


def cut_in_two(name: str, sizes: Sequence[int], rng: Rng) -> Task:
    """Each trial deals the columns to the two sides afresh."""
    X, y = _bundled(name)
    return two_views(rng, *np.array_split(rng.permutation(X, axis=1), 2, axis=1), y, *sizes)


def documents(rng: Rng) -> Task:
    """Three topics in two made-up languages. A translation keeps about half of the words."""
    n_words, length, y = 150, 16, rng.integers(3, size=360)
    topics = 0.35 * rng.dirichlet(np.full(n_words, 0.2), 3) + 0.65 / n_words
    first, fresh = (np.array([rng.choice(n_words, length, p=topics[c]) for c in y]) for _ in "ab")
    second = np.where(rng.random(first.shape) < 0.5, first, fresh)

    def written(drawn: np.ndarray, letters: str) -> np.ndarray:
        words = np.array(["".join(rng.choice(list(letters), 5)) for _ in range(n_words)])
        return np.array([" ".join(row) for row in words[drawn]], object)

    views = written(first, "abcdefghijklm"), written(second, "nopqrstuvwxyz")
    return two_views(rng, *views, y, 60, 150, 150)


DATA: dict[str, Callable[[Rng], Task]] = {
    "Digits": digits,
    "Wine": partial(cut_in_two, "wine", (40, 60, 78)),
    "Breast cancer": partial(cut_in_two, "breast_cancer", (40, 150, 200)),
    "Documents": documents,
}


def repeated(task: Task, rng: Rng) -> Task:
    """Give every pair three times. In half of the trials the copies differ a little."""
    near = rng.random() < 0.5

    def copied(values: np.ndarray) -> np.ndarray:
        copies = values[: task.pairs].repeat(COPIES, axis=0)
        if near and values.ndim == 2:
            copies = copies + JITTER * values.std(axis=0) * rng.normal(size=copies.shape)
        elif near and values.dtype == object:
            copies = np.array([" ".join(rng.permutation(t.split())[1:]) for t in copies], object)
        return np.concatenate([copies, values[task.pairs :]])

    return Task(*map(copied, task[:4]), COPIES * task.pairs, task.scored)


def with_random_labels(task: Task, rng: Rng) -> Task:
    labels = np.r_[task.labels[: task.pairs], rng.permutation(task.labels[task.pairs :])]
    return task._replace(labels=labels)


CASES: dict[str, Callable[[Task, Rng], Task]] = {
    "true": lambda task, rng: task,
    "wrong": lambda task, rng: task.with_wrong_pairs(rng, 1),
    "wrong_repeated": lambda task, rng: repeated(task.with_wrong_pairs(rng, 1), rng),
    "random_labels": with_random_labels,
}


class PairsFailed(Exception):
    pass


def stop_if_pairs_fail(problem: Problem) -> None:
    if not by_pairs(problem.crossings[0])[0].test.passed:
        raise PairsFailed


class StoppingEarly(dtl.TransferClassifier):
    """Failed pairs are `unreliable` whatever follows, and their fallback takes most of the time."""

    def _transfer(self, problem: Problem) -> Outcome:
        stop_if_pairs_fail(problem)
        return super()._transfer(problem)


class Result(NamedTuple):
    data: str
    reliable: bool
    accuracy: float
    estimate: dict[str, float] | None


def trial(case: str, seed: int) -> Result:
    """The data sets take turns, and the seed decides all else."""
    name = list(DATA)[seed % len(DATA)]
    rng = np.random.default_rng([seed, list(CASES).index(case)])
    task = CASES[case](DATA[name](rng), rng)
    try:
        model = task.fit(dtl.TransferClassifier if case == "true" else StoppingEarly)
    except PairsFailed:
        return Result(name, False, np.nan, None)
    accuracy = task.accuracy(model.label_distributions_)
    return Result(
        name, model.verdict_ == "reliable", accuracy, model.evidence_["estimated_accuracy"]
    )


def _by_data(results: list[Result]) -> list[list[Result]]:
    return [*([each for each in results if each.data == name] for name in DATA), results]


def _interval_figures(results: list[Result]) -> list[Any]:
    """A trial with no estimate counts as a miss."""
    told = [[each.accuracy, *each.estimate.values()] for each in results if each.estimate]
    accuracy, value, low, high = np.reshape(told, (-1, 4)).T
    covered = f"{np.sum((low <= accuracy) & (accuracy <= high))} of {len(results)}"
    errors = np.abs(value - accuracy)
    return [covered, accuracy.mean(), value.mean(), errors.mean(), (high - low).mean()]


def study(cases: Sequence[str], seeds: range) -> None:
    results: dict[str, list[Result]] = {}

    def verdicts() -> Iterator[list[Any]]:
        for case in cases:
            results[case] = [trial(case, seed) for seed in seeds]
            yield [case, *(sum(each.reliable for each in own) for own in _by_data(results[case]))]

    print_table([f"`reliable`, of {len(seeds)} trials", *DATA, "All"], verdicts())
    if "true" in results:
        figures = map(_interval_figures, _by_data(results["true"]))
        print_table(
            ["True pairs", "Covered", "Accuracy", "Estimated", "Mean error", "Mean width"],
            ([name, *own] for name, own in zip([*DATA, "All"], figures, strict=True)),
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parse_with_parts(parser, CASES)
    first = arguments.first_seed
    warnings.simplefilter("ignore")
    with dask.config.set(scheduler="synchronous"):  # these tasks are too small for threads
        study(arguments.parts, range(first, first + arguments.trials))
