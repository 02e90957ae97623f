"""Short scripts for tasks without pairs. Each yields a name, and each target row's class."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.preprocessing import normalize, scale
from sklearn.semi_supervised import LabelSpreading

from benchmarks.bridge_tasks import Task

Answers = Iterator[tuple[str, np.ndarray]]


def _grams(*texts: pd.Series) -> list[Any]:
    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    vectorizer.fit(pd.concat(texts))
    return [vectorizer.transform(each) for each in texts]


def _numbers(*tables: pd.DataFrame) -> list[np.ndarray]:
    joined = pd.get_dummies(pd.concat(tables)).astype(float)
    return np.split(joined.fillna(joined.mean()).to_numpy(), [len(tables[0])])[: len(tables)]


def _word_by_word(task: Task) -> pd.Series:
    meanings = defaultdict(list)
    for ours, theirs in task.dictionary or ():
        meanings[ours.lower()].append(theirs)
    words = task.source["text"].str.lower().str.findall(r"\w+")
    return words.map(lambda own: " ".join(t for word in own for t in meanings.get(word, [word])))


def _on_texts(task: Task) -> Answers:
    A, B = _grams(_word_by_word(task), task.target["text"])
    model = RidgeClassifier().fit(A, task.labels)
    direct = model.decision_function(B)
    yield "shared n-grams", model.classes_[direct.argmax(axis=1)]
    yield "shared n-grams", model.classes_[(direct - direct.mean(axis=0)).argmax(axis=1)]
    if task.parallel:
        A, left = _grams(task.source["text"], task.parallel[0]["text"])
        B, right = _grams(task.target["text"], task.parallel[1]["text"])
        said = RidgeClassifier().fit(A, task.labels).decision_function(left)
        projected = scale(Ridge().fit(right, said).predict(B))
        yield "label projection", model.classes_[projected.argmax(axis=1)]
        both = projected + scale(direct)
        yield "n-grams and projection", model.classes_[both.argmax(axis=1)]


def _on_columns(task: Task) -> Answers:
    links = task.dictionary or [(name, name) for name in task.source if name in task.target]
    if not links:
        return
    ours, theirs = map(list, zip(*links, strict=True))
    A, B = _numbers(task.source[ours].set_axis(theirs, axis=1), task.target[theirs])
    alike = np.split(scale(np.r_[A, B]), [len(A)])
    each_alone = [scale(np.log1p(X) if task.dictionary else X) for X in (A, B)]
    for A, B in (alike, each_alone):
        rows, y = np.r_[A, B[task.shown]], np.r_[task.labels, task.truth[task.shown]]
        yield "linked columns", LogisticRegression(max_iter=1000).fit(rows, y).predict(B)


def _on_own_labels(task: Task) -> Answers:
    texts = "text" in task.target
    (X,) = _grams(task.target["text"]) if texts else _numbers(task.target)
    classes, y = np.unique(task.truth, return_inverse=True)
    for rows in [X] if texts else [scale(X), normalize(X)]:
        model = RidgeClassifier().fit(rows[task.shown], y[task.shown])
        yield "target labels", classes[model.predict(rows)]
        spread = LabelSpreading("knn", n_neighbors=10, alpha=0.8, max_iter=100)
        yield (
            "label spreading",
            classes[spread.fit(rows, np.where(task.shown, y, -1)).transduction_],
        )


def peers(task: Task) -> Answers:
    yield from _on_texts(task) if "text" in task.source else _on_columns(task)
    if task.shown.any():
        yield from _on_own_labels(task)
