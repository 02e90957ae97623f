"""Each feature's HSIC with the labels, over all blocks."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypedDict

import numpy as np

from dtl.execution.workspace import Workspace
from dtl.numerics.arrays import FloatArray, IntArray, Matrix, stack_rows
from dtl.screening import hsic
from dtl.screening.hsic import ClassSums
from dtl.spaces.codebook import FEATURES, Codebook, RowBlock
from dtl.spaces.documents import tf_idf
from dtl.spaces.numbers import unit_variance
from dtl.spaces.table import StoredTable, rows_by_block, split_like

VALUES_A_TASK = 8_000_000


class Ranking(NamedTuple):
    """The features that screening kept, best first."""

    features: IntArray
    scores: FloatArray
    classes: IntArray  # the class that each points to; -1 for a score that used no labels

    def only(self, features: IntArray) -> "Ranking":
        kept = np.isin(self.features, features)
        return Ranking(self.features[kept], self.scores[kept], self.classes[kept])


class _Columns(TypedDict):
    X: Matrix


def _class_sums(
    block: RowBlock, rows: IntArray, strata: IntArray, codebook: Codebook, counts: IntArray
) -> ClassSums:
    """Linear HSIC grows with a column's unit, so screen TF-IDF or columns of unit variance."""
    encoded = codebook.encode(block, rows)
    if codebook.like_counts or codebook.sparse:
        X = tf_idf(codebook).apply(encoded)
    else:
        X = unit_variance(codebook).apply(encoded) * np.sqrt(np.count_nonzero(codebook.deviation))
    return hsic.class_sums(X, strata, counts)


def _sums_as_given(
    X: Matrix, labels: IntArray, origin: FloatArray | None, counts: IntArray
) -> ClassSums:
    return hsic.class_sums(X if origin is None else X - origin, labels, counts)


def linear_scores(
    workspace: Workspace,
    blocks: Sequence[Matrix],
    labels: Sequence[IntArray],
    origin: FloatArray | None,
) -> FloatArray:
    """Score the columns of row blocks as given. `origin` is any one row, if they are dense."""
    counts = np.bincount(np.concatenate(labels) + 1)[1:]
    sums = workspace.map(_sums_as_given, blocks, labels, origin=origin, counts=counts)
    return hsic.linear_hsic(hsic.add_sums(sums), counts)


def cut_columns(X: Matrix, n_groups: int) -> Iterator[_Columns]:
    """Groups take every n-th column, since a vocabulary has its commonest words first."""
    return ({"X": X[:, group::n_groups]} for group in range(min(n_groups, X.shape[1])))


def _cut_features(
    block: RowBlock, rows: IntArray, codebook: Codebook, n_groups: int
) -> Iterator[_Columns]:
    return cut_columns(codebook.encode(block, rows)[FEATURES], n_groups)


def _score_columns(pieces: Sequence[_Columns], labels: IntArray) -> FloatArray:
    return hsic.rbf_hsic(stack_rows([piece["X"] for piece in pieces]), labels)


def rbf_scores(
    workspace: Workspace, pieces: Sequence[Sequence[_Columns]], labels: IntArray
) -> FloatArray:
    """Score whole columns. `pieces` has each block's result of `cut_columns`."""
    groups = workspace.map(_score_columns, zip(*pieces, strict=True), labels=labels)
    scores = np.empty(sum(map(len, groups)))
    for number, group in enumerate(groups):
        scores[number :: len(groups)] = group
    return scores


def rank_features(
    workspace: Workspace, table: StoredTable, rows: IntArray, strata: IntArray, width: int | None
) -> Ranking:
    """Keep the `width` features, or all, that best tell apart the strata of the ascending rows."""
    codebook, counts = table.codebook, np.bincount(strata)
    blocks, within = rows_by_block(table.blocks, rows)
    with workspace.stage("screening"):
        own = split_like(strata, within)
        sums = workspace.map(_class_sums, blocks, within, own, codebook=codebook, counts=counts)
        totals = workspace.reduce(hsic.add_sums, sums)
        if table.settings.screening == "rbf":
            in_a_row = codebook.frequency.sum() if codebook.sparse else codebook.n_features
            n_groups = 2 + int(len(rows) * in_a_row // VALUES_A_TASK)
            cut = workspace.expand(
                _cut_features, blocks, within, codebook=codebook, n_groups=n_groups
            )
            scores = rbf_scores(workspace, cut, strata)
        else:
            scores = hsic.linear_hsic(totals, counts)
        # Rounded, so that the order of summation over blocks cannot break a tie.
        kept = np.argsort(-scores.astype(np.float32), kind="stable")[:width]
        return Ranking(kept, scores[kept], hsic.leading_classes(totals, counts)[kept])
