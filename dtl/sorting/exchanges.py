"""Local search: exchange two features' counterparts while that helps, shake, and search again.

`order` lists B's features, the m matched ones first. Two tables make each trial cost O(1):
`gradient` is A @ B[order[:m]], and `reach` has the column sums of B[order[:m]] and of its squares.
"""

import numpy as np

from dtl.numerics.arrays import FloatArray, IntArray
from dtl.numerics.compiled import compiled

MAX_SWEEPS = 12
MIN_GAIN = 1e-11
# Of entries rewritten in one descent. A large match that needs more is only fitting noise.
EXCHANGE_BUDGET = 3e8


@compiled
def _score(products: float, entries: float, squares: float, affinity: float, m: int) -> float:
    n_entries = m * (m - 1)
    spread = np.sqrt(max((squares - entries**2 / n_entries) / n_entries, 1e-12))
    return (products / spread + 2 * affinity) / n_entries


@compiled
def _exchange(
    A: FloatArray,
    B: FloatArray,
    order: IntArray,
    gradient: FloatArray,
    reach: FloatArray,
    i: int,
    k: int,
) -> None:
    """Swap positions i and k of `order`, and update `gradient` and `reach`, all in place."""
    m = len(A)
    old, new = B[order[i]], B[order[k]]
    change = new - old
    for row in range(m):
        weight, out = A[i, row] - (A[k, row] if k < m else 0.0), gradient[row]
        for column in range(len(B)):
            out[column] += weight * change[column]
    if k >= m:
        for column in range(len(B)):
            reach[0, column] += change[column]
            reach[1, column] += new[column] ** 2 - old[column] ** 2
    order[i], order[k] = order[k], order[i]


@compiled
def _descend(
    A: FloatArray,
    B: FloatArray,
    affinity: FloatArray,
    order: IntArray,
    gradient: FloatArray,
    reach: FloatArray,
    free: IntArray,
) -> float:
    """Make the best exchanges, in place, until none helps or the budget ends; return the score."""
    m = len(A)
    products = entries = squares = linear = 0.0
    for i in range(m):
        products, linear = products + gradient[i, order[i]], linear + affinity[i, order[i]]
        entries, squares = entries + reach[0, order[i]], squares + reach[1, order[i]]
    score = _score(products, entries, squares, linear, m)
    exchanges_left = EXCHANGE_BUDGET / gradient.size
    for _ in range(MAX_SWEEPS):
        before = score
        for i in free[free < m]:
            old, partner, best = order[i], -1, (products, entries, squares, linear)
            for k in free:
                new = order[k]
                gain = gradient[i, new] - gradient[i, old]
                bonus = affinity[i, new] - affinity[i, old]
                if k < m:
                    gain += gradient[k, old] - gradient[k, new] + 2 * A[i, k] * B[old, new]
                    bonus += affinity[k, old] - affinity[k, new]
                    more, more_squares = 0.0, 0.0
                else:
                    more = reach[0, new] - reach[0, old] - B[old, new]
                    more_squares = reach[1, new] - reach[1, old] - B[old, new] ** 2
                sums = (
                    products + 2 * gain,
                    entries + 2 * more,
                    squares + 2 * more_squares,
                    linear + bonus,
                )
                trial = _score(sums[0], sums[1], sums[2], sums[3], m)
                if trial > score + MIN_GAIN:
                    score, partner, best = trial, k, sums
            if partner >= 0:
                _exchange(A, B, order, gradient, reach, i, partner)
                products, entries, squares, linear = best
                if (exchanges_left := exchanges_left - 1) <= 0:
                    return score
        if score == before:
            break
    return score


@compiled
def _search(
    A: FloatArray,
    B: FloatArray,
    affinity: FloatArray,
    order: IntArray,
    gradient: FloatArray,
    reach: FloatArray,
    free: IntArray,
    shakes: IntArray,
) -> IntArray:
    """Return the best order found by a first descent, and one after each random shake."""
    best_score, best = _descend(A, B, affinity, order, gradient, reach, free), order.copy()
    for shake in shakes:
        for step in range(len(shake)):
            _exchange(A, B, order, gradient, reach, shake[step, 0], shake[step, 1])
        score = _descend(A, B, affinity, order, gradient, reach, free)
        if score > best_score + MIN_GAIN:
            best_score, best = score, order.copy()
    return best


def improve(
    A: FloatArray,
    B: FloatArray,
    affinity: FloatArray,
    match: IntArray,
    fixed: IntArray,
    n_shakes: int,
    rng: np.random.Generator,
) -> IntArray:
    """Return a match that scores at least as well: A's feature i is B's feature `match[i]`.

    The score is the mean of A * B over the chosen entries, divided by their spread in B, plus the
    affinity summed per pair of features. Both diagonals must be zero. The rows `fixed` stay.
    """
    m, n = len(A), len(B)
    order = np.r_[match, np.setdiff1d(np.arange(n), match)].astype(np.int64)
    free, chosen = np.setdiff1d(np.arange(n), fixed), B[match]
    if not (free < m).any():
        return match
    size = (n_shakes, m // 2 + 1)
    shakes = np.stack([rng.choice(free[free < m], size), rng.choice(free, size)], axis=-1)
    reach = np.stack([chosen.sum(axis=0), np.square(chosen).sum(axis=0)])
    A, B, affinity = (np.ascontiguousarray(M, np.float64) for M in (A, B, affinity))
    return _search(A, B, affinity, order, A @ chosen, reach, free, shakes)[:m]
