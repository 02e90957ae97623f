"""The target rows that are most worth pairing or labelling next, and others to check a run on."""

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
MOST_CHECKS = 100  # rows, which measure an accuracy to within 10 points


class NextRows(NamedTuple):
    rows: IntArray  # best first
    gains: FloatArray


def _rank(rows: Encoded, space: Space, pool: IntArray, doubt: FloatArray) -> NextRows:
    kernel = kernel_among(space.apply(rows), 1.5)
    picks, gains = most_informative(kernel, len(kernel) - len(pool), doubt, LISTED)
    return NextRows(pool[picks], gains)


def check_rows(target: Domain, known: IntArray) -> IntArray:
    """Return rows with no label or pair, in a random order that is the same in every round."""
    order = np.random.default_rng([target.seed, 1]).permutation(target.n_own_rows)
    unknown = order[~np.isin(order, known)]
    return unknown[: min(MOST_CHECKS, target.n_own_rows // 5, len(unknown) // 2)]


def next_rows(target: Domain, known: IntArray, predicted: FloatArray) -> NextRows:
    """The `known` rows are paired or labelled already. The rows to check on are passed over."""
    taken = np.union1d(known, check_rows(target, known))
    pool = np.setdiff1d(target.sample_rows, taken)
    if len(pool) < LISTED:
        pool = np.setdiff1d(np.arange(target.n_own_rows), taken)
    pool, known = sample(pool, MOST_CONSIDERED, target.seed), sample(known, MOST_KNOWN, target.seed)
    if not len(pool):
        return NextRows(pool, np.zeros(0))
    space = target.space if target.space.sparse else target.reduced(target.space)
    rows, doubt = target.encoded(np.r_[known, pool]), target.task.doubt(predicted[pool])
    return target.workspace.on_a_worker(_rank, rows, space, pool, doubt)
