"""Each feature's HSIC with the labels, over all blocks."""

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np

from dtl.execution.workspace import Workspace
from dtl.numerics.arrays import FloatArray, IntArray, Matrix, stack_rows
from dtl.screening import hsic
from dtl.spaces.codebook import Codebook
from dtl.spaces.space import standardised, tf_idf
from dtl.spaces.table import StoredTable
from dtl.store.records import Block

VALUES_A_TASK = 8_000_000


class Ranking(NamedTuple):
    """The features that screening kept, best first."""

    features: IntArray
    scores: FloatArray
    classes: IntArray  # the class that each points to; -1 for a score that used no labels


def _labelled_rows(block: Block, labels: IntArray, codebook: Codebook) -> Matrix:
    """Linear HSIC grows with a column's unit, so screen TF-IDF or columns of unit variance."""
    encoded = codebook.encode(block, np.flatnonzero(labels >= 0))
    if codebook.like_counts or codebook.sparse:
        return tf_idf(codebook).apply(encoded)
    return standardised(codebook).apply(encoded) * np.sqrt(np.count_nonzero(codebook.deviation))


def _class_sums(block: Block, labels: IntArray, codebook: Codebook, counts: IntArray) -> Block:
    X = _labelled_rows(block, labels, codebook)
    return vars(hsic.class_sums(X, labels[labels >= 0], counts))


def _sums_as_given(
    X: Matrix, labels: IntArray, origin: FloatArray | None, counts: IntArray
) -> Block:
    return vars(hsic.class_sums(X if origin is None else X - origin, labels, counts))


def _add_sums(parts: Sequence[Block]) -> Block:
    return vars(reduce(add, (hsic.ClassSums(**part) for part in parts)))


def linear_scores(
    workspace: Workspace,
    blocks: Sequence[Matrix],
    labels: Sequence[IntArray],
    origin: FloatArray | None,
) -> FloatArray:
    """Score the columns of row blocks as given. `origin` is any one row, if they are dense."""
    counts = np.bincount(np.concatenate(labels) + 1)[1:]
    sums = workspace.map(_sums_as_given, blocks, labels, origin=origin, counts=counts)
    return hsic.linear_hsic(hsic.ClassSums(**_add_sums(sums)), counts)


def _cut_columns(
    block: Any, labels: IntArray, codebook: Codebook | None, n_groups: int
) -> Iterator[dict[str, Any]]:
    """Groups take every n-th column, since a vocabulary has its commonest words first."""
    rows = np.flatnonzero(labels >= 0)
    X = codebook.encode(block, rows).features if codebook else block[rows]
    return ({"X": X[:, group::n_groups]} for group in range(n_groups))


def _score_columns(pieces: Sequence[Block], labels: IntArray) -> Block:
    return {"scores": hsic.rbf_hsic(stack_rows([piece["X"] for piece in pieces]), labels)}


def rbf_scores(
    workspace: Workspace,
    blocks: Sequence[Any],
    labels: Sequence[IntArray],
    n_groups: int,
    codebook: Codebook | None = None,
) -> FloatArray:
    """Recut matrices, or stored blocks with their codebook, into groups of whole columns."""
    width = codebook.n_features if codebook else blocks[0].shape[1]
    n_groups, scores, known = min(n_groups, width), np.empty(width), np.concatenate(labels)
    pieces = workspace.expand(_cut_columns, blocks, labels, codebook=codebook, n_groups=n_groups)
    groups = workspace.map(_score_columns, zip(*pieces, strict=True), labels=known[known >= 0])
    for number, group in enumerate(groups):
        scores[number::n_groups] = group["scores"]
    return scores


def screen(
    workspace: Workspace, side: StoredTable, labels: IntArray, n_classes: int, width: int | None
) -> Ranking:
    """Keep the `width` best features, or all. `labels` has one entry a row, -1 where unknown."""
    codebook, counts = side.codebook, np.bincount(labels[labels >= 0], minlength=n_classes)
    parts = zip(side.blocks, side.by_block(labels), strict=True)
    blocks, cut = zip(*((block, own) for block, own in parts if (own >= 0).any()), strict=True)
    with workspace.stage("screening"):
        sums = workspace.map(_class_sums, blocks, cut, codebook=codebook, counts=counts)
        totals = hsic.ClassSums(**workspace.reduce(_add_sums, sums))
        scores = hsic.linear_hsic(totals, counts)
        if side.settings.screening == "rbf":
            values = counts.sum() * (codebook.frequency.sum() if codebook.sparse else len(scores))
            scores = rbf_scores(workspace, blocks, cut, 2 + int(values // VALUES_A_TASK), codebook)
        # Rounded, so that the order of summation over blocks cannot break a tie.
        kept = np.argsort(-scores.astype(np.float32), kind="stable")[:width]
        return Ranking(kept, scores[kept], hsic.leading_classes(totals, counts)[kept])
