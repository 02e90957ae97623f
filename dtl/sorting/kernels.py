"""A feature's profile is its values on all rows. Sums over rows give what matching needs of it."""

from dataclasses import dataclass, fields

import numpy as np
import scipy.sparse as sp

from dtl.numerics.arrays import FloatArray, IntArray, Matrix, dense, one_hot

# A column's distribution is summed up by its characteristic function (Epps and Singleton 1986).
WAVES = (1.0, 2.0, 3.0)
# How much true analogues may differ beyond sampling noise, as variances: of a log frequency or a
# class's standardised mean, and of a characteristic function.
MEAN_SLACK, SHAPE_SLACK = 0.05, 1e-3
TAILS = 3.0  # the larger, the nearer to normal a mismatch is taken to be


@dataclass(frozen=True)
class ProfileSums:
    """Sums over some rows of W features. Those of disjoint rows add up."""

    n_rows: int
    sums: FloatArray  # (W,)
    products: FloatArray  # (W, W)
    # Of sparse rows, (1, W): how many are not zero. Of dense ones, the sums of sines and cosines.
    marginals: FloatArray
    class_rows: FloatArray  # (n_classes,)
    class_sums: FloatArray  # (n_classes, W)

    @classmethod
    def of(cls, X: Matrix, labels: IntArray, n_classes: int) -> "ProfileSums":
        """Return the sums of these rows. Dense columns must be standardised first."""
        if isinstance(X, np.ndarray):
            waves = (wave(np.float32(k) * X) for k in WAVES for wave in (np.sin, np.cos))
            marginals = np.stack([wave.sum(axis=0, dtype=np.float64) for wave in waves])
        else:
            marginals = np.bincount(X.indices, minlength=X.shape[1])[None].astype(np.float64)
        members = one_hot(labels, n_classes)
        return cls(
            X.shape[0],
            X.sum(axis=0, dtype=np.float64),
            dense(X.T @ X).astype(np.float64),
            marginals,
            members.sum(axis=0, dtype=np.float64),
            (X.T @ members).T.astype(np.float64),
        )

    def __add__(self, other: "ProfileSums") -> "ProfileSums":
        return ProfileSums(*(getattr(self, f.name) + getattr(other, f.name) for f in fields(self)))

    @property
    def mean(self) -> FloatArray:
        return self.sums / self.n_rows

    @property
    def deviation(self) -> FloatArray:
        """Each feature's deviation; infinite if it is constant, so that quotients are 0."""
        squares = self.products.diagonal() / self.n_rows
        variance = squares - self.mean**2
        return np.sqrt(np.where(variance > 1e-5 * squares, variance, np.inf))

    def kernel(self, kind: str, offset: FloatArray | float = 0.0) -> FloatArray:
        """Return the "correlation", "cosine" or "rbf" kernel between the profiles.

        The cosine is of the rows plus `offset`. The RBF kernel is of standardised profiles, with
        their median squared distance as its width.
        """
        covariance = self.products / self.n_rows - np.outer(self.mean, self.mean)
        if kind == "cosine":
            moments = covariance + np.outer(self.mean + offset, self.mean + offset)
            lengths = np.sqrt(np.maximum(moments.diagonal(), 1e-30))
            return moments / np.outer(lengths, lengths)
        correlation = covariance / np.outer(self.deviation, self.deviation)
        np.fill_diagonal(correlation, 1)
        if kind == "correlation":
            return correlation
        distances = np.maximum(1 - correlation, 0)
        return np.exp(-distances / max(np.median(distances), 1e-6))


def square_root(K: FloatArray) -> FloatArray:
    """Return the matrix square root, in which a few strong factors no longer hide the rest."""
    values, axes = np.linalg.eigh(K)
    return (axes * np.sqrt(values.clip(0))) @ axes.T


def _mismatch(a: FloatArray, b: FloatArray, variances: FloatArray | float) -> FloatArray:
    """Return half the chi-square distance between each column of `a` and each of `b`."""
    a, b = a / np.sqrt(variances), b / np.sqrt(variances)
    return ((a * a).sum(axis=0)[:, None] + (b * b).sum(axis=0) - 2 * a.T @ b).clip(0) / 2


def _forgiving(mismatch: FloatArray) -> FloatArray:
    """Return a log-likelihood with heavy tails, so that one odd feature rules out no match."""
    return -TAILS * np.log1p(mismatch / TAILS)


def frequency_affinity(
    source: FloatArray, target: FloatArray, n_source: int, n_target: int
) -> FloatArray:
    """Return the log-likelihood that two words are equally common, from their rows' counts."""
    a, b = (np.maximum(counts, 0.5).astype(np.float32) for counts in (source, target))
    gaps = np.log(a / n_source)[:, None] - np.log(b / n_target)
    return -(gaps**2) / (2 * (1 / a[:, None] + 1 / b + MEAN_SLACK))


def affinity(source: ProfileSums, target: ProfileSums) -> FloatArray:
    """Return each possible match's log-likelihood on its own, shape (source, target features).

    It compares how the two features' values are distributed, and their means in each class that has
    labelled rows in both domains.
    """
    n, m = source.n_rows, target.n_rows
    if len(source.marginals) == 1:
        total = frequency_affinity(source.marginals[0], target.marginals[0], n, m)
    else:
        noise = (1 / n + 1 / m) / 2 + SHAPE_SLACK
        total = _forgiving(_mismatch(source.marginals / n, target.marginals / m, noise))
    shared = (source.class_rows > 0) & (target.class_rows > 0)
    if shared.any():
        a, b = (
            (side.class_sums[shared] / side.class_rows[shared, None] - side.mean) / side.deviation
            for side in (source, target)
        )
        noises = 1 / source.class_rows[shared] + 1 / target.class_rows[shared] + MEAN_SLACK
        total = total - _mismatch(a, b, noises[:, None])
    return total


def correlations_with(X: sp.csr_array, n_anchors: int) -> FloatArray:
    """Return, up to a factor a row, each later column's correlation with the first ones."""
    anchors, rest, n = X[:, :n_anchors], X[:, n_anchors:], X.shape[0]
    mean = anchors.sum(axis=0) / n
    deviation = np.sqrt(np.maximum(anchors.power(2).sum(axis=0) / n - mean**2, 1e-12))
    return (dense(rest.T @ anchors) / n - np.outer(rest.sum(axis=0) / n, mean)) / deviation
