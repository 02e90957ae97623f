"""Whether linked columns depend on each other alike in both tables, and which others do."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from dtl.bridges.analogy.sorting import chance
from dtl.bridges.analogy.sorting.dependence import MIN_FEATURES, standardised
from dtl.bridges.analogy.sorting.kernels import ProfileSums, affinity, square_root
from dtl.bridges.analogy.sorting.search import attempt, objective
from dtl.constants import STRICT
from dtl.numerics.arrays import BoolArray, FloatArray, IntArray, ranked, unit_rows

SHUFFLES = 499
FEW_EXCHANGES, RIVALS, NULL_SEARCHES = 0.04, 8, 100
MOSTLY = 0.7  # of the links
ALIKE = 0.75  # the cosine of two profiles that makes their columns counterparts
CLEAR = 3.0  # times the squared length that sampling alone gives a profile


class Agreement(NamedTuple):
    value: float  # the correlation of the two tables' correlations
    null_99: float
    p_value: float


def standard_ranks(X: FloatArray) -> FloatArray:
    """Return columns whose inner products are rank correlations, which no unit changes."""
    ranks = ranked(X)
    return unit_rows((ranks - ranks.mean(axis=0)).T).T


def without_order(C: FloatArray) -> FloatArray:
    """Remove what follows from two columns' distance in the table.

    Neighbours are alike in any image or series, so that much agrees between unrelated ones.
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
    """Mantel's test. Two links of one owner, as a category's levels are, say nothing."""
    (S, T), rng = correlations, np.random.default_rng(seed)
    i, j = np.triu_indices(len(S), 1)
    i, j = (each[owners[0][i] != owners[0][j]] for each in (i, j))
    ours, found, evidence = S[i, j], [], []
    for order in (np.arange(len(S)), *(rng.permutation(len(S)) for _ in range(SHUFFLES))):
        left, right = order[i], order[j]
        apart = owners[1][left] != owners[1][right]
        found.append(_correlation(ours[apart], T[left, right][apart]))
        evidence.append(found[-1] * np.sqrt(apart.sum()))
    beaten_by = np.count_nonzero(np.array(evidence[1:]) >= evidence[0] - 1e-9)
    return Agreement(
        found[0], float(np.quantile(found[1:], 0.99)), (1 + int(beaten_by)) / (1 + SHUFFLES)
    )


def looks_searched_for(S: FloatArray, T: FloatArray) -> bool:
    """Whether hardly any exchange of two links would make the tables agree better."""
    if len(S) < MIN_FEATURES:
        return False
    A, B = standardised(S), standardised(T)
    own = (overlap := A @ B).diagonal()
    gains = overlap + overlap.T - np.add.outer(own, own) + 2 * A * B
    return bool((gains[np.triu_indices(len(S), 1)] > 1e-9).mean() <= FEW_EXCHANGES)


def found_by_search(source: FloatArray, target: FloatArray, seed: int) -> bool:
    """Whether the analogy's own search, given these linked columns, does much as their links do."""
    if (width := source.shape[1]) < MIN_FEATURES:
        return False
    standard = ((X - X.mean(axis=0)) / X.std(axis=0).clip(1e-12) for X in (source, target))
    sums = [ProfileSums.of(X.astype(np.float32), np.full(len(X), -1), 1) for X in standard]
    A, B = (square_root(each.kernel("correlation")) for each in sums)
    linear, links = affinity(*sums), np.arange(width)
    found = [attempt(A, B, linear, start=start, seed=seed) for start in range(RIVALS)]
    if max(np.mean(each.target == links) for each in found) >= MOSTLY:
        return True
    return objective(A, B, linear, links, links) >= min(each.objective for each in found)


def against_searches(S: FloatArray, T: FloatArray, seed: int) -> float:
    """Return the analogy's p-value: a search beats shuffled links even between unrelated tables."""
    links = np.arange(len(S))
    rival = max(chance.rival_alignment(S, T, links, links, start, seed) for start in range(RIVALS))
    lead = chance.lead(objective(S, T, None, links, links), rival)
    return chance.p_value(lead, chance.null_leads(S, T, range(NULL_SEARCHES), seed))


def _clear(profiles: FloatArray, n_rows: int) -> BoolArray:
    return np.square(profiles).sum(axis=1) > CLEAR * np.count_nonzero(profiles, axis=1) / n_rows


def contradicted(S: FloatArray, T: FloatArray, n_rows: tuple[int, int]) -> BoolArray:
    """Mark the links whose column has clearly lost its dependence on the others, in the target.

    So it is with a column of another meaning, or one that leaked the label in the source alone.
    """
    sizes = np.square(S).sum(axis=1).clip(1e-12)
    kept = (S * T).sum(axis=1) / sizes
    noise = np.sqrt((1 / n_rows[0] + 1 / n_rows[1]) / sizes)
    return kept + STRICT * noise < np.median(kept) / 2


def counterparts(
    S: FloatArray, T: FloatArray, n_rows: tuple[int, int], possible: BoolArray
) -> tuple[IntArray, IntArray, FloatArray]:
    """Match columns by their profiles: their correlations with the anchors.

    Returns the rows of S and T that match, and how alike they are.
    """
    sizes = np.add.outer(np.square(S).sum(axis=1), np.square(T).sum(axis=1))
    likeness = 2 * (S @ T.T) / (sizes + 1e-12)
    likeness *= possible & _clear(S, n_rows[0])[:, None] & _clear(T, n_rows[1])
    left, right = linear_sum_assignment(-np.square((likeness - ALIKE).clip(0)))
    kept = likeness[left, right] > ALIKE
    return left[kept], right[kept], likeness[left, right][kept]
