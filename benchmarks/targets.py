"""How often the verdict and the intervals are right for numbers and tags. It needs no data."""

import argparse
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import dask
import numpy as np
from sklearn import datasets

import dtl
from benchmarks.harness import parse_with_parts, print_table
from benchmarks.trust import PairsFailed, StoppingEarly, stop_if_pairs_fail
from dtl.problem import Problem
from dtl.transfer import Outcome

Rng = np.random.Generator
SCORED = 200


class Draw(NamedTuple):
    """Rows that were seen from both sides. The first are pairs, and the last are scored."""

    left: np.ndarray
    right: np.ndarray
    y: np.ndarray
    pairs: int


def _halves(rng: Rng, X: np.ndarray, y: np.ndarray, pairs: int) -> Draw:
    rows = rng.permutation(len(y))[: pairs + 2 * SCORED]
    left, right = np.array_split(rng.permutation(X[rows], axis=1), 2, axis=1)
    return Draw(left, right, y[rows], pairs)


def _documents(rng: Rng, shares: np.ndarray) -> list[np.ndarray]:
    """Mix topics in two made-up languages. A translation keeps about half of the words."""
    mixes = shares @ rng.dirichlet(np.full(150, 0.1), shares.shape[1]) * 0.6 + 0.4 / 150
    first, fresh = (np.array([rng.choice(150, 30, p=row) for row in mixes]) for _ in "ab")
    second = np.where(rng.random(first.shape) < 0.5, first, fresh)
    texts = []
    for drawn, letters in ((first, "abcdefghijklm"), (second, "nopqrstuvwxyz")):
        words = np.array(["".join(rng.choice(list(letters), 5)) for _ in range(150)])
        texts.append(np.array([" ".join(row) for row in words[drawn]], object))
    return texts


def diabetes(rng: Rng) -> Draw:
    return _halves(rng, *datasets.load_diabetes(return_X_y=True), 80)


def spectra(rng: Rng) -> Draw:
    """Five substances on two instruments. The wanted one is far the faintest."""
    amounts, grid = rng.normal(size=(400, 5)), np.linspace(0, 1, 60)
    peaks, strengths = rng.uniform(size=(5, 1)), np.array([[0.03], [1], [1], [1], [1]])
    left, right = (
        amounts @ (strengths * np.exp(-(((grid - peaks - drift) / 0.1) ** 2)))
        + rng.normal(10, 0.005, (400, 60))
        for drift in (0, 0.03)
    )
    return Draw(left, right, amounts[:, 0] + rng.normal(0, 0.1, 400), 30)


def prices(rng: Rng) -> Draw:
    """A skewed number, whose errors grow with it."""
    causes = rng.normal(size=(500, 3))
    left, right = (
        causes @ rng.normal(size=(3, 8)) + rng.normal(0, 0.7, (500, 8)) for _ in range(2)
    )
    return Draw(left, right, 1000 * np.exp(causes[:, 0] / 2 + rng.normal(0, 0.1, 500)), 80)


def ratings(rng: Rng) -> Draw:
    liking = rng.uniform(size=500)
    return Draw(*_documents(rng, np.c_[liking, 1 - liking]), np.ceil(5 * liking), 80)


def digit_traits(rng: Rng) -> Draw:
    X, y = datasets.load_digits(return_X_y=True)
    traits = ((0, 2, 4, 6, 8), (5, 6, 7, 8, 9), (2, 3, 5, 7), (0, 6, 8, 9), (4,))
    return _halves(rng, X, np.column_stack([np.isin(y, each) for each in traits]), 80)


def subjects(rng: Rng) -> Draw:
    has = rng.random((500, 8)) < np.geomspace(0.4, 0.03, 8)
    weights = np.c_[has, np.full(500, 0.5)]
    return Draw(*_documents(rng, weights / weights.sum(axis=1, keepdims=True)), has, 100)


def symptoms(rng: Rng) -> Draw:
    """Each side has noise of its own."""
    has = rng.random((500, 5)) < 0.25
    left, right = (has @ rng.normal(size=(5, 12)) + rng.normal(size=(500, 12)) for _ in range(2))
    return Draw(left, right, has, 80)


