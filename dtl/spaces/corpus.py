"""A parallel corpus: rows that correspond in order, and belong to neither table."""

from collections import Counter
from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from dtl.errors import InputError
from dtl.execution.workspace import Workspace
from dtl.numerics.arrays import FloatArray, IntArray, TextArray
from dtl.numerics.sampling import sample
from dtl.spaces.codebook import RowBlock
from dtl.spaces.table import block_starts, rows_by_block, some_rows

COUNTED_ROWS = 20_000  # that show how common each word is


class _Counted(TypedDict):
    runs: TextArray
    counts: FloatArray


def n_rows_in(blocks: Sequence[RowBlock]) -> int:
    return int(block_starts(blocks)[-1])


def check_lengths(sides: Sequence[Sequence[RowBlock]], names: Sequence[str]) -> None:
    source, target = map(n_rows_in, sides)
    if source != target:
        raise InputError(
            f"The rows of a parallel corpus must correspond in order, but {names[0]} has "
            f"{source:,} and {names[1]} has {target:,}. Look for a lost or broken line."
        )


def _count(block: RowBlock, rows: IntArray) -> _Counted:
    counts = block["run_counts"][rows].sum(axis=0)
    return {"runs": block["runs"][counts > 0], "counts": counts[counts > 0]}


def _shares(workspace: Workspace, blocks: Sequence[RowBlock], seed: int) -> dict[str, float]:
    """Return each word's share of all that a sample of the rows has."""
    rows, total = sample(n_rows_in(blocks), COUNTED_ROWS, seed), Counter[str]()
    for part in workspace.map(_count, *rows_by_block(blocks, rows)):
        total.update(dict(zip(part["runs"], map(int, part["counts"]), strict=True)))
    n_words = total.total()
    return {run: count / n_words for run, count in total.items()}


def _likeness(block: RowBlock, runs: TextArray, values: FloatArray) -> FloatArray:
    """Return the mean value of each row's words, damped so that a short row cannot win."""
    known = dict(zip(runs, values, strict=True))
    counts = block["run_counts"]
    own = np.array([known.get(run, 0.0) for run in block["runs"]])
    return (counts @ own / (counts.sum(axis=1) + 10)).astype(np.float32)


def _most_like(
    workspace: Workspace,
    corpus: Sequence[RowBlock],
    target: Sequence[RowBlock],
    most: int,
    seed: int,
) -> IntArray:
    """Return the positions of the `most` corpus rows that are most like the target, ascending.

    A word counts by how much commoner it is in the target (Moore and Lewis 2010).
    """
    wanted, usual = (_shares(workspace, blocks, seed) for blocks in (target, corpus))
    runs, rarest = sorted(wanted), min(usual.values(), default=1.0)
    values = np.log1p([wanted[run] / (usual.get(run, 0) + rarest) for run in runs])
    parts = workspace.map(_likeness, corpus, runs=np.array(runs, object), values=values)
    return np.sort(np.argsort(-np.concatenate(parts), kind="stable")[:most])


def usable_part(
    workspace: Workspace,
    sides: Sequence[Sequence[RowBlock]],
    target: Sequence[RowBlock],
    most: int,
    seed: int,
) -> list[Sequence[RowBlock]]:
    """Return at most so many rows of each side: the texts most like the target's, or a sample."""
    if (n_rows := n_rows_in(sides[1])) <= most:
        return list(sides)
    if "runs" in target[0]:
        rows = _most_like(workspace, sides[1], target, most, seed)
    else:
        rows = sample(n_rows, most, seed)
    return [some_rows(workspace, blocks, rows) for blocks in sides]
