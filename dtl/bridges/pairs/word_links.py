"""The candidate that reads target documents through a dictionary induced from the pairs."""

import numpy as np

from dtl.bridges.pairs.cooccurrence import affordable, translate_weights
from dtl.bridges.pairs.source_model import Teacher
from dtl.domain import View
from dtl.graph.maths.completion import Pairs
from dtl.learners.candidates import Candidate
from dtl.learners.maths.fits import Scorer
from dtl.numerics.arrays import FloatArray, IntArray, Sparse
from dtl.problem import Evidence
from dtl.store.records import Block


def _translate(pairs: IntArray, source: Sparse, target: Sparse, weights: FloatArray) -> Block:
    return {"weights": translate_weights(source[pairs], target[pairs], weights)}


def dictionary(teacher: Teacher, target: View, links: Pairs, evidence: Evidence) -> list[Candidate]:
    """Return the candidate where both domains are counts of words, else nothing."""
    source, source_model = teacher.view, teacher.blend.candidates[0].scorer
    if not (source.side.codebook.like_counts and target.side.codebook.like_counts and source_model):
        return []
    most = min(source.most_fitted, target.most_fitted)
    chosen = np.random.default_rng(target.seed).permutation(len(links[0]))[:most]
    words = target.spaces[0]
    A = source_model.space.apply(source.encoded(links[0][chosen]))
    B = words.apply(target.encoded(links[1][chosen]))
    paired = links[1][chosen[: affordable(A, B)]]
    folds = evidence.held_out_rows
    *by_fold, whole = target.workspace.map(
        _translate,
        [np.flatnonzero(~np.isin(paired, rows)) for rows in (*folds, paired[:0])],
        source=A[: len(paired)],
        target=B[: len(paired)],
        weights=source_model.weights,
    )
    checked = words.apply(target.encoded(evidence.checked_rows))
    held_out = evidence.joined(
        [
            checked[np.searchsorted(evidence.checked_rows, rows)] @ fold["weights"]
            for rows, fold in zip(folds, by_fold, strict=True)
        ]
    )
    # The dictionary has no unit, so scale its scores to the truth's.
    centred, mean = held_out - held_out.mean(axis=0), evidence.truth.mean(axis=0)
    scale = max(float((centred * evidence.truth).sum() / (np.square(centred).sum() or 1)), 0)
    scorer = Scorer(words, whole["weights"] * scale, mean - scale * held_out.mean(axis=0))
    return [Candidate("dictionary", words.name, mean + scale * centred, scorer)]
