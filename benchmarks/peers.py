"""What a user would write with scikit-learn and SciPy instead.

Each takes the source, its labels (-1 where unknown) and the target, whose first `pairs` rows are
paired, and returns class scores of the target's rows. As a program, it runs the joined graph from
the tables in one folder to predictions.parquet in another.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.sparse.linalg import cg
from sklearn.cross_decomposition import CCA
from sklearn.decomposition import PCA
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import kneighbors_graph


def _kernel_ridge(X: Any) -> KernelRidge:
    return KernelRidge() if sp.issparse(X) else KernelRidge(kernel="rbf", gamma=1 / X.var(0).sum())


def _centred_classes(labels: np.ndarray) -> np.ndarray:
    indicators = np.eye(labels.max() + 1)[labels[labels >= 0]]
    return indicators - indicators.mean(axis=0)


def label_projection(source: Any, labels: np.ndarray, target: Any, pairs: int) -> np.ndarray:
    Y, known = _centred_classes(labels), labels >= 0
    soft = _kernel_ridge(source).fit(source[known], Y).predict(source[:pairs])
    scores = _kernel_ridge(target).fit(target[:pairs], soft).predict(target)
    return scores + np.bincount(labels[known]) / known.sum()


def joined_graph(source: Any, labels: np.ndarray, target: Any, pairs: int) -> np.ndarray:
    """Ten neighbours in each domain, a unit edge for each pair, and conjugate gradients."""
    graphs = [kneighbors_graph(X, 10, n_jobs=-1) / 10 for X in (source, target)]
    links = sp.coo_array((np.ones(pairs), (range(pairs),) * 2), (len(labels), target.shape[0]))
    W = sp.block_array([[graphs[0], links], [None, graphs[1]]], format="csr")
    known = np.r_[labels >= 0, np.zeros(target.shape[0], bool)]
    system = (sp.csgraph.laplacian(W + W.T) * 2**-10 + sp.diags_array(known + 1e-9)).tocsr()
    Y, jacobi = np.zeros((len(known), labels.max() + 1)), sp.diags_array(1 / system.diagonal())
    Y[known] = _centred_classes(labels)
    scores = np.column_stack([cg(system, y, rtol=1e-6, M=jacobi)[0] for y in Y.T])[len(labels) :]
    return (scores - scores.mean(axis=0)) / scores.std(axis=0)


def cca(source: Any, labels: np.ndarray, target: Any, pairs: int) -> np.ndarray:
    """Principal components, canonical directions from the pairs, then logistic regression."""
    width = min(100, pairs // 4)
    A, B = (PCA(width, random_state=0).fit_transform(X) for X in (source, target))
    model = CCA(min(20, width), tol=1e-3).fit(A[:pairs], B[:pairs])
    A, B = model.transform(A), model.transform(np.zeros((len(B), width)), B)[1]
    A, B = A / A.std(axis=0), B / B.std(axis=0)
    return (
        LogisticRegression(max_iter=500).fit(A[labels >= 0], labels[labels >= 0]).predict_proba(B)
    )


def main(inputs: Path, out: Path) -> None:
    source, target, pairs = (
        pd.read_parquet(inputs / f"{name}.parquet") for name in ("source", "target", "pairs")
    )
    labels, classes = pd.factorize(source["label"], sort=True)
    A, B = (np.ascontiguousarray(frame.filter(regex="^x")) for frame in (source, target))
    out.mkdir()
    scores = pd.DataFrame(joined_graph(A, labels, B, len(pairs)), columns="p_" + classes)
    scores.to_parquet(out / "predictions.parquet")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
