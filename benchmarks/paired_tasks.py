"""Tasks with pairs. Paired, labelled, scored and new rows are all different things."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.feature_extraction.text import TfidfTransformer, TfidfVectorizer

import dtl
from benchmarks.harness import class_aucs
from jobs import public_data

Rng = np.random.Generator
halves = cache(public_data.mnist_halves)


class Task(NamedTuple):
    """The first `pairs` rows of both sides are paired, and the target's last rows are scored."""

    source: np.ndarray
    labels: np.ndarray  # of the source: positions among the classes, -1 where unknown
    target: np.ndarray
    truth: np.ndarray  # of every target row, -1 where unknown
    pairs: int
    scored: int

    def fit(self, estimator: Any = dtl.TransferClassifier, y: np.ndarray | None = None) -> Any:
        partners = np.where(np.arange(len(self.target)) < self.pairs, range(len(self.target)), None)
        source = dtl.Domain(self.source, self.labels)
        return estimator(unlabeled=-1).fit(self.target, y, source=source, paired_with=partners)

    def by_peer(self, peer: Callable[..., np.ndarray]) -> np.ndarray:
        return peer(as_numbers(self.source), self.labels, as_numbers(self.target), self.pairs)

    def aucs(self, scores: np.ndarray) -> np.ndarray:
        return class_aucs(scores[-self.scored :], self.truth[-self.scored :])

    def accuracy(self, scores: np.ndarray) -> float:
        return float(np.mean((scores.argmax(axis=1) == self.truth)[-self.scored :]))

    def with_pairs(self, pairs: int) -> "Task":
        return self._replace(pairs=pairs)

    def with_wrong_pairs(self, rng: Rng, share: float) -> "Task":
        order, wrong = np.arange(len(self.target)), round(share * self.pairs)
        order[:wrong] = rng.permutation(wrong)
        return self._replace(target=self.target[order], truth=self.truth[order])

    def target_labels(self, rng: Rng, count: int) -> np.ndarray:
        """Label some rows that are neither paired nor scored, the classes in turn."""
        spare = rng.permutation(np.arange(self.pairs, len(self.target) - self.scored))
        spare = spare[self.truth[spare] >= 0]
        turns = np.cumsum(np.eye(self.labels.max() + 1)[self.truth[spare]], axis=0)
        chosen = spare[
            np.argsort(turns[range(len(spare)), self.truth[spare]], kind="stable")[:count]
        ]
        return np.where(np.isin(range(len(self.target)), chosen), self.truth, -1)


def as_numbers(X: np.ndarray) -> Any:
    """What the peers work on: TF-IDF of texts or counts, and other tables as they are."""
    if X.ndim == 1:
        grams = {"analyzer": "char_wb", "ngram_range": (1, 4)} if len(X) < 1000 else {}
        return TfidfVectorizer(sublinear_tf=True, min_df=2, **grams).fit_transform(X)
    return TfidfTransformer().fit_transform(X) if np.mean(X != 0) < 0.1 else X


def two_views(
    rng: Rng, a: np.ndarray, b: np.ndarray, y: np.ndarray, *sizes: int, spare: int = 0
) -> Task:
    """`sizes` counts the pairs, the source's labels and the scored rows."""
    y = np.unique(y, return_inverse=True)[1]
    paired, known, rest, _ = np.split(
        rng.permutation(len(y)), np.cumsum([*sizes[:2], sizes[2] + spare])
    )
    labels, own = np.r_[np.full(len(paired), -1), y[known]], np.r_[paired, rest]
    return Task(a[np.r_[paired, known]], labels, b[own], y[own], sizes[0], sizes[2])


def digits(folder: Path, rng: Rng, pairs: int = 1024) -> Task:
    return two_views(rng, *halves(folder), pairs, 2000, 2000, spare=1024)


def unequal_digits(folder: Path, rng: Rng) -> Task:
    """The commonest digit is 20 times as common as the rarest."""
    left, right, y = halves(folder)
    kept = rng.random(len(y)) < rng.permutation(np.geomspace(1, 1 / 20, 10))[y]
    return two_views(rng, left[kept], right[kept], y[kept], 1024, 2000, 2000, spare=1024)


@cache
def _reviews(folder: Path, product: str) -> Task:
    tables, corpus = (
        public_data.review_tables(folder, product),
        public_data.documents(folder, "webis_cls10"),
    )
    german = corpus.query("language == 'de' and domain == @product")
    known = np.concatenate(
        [german["labels"][german["split"] == s].str[0] for s in ("train", "test")]
    )
    classes, truth = np.unique(known, return_inverse=True)
    labels = tables["source"]["label"].map({name: i for i, name in enumerate(classes)}).fillna(-1)
    source, target = (tables[side]["text"].to_numpy(object) for side in ("source", "target"))
    pairs, scored = len(tables["pairs"]), len(tables["truth"])
    return Task(
        source, labels.to_numpy(int), target, np.r_[np.full(pairs, -1), truth], pairs, scored
    )


def reviews(folder: Path, rng: Rng, product: str) -> Task:
    task = _reviews(folder, product)
    source, target = task.source.copy(), task.target.copy()
    order = rng.permutation(task.pairs)
    source[: task.pairs], target[: task.pairs] = source[order], target[order]
    return task._replace(source=source, target=target)
