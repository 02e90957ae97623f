"""Searches for the turn between two clouds of rows, and the test of whether they have found it.

The shape bridge and the vector map both use them. S and T are clouds in their leading components,
with rows of unit length, and a turn brings T onto S.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from scipy.special import bdtrc

from dtl.bridges.link import Test
from dtl.bridges.shape import alignment
from dtl.bridges.shape.alignment import Anchors
from dtl.constants import MATERIAL
from dtl.execution.workspace import Workspace
from dtl.numerics.arrays import FloatArray

WIDTH, LEAST_WIDTH = 96, alignment.FIRST_WIDTH  # principal components
FEWEST_ROWS, MOST_ROWS = 200, 2000
SEARCHES = 4


class Turn(NamedTuple):
    matrix: FloatArray
    misfit: float


def search(
    start: FloatArray | None, anchors: Anchors, seed: int, S: FloatArray, T: FloatArray
) -> Turn:
    """Return a turn, found from any anchors, or else from the `start`, or else from nothing."""
    if len(anchors.source):
        start = alignment.procrustes(anchors.target.T @ anchors.source)
    elif start is None:
        start = alignment.by_sorted_clusters(S, T, seed)
    turn = alignment.refined(S, T, start, anchors, seed)
    return Turn(turn, alignment.misfit(S, T, turn))


def is_flat(S: FloatArray, T: FloatArray) -> bool:
    """Return whether either cloud has too few effective dimensions to be aligned.

    Such a cloud fits on any other, and all searches would agree on the fit.
    """
    return min(map(alignment.effective_width, (S, T))) < LEAST_WIDTH / 2


def agreement_test(T: FloatArray, rivals: Sequence[Turn], **facts: Any) -> Test:
    """Return the test whose null is that two independent searches agree on half of the rows."""
    agreed = alignment.agreement(T, rivals[0].matrix, rivals[1].matrix)
    p_value = max(float(bdtrc(round(agreed * len(T)) - 1, len(T), 1 / 2)), 1 / len(T) / 10)
    return Test.of(p_value, matches=T.shape[1], statistic=agreed, **facts)


def blind_turn(
    workspace: Workspace, S: FloatArray, T: FloatArray, axes: Sequence[FloatArray], seed: int
) -> tuple[Turn, Test]:
    """Return the best of several searches that know no row, and the test of the best two.

    `axes` are the two clouds' components. If the tables have one width, a search also starts from
    their columns as they are.
    """
    none, starts = Anchors(S[:0], T[:0]), list[FloatArray | None]([None] * SEARCHES)
    if len(axes[0]) == len(axes[1]):
        starts.append(alignment.procrustes(axes[1].T @ axes[0]))

    def with_more(found: list[Turn], starts: list[FloatArray | None]) -> list[Turn]:
        seeds = [seed * SEARCHES + len(found) + i for i in range(len(starts))]
        more = workspace.map(search, starts, [none] * len(starts), seeds, S=S, T=T)
        return sorted(found + more, key=lambda each: each.misfit)

    found = with_more([], starts)
    # Searches that agree in part show that there is a turn to find, and that one has missed it.
    if MATERIAL < alignment.agreement(T, found[0].matrix, found[1].matrix) < 1 - MATERIAL:
        found = with_more(found, [None] * SEARCHES)
    test = agreement_test(T, found, anchors=0)
    if alignment.keeps_arrangement(S, T, found[0].matrix, seed):
        return found[0], test
    objection = "The target cannot be turned onto the source: their clusters lie differently."
    return found[0], test.objecting(objection)
