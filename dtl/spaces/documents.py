"""Spaces for text, and for counts that are like it."""

from typing import Any

import numpy as np

from dtl.numerics.arrays import FloatArray, Sparse
from dtl.spaces.codebook import EMBEDDING, GRAMS, Codebook, Encoded
from dtl.spaces.space import Space

FEW_ROWS = 2000


def _inverse_frequency(frequency: FloatArray, n_rows: int) -> FloatArray:
    return 1 + np.log((1 + n_rows) / (1 + frequency * n_rows))


def tf_idf(codebook: Codebook) -> Space:
    """Return the TF-IDF space: log(1 + count) times the inverse document frequency."""
    weights = _inverse_frequency(codebook.frequency, codebook.n_rows)
    if n_words := len(codebook.words):  # columns beside the text count as a typical word
        weights[:-n_words] = np.average(weights[-n_words:], weights=codebook.frequency[-n_words:])
    return Space("TF-IDF", np.arange(len(weights)), weights, damped=True)


def words(codebook: Codebook, sample: Encoded) -> Space | None:
    """Return the TF-IDF space of a text's words, or of counts; None for other tables.

    Columns beside a text have spaces of their own. Here, a category that every row has would
    outweigh the words in deciding which rows are alike, whether or not it bears on the label.
    """
    if not codebook.like_counts:
        return None
    space = tf_idf(codebook)
    return space.keeping(space.columns[-len(codebook.words) :]) if len(codebook.words) else space


def character_grams(codebook: Codebook, sample: Encoded) -> Space | None:
    """Return the TF-IDF space of the character n-grams that two or more sampled rows have.

    Among few rows one is enough: a rare n-gram is often all that ties a new row to a known one.
    """
    grams: Sparse = sample.get(GRAMS)
    if grams is None or not grams.nnz:
        return None
    documents = np.bincount(grams.indices, minlength=grams.shape[1])
    least = 1 if grams.shape[0] < FEW_ROWS else min(2, documents.max())
    columns = np.flatnonzero(documents >= least)
    weights = _inverse_frequency(documents[columns] / grams.shape[0], grams.shape[0])
    return Space("character n-grams", columns, weights, damped=True, reads=GRAMS)


def embeddings(codebook: Codebook, sample: Encoded) -> Space | None:
    """Return the space of the encoder's embeddings, or None if the sample has none.

    They are centred on the table's own texts, since much of an embedding only tells the language.
    """
    X: Any = sample.get(EMBEDDING)
    if X is None or not (written := X.any(axis=1)).any():
        return None
    offset, width = X[written].mean(axis=0, dtype=np.float64), X.shape[1]
    return Space("encoder", np.arange(width), np.ones(width), offset, reads=EMBEDDING)
