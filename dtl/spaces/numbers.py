"""Spaces for columns of numbers and categories."""

import numpy as np

from dtl.numerics.arrays import FloatArray, dense, unit_rows
from dtl.spaces.codebook import FEATURES, Codebook, Encoded
from dtl.spaces.space import Space, compressed, log_shares

FEWEST_COUNTED = 50  # columns
SKEWED = 1 / 2  # the skewness up to which Bulmer (1979) calls a distribution fairly symmetrical


def unit_variance(codebook: Codebook) -> Space:
    """Return the space in which all varying columns have one variance. Sparse rows stay sparse."""
    varies = codebook.varying
    weights = varies / np.where(varies, codebook.deviation, 1) / np.sqrt(max(varies.sum(), 1))
    offset = None if codebook.sparse else codebook.mean
    return Space("standardised", np.arange(len(weights)), weights, offset)


def standardised(codebook: Codebook, sample: Encoded) -> Space | None:
    """Return `unit_variance`, or None for counts, where it would give rare features most weight."""
    return None if codebook.like_counts else unit_variance(codebook)


def as_given(codebook: Codebook, sample: Encoded) -> Space | None:
    """Return the space that keeps the columns' relative sizes, or None for text.

    Sparse rows stay sparse, and get unit length.
    """
    if codebook.text is not None:
        return None
    columns = np.arange(codebook.n_features)
    if codebook.sparse:
        return Space("as given", columns, np.ones(len(columns)))
    spread = np.sqrt(np.square(codebook.deviation).sum()) or 1.0
    return Space("as given", columns, np.full(len(columns), 1 / spread), codebook.mean)


def unit_length(codebook: Codebook, sample: Encoded) -> Space | None:
    """Return the space of the rows' directions, or None for sparse rows and those like documents.

    For dense counts and embeddings, a row's length is noise.
    """
    if codebook.sparse or codebook.like_counts:
        return None
    offset = unit_rows(dense(sample[FEATURES]).astype(float)).mean(axis=0)
    columns = np.arange(len(offset))
    return Space("unit length", columns, np.ones(len(offset)), offset, directions=True)


def are_counts(codebook: Codebook, sample: Encoded) -> bool:
    """Whether each row is many whole numbers, so that its total may be a library size."""
    X = sample[FEATURES]
    values = X if isinstance(X, np.ndarray) else X.data
    only_numbers = len(codebook.numbers) == codebook.n_features >= FEWEST_COUNTED
    return only_numbers and codebook.non_negative and bool(np.mean(values % 1 == 0) > 0.99)


def _skewness(X: FloatArray) -> FloatArray:
    centred = X - X.mean(axis=0, dtype=np.float64)
    squares = np.square(centred)
    return np.abs((squares * centred).mean(axis=0)) / (squares.mean(axis=0) ** 1.5 + 1e-300)


def knees_of(X: FloatArray) -> FloatArray:
    """Return the knee of each column that is much less skewed once `compressed`; 0 for the others.

    It is the lowest decile of the column's sizes without its zeros, so that nearly all values are
    on the logarithm's side of it, and no unit changes the result.
    """
    sizes, n_zeros = np.sort(np.abs(X), axis=0), (X == 0).sum(axis=0)
    deciles = (n_zeros + (len(X) - n_zeros) // 10).clip(max=len(X) - 1)
    knees = sizes[deciles, np.arange(X.shape[1])].astype(np.float64)
    return knees * (_skewness(compressed(X, knees)) < _skewness(X) - SKEWED)


def log_counts(codebook: Codebook, sample: Encoded) -> Space | None:
    """Return the space of `log_shares` for dense counts, or None. Sparse ones have TF-IDF."""
    if codebook.sparse or codebook.like_counts or not are_counts(codebook, sample):
        return None
    X = dense(log_shares(sample[FEATURES]))
    weights = np.full(X.shape[1], 1 / (np.sqrt(X.var(axis=0, dtype=np.float64).sum()) or 1))
    offset = X.mean(axis=0, dtype=np.float64)
    return Space("log counts", np.arange(len(offset)), weights, offset, logged=True)
