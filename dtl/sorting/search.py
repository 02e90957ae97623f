"""One start of the default solver: anneal, round, then exchange."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from dtl.numerics.arrays import FloatArray, IntArray
from dtl.sorting.annealing import anneal, signature_affinity
from dtl.sorting.dependence import alignment, centred, hollow, standardised
from dtl.sorting.exchanges import improve

NO_KNOWN = np.empty((0, 2), np.int64)
FORBIDDEN = -1e4  # the affinity of a match that must not be made
START_NOISE = 2.0  # as a logit: enough to outweigh the signatures, so that the starts differ
# Effort is fixed in operations, not seconds, so that a result does not depend on the machine.
START_BUDGET, MAX_STARTS = 5e8, 16
SHAKE_BUDGET, MAX_SHAKES = 3e6, 500


class Match(NamedTuple):
    source: IntArray  # ascending
    target: IntArray
    objective: float
    soft: FloatArray  # (n_source, n_target): the match before it was rounded


def _work(n_source: int, n_target: int) -> float:
    return n_source * n_target * (n_source + n_target) / 2


def default_starts(n_source: int, n_target: int) -> int:
    return int(np.clip(START_BUDGET / _work(n_source, n_target), 1, MAX_STARTS))


def objective(
    K_source: FloatArray,
    K_target: FloatArray,
    affinity: FloatArray | None,
    source: IntArray,
    target: IntArray,
) -> float:
    """Return the matched kernels' alignment, plus the matches' affinity; see `match_features`."""
    value = alignment(K_source[np.ix_(source, source)], K_target[np.ix_(target, target)])
    if affinity is not None:
        value += 2 * float(affinity[source, target].mean()) / (len(source) - 1)
    return value


def _sort_chosen(
    A: FloatArray,
    B: FloatArray,
    affinity: FloatArray,
    fixed: IntArray,
    n_shakes: int,
    rng: np.random.Generator,
) -> IntArray:
    """Return the order of B, which is as large as A, that is best under the reported objective."""
    A, B, m = centred(A), standardised(B), len(A)
    norms = float(np.linalg.norm(A) * np.linalg.norm(centred(B)))
    weights = hollow(A) * (m * (m - 1) / max(norms, 1e-12))
    return improve(weights, B, affinity, np.arange(m), fixed, n_shakes, rng)


def attempt(
    K_source: FloatArray,
    K_target: FloatArray,
    affinity: FloatArray | None = None,
    known: IntArray = NO_KNOWN,
    start: int = 0,
    seed: int = 0,
    guess: FloatArray | None = None,
) -> Match:
    """Return a match for every feature of the smaller kernel, by one start of the search.

    It sets out from the logits `guess`, or else from the rows' signatures. Any `start` but 0 adds
    noise to those.
    """
    if len(K_source) > len(K_target):
        affinity, guess = (None if M is None else M.T for M in (affinity, guess))
        turned = attempt(K_target, K_source, affinity, known[:, ::-1], start, seed, guess)
        target, source, value, P = turned
        return Match(np.sort(source), target[np.argsort(source)], value, P.T)

    A, B, rng = standardised(K_source), standardised(K_target), np.random.default_rng([seed, start])
    m, n = len(A), len(B)
    linear = np.zeros((m, n)) if affinity is None else affinity.astype(np.float64)
    fixed, counterparts = known.T
    linear[fixed], linear[:, counterparts] = FORBIDDEN, FORBIDDEN
    linear[fixed, counterparts] = 0

    # Even start 0 has a little noise, as a symmetric kernel would keep the match undecided.
    noise = rng.standard_normal((m, n), np.float32) * (START_NOISE if start else 0.01)
    guess = signature_affinity(A, B) if guess is None else guess
    P = anneal(A, B, linear, guess + noise)
    rounded = np.where(linear == FORBIDDEN, FORBIDDEN, P)
    match = linear_sum_assignment(rounded, maximize=True)[1]

    n_shakes = int(min(SHAKE_BUDGET / _work(m, n), 2 * m * n, MAX_SHAKES))
    if m < n:
        match = improve(A, B, linear, match, fixed, n_shakes, rng)
    match = match[_sort_chosen(A, B[np.ix_(match, match)], linear[:, match], fixed, n_shakes, rng)]
    source = np.arange(m)
    return Match(source, match, objective(A, B, affinity, source, match), P)
