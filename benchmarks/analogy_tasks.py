"""Tasks with no pairs and no target labels. The two sides never share a row."""

import re
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jobs import public_data

Rng = np.random.Generator


class Task(NamedTuple):
    source: np.ndarray
    labels: np.ndarray  # of the source; None where unknown
    target: np.ndarray
    truth: np.ndarray


def _halves(rng: Rng, source: np.ndarray, target: np.ndarray, y: np.ndarray, rows: int) -> Task:
    first, second = rng.permutation(len(y))[: 2 * rows].reshape(2, rows)
    return Task(source[first], y[first], target[second], y[second])


@cache
def varying_pixels(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    """Return MNIST without its nearly blank border, and the digits."""
    images, digits = public_data.mnist(folder)
    X = images.reshape(len(digits), -1)
    return X[:, X[:10_000].std(axis=0) > 40].astype(np.float32), digits


def shuffled_pixels(folder: Path, rng: Rng, rows: int = 5000, labelled: int = 5000) -> Task:
    X, digits = varying_pixels(folder)
    task = _halves(rng, X, X[:, rng.permutation(X.shape[1])], digits, rows)
    return task._replace(labels=np.where(np.arange(rows) < labelled, task.labels, None))


def enciphered_abstracts(folder: Path, rng: Rng) -> Task:
    corpus = public_data.single_label(public_data.ohsumed(folder))
    documents = [re.findall("[a-z]{2,}", text.lower()) for text in corpus["text"]]
    words = rng.permutation(sorted({word for document in documents for word in document}))
    code = {word: f"w{number}" for number, word in enumerate(words)}
    plain = np.array([" ".join(document) for document in documents], object)
    secret = np.array([" ".join(code[word] for word in each) for each in documents], object)
    return _halves(rng, plain, secret, corpus["label"].to_numpy(object), len(corpus) // 2)


def two_languages(folder: Path, rng: Rng) -> Task:
    news = public_data.arrays(folder, "reuters_multilingual")
    other = news["X_view1"][:, rng.permutation(news["X_view1"].shape[1])]
    return _halves(rng, news["X_view0"], other, news["y"], len(other) // 2)


TASKS: dict[str, Callable[[Path, Rng], Task]] = {
    "MNIST, columns shuffled": shuffled_pixels,
    "The same, 200 source labels": partial(shuffled_pixels, labelled=200),
    "Ohsumed, words enciphered": enciphered_abstracts,
    "Reuters, two languages": two_languages,
}
