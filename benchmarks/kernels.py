"""The public kernels beside their peers, in one process with the same cores, answers checked."""

from pathlib import Path

import faiss
import numpy as np
import scipy.sparse as sp
from dask.system import CPU_COUNT
from scipy.sparse.linalg import eigsh
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.feature_selection import chi2
from sklearn.neighbors import NearestNeighbors
from sparse_dot_topn import sp_matmul_topn

import dtl
from benchmarks.harness import print_table, run_parts, timed
from jobs import public_data

HEADER = ("Kernel", "dtl, s", "Peer", "Peer, s", "Peer / dtl", "Check")


def _row(kernel: str, ours: float, peer: str, theirs: float, check: str) -> tuple[str, ...]:
    return kernel, f"{ours:.2f}", peer, f"{theirs:.2f}", f"{theirs / ours:.1f}", check


def _same(ours: np.ndarray, theirs: np.ndarray, tolerance: float) -> str:
    np.testing.assert_allclose(ours, theirs, atol=tolerance)
    return "same distances"


def _halves(data: Path) -> np.ndarray:
    return public_data.mnist_halves(data)[0][:30_000] / 255


def dense(data: Path) -> None:
    X, name = _halves(data), "Exact dense kNN"
    ours, (found, _) = timed(lambda: dtl.nearest_neighbors(X, 10), 3)
    brute = NearestNeighbors(n_neighbors=10, algorithm="brute", n_jobs=CPU_COUNT)
    by_sklearn, (exact, _) = timed(lambda: brute.fit(X).kneighbors(), 2)
    by_faiss, (squares, _) = timed(lambda: faiss.knn(X, X, 11), 2)
    rows = [
        _row(name, ours, "scikit-learn brute force", by_sklearn, _same(found, exact, 1e-4)),
        _row(name, ours, "faiss flat", by_faiss, _same(found**2, squares[:, 1:], 1e-3)),
    ]
    print_table(HEADER, rows)


def sparse(data: Path) -> None:
    X = TfidfVectorizer(dtype=np.float32).fit_transform(public_data.ohsumed(data)["text"])
    X.sort_indices()
    ours, (found, _) = timed(lambda: dtl.nearest_neighbors(X, 20, "cosine"), 3)
    theirs, top = timed(lambda: sp_matmul_topn(X, X.T, 21, sort=True, n_threads=CPU_COUNT), 2)
    check = _same(found, 1 - top.data.reshape(-1, 21)[:, 1:], 1e-5)
    print_table(HEADER, [_row("Exact sparse kNN", ours, "sparse_dot_topn", theirs, check)])


def _graph(X: np.ndarray) -> sp.csr_array:
    distances, rows = dtl.nearest_neighbors(X, 10)
    weights = np.exp(-np.square(distances / distances[:, -1:]))
    W = sp.csr_array(
        (weights.ravel(), rows.ravel(), np.arange(0, rows.size + 1, 10)), (len(X),) * 2
    )
    scale = sp.diags_array((W + W.T).sum(axis=1) ** -0.5)
    return sp.csr_array(scale @ (W + W.T) @ scale)


def eigenpairs(data: Path) -> None:
    S, rows = _graph(_halves(data)), []
    ours, (_, found) = timed(lambda: dtl.top_eigenpairs(S, 128, tol=1e-2), 3)
    exact = None
    for name, matrix, tol in (
        ("ARPACK", S, 0),
        ("ARPACK, float32, same tol", S.astype("f4"), 1e-2),
    ):
        theirs, (_, vectors) = timed(lambda A=matrix, t=tol: eigsh(A, 128, which="LA", tol=t), 2)
        exact = vectors if exact is None else exact
        shares = [np.square(exact.T @ each).sum() / 128 for each in (found, vectors)]
        check = "{:.2%} of the subspace; the peer {:.2%}".format(*shares)
        rows.append(_row("128 eigenpairs", ours, name, theirs, check))
    print_table(HEADER, rows)


def _literal_hsic(K: np.ndarray, y: np.ndarray) -> float:
    n, L = len(y), (y[:, None] == y).astype(float)
    np.fill_diagonal(K, 0)
    np.fill_diagonal(L, 0)
    whole, across = K.sum() * L.sum() / ((n - 1) * (n - 2)), K.sum(0) @ L.sum(0) / (n - 2)
    return float(((K * L).sum() + whole - 2 * across) / (n * (n - 3)))


def hsic(data: Path) -> None:
    corpus = public_data.ohsumed(data)
    X = CountVectorizer(dtype=np.float32).fit_transform(corpus["text"]).sorted_indices()
    y = np.unique(corpus["labels"].str[0], return_inverse=True)[1]
    stacked, labels = sp.vstack([X] * 20, format="csr"), np.tile(y, 20)
    theirs, _ = timed(lambda: chi2(stacked, labels), 3)
    word, rows = X[:2000].sum(axis=0).argmax(), []
    x = X[:2000, word].toarray().astype(float)
    for kernel, K in {"linear": x * x.T, "rbf": np.exp(-((x - x.T) ** 2) / (2 * x.var()))}.items():
        ours, _ = timed(lambda kernel=kernel: dtl.hsic_scores(stacked, labels, kernel), 3)
        error = abs(dtl.hsic_scores(X[:2000], y[:2000], kernel)[word] - _literal_hsic(K, y[:2000]))
        rows.append(_row(f"HSIC, {kernel}", ours, "chi2", theirs, f"{error:.0e} from eq. 7"))
    # As it comes, the vectorizer's output has unsorted indices.
    weighted = sp.vstack([TfidfVectorizer().fit_transform(corpus["text"])] * 20, format="csr")
    theirs, _ = timed(lambda: chi2(weighted, labels), 3)
    ours, found = timed(lambda: dtl.hsic_scores(weighted, labels), 3)
    error = abs(found - dtl.hsic_scores(weighted.sorted_indices(), labels)).max()
    rows.append(_row("HSIC, linear, unsorted", ours, "chi2", theirs, f"{error:.0e} from sorted"))
    print_table(HEADER, rows)


if __name__ == "__main__":
    run_parts(__doc__, {part.__name__: part for part in (dense, sparse, eigenpairs, hsic)})
