"""A dictionary of words, as the spellings that each source word has in the target's language."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import scipy.sparse as sp

from dtl.numerics.arrays import Sparse, TextArray
from dtl.spaces.codebook import Codebook
from dtl.spaces.text import Counts, count_grams, count_runs, count_words


def _in_vocabulary(runs: Counts, codebook: Codebook) -> Sparse:
    """Return each entry's share of each of the table's words."""
    found = count_words(runs, codebook.stemming, codebook.stop_words)
    places, counts = pd.Index(codebook.words).get_indexer(found.units), found.counts.tocoo()
    known = places[counts.col] >= 0
    shares = counts.data / found.counts.sum(axis=1)[counts.row]
    where = counts.row[known], places[counts.col[known]]
    return sp.csr_array((shares[known], where), shape=(counts.shape[0], len(codebook.words)))


def glossary(
    entries: Sequence[tuple[str, str]], source: Codebook, target: Codebook
) -> tuple[Sparse, int]:
    """Return the n-grams of each source word's translations, and how many entries were used.

    The matrix is (source words, n-grams). An entry counts as used if both tables have its words. A
    translation that the target lacks still lends its stem to the forms that it has.
    """
    left, right = (count_runs(np.array(side, object)) for side in zip(*entries, strict=True))
    ours, theirs = _in_vocabulary(left, source), _in_vocabulary(right, target)
    n_used = np.count_nonzero(np.diff(ours.indptr) * np.diff(theirs.indptr))
    shares = sp.diags_array(1 / ours.sum(axis=0).clip(1)) @ ours.T
    return sp.csr_array(shares @ count_grams(right), dtype=np.float32), int(n_used)


def grams_of(words: TextArray) -> Sparse:
    """Return the counts of each word's character n-grams, shape (words, n-grams)."""
    return count_grams(Counts(words, sp.eye_array(len(words), format="csr", dtype=np.float32)))
