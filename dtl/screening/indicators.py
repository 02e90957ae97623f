"""HSIC with a label kernel that is the inner product of some indicators: of tags, or of a number.

Eq. 7 of Wang and Yang is the sum over i != j of k(x_i, x_j) (l(y_i, y_j) - a_i - a_j). With a
linear k, it needs only each indicator's sum of the rows, and three more sums.
"""

from collections.abc import Iterator, Sequence
from typing import TypedDict

import numpy as np
import scipy.sparse as sp

from dtl.errors import InputError
from dtl.execution.workspace import Workspace
from dtl.numerics.arrays import FloatArray, IntArray, Matrix, Sparse, stack_rows
from dtl.screening.hsic import MIN_ROWS, rbf_hsic
from dtl.screening.ranking import VALUES_A_TASK, Ranking
from dtl.spaces.codebook import FEATURES, Codebook, RowBlock
from dtl.spaces.documents import tf_idf
from dtl.spaces.numbers import unit_variance
from dtl.spaces.table import StoredTable, rows_by_block, split_like
from dtl.tasks.task import Indicators


class _Sums(TypedDict):
    """Sums of disjoint rows add up."""

    by_indicator: Sparse  # (indicators, features)
    plain: FloatArray
    centring: FloatArray  # of a_i x_i
    own: FloatArray  # the i = j terms, which eq. 7 leaves out


class _Columns(TypedDict):
    X: Matrix


def _centring(marks: Sparse) -> FloatArray:
    n = marks.shape[0]
    with_others = marks @ marks.sum(axis=0) - marks.power(2).sum(axis=1)
    return with_others / (n - 2) - with_others.sum() / (2 * (n - 1) * (n - 2))


def _sum_block(
    block: RowBlock, rows: IntArray, marks: Sparse, centring: FloatArray, codebook: Codebook
) -> _Sums:
    """Return one block's terms of the sums from which each feature's linear HSIC is computed.

    Linear HSIC grows with a column's unit, so features are TF-IDF or have unit variance.
    """
    encoded = codebook.encode(block, rows)
    if codebook.like_counts or codebook.sparse:
        X = tf_idf(codebook).apply(encoded)
    else:
        X = unit_variance(codebook).apply(encoded) * np.sqrt(np.count_nonzero(codebook.deviation))
    X = X.astype(np.float64)
    return {
        "by_indicator": sp.csr_array(marks.T @ X),
        "plain": X.sum(axis=0),
        "centring": centring @ X,
        "own": (marks.power(2).sum(axis=1) - 2 * centring) @ (X * X),
    }


def _add_sums(parts: Sequence[_Sums]) -> _Sums:
    return {
        "by_indicator": sum((p["by_indicator"] for p in parts[1:]), parts[0]["by_indicator"]),
        "plain": np.sum([part["plain"] for part in parts], axis=0),
        "centring": np.sum([part["centring"] for part in parts], axis=0),
        "own": np.sum([part["own"] for part in parts], axis=0),
    }


def _leaders(totals: _Sums, shares: FloatArray) -> IntArray:
    """Return the indicator whose sum most exceeds its share of each column."""
    sums, plain = totals["by_indicator"], totals["plain"]
    best, leaders = np.full(len(plain), -np.inf), np.zeros(len(plain), np.int64)
    for indicator in np.flatnonzero(shares):
        excess = sums[[indicator]].toarray()[0] - shares[indicator] * plain
        leaders[excess > best] = indicator
        np.maximum(best, excess, out=best)
    return leaders


def _cut_features(
    block: RowBlock, rows: IntArray, codebook: Codebook, n_groups: int
) -> Iterator[_Columns]:
    X = codebook.encode(block, rows)[FEATURES]
    return ({"X": X[:, group::n_groups]} for group in range(min(n_groups, X.shape[1])))


def _score_columns(pieces: Sequence[_Columns], marks: Sparse) -> FloatArray:
    """Return each column's RBF HSIC with the labels, summed over the indicators in `marks`.

    Once centred, an indicator's kernel is half the same-class kernel of its two sides.
    """
    X = stack_rows([piece["X"] for piece in pieces])
    scores, by_indicator = np.zeros(X.shape[1]), sp.csr_array(marks.T)
    for indicator in np.flatnonzero(np.diff(by_indicator.indptr)):
        (values,) = by_indicator[[indicator]].toarray()
        sides = (values > values.max() / 2).astype(np.int32)
        scores += values.max() ** 2 / 2 * rbf_hsic(X, sides)
    return scores


def _rbf_scores(
    workspace: Workspace, table: StoredTable, rows: IntArray, marks: Sparse
) -> FloatArray:
    codebook = table.codebook
    in_a_row = codebook.frequency.sum() if codebook.sparse else codebook.n_features
    n_groups = 2 + int(len(rows) * in_a_row // VALUES_A_TASK)
    blocks, within = rows_by_block(table.blocks, rows)
    pieces = workspace.expand(_cut_features, blocks, within, codebook=codebook, n_groups=n_groups)
    groups = workspace.map(_score_columns, zip(*pieces, strict=True), marks=marks)
    scores = np.empty(codebook.n_features)
    for number, group in enumerate(groups):
        scores[number :: len(groups)] = group
    return scores


def rank_by_indicators(
    workspace: Workspace,
    table: StoredTable,
    rows: IntArray,
    indicators: Indicators,
    width: int | None,
) -> Ranking:
    """Keep the `width` features, or all, that depend most on the labels of the ascending rows."""
    if (n := len(rows)) < MIN_ROWS:
        raise InputError(f"Screening needs at least {MIN_ROWS} labelled rows, and there are {n}.")
    marks = sp.csr_array(indicators.marks).astype(np.float64)
    blocks, within = rows_by_block(table.blocks, rows)
    with workspace.stage("screening"):
        own = [marks[positions] for positions in split_like(np.arange(n), within)]
        centring = split_like(_centring(marks), within)
        sums = workspace.map(_sum_block, blocks, within, own, centring, codebook=table.codebook)
        totals = workspace.reduce(_add_sums, sums)
        if table.settings.screening == "rbf":
            scores = _rbf_scores(workspace, table, rows, marks)
        else:
            together = totals["by_indicator"].power(2).sum(axis=0) - totals["own"]
            scores = (together - 2 * totals["plain"] * totals["centring"]) / (n * (n - 3.0))
    # Rounded, so that the order of summation over blocks cannot break a tie.
    kept = np.argsort(-scores.astype(np.float32), kind="stable")[:width]
    leaders = _leaders(totals, marks.mean(axis=0))
    return Ranking(kept, scores[kept], indicators.pointers[leaders[kept]])
