"""The papers' equations taken literally, on dense matrices. None of this uses dtl's algebra."""

from itertools import permutations
from math import comb

import numpy as np
from scipy.linalg import expm
from scipy.spatial.distance import cdist


def hsic_as_printed(K, y):
    return hsic_of_kernels(K, y[:, None] == y)


def hsic_of_kernels(K, L):
    """Wang and Yang, eq. 7."""
    m, ones = len(L), np.ones(len(L))
    K, L = K * (1 - np.eye(m)), L * (1 - np.eye(m))
    whole = (ones @ K @ ones) * (ones @ L @ ones) / ((m - 1) * (m - 2))
    return (np.trace(K @ L) + whole - 2 * (ones @ K @ L @ ones) / (m - 2)) / (m * (m - 3))


def hsic_as_u_statistic(K, y):
    L = (y[:, None] == y).astype(float)
    quadruples = permutations(range(len(y)), 4)
    return np.mean([K[i, j] * (L[i, j] + L[q, r] - 2 * L[i, q]) for i, j, q, r in quadruples])


def feature_kernel(x, kind):
    if kind == "linear":
        return np.outer(x, x)
    return np.exp(-(np.subtract.outer(x, x) ** 2) / (2 * (x.var() or 1)))


def distances(X, metric):
    with np.errstate(invalid="ignore"):
        D = np.nan_to_num(cdist(X, X, metric), nan=1.0)
    np.fill_diagonal(D, np.inf)
    return D


def neighbours(X, k, metric="euclidean"):
    D = distances(X, metric)
    nearest = np.argsort(D, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(D, nearest, 1), nearest


def affinity(X, k, metric="euclidean"):
    """Return D^-1/2 W D^-1/2 of the symmetrised neighbour graph, and D."""
    W = np.zeros((len(X), len(X)))
    for row, (gaps, others) in enumerate(zip(*neighbours(X, k, metric), strict=True)):
        rbf = np.exp(-(gaps**2) / (gaps[-1] / 2) ** 2)
        W[row, others] = np.maximum(1 - gaps, 0) if metric == "cosine" else rbf
    W = (W + W.T) / 2
    degrees = W.sum(axis=1)
    return W / np.sqrt(np.outer(degrees, degrees)), degrees


def weighted_walk(S, B, T, k, alphas):
    """Chang et al., eq. 9."""
    power = np.linalg.matrix_power
    return sum(
        comb(k, i) * power(alphas[0] * S, i) @ B @ power(alphas[1] * T, k - i) for i in range(k + 1)
    )


def completion(kind, S, B, T, alphas, steps=2, rank=None):
    """Chang et al., eq. 3 to 12, scaled so that the mean row has a degree of 1 across."""

    def truncated(W, alpha):
        values, vectors = (each[..., -rank:] for each in np.linalg.eigh(W))
        return vectors @ np.diag(np.exp(alpha * values)) @ vectors.T

    C = {
        "source_walk": lambda: S @ B,
        "target_walk": lambda: B @ T,
        "joint_walk": lambda: S @ B @ T,
        "walk": lambda: weighted_walk(S, B, T, steps, alphas),
        "diffusion": lambda: expm(alphas[0] * S) @ B @ expm(alphas[1] * T),
        "low_rank": lambda: truncated(S, alphas[0]) @ B @ truncated(T, alphas[1]),
    }[kind]()
    return C * (len(S) + len(T)) / (2 * C.sum(axis=1).clip(0).sum())


def laplacian(S, C, T):
    """Chang et al., eq. 2, and diag(W 1) - W."""
    W = np.block([[S, C], [C.T, T]])
    return np.diag(W.sum(axis=1)) - W


def ridge(K, Y, penalty, fitted):
    """Score every row of K by kernel ridge on the `fitted` ones, with a free intercept."""
    ones = np.ones((len(fitted), 1))
    bordered = np.block(
        [[K[np.ix_(fitted, fitted)] + penalty * np.eye(len(fitted)), ones], [ones.T, 0]]
    )
    solved = np.linalg.solve(bordered, np.vstack([Y[fitted], np.zeros(Y.shape[1])]))
    return K[:, fitted] @ solved[:-1] + solved[-1]


def ridge_without_groups(K, Y, penalty, checked, groups):
    """Refit for each checked row, without the checked rows of its group."""
    others = (np.setdiff1d(np.arange(len(Y)), checked[groups == group]) for group in groups)
    return np.array(
        [ridge(K, Y, penalty, rest)[row] for row, rest in zip(checked, others, strict=True)]
    )
