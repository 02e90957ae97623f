"""Tests of whether the target's features predict labels that some of its rows have or are lent."""

from dataclasses import replace

import numpy as np

from dtl.bridges.link import Link, Test
from dtl.domain import Dataset
from dtl.grouping import grouped_evidence
from dtl.labels import Labels
from dtl.numerics.arrays import FloatArray, IntArray
from dtl.numerics.kernels import kernel_among
from dtl.numerics.permutation import PermutationTest
from dtl.numerics.sampling import sample
from dtl.numerics.shuffles import grouped_shuffle_test
from dtl.problem import Crossing
from dtl.settings.sizes import Sizes
from dtl.spaces.codebook import Encoded
from dtl.spaces.scripts import scripts_of
from dtl.spaces.space import Space
from dtl.spaces.table import StoredTable, rows_by_block

MOST_TESTED = 800


def _shuffle(
    rows: Encoded,
    spaces: list[Space],
    labels: FloatArray,
    groups: IntArray,
    try_linear: bool,
    seed: int,
) -> PermutationTest:
    placed = [space.apply(rows) for space in spaces]
    measured = placed[0] if try_linear and isinstance(placed[0], np.ndarray) else None
    return grouped_shuffle_test([kernel_among(X) for X in placed], labels, groups, seed, measured)


def against_shuffles(target: Dataset, known: Labels) -> PermutationTest:
    """Return the permutation test of whether the target's features predict these labels.

    Near-copies would predict each other, so only one of each set is used. A group that the user
    named keeps all its rows.
    """
    evidence = grouped_evidence(replace(target, groups=None, times=None), known)
    leaders = sample(evidence.checked[evidence.leaders], MOST_TESTED, target.seed)
    rows, labels, _ = evidence.labels.where(leaders)
    groups = rows if target.groups is None else target.groups[rows]
    arguments = target.encoded(rows), target.unscreened, labels, groups, target.task.fine_grained
    return target.workspace.once(_shuffle, *arguments, target.seed)


def scripts_in(table: StoredTable, rows: IntArray) -> frozenset[str] | None:
    """Return the writing systems in some rows; None if the table has features besides text."""
    if table.codebook.n_features != len(table.codebook.words):
        return None
    found: set[str] = set()
    blocks, within = rows_by_block(table.blocks, sample(rows, Sizes().exact, 0))
    for block, own in zip(blocks, within, strict=True):
        found.update(scripts_of(block["runs"][np.unique(block["run_counts"][own].indices)]))
    return frozenset(found - {""})


def by_own_labels(crossing: Crossing) -> list[Link]:
    """Return the link that needs no source. Its test is only reported: labels need pass none."""
    target = crossing.target
    if not (n_rows := len(target.labels.rows)):
        return []
    test = Test.of(against_shuffles(target, target.labels).p_value, has_power=False, rows=n_rows)
    scripts = scripts_in(target.table, target.labels.rows)
    return [Link(bridge="labels", crossing=crossing, test=test, scripts=scripts)]