DATA: dict[str, list[Callable[[Rng], Draw]]] = {
    "number": [diabetes, spectra, prices, ratings],
    "tags": [digit_traits, subjects, symptoms],
}


class StoppingRegressor(dtl.TransferRegressor):
    """As `StoppingEarly`."""

    def _transfer(self, problem: Problem) -> Outcome:
        stop_if_pairs_fail(problem)
        return super()._transfer(problem)


def _fitted(kind: str, draw: Draw, partners: np.ndarray, stop_early: bool) -> Any:
    left, right, y, pairs = draw
    labels = y[:-SCORED].astype(float)
    labels[:pairs] = np.nan
    estimators = {
        "number": (dtl.TransferRegressor, StoppingRegressor),
        "tags": (dtl.TransferClassifier, StoppingEarly),
    }
    return estimators[kind][stop_early]().fit(
        np.concatenate([right[:pairs], right[-SCORED:]]),
        source=dtl.Domain(left[:-SCORED], labels),
        paired_with=[*partners, *[None] * SCORED],
    )


def passes_when_shuffled(kind: str, seed: int) -> bool:
    """The data sets take turns, and the seed decides all else."""
    draw = DATA[kind][seed % len(DATA[kind])](rng := np.random.default_rng([seed, 1]))
    try:
        return bool(_fitted(kind, draw, rng.permutation(draw.pairs), True).verdict_ == "reliable")
    except PairsFailed:
        return False


def with_true_pairs(kind: str, data: Callable[[Rng], Draw], seed: int) -> dict[str, float]:
    draw = data(np.random.default_rng([seed, 0]))
    model, y = _fitted(kind, draw, np.arange(draw.pairs), False), draw.y[-SCORED:]
    predicted, found = model.transduction_[-SCORED:], {"reliable": model.verdict_ == "reliable"}
    if kind == "number":
        (low, high), real = model.intervals_[-SCORED:].T, np.sqrt(np.mean((predicted - y) ** 2))
        found |= {"quality": 1 - real**2 / y.var(), "inside": np.mean((low <= y) & (y <= high))}
        estimate, unit = model.evidence_["estimated_error"], real
    else:
        found["quality"] = real = 2 * (predicted * y).sum() / (predicted.sum() + y.sum())
        estimate, unit = model.evidence_["estimated_f1"], 1
    if estimate:
        found["covered"] = estimate["low"] <= real <= estimate["high"]
        found["off"] = (estimate["value"] - real) / unit
    return found


def _rows(kind: str, seeds: range) -> Iterator[list[Any]]:
    for data in DATA[kind]:
        trials = [with_true_pairs(kind, data, seed) for seed in seeds]
        names = "quality", "inside", "off"
        means = [[each[name] for each in trials if name in each] for name in names]
        told = [each["covered"] for each in trials if "covered" in each]
        yield [
            f"{kind}: {data.__name__.replace('_', ' ')}",
            sum(each["reliable"] for each in trials),
            *(np.mean(each) if each else "" for each in means),
            f"{sum(told)} of {len(told)}",
        ]


def shuffled(trials: int) -> None:
    counts = ([k, sum(passes_when_shuffled(k, seed) for seed in range(trials))] for k in DATA)
    print_table(["Shuffled pairs", f"`reliable`, of {trials} trials"], counts)


def true(trials: int) -> None:
    seeds = range(max(trials // 4, 1))
    header = ["True pairs", f"`reliable`, of {len(seeds)}", "R² or F1", "Rows inside"]
    rows = (row for kind in DATA for row in _rows(kind, seeds))
    print_table([*header, "Estimate's bias", "Estimate covers"], rows)


if __name__ == "__main__":
    parts = {"shuffled": shuffled, "true": true}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=100)
    arguments = parse_with_parts(parser, parts)
    warnings.simplefilter("ignore")
    with dask.config.set(scheduler="synchronous"):  # these tasks are too small for threads
        for name in arguments.parts:
            parts[name](arguments.trials)
