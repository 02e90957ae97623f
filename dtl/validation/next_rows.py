"""The target rows that are most worth pairing or labelling next."""

from typing import NamedTuple

import numpy as np

from dtl.domain import Domain
from dtl.numerics.arrays import FloatArray, IntArray
from dtl.numerics.kernels import kernel_among
from dtl.numerics.sampling import sample
from dtl.spaces.codebook import Encoded
from dtl.spaces.space import Space
from dtl.validation.information import most_informative

LISTED, MOST_KNOWN, MOST_CONSIDERED = 256, 1000, 2000


class NextRows(NamedTuple):
    rows: IntArray  # best first
    gains: FloatArray


def _rank(rows: Encoded, space: Space, pool: IntArray, doubt: FloatArray) -> NextRows:
    kernel = kernel_among(space.apply(rows), 1.5)
    picks, gains = most_informative(kernel, len(kernel) - len(pool), doubt, LISTED)
    return NextRows(pool[picks], gains)


def next_rows(target: Domain, known: IntArray, spared: IntArray, predicted: FloatArray) -> NextRows:
    """The `known` rows are paired or labelled already. The `spared` ones are to be checked."""
    taken = np.union1d(known, spared)
    pool = np.setdiff1d(target.sample_rows, taken)
    if len(pool) < LISTED:
        pool = np.setdiff1d(np.arange(target.n_own_rows), taken)
    pool, known = sample(pool, MOST_CONSIDERED, target.seed), sample(known, MOST_KNOWN, target.seed)
    if not len(pool):
        return NextRows(pool, np.zeros(0))
    space = target.space if target.space.sparse else target.reduced(target.space)
    rows, doubt = target.encoded(np.r_[known, pool]), target.task.doubt(predicted[pool])
    return target.workspace.on_a_worker(_rank, rows, space, pool, doubt)
