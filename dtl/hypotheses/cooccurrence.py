"""A word-to-word dictionary from paired documents, which carries a source classifier across.

Label projection learns only what the source model says of the paired rows. This uses what it
knows of every word, from all of the source's labels.
"""

import numpy as np
import scipy.sparse as sp

from dtl.numerics.arrays import FloatArray, Sparse

WORD_CHUNK = 2048
MOST_WORD_PAIRS = 60_000_000


def affordable(source: Sparse, target: Sparse) -> int:
    """Return how many of the first pairs fit the budget of word pairs."""
    cost = np.cumsum(np.diff(source.indptr).astype(float) * np.diff(target.indptr))
    return int(np.searchsorted(cost, MOST_WORD_PAIRS))


def translate_weights(source: Sparse, target: Sparse, weights: FloatArray) -> FloatArray:
    """Return weights on the target's words, given those on the source's. Row i of each is a pair.

    Two words are linked by the correlation of their presence, to the fourth power so that a
    translation outweighs the many words of its topic, and shrunk where they meet only rarely.
    """
    n = source.shape[0]
    A, B = ((X != 0).astype(np.float32) for X in (source, target))
    in_source, in_target, by_word = A.sum(axis=0), B.sum(axis=0), sp.csr_array(B.T)
    source_spread, target_spread = (1 / (m * (n - m + 1) + 1e-9) for m in (in_source, in_target))
    chunks = []
    for start in range(0, B.shape[1], WORD_CHUNK):
        links = by_word[start : start + WORD_CHUNK] @ A
        rows = start + np.repeat(np.arange(links.shape[0]), np.diff(links.indptr))
        excess = (links.data * n - in_target[rows] * in_source[links.indices]).clip(0)
        squared = excess**2 * target_spread[rows] * source_spread[links.indices]
        links.data = np.square(squared * links.data / (links.data + 2))
        links.data[links.data < 1e-5] = 0
        links.eliminate_zeros()
        chunks.append(links)
    dictionary = sp.vstack(chunks, format="csr")
    rows, columns = ((dictionary.sum(axis=axis)[:, None] + 0.01) ** -0.5 for axis in (1, 0))
    return np.asarray(rows * (dictionary @ (columns * weights)), np.float32)
