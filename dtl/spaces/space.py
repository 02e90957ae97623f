"""Encoded features to the space in which rows are compared."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from dtl.numerics.arrays import FloatArray, IntArray, Matrix, Sparse, dense, unit_rows
from dtl.spaces.codebook import Codebook, Encoded

ROW_CHUNK = 4096
FEW_ROWS = 2000
EXACT_PCA_BELOW = 1024


@dataclass(frozen=True)
class Space:
    """A fitted map from encoded rows to single-precision rows, each row on its own.

    With an `offset`, rows are centred and weighted. With none they stay sparse: damped where they
    are counts, weighted, and scaled to unit length. `components` project either kind to dense rows.
    """

    name: str
    columns: IntArray  # ascending
    weights: FloatArray
    offset: FloatArray | None = None
    components: FloatArray | None = None  # (len(columns), dimensions)
    damped: bool = False
    grams: bool = False
    directions: bool = False  # dense rows get unit length before they are centred

    @property
    def sparse(self) -> bool:
        return self.offset is None and self.components is None

    def apply(self, encoded: Encoded) -> Matrix:
        X: Matrix = encoded.grams if self.grams else encoded.features
        if len(self.columns) < X.shape[1]:
            X = X[:, self.columns]
        if self.offset is None:
            X = self._apply_sparse(sp.csr_array(X))
            return X if self.components is None else unit_rows(X @ self.components)
        starts = range(0, max(X.shape[0], 1), ROW_CHUNK)
        return np.vstack([self._apply_dense(X[start : start + ROW_CHUNK]) for start in starts])

    def _apply_sparse(self, X: Sparse) -> Sparse:
        X = X.sorted_indices()
        values = np.sign(X.data) * np.log1p(np.abs(X.data)) if self.damped else X.data
        X.data = (values * self.weights[X.indices]).astype(np.float32)
        X.eliminate_zeros()
        return unit_rows(X)

    def _apply_dense(self, X: Matrix) -> FloatArray:
        # In double precision, so that the rounded result does not depend on the batch.
        rows: Any = unit_rows(dense(X).astype(float)) if self.directions else dense(X)
        centred = rows - self.offset
        if self.components is None:
            return (centred * self.weights).astype(np.float32)
        return (centred @ (self.weights[:, None] * self.components)).astype(np.float32)

    def keeping(self, features: IntArray) -> "Space":
        """Return this space on some features only. It must not be projected yet."""
        kept = np.isin(self.columns, features)
        offset = None if self.offset is None else self.offset[kept]
        return replace(self, columns=self.columns[kept], weights=self.weights[kept], offset=offset)

    def projected(self, sample: Encoded, dimensions: int) -> "Space":
        """Return this space followed by the sample's leading principal components."""
        if not 0 < dimensions < len(self.columns):
            return self
        X = self.apply(sample)
        if isinstance(X, np.ndarray) and X.shape[1] < EXACT_PCA_BELOW:
            X = X.astype(np.float64)
            axes = np.linalg.eigh(X.T @ X)[1][:, ::-1][:, :dimensions]
        else:
            from sklearn.utils.extmath import randomized_svd  # slow to import

            axes = randomized_svd(X, dimensions, n_iter=3, random_state=0)[2].T
        # An axis has no sign of its own; fix one, so that rounding cannot flip it.
        signs = np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])
        axes = np.ascontiguousarray(axes * signs, np.float32)
        return replace(self, name=f"{self.name}, {axes.shape[1]} components", components=axes)


def as_given(codebook: Codebook) -> Space:
    """Keep the columns' relative sizes. Sparse rows stay sparse, and get unit length."""
    columns = np.arange(codebook.n_features)
    if codebook.sparse:
        return Space("as given", columns, np.ones(len(columns)))
    spread = np.sqrt(np.square(codebook.deviation).sum()) or 1.0
    return Space("as given", columns, np.full(len(columns), 1 / spread), codebook.mean)


def standardised(codebook: Codebook) -> Space:
    """Give each column that varies the same variance. Sparse rows are not centred."""
    varies = codebook.deviation > 1e-12 * np.abs(codebook.mean)
    weights = varies / np.where(varies, codebook.deviation, 1) / np.sqrt(max(varies.sum(), 1))
    offset = None if codebook.sparse else codebook.mean
    return Space("standardised", np.arange(len(weights)), weights, offset)


def unit_length(sample: FloatArray) -> Space:
    """Keep only each dense row's direction: for counts and embeddings, its size is noise."""
    offset = unit_rows(sample.astype(float)).mean(axis=0)
    columns = np.arange(len(offset))
    return Space("unit length", columns, np.ones(len(offset)), offset, directions=True)


def _inverse_frequency(frequency: FloatArray, n_rows: int) -> FloatArray:
    return 1 + np.log((1 + n_rows) / (1 + frequency * n_rows))


def tf_idf(codebook: Codebook) -> Space:
    """log(1 + count) times the inverse document frequency."""
    weights = _inverse_frequency(codebook.frequency, codebook.n_rows)
    if n_words := len(codebook.words):  # columns beside the text count as a typical word
        weights[:-n_words] = np.average(weights[-n_words:], weights=codebook.frequency[-n_words:])
    return Space("TF-IDF", np.arange(len(weights)), weights, damped=True)


def gram_tf_idf(grams: Sparse) -> Space:
    """TF-IDF of the character n-grams that at least two rows of a sample have.

    Among few rows one is enough: a rare n-gram is often all that ties a new row to a known one.
    """
    documents = np.bincount(grams.indices, minlength=grams.shape[1])
    least = 1 if grams.shape[0] < FEW_ROWS else min(2, documents.max())
    columns = np.flatnonzero(documents >= least)
    weights = _inverse_frequency(documents[columns] / grams.shape[0], grams.shape[0])
    return Space("character n-grams", columns, weights, damped=True, grams=True)
