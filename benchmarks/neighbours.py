"""Approximate neighbours beside faiss and pynndescent, and beside dtl's own exact search.

The rows are synthetic: mixed MNIST halves on 40 principal components, as a graph sees them.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import faiss
import numpy as np
from pynndescent import NNDescent
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer

import dtl
from benchmarks import synthetic
from benchmarks.harness import print_table, run_parts, timed
from jobs import public_data

K, WANTED, CHECKED = 10, 0.95, 2000


def _images(folder: Path, n_rows: int) -> np.ndarray:
    left, _, digits = public_data.mnist_halves(folder)
    mix = synthetic.mixing_numbers(PCA(40, random_state=0).fit_transform(left))
    return mix(synthetic.parents(digits, np.arange(len(digits)), n_rows, 0), 0)


def _documents(folder: Path, n_rows: int) -> Any:
    corpus = public_data.single_label(public_data.ohsumed(folder))
    chosen = synthetic.parents(corpus["label"].to_numpy(), np.arange(len(corpus)), n_rows, 0)
    texts = synthetic.mixing_words(corpus["text"])(chosen, 0)
    return TfidfVectorizer(max_features=2000, dtype=np.float32).fit_transform(texts)


def _recall(found: np.ndarray, true: np.ndarray) -> float:
    return float((found[: len(true), :, None] == true[:, None]).any(axis=1).mean())


def _with_faiss(X: np.ndarray, recipe: str, knob: str, true: np.ndarray) -> Iterator[list[Any]]:
    """It gets the least effort that reaches the recall, and finding that is not timed."""
    index = faiss.index_factory(X.shape[1], recipe)
    building, _ = timed(lambda: (index.train(X[:100_000]), index.add(X)))
    for effort in np.unique(np.geomspace(4, 512, 36).astype(int)).tolist():
        faiss.ParameterSpace().set_index_parameter(index, knob, effort)
        if _recall(index.search(X[:CHECKED], K + 1)[1], true) >= WANTED:
            break
    searching, (_, found) = timed(lambda: index.search(X, K + 1))
    yield [f"faiss {recipe}, {knob} {effort}", building + searching, _recall(found, true)]


def _with_pynndescent(X: np.ndarray, true: np.ndarray) -> Iterator[list[Any]]:
    NNDescent(X[:5000], n_jobs=-1)  # compiles it
    for width in (20, 25, 30, 40):
        seconds, index = timed(partial(NNDescent, X, n_neighbors=width, n_jobs=-1, random_state=0))
        recall = _recall(index.neighbor_graph[0][:, : K + 1], true)
        yield [f"pynndescent, {width} neighbours", seconds, recall]
        if recall >= WANTED:
            return


def million(folder: Path) -> None:
    X = _images(folder, 1_000_000)
    true = faiss.knn(X[:CHECKED], X, K + 1)[1][:, 1:]
    dtl.nearest_neighbors(X[:20_000], K, exact=False)  # compiles it
    ours, (_, found) = timed(lambda: dtl.nearest_neighbors(X, K, exact=False))

    def rows() -> Iterator[list[Any]]:
        yield ["dtl", ours, _recall(found, true)]
        yield from _with_faiss(X, "IVF2048,Flat", "nprobe", true)
        yield from _with_faiss(X, "HNSW16", "efSearch", true)
        yield from _with_pynndescent(X, true)

    header = ["1,000,000 rows", "Seconds", "Recall at 10", "Over dtl's time"]
    print_table(header, ([*row, row[1] / ours] for row in rows()))


def crossover(folder: Path) -> None:
    def rows(build: Callable[..., Any], metric: str, *sizes: int) -> Iterator[list[Any]]:
        whole = build(folder, max(sizes))
        for n_rows in sizes:
            search = partial(dtl.nearest_neighbors, whole[:n_rows], K, metric)
            (exact, (_, true)), (rough, (_, found)) = (
                timed(partial(search, exact=choice), 1 + (n_rows == sizes[0]))
                for choice in (True, False)
            )
            yield [
                f"{n_rows:,}{build.__name__.replace('_', ' ')}",
                exact / rough,
                _recall(found, true),
            ]

    dense = rows(_images, "euclidean", 10_000, 20_000, 40_000, 80_000)
    sparse = rows(_documents, "cosine", 25_000, 50_000, 100_000, 200_000)
    print_table(["Rows", "Exact over approximate time", "Recall at 10"], [*dense, *sparse])


if __name__ == "__main__":
    run_parts(__doc__, {"million": million, "crossover": crossover})
