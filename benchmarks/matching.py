"""Kernelized sorting beside scipy's FAQ and POT's Gromov-Wasserstein.

Each task shuffles a table's columns and takes each side's correlations on its own half of the rows.
"""

import time
import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import ot
import scipy.sparse as sp
from scipy.optimize import linear_sum_assignment, quadratic_assignment
from sklearn.datasets import load_breast_cancer
from sklearn.feature_extraction.text import TfidfVectorizer

import dtl
from benchmarks.analogy_tasks import varying_pixels
from benchmarks.harness import print_table, run_parts, timed
from jobs import public_data

SEEDS = range(3)
Rng = np.random.Generator


class Planted(NamedTuple):
    source: np.ndarray
    target: np.ndarray
    truth: np.ndarray  # each source column's place in the target

    def hollow(self) -> tuple[np.ndarray, np.ndarray]:
        """The peers do better with no diagonal."""
        return self.source - np.eye(len(self.truth)), self.target - np.eye(len(self.truth))


def planted(X: np.ndarray, seed: int) -> Planted:
    rng = np.random.default_rng(seed)
    first, second = np.array_split(rng.permutation(len(X)), 2)
    columns = rng.permutation(X.shape[1])
    kernels = np.corrcoef(X[first].T), np.corrcoef(X[second][:, columns].T)
    return Planted(*kernels, np.argsort(columns))


@cache
def _abstracts(folder: Path) -> sp.csr_matrix:
    vectorizer = TfidfVectorizer(sublinear_tf=True, min_df=2)
    return vectorizer.fit_transform(public_data.ohsumed(folder)["text"])


def strongest_words(folder: Path, width: int) -> np.ndarray:
    X = _abstracts(folder)
    return X[:, np.argsort(-np.asarray(X.power(2).sum(axis=0)).ravel())[:width]].toarray()


def faq(task: Planted, rng: Rng | None = None) -> np.ndarray:
    options = {"maximize": True} | ({"P0": "randomized", "rng": rng} if rng else {})
    return quadratic_assignment(*task.hollow(), options=options).col_ind


def gromov_wasserstein(task: Planted, rng: Rng | None = None) -> np.ndarray:
    width, start = len(task.truth), None
    if rng:
        start = (1 / width + np.eye(width)[rng.permutation(width)]) / (2 * width)
    with warnings.catch_warnings(action="ignore"):
        plan = ot.gromov.gromov_wasserstein(*task.hollow(), G0=start)
    return linear_sum_assignment(plan, maximize=True)[1]


def restarted(peer: Callable[..., np.ndarray], task: Planted, seconds: float) -> list[np.ndarray]:
    """Return the peer's match from its default start, and its best once the time is used up."""
    end, rng = time.perf_counter() + seconds, np.random.default_rng(0)
    matches = [peer(task)]
    while time.perf_counter() < end:
        matches.append(peer(task, rng))
    return [matches[0], max(matches, key=lambda m: np.vdot(task.source, task.target[np.ix_(m, m)]))]


def ours(task: Planted, **options: Any) -> np.ndarray:
    return dtl.match_features(task.source, task.target, **options).target_index


def _warm_up() -> None:
    task = planted(load_breast_cancer().data, 0)
    for solver in (ours, faq, gromov_wasserstein):
        solver(task)


def _shares(task: Planted) -> list[float]:
    seconds, match = timed(partial(ours, task))
    matches = [ours(task, solver="published")]
    matches += [*restarted(faq, task, seconds), *restarted(gromov_wasserstein, task, seconds)]
    return [*(np.mean(each == task.truth) for each in (*matches, match)), seconds]


def quality(folder: Path) -> None:
    """The share of true matches."""

    def rows() -> Iterator[list[Any]]:
        for name, X in (
            ("breast cancer", load_breast_cancer().data),
            ("MNIST pixels", varying_pixels(folder)[0][:10_000]),
            ("Ohsumed words", strongest_words(folder, 500)),
        ):
            yield [name, X.shape[1], *np.mean([_shares(planted(X, seed)) for seed in SEEDS], 0)]

    _warm_up()
    peers = ["FAQ", "FAQ, same time", "POT", "POT, same time"]
    print_table(["Columns", "W", "Algorithm 1", *peers, "dtl", "dtl, seconds"], rows())


def speed(folder: Path) -> None:
    """One run of each on 1,000 words."""
    task, solvers = planted(strongest_words(folder, 1000), 0), (faq, gromov_wasserstein, ours)
    _warm_up()
    runs = [timed(partial(solver, task), repeats=2) for solver in solvers]
    print_table(
        ["W = 1,000", "True matches", "Seconds", "Times FAQ"],
        (
            [name, np.mean(match == task.truth), seconds, seconds / runs[0][0]]
            for name, (seconds, match) in zip(("FAQ", "POT", "dtl"), runs, strict=True)
        ),
    )


if __name__ == "__main__":
    run_parts(__doc__, {"quality": quality, "speed": speed})
