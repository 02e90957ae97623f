"""The target rows that are most worth pairing or labelling next."""

from typing import NamedTuple

import numpy as np

from dtl.numerics.arrays import FloatArray, IntArray
from dtl.numerics.sampling import sample
from dtl.posterior.information import most_informative
from dtl.posterior.kernels import kernels_of, mean_kernel
from dtl.posterior.posterior import MOST_IN_RESIDUAL, Posterior

LISTED, MOST_CONSIDERED = 256, 2000


class NextRows(NamedTuple):
    rows: IntArray  # best first
    gains: FloatArray  # the share of the residual's variance that each would remove


def _rank(kernel: FloatArray, pool: IntArray) -> NextRows:
    picks, gains = most_informative(kernel, len(kernel) - len(pool), LISTED)
    return NextRows(pool[picks], gains)


def next_rows(posterior: Posterior) -> NextRows:
    """Return the rows whose labels would lower the residual's variance most, over the target.

    The choice does not depend on any label, so the posterior may learn from them as from any rows.
    Rows that are on the check's sheet are passed over.
    """
    problem, target = posterior.problem, posterior.target
    taken = np.union1d(problem.known_rows, problem.rows_to_check)
    if len(pool := np.setdiff1d(target.sample_rows, taken)) < LISTED:
        pool = np.setdiff1d(np.arange(target.n_own_rows), taken)
    if not len(pool := sample(pool, MOST_CONSIDERED, target.seed)):
        return NextRows(pool, np.zeros(0))
    rows = np.r_[sample(problem.known_rows, MOST_IN_RESIDUAL, target.seed), pool]
    kernel = mean_kernel(kernels_of(target), rows).astype(np.float32)
    return target.workspace.once(_rank, kernel, pool)
