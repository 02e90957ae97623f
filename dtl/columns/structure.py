"""Tests whether linked columns are correlated alike in both tables, and matches further ones.

S and T are correlation matrices of the source and the target, in the order of the links.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import chdtri

from dtl.constants import SIGNIFICANCE, STRICT
from dtl.numerics.arrays import BoolArray, FloatArray, IntArray, ranked, unit_rows
from dtl.numerics.permutation import permutation_test
from dtl.sorting import chance
from dtl.sorting.dependence import MIN_FEATURES, standardised
from dtl.sorting.kernels import ProfileSums, affinity, square_root
from dtl.sorting.search import attempt, objective

SHUFFLES = 499
RIVALS, NULL_SEARCHES = 8, 100  # the starts of a search, and searches under the null
# Links look searched for if at most this share of the swaps of two links improves their agreement.
# Half of all swaps improve arbitrary links, and none improves what a search on the same kernels
# found. The margin allows for a search on other kernels: it caught 72 of 72 such searches, on
# tables of 8 to 50 columns.
FEW_EXCHANGES = 0.04
FEWEST_ANCHORS = 5  # fewer links cannot be shuffled in 1 / SIGNIFICANCE ways


class Agreement(NamedTuple):
    value: float  # the correlation of the two tables' correlations
    null_99: float  # its 99th percentile under shuffled links
    p_value: float


def standard_ranks(X: FloatArray) -> FloatArray:
    """Return the ranks of each column, centred and of unit length, in the shape of X.

    Their inner products are rank correlations, which do not depend on the columns' units.
    """
    ranks = ranked(X)
    return unit_rows((ranks - ranks.mean(axis=0)).T).T


def without_order(C: FloatArray) -> FloatArray:
    """Return the correlations, each less the mean of those between columns equally far apart.

    Neighbouring columns are correlated in any image or series, so that part would agree even
    between unrelated tables.
    """
    gaps = np.abs(np.subtract.outer(*[np.arange(len(C))] * 2))
    return C - (np.bincount(gaps.ravel(), C.ravel()) / np.bincount(gaps.ravel()))[gaps]


def _correlation(a: FloatArray, b: FloatArray) -> float:
    if len(a) < 3:
        return 0.0
    a, b = a - a.mean(), b - b.mean()
    return float(a @ b / (np.sqrt((a @ a) * (b @ b)) + 1e-12))


def agreement(
    correlations: tuple[FloatArray, FloatArray], owners: tuple[IntArray, IntArray], seed: int
) -> Agreement:
    """Return Mantel's test of the linked columns' correlations in the two tables.

    The correlation of two levels of one column says nothing, so it is left out.
    """
    (S, T), rng = correlations, np.random.default_rng(seed)
    i, j = np.triu_indices(len(S), 1)
    i, j = (each[owners[0][i] != owners[0][j]] for each in (i, j))
    ours, found, evidence = S[i, j], [], []
    for order in (np.arange(len(S)), *(rng.permutation(len(S)) for _ in range(SHUFFLES))):
        left, right = order[i], order[j]
        apart = owners[1][left] != owners[1][right]
        found.append(_correlation(ours[apart], T[left, right][apart]))
        evidence.append(found[-1] * np.sqrt(apart.sum()))
    p_value = permutation_test(evidence[0], evidence[1:]).p_value
    return Agreement(found[0], permutation_test(found[0], found[1:]).null_99, p_value)


def looks_searched_for(S: FloatArray, T: FloatArray) -> bool:
    """Return whether hardly any exchange of two links would make the tables agree better."""
    if len(S) < MIN_FEATURES:
        return False
    A, B = standardised(S), standardised(T)
    own = (overlap := A @ B).diagonal()
    gains = overlap + overlap.T - np.add.outer(own, own) + 2 * A * B
    return bool((gains[np.triu_indices(len(S), 1)] > 1e-9).mean() <= FEW_EXCHANGES)


def found_by_search(source: FloatArray, target: FloatArray, seed: int) -> bool:
    """Return whether these links score as well as the worst of several analogy searches.

    `source` and `target` have shape (rows, links), with the linked columns in the same order.
    """
    if (width := source.shape[1]) < MIN_FEATURES:
        return False
    standard = ((X - X.mean(axis=0)) / X.std(axis=0).clip(1e-12) for X in (source, target))
    sums = [ProfileSums.of(X.astype(np.float32), np.full(len(X), -1), 1) for X in standard]
    A, B = (square_root(each.kernel("correlation")) for each in sums)
    linear, links = affinity(*sums), np.arange(width)
    found = [attempt(A, B, linear, start=start, seed=seed) for start in range(RIVALS)]
    return objective(A, B, linear, links, links) >= min(each.objective for each in found)


def against_searches(S: FloatArray, T: FloatArray, seed: int) -> float:
    """Return the links' p-value by the analogy's test, which compares them with other searches.

    Links that a search found would beat shuffled links even between unrelated tables.
    """
    links = np.arange(len(S))
    rival = max(chance.rival_alignment(S, T, links, links, start, seed) for start in range(RIVALS))
    lead = chance.lead(objective(S, T, None, links, links), rival)
    return permutation_test(lead, chance.null_leads(S, T, range(NULL_SEARCHES), seed)).p_value


def false_friends(S: FloatArray, T: FloatArray, n_rows: tuple[int, int]) -> BoolArray:
    """Return which links the data contradict, (links,).

    A link's slope is that of its column's correlations in T on those in S. The link is false if its
    slope is significantly under half of the median slope. That happens when a column means
    something else in the target, or leaked the label in the source alone. A false link also spoils
    the correlations of sound columns, so links are removed in rounds: the worst first, with any
    that are within a standard error of it.
    """
    wrong = np.zeros(len(S), bool)
    while len(S) > FEWEST_ANCHORS and 4 * wrong.sum() <= len(S):
        sizes = np.square(S[:, ~wrong]).sum(axis=1).clip(1e-12)
        kept = (S * T)[:, ~wrong].sum(axis=1) / sizes
        error = np.sqrt((1 / n_rows[0] + 1 / n_rows[1]) / sizes)
        loss = np.where(wrong, 0, (np.median(kept[~wrong]) / 2 - kept) / error)
        if loss.max() <= STRICT:
            return wrong
        wrong |= loss > max(loss.max() - 1, STRICT)
    return np.zeros(len(S), bool)  # too few sound links are left to tell the false ones by


def _depends(profiles: FloatArray, n_rows: int) -> BoolArray:
    """Return which rows of correlations differ significantly from zero, by a chi-squared test."""
    degrees = np.count_nonzero(profiles, axis=1).clip(1)
    return n_rows * np.square(profiles).sum(axis=1) > chdtri(degrees, SIGNIFICANCE)


def counterparts(
    S: FloatArray, T: FloatArray, n_rows: tuple[int, int], possible: BoolArray
) -> tuple[IntArray, IntArray, FloatArray]:
    """Return the matched rows of S, those of T, and their similarity up to 1, each (matches,).

    Each row is a column's profile: its correlations with the linked columns. Two can match if they
    are marked `possible`, and their squared distance is under half of their mean squared length.
    """
    sizes = np.add.outer(np.square(S).sum(axis=1), np.square(T).sum(axis=1)) / 2
    distance = 2 - 2 * (S @ T.T) / (sizes + 1e-12)  # squared, and as a share of `sizes`
    margin = (1 - 2 * distance).clip(0)
    margin *= possible & _depends(S, n_rows[0])[:, None] & _depends(T, n_rows[1])
    left, right = linear_sum_assignment(np.square(margin), maximize=True)
    found = margin[left, right] > 0
    return left[found], right[found], 1 - distance[left, right][found] / 2
