"""The candidate that reads target documents through links between words, induced from the pairs."""

import numpy as np

from dtl.domain import Dataset
from dtl.evidence import Evidence
from dtl.graph.maths.completion import Pairs
from dtl.hypotheses.cooccurrence import affordable, translate_weights
from dtl.learners.candidates import Candidate, RowScores
from dtl.learners.maths.predictors import Linear
from dtl.learners.maths.scorer import Scorer
from dtl.learners.source_model import SourceModel
from dtl.numerics.arrays import FloatArray, IntArray, Sparse
from dtl.spaces.codebook import FEATURES


def _translate(pairs: IntArray, source: Sparse, target: Sparse, weights: FloatArray) -> FloatArray:
    return translate_weights(source[pairs], target[pairs], weights)


def through_word_links(
    model: SourceModel, target: Dataset, pairs: Pairs, evidence: Evidence
) -> list[Candidate]:
    """Return a candidate that applies the source's word weights to the target's words.

    The pairs show which words correspond. The list is empty unless both tables hold word counts,
    and the source model has a scorer that is linear in them.
    """
    source = model.source
    if not all(each.codebook.like_counts and each.word_space.width for each in (source, target)):
        return []
    scorers = (scorer for each in model.blend.candidates for scorer in each.scorers)
    on_words = next((s for s in scorers if s.space.sparse and s.space.reads == FEATURES), None)
    if on_words is None or not isinstance(linear := on_words.predictor, Linear):
        return []
    most = min(source.most_fitted, target.most_fitted)
    chosen = np.random.default_rng(target.seed).permutation(len(pairs[0]))[:most]
    words = target.word_space
    A = on_words.space.apply(source.encoded(pairs[0][chosen]))
    B = words.apply(target.encoded(pairs[1][chosen]))
    paired = pairs[1][chosen[: affordable(A, B)]]
    folds = evidence.held_out_rows
    *by_fold, whole = target.workspace.map(
        _translate,
        [np.flatnonzero(~np.isin(paired, rows)) for rows in (*folds, paired[:0])],
        source=A[: len(paired)],
        target=B[: len(paired)],
        weights=linear.weights,
    )
    checked = words.apply(target.encoded(evidence.checked_rows))
    held_out = evidence.joined(
        [
            checked[np.searchsorted(evidence.checked_rows, rows)] @ weights
            for rows, weights in zip(folds, by_fold, strict=True)
        ]
    )
    # The links have no unit, so give their scores the source model's mean and spread on the pairs.
    said, scores = linear(A) + on_words.bias, B @ whole
    scale = np.sqrt(said.var(axis=0).sum() / (scores.var(axis=0).sum() or 1))
    bias = said.mean(axis=0) - scale * scores.mean(axis=0)
    scorer = Scorer.of(words, Linear((whole * scale).astype(np.float32)), bias)
    checked_scores = RowScores(evidence.checked_rows, bias + scale * held_out)
    return [Candidate("dictionary", words.name, [scorer], held_out=checked_scores)]
