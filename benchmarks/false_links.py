"""How often links that mean nothing are called `reliable`, over many small trials."""

import argparse
import warnings
from collections.abc import Callable
from typing import Any

import dask
import numpy as np
import pandas as pd
from sklearn import datasets

import dtl
from benchmarks.harness import parse_with_parts, print_table

Rng = np.random.Generator
ROWS, WORDS = 200, 100
NAMES = ["age", "weight", "height", "pulse", "sugar", "salt", "sleep", "steps", "income", "iron"]


def _table(rng: Rng, real: bool) -> tuple[pd.DataFrame, np.ndarray]:
    """Ten columns of a real table, or of three clusters with correlations of their own."""
    if real:
        X, y = datasets.load_breast_cancer(return_X_y=True)
        rows = rng.permutation(len(y))[:ROWS]
        X, y = rng.permutation(X[rows], axis=1)[:, : len(NAMES)], y[rows]
    else:
        y, factors = rng.integers(3, size=ROWS), rng.normal(size=(3, len(NAMES)))
        X = rng.normal(size=factors.shape)[y] + rng.normal(size=(ROWS, 3)) @ factors
        X += rng.normal(size=X.shape)
    return pd.DataFrame(X, columns=NAMES), y


def _unrelated(rng: Rng) -> tuple[dtl.Domain, pd.DataFrame]:
    real = rng.integers(3)  # which of the two tables, if either
    return dtl.Domain(*_table(rng, real == 0)), _table(rng, real == 1)[0]


def _language(rng: Rng, letters: str) -> tuple[list[str], list[str], np.ndarray]:
    words = ["".join(rng.choice(list(letters), 6)) for _ in range(WORDS)]
    topics = 0.5 * rng.dirichlet(np.full(WORDS, 0.2), 3) + 0.5 / WORDS
    y = rng.integers(3, size=ROWS)
    return words, [" ".join(rng.choice(words, 20, p=topics[c])) for c in y], y


def shuffled_dictionary(rng: Rng) -> Any:
    ours, source, y = _language(rng, "abcdefghijklm")
    theirs, target, _ = _language(rng, "nopqrstuvwxyz")
    dictionary = list(zip(ours, theirs, strict=True))
    return dtl.TransferClassifier().fit(target, source=dtl.Domain(source, y), dictionary=dictionary)


def same_names(rng: Rng) -> Any:
    source, target = _unrelated(rng)
    return dtl.TransferClassifier().fit(target, source=source)


def own_analogy(rng: Rng) -> Any:
    """In half of the trials it comes as bare names, which do not show where it is from."""
    source, target = _unrelated(rng)
    target = target.add_suffix(" there")
    found = dtl.StructuralAnalogy(propagate=False).fit(target, source=source).analogy_
    dictionary = (
        found
        if rng.random() < 0.5
        else list(zip(found["source_feature"], found["target_feature"], strict=True))
    )
    return dtl.TransferClassifier().fit(target, source=source, dictionary=dictionary)


def random_target_labels(rng: Rng) -> Any:
    source, target = _unrelated(rng)
    classes, y = np.unique(source.y), np.full(ROWS, None)
    y[: 4 * len(classes)] = classes.repeat(4)
    return dtl.TransferClassifier().fit(target.add_suffix(" there"), y, source=source)


def _embedded(rng: Rng, centres: np.ndarray) -> tuple[pd.DataFrame, np.ndarray]:
    """Rows round the centres, turned at random. Each column has a name of its own."""
    y, width = rng.integers(len(centres), size=2 * ROWS), centres.shape[1]
    turn = np.linalg.qr(rng.normal(size=(width, width)))[0]
    X = (centres[y] + rng.normal(0, 0.5, (len(y), width))) @ turn
    return pd.DataFrame(X).add_prefix(f"model {rng.integers(10**6)}, "), y


def _by_shape(rng: Rng, ours: np.ndarray, theirs: np.ndarray) -> Any:
    source, target = dtl.Domain(*_embedded(rng, ours)), _embedded(rng, theirs)[0]
    return dtl.TransferClassifier().fit(target, source=source)


def unrelated_clusters(rng: Rng) -> Any:
    return _by_shape(rng, *rng.normal(size=(2, 16, 24)))


def exchangeable_clusters(rng: Rng) -> Any:
    """All are equally far apart, so no match can be known."""
    return _by_shape(rng, centres := 4 * np.eye(12, 24), centres)


CASES: dict[str, Callable[[Rng], Any]] = {
    case.__name__: case
    for case in (
        shuffled_dictionary,
        same_names,
        own_analogy,
        random_target_labels,
        unrelated_clusters,
        exchangeable_clusters,
    )
}


def _row(case: str, trials: int) -> list[Any]:
    rngs = (np.random.default_rng([seed, list(CASES).index(case)]) for seed in range(trials))
    verdicts = [CASES[case](rng).verdict_ for rng in rngs]
    return [case, verdicts.count("reliable"), verdicts.count("no_gain")]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=100)
    arguments = parse_with_parts(parser, CASES)
    warnings.simplefilter("ignore")
    with dask.config.set(scheduler="synchronous"):  # these tasks are too small for threads
        rows = (_row(case, arguments.trials) for case in arguments.parts)
        print_table([f"Of {arguments.trials} trials", "`reliable`", "`no_gain`"], rows)
