"""Fitted scorers applied to a domain's blocks."""

from collections.abc import Sequence

import numpy as np

from dtl.domain import Dataset
from dtl.labels import Predictions
from dtl.learners.maths.predictors import Kernel, Trees
from dtl.learners.maths.scorer import Scorer, summed_scores
from dtl.numerics.arrays import IntArray
from dtl.spaces.codebook import Codebook, RowBlock
from dtl.spaces.table import rows_by_block

MANY_LANDMARKS = 200


def _score(
    block: RowBlock, rows: IntArray, codebook: Codebook, scorers: list[Scorer]
) -> Predictions:
    scores, supported = summed_scores(block, rows, codebook, scorers, np.float32)
    return Predictions(scores.astype(np.float32), supported)


def _in_one_pass(domain: Dataset, scorers: Sequence[Scorer], rows: IntArray) -> Predictions:
    blocks, within = rows_by_block(domain.table.blocks, rows)
    codebook = domain.codebook.for_new_rows()
    parts = domain.workspace.map(_score, blocks, within, codebook=codebook, scorers=list(scorers))
    return Predictions.joined(parts)


def _is_slow(scorer: Scorer) -> bool:
    """Return whether applying it takes longer than reading the rows does."""
    predictor = scorer.predictor
    if isinstance(predictor, Kernel):
        return len(predictor.landmarks) > MANY_LANDMARKS
    return isinstance(predictor, Trees)


def score_rows(domain: Dataset, scorers: Sequence[Scorer], rows: IntArray) -> Predictions:
    """Return the scorers' sum on the ascending rows.

    On very many rows, each slow scorer is a step of its own, without its weight in the sum. New
    labels change little but those weights, so a rerun finds the scores in the store.
    """
    is_worth_it = len(rows) > domain.sizes.large and domain.workspace.store.lasting
    slow = [each for each in scorers if is_worth_it and _is_slow(each)]
    quick = [each for each in scorers if not (is_worth_it and _is_slow(each))]
    total = _in_one_pass(domain, quick, rows) if quick else None
    for each in slow:
        unweighted = Scorer.of(each.space, each.predictor, np.zeros(len(each.bias)))
        scores, supported = _in_one_pass(domain, [unweighted], rows)
        scores *= each.scale
        scores += each.bias
        if total:
            scores += total.values
            supported |= total.supported
        total = Predictions(scores, supported)
    assert total
    return total
