"""The candidate that reads target documents through links between words, induced from the pairs."""

import numpy as np

from dtl.bridges.pairs.cooccurrence import affordable, translate_weights
from dtl.bridges.pairs.source_model import SourceModel
from dtl.domain import Domain
from dtl.evidence import Evidence
from dtl.graph.maths.completion import Pairs
from dtl.learners.candidates import Candidate
from dtl.learners.maths.scorer import Scorer
from dtl.numerics.arrays import FloatArray, IntArray, Sparse
from dtl.numerics.kernels import slope


def _translate(pairs: IntArray, source: Sparse, target: Sparse, weights: FloatArray) -> FloatArray:
    return translate_weights(source[pairs], target[pairs], weights)


def through_word_links(
    model: SourceModel, target: Domain, pairs: Pairs, evidence: Evidence
) -> list[Candidate]:
    """Return the candidate where both domains are counts of words, else nothing."""
    source, on_words = model.source, model.blend.candidates[0].scorer
    if not (source.codebook.like_counts and target.codebook.like_counts and on_words):
        return []
    most = min(source.most_fitted, target.most_fitted)
    chosen = np.random.default_rng(target.seed).permutation(len(pairs[0]))[:most]
    words = target.spaces[0]
    A = on_words.space.apply(source.encoded(pairs[0][chosen]))
    B = words.apply(target.encoded(pairs[1][chosen]))
    paired = pairs[1][chosen[: affordable(A, B)]]
    folds = evidence.held_out_rows
    *by_fold, whole = target.workspace.map(
        _translate,
        [np.flatnonzero(~np.isin(paired, rows)) for rows in (*folds, paired[:0])],
        source=A[: len(paired)],
        target=B[: len(paired)],
        weights=on_words.weights,
    )
    checked = words.apply(target.encoded(evidence.checked_rows))
    held_out = evidence.joined(
        [
            checked[np.searchsorted(evidence.checked_rows, rows)] @ weights
            for rows, weights in zip(folds, by_fold, strict=True)
        ]
    )
    # The links have no unit, so scale their scores to the truth's.
    scale = max(slope(held_out, evidence.truth), 0)
    bias = evidence.truth.mean(axis=0) - scale * held_out.mean(axis=0)
    scorer = Scorer(words, whole * scale, bias)
    return [Candidate("dictionary", words.name, bias + scale * held_out, scorer)]
