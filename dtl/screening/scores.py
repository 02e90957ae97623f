"""Each column's HSIC with the labels, as expressions on a Dask array of rows."""

from collections.abc import Iterator, Sequence
from typing import TypedDict

import numpy as np
from dask.array.core import Array

from dtl.execution.arrays import blockwise, cut_like, first_block, pieces, reduction
from dtl.execution.workspace import Workspace
from dtl.numerics.arrays import FloatArray, IntArray, Matrix, stack_rows
from dtl.screening import hsic
from dtl.screening.hsic import ClassSums


class _Columns(TypedDict):
    X: Matrix


def class_counts(labels: IntArray) -> IntArray:
    return np.bincount(labels + 1)[1:]


def _first_row(first: Sequence[Matrix]) -> FloatArray | None:
    return first[0][0].copy() if isinstance(first[0], np.ndarray) else None


def _class_sums(
    X: Matrix, labels: IntArray, origin: FloatArray | None = None, *, counts: IntArray
) -> ClassSums:
    return hsic.class_sums(X, labels, counts, origin)


def class_totals(workspace: Workspace, X: Array, labels: IntArray, centred: bool) -> Array:
    """Return one block, the `ClassSums` of all rows. The label -1 is skipped."""
    counts, given = class_counts(labels), [X, "ic", cut_like(labels, X), "i"]
    if not centred:
        given += [blockwise(workspace.kept(_first_row), "c", first_block(X), "ic"), "c"]
    sums = blockwise(workspace.kept(_class_sums, counts=counts), "ic", *given, i=len(counts))
    return reduction(workspace.kept(hsic.add_sums), sums, axis=0)


def _cut_columns(X: Matrix, n_groups: int) -> Iterator[_Columns]:
    """Return X in groups of every n-th column, since a vocabulary has its commonest words first."""
    return ({"X": X[:, group::n_groups]} for group in range(n_groups))


def _score_columns(blocks: Sequence[_Columns], labels: IntArray) -> FloatArray:
    return hsic.rbf_hsic(stack_rows([block["X"] for block in blocks]), labels)


def interleaved(groups: Sequence[FloatArray]) -> FloatArray:
    """Put the scores of every n-th column back in order."""
    scores = np.empty(sum(map(len, groups)))
    for number, group in enumerate(groups):
        scores[number :: len(groups)] = group
    return scores


def rbf_scores(workspace: Workspace, X: Array, labels: IntArray, n_groups: int) -> Array:
    """Return one block, the scores. This kernel needs whole columns, so the rows are regrouped."""
    n_groups = min(n_groups, X.shape[1])
    cut = blockwise(workspace.kept(_cut_columns, n_groups=n_groups), "ic", X, "ic")
    score = workspace.kept(_score_columns, labels=labels)
    groups = blockwise(score, "jc", pieces(cut, n_groups), "ijc")
    return blockwise(workspace.kept(interleaved), "c", groups, "jc")
