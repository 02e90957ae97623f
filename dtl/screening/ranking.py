"""A stored table's features, ranked by their HSIC with the labels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dtl.execution.arrays import blockwise, from_blocks
from dtl.execution.workspace import Workspace
from dtl.numerics.arrays import FloatArray, IntArray, Matrix
from dtl.screening import hsic
from dtl.screening.hsic import ClassSums
from dtl.screening.scores import class_counts, class_totals, rbf_scores
from dtl.spaces.codebook import FEATURES, Codebook, RowBlock
from dtl.spaces.documents import tf_idf
from dtl.spaces.numbers import unit_variance
from dtl.spaces.table import StoredTable, rows_by_block

VALUES_A_TASK = 8_000_000


class Ranking(NamedTuple):
    """The features that screening kept, best first."""

    features: IntArray
    scores: FloatArray
    classes: IntArray  # the class that each points to; -1 for a score that used no labels

    def only(self, features: IntArray) -> "Ranking":
        kept = np.isin(self.features, features)
        return Ranking(self.features[kept], self.scores[kept], self.classes[kept])


def _features(block: RowBlock, rows: IntArray, codebook: Codebook) -> Matrix:
    return codebook.encode(block, rows)[FEATURES]


def _in_one_unit(X: Matrix, codebook: Codebook) -> Matrix:
    """Return X as TF-IDF or at unit variance, since linear HSIC grows with a column's unit."""
    if codebook.like_counts or codebook.sparse:
        return tf_idf(codebook).apply({FEATURES: X})
    scale = np.sqrt(np.count_nonzero(codebook.deviation))
    return unit_variance(codebook).apply({FEATURES: X}) * scale


def _best(
    totals: ClassSums, rbf: FloatArray | None = None, *, counts: IntArray, width: int | None
) -> Ranking:
    scores = hsic.linear_hsic(totals, counts) if rbf is None else rbf
    # Rounded, so that the order of summation over blocks cannot break a tie.
    kept = np.argsort(-scores.astype(np.float32), kind="stable")[:width]
    return Ranking(kept, scores[kept], hsic.leading_classes(totals["sums"][:, kept], counts))


def _rank_features(
    workspace: Workspace,
    blocks: Sequence[RowBlock],
    codebook: Codebook,
    rows: IntArray,
    strata: IntArray,
    kernel: str,
    width: int | None,
) -> Ranking:
    blocks, within = rows_by_block(blocks, rows)
    sizes = [len(each) for each in within]
    stored, chosen = from_blocks(blocks, sizes, codebook.n_features), from_blocks(within, sizes)
    X = blockwise(workspace.deferred(_features, codebook=codebook), "ic", stored, "ic", chosen, "i")
    scaled = blockwise(workspace.deferred(_in_one_unit, codebook=codebook), "ic", X, "ic")
    found = [class_totals(workspace, scaled, strata, centred=True), "c"]
    if kernel == "rbf":
        in_a_row = codebook.frequency.sum() if codebook.sparse else codebook.n_features
        n_groups = 2 + int(len(rows) * in_a_row // VALUES_A_TASK)
        found += [rbf_scores(workspace, X, strata, n_groups), "c"]
    best = workspace.kept(_best, counts=class_counts(strata), width=width)
    ((ranking,),) = workspace.compute(blockwise(best, "c", *found))
    return ranking


def rank_features(
    workspace: Workspace, table: StoredTable, rows: IntArray, strata: IntArray, width: int | None
) -> Ranking:
    """Return the `width` features, or all, that best separate the ascending rows' strata."""
    given = table.blocks, table.codebook, rows, strata, table.settings.screening, width
    with workspace.stage("screening"):
        return workspace.once(_rank_features, workspace, *given)
