"""The random order in which target rows are checked, and the sample that a filled sheet is."""

from collections.abc import Iterable

import numpy as np
import xxhash

from dtl.labels import Draw
from dtl.numerics.arrays import BoolArray, FloatArray, IntArray, TextArray

USUAL_GROUPS = 100  # on a new sheet; so many single rows measure an accuracy to within 10 points
MOST_LISTED = 2000  # rows, beyond which no sheet grows
# The share of a sheet's groups that have a rare prediction. Four times the rows halve an interval,
# and this share gives four times the rows to predictions that cover up to 15% of the target.
FAVOURED_SHARE = 0.6


def _hashes(names: Iterable[str], seed: int) -> IntArray:
    return np.fromiter((xxhash.xxh3_64_intdigest(each.encode(), seed) for each in names), np.uint64)


def random_order(ids: TextArray, groups: TextArray, batches: IntArray, seed: int) -> IntArray:
    """Return the positions of the rows, in a random order that keeps each group together.

    A group's place comes from a hash of its name, so other rows never change the order of two
    groups in a batch. A row whose group is "" stands alone. The batches take turns, each as often
    as the root of its size (Bankier 1988), so that a small one is covered too.
    """
    own = keys = _hashes(ids, seed)
    if (grouped := groups != "").any():
        keys = own.copy()
        keys[grouped] = _hashes(groups[grouped], seed + 1)
    owners = np.unique(keys, return_inverse=True)[1]
    places = np.full(len(ids), np.inf)
    for batch in np.unique(batches):
        members = np.unique(owners[batches == batch])
        turns = np.arange(len(members)) / np.sqrt(len(members))
        places[members] = np.minimum(places[members], turns)
    return np.lexsort((own, keys, places[owners]))


def continued(order: IntArray, listed: IntArray, is_old: BoolArray) -> IntArray:
    """Return the order, rearranged so that it continues an earlier sheet.

    That sheet `listed` a random sample of the rows that `is_old` marks. The listed rows move to the
    first of the old rows' places, so the sheet stays valid under another seed. Rows that were added
    since keep their own places.
    """
    order, is_listed = order.copy(), np.isin(order, listed)
    old = is_old[order] | is_listed
    order[old] = np.r_[listed[np.isin(listed, order)], order[old & ~is_listed]]
    return order


def interleaved(favoured: IntArray, others: IntArray, groups: IntArray) -> IntArray:
    """Return both orders merged, with FAVOURED_SHARE of the groups taken from `favoured`."""
    turns = [
        np.cumsum(np.diff(groups[rows], prepend=-1) != 0) / share
        for rows, share in ((favoured, FAVOURED_SHARE), (others, 1 - FAVOURED_SHARE))
    ]
    return np.r_[favoured, others][np.argsort(np.concatenate(turns), kind="stable")]


def longest(draw: Draw) -> int:
    """Return how long a sheet may grow. Half of the rows are left to be predicted."""
    return min(MOST_LISTED, len(draw.order) // 2)


def lengthened(draw: Draw, n_rows: int, groups: IntArray) -> Draw:
    """Return the draw with at least `n_rows` listed, and the rest of the last group."""
    n_rows = min(n_rows, longest(draw))
    if n_rows <= draw.n_listed:
        return draw
    following = groups[draw.order[n_rows - 1 : MOST_LISTED]]
    rest = np.logical_and.accumulate(following == following[0]).sum() - 1
    return draw._replace(n_listed=n_rows + int(rest))


def first_draw(order: IntArray, earlier: IntArray, groups: IntArray) -> Draw:
    """Return the draw that lists the `earlier` sheet's rows, and all that come before them.

    It has at least the usual number of groups, unless those are over a fifth of the target's rows.
    """
    n_listed = min(np.flatnonzero(np.isin(order, earlier)).max(initial=-1) + 1, MOST_LISTED)
    starts = np.flatnonzero(np.diff(groups[order], prepend=-1, append=-1))
    usual = min(starts[: USUAL_GROUPS + 1].max(initial=0), len(groups) // 5)
    return lengthened(Draw(order, int(n_listed)), int(usual), groups)


def rows_for_precision(
    said: IntArray, groups: IntArray, is_filled: BoolArray, classes: IntArray, fewest: int
) -> int:
    """Return how long a sheet must be for each of the `classes` to have a fair chance of passing.

    The arrays follow the order of the draw, and `said` is each row's predicted class. Each class
    asks for twice the `fewest` groups that could certify it, to allow for an error or two. If more
    than the fewest are filled already, it asks for twice those. A class with under `fewest` groups
    in all asks for none.
    """
    lengths = [0]
    for name in classes:
        rows = np.flatnonzero(said == name)
        firsts = np.sort(rows[np.unique(groups[rows], return_index=True)[1]])
        if len(firsts) >= fewest:
            lengths.append(firsts[: 2 * max(fewest, is_filled[firsts].sum())][-1] + 1)
    return int(max(lengths))


def reached_sample(draw: Draw, filled: IntArray, batches: IntArray) -> tuple[IntArray, FloatArray]:
    """Return the rows down to the last filled one, and the weight of every row of the target.

    A weight is the number of target rows that a sampled row represents in its stratum. A stratum is
    a batch's favoured rows, or its others. Empty rows above the last filled one were skipped, or
    added since. A stratum with no sampled row is represented by its first row, whose label counts
    as unknown.
    """
    n_reached = np.flatnonzero(np.isin(draw.listed, filled)).max(initial=-1) + 1
    kinds = 2 * batches[draw.order] + np.isin(draw.order, draw.favoured)
    _, firsts, strata = np.unique(kinds, return_index=True, return_inverse=True)
    sizes = np.bincount(strata, draw.stands_for)
    places, weights = np.union1d(np.arange(n_reached), firsts), np.zeros(len(batches))
    weights[draw.order] = (sizes / np.bincount(strata[places]))[strata]
    return draw.order[places], weights
