"""The target rows that are most worth pairing or labelling next."""

from typing import NamedTuple

import numpy as np

from dtl.constants import NEIGHBOURS, SIGNIFICANCE
from dtl.labels import Answers, Draw
from dtl.numerics.arrays import FloatArray, IntArray
from dtl.numerics.sampling import sample
from dtl.posterior.information import most_informative
from dtl.posterior.kernels import kernels_of, mean_kernel
from dtl.posterior.posterior import MOST_IN_RESIDUAL, Posterior

LISTED, MOST_CONSIDERED = 256, 2000


class NextRows(NamedTuple):
    rows: IntArray  # best first
    gains: FloatArray  # the share of the residual's variance that each would remove


NO_ROWS = NextRows(np.zeros(0, np.int64), np.zeros(0))


def _doubt(kernel: FloatArray, chances: FloatArray) -> FloatArray:
    """Return a weight for each row, which is high where its neighbours' predicted classes differ.

    The weights average 1. The rows of a class that no source has are predicted as various other
    classes, so they get high weights and come early among the rows to label.
    """
    k = min(NEIGHBOURS, len(kernel))
    nearest = np.argpartition(kernel.diagonal() - 2 * kernel, k - 1, axis=1)[:, :k]
    doubt = 1 - chances[nearest].mean(axis=1).max(axis=1) + SIGNIFICANCE
    return doubt / doubt.mean()


def _rank(kernel: FloatArray, pool: IntArray, chances: FloatArray | None) -> NextRows:
    """Return the rows of the `pool` that are most worth labelling, best first.

    The kernel is among the known rows and then the pool's. `chances` are the pool's class
    probabilities, or None for tags and numbers.
    """
    n_known = len(kernel) - len(pool)
    if chances is not None:
        spreads = np.r_[np.ones(n_known), np.sqrt(_doubt(kernel[n_known:, n_known:], chances))]
        spreads = spreads.astype(np.float32)
        kernel = kernel * spreads * spreads[:, None]
    picks, gains = most_informative(kernel, n_known, LISTED)
    return NextRows(pool[picks], gains)


def next_rows(posterior: Posterior, answers: Answers, draw: Draw | None) -> NextRows:
    """Return the rows whose labels would lower the residual's variance most, over the target.

    The choice does not depend on their labels, so the posterior may learn from them as from any
    rows. Rows that are on the check's sheet are passed over.
    """
    problem, target = posterior.problem, posterior.target
    taken = np.union1d(problem.known_rows, draw.listed if draw else NO_ROWS.rows)
    if len(pool := np.setdiff1d(target.sample_rows, taken)) < LISTED:
        pool = np.setdiff1d(np.arange(target.n_own_rows), taken)
    if not len(pool := sample(pool, MOST_CONSIDERED, target.seed)):
        return NO_ROWS
    rows = np.r_[sample(problem.known_rows, MOST_IN_RESIDUAL, target.seed), pool]
    kernel = mean_kernel(kernels_of(target), rows, np.float32)
    chances = answers.values[pool] if problem.task.kind == "classes" else None
    return target.workspace.once(_rank, kernel, pool, chances)
