"""Does a match stand out from what the optimiser reaches on unrelated structure?

The alignment itself cannot say: any two clustered kernels align well. So the statistic is the
match's lead over its best rival, the best match that shares no pair with it. Unrelated kernels can
be aligned in many equally good ways, and true analogues in one.
"""

import numpy as np

from dtl.numerics.arrays import FloatArray, IntArray
from dtl.sorting.annealing import LAST_SHARPNESS
from dtl.sorting.dependence import centred, hollow, standardised
from dtl.sorting.search import FORBIDDEN, attempt

# Leads shrink as kernels grow, so a null on fewer features errs on the side of caution.
NULL_FEATURES = 64
SURROGATE_ROUNDS = 6
PERFECT = 0.9999  # an alignment of 1 would be infinite on Fisher's scale


def lead(best: float, rival: float) -> float:
    """Return the gap between two alignments on Fisher's scale, where a step near 1 counts more."""
    high, low = np.arctanh(np.clip([best, rival], -PERFECT, PERFECT))
    return float(high - low)


def rival_alignment(
    K_source: FloatArray,
    K_target: FloatArray,
    source: IntArray,
    target: IntArray,
    start: int,
    seed: int,
) -> float:
    """Return the alignment that a search reaches when the match's pairs are forbidden.

    Odd starts set out from the match itself, so that a lucky find is not taken for a lead.
    """
    barred, guess = np.zeros((len(K_source), len(K_target))), None
    barred[source, target] = FORBIDDEN
    if start % 2:
        guess = centred(standardised(K_source)[:, source] @ standardised(K_target)[target])
        guess *= LAST_SHARPNESS / (guess.std() or 1)
    return attempt(K_source, K_target, barred, start=start, seed=seed, guess=guess).objective


def strongest(K: FloatArray, most: int) -> FloatArray:
    """Return the kernel among the features that depend most on the others."""
    kept = np.argsort(-np.square(standardised(K)).sum(axis=1), kind="stable")[:most]
    return K[np.ix_(kept, kept)]


def surrogate(K: FloatArray, rng: np.random.Generator) -> FloatArray:
    """Return a random kernel with K's off-diagonal values and nearly its spectrum."""
    upper = np.triu_indices(len(K), 1)
    values, spectrum = np.sort(K[upper]), np.linalg.eigvalsh(hollow(K))
    axes, result = np.linalg.qr(rng.standard_normal(K.shape))[0], np.zeros(K.shape)
    for _ in range(SURROGATE_ROUNDS):
        order = np.argsort(((axes * spectrum) @ axes.T)[upper])
        rows, columns = upper[0][order], upper[1][order]
        result[rows, columns] = result[columns, rows] = values
        axes = np.linalg.eigh(result)[1]
    return result


def null_leads(K_source: FloatArray, K_target: FloatArray, draws: range, seed: int) -> FloatArray:
    """Return the lead reached when one kernel, each in turn, is replaced by a surrogate."""
    sizes = np.array([len(K_source), len(K_target)])
    kept = np.minimum(sizes * min(NULL_FEATURES / sizes.min(), 1), 2 * NULL_FEATURES).round()
    small = [strongest(K_source, int(kept[0])), strongest(K_target, int(kept[1]))]
    leads = []
    for draw in draws:
        A, B = small[draw % 2], surrogate(small[1 - draw % 2], np.random.default_rng([seed, draw]))
        found = attempt(A, B, seed=seed)
        rival = rival_alignment(A, B, found.source, found.target, 0, seed)
        leads.append(lead(found.objective, rival))
    return np.array(leads)
