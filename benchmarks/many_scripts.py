"""Short scripts that a user could write. Each yields a name, and each target row's class."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import orthogonal_procrustes
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.preprocessing import normalize, scale
from sklearn.semi_supervised import LabelSpreading
from sklearn.svm import SVC

from benchmarks.many_tasks import Task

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
    ways = {"scaled alike": alike, "each scaled alone": [scale(A), scale(B)]}
    if min(A.min(), B.min()) >= 0:
        ways["logarithms"] = [scale(np.log1p(X)) for X in (A, B)]
        ways["log shares"] = [scale(np.log1p(1e4 * normalize(X, "l1"))) for X in (A, B)]
    for way, (A, B) in ways.items():
        rows, y = np.r_[A, B[task.shown]], np.r_[task.labels, task.truth[task.shown]]
        for name, model in _classifiers().items():
            yield f"{name}, {way}", model.fit(rows, y).predict(B)


def _classifiers() -> dict[str, Any]:
    return {
        "logistic regression": LogisticRegression(max_iter=300),
        "SVM": SVC(),
        "forest": ExtraTreesClassifier(random_state=0),
    }


def _on_paired_rows(task: Task) -> Answers:
    sides = zip((task.source, task.target), task.parallel, strict=True)
    (A, left), (B, right) = (
        np.split(scale(np.r_[own, paired]), [len(own)]) for own, paired in sides
    )
    model = LogisticRegression(max_iter=300).fit(A, task.labels)
    for name, fit in {"linear": Ridge(len(B.T)), "kernel": KernelRidge(0.1, kernel="rbf")}.items():
        projected = fit.fit(right, model.predict_proba(left)).predict(B)
        yield f"{name} label projection", model.classes_[projected.argmax(axis=1)]
        yield f"{name} map", model.predict(fit.fit(right, left).predict(B))
    if A.shape[1] == B.shape[1]:
        yield "Procrustes", model.predict(B @ orthogonal_procrustes(right, left)[0])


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


def scripts(task: Task) -> Answers:
    yield "largest class", np.full(len(task.truth), pd.Series(task.labels).mode()[0])
    if "text" in task.source:
        yield from _on_texts(task)
    else:
        yield from _on_columns(task)
        if task.parallel:
            yield from _on_paired_rows(task)
    if task.shown.any():
        yield from _on_own_labels(task)
