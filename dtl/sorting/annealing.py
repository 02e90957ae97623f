"""A soft match that hardens step by step, so that coarse structure settles before fine.

Throughout, `A` (m by m) and `B` (n by n) are standardised kernels with m <= n, and a soft match
is m by n: its rows sum to 1 and its columns to at most 1.
"""

import numpy as np
from scipy.special import ndtri

from dtl.numerics.arrays import FloatArray, ranked
from dtl.sorting.dependence import centred

STEPS = 20
# Sharpness is the pull of the kernels, in standard deviations of their gradient.
FIRST_SHARPNESS, LAST_SHARPNESS = 2.0, 6.0
LOG_FLOOR = -40  # keeps single precision clear of subnormal numbers, which are slow


def signature_affinity(A: FloatArray, B: FloatArray) -> FloatArray:
    """Return how alike the features' sorted kernel rows are, which needs no match; shape (m, n)."""
    upper_tail = 1 - (np.geomspace(1, len(A) / 16 + 1, 8) - 1) / len(A)
    levels = np.r_[np.linspace(0, 1, 16), upper_tail]

    def signatures(K: FloatArray) -> FloatArray:
        quantiles = np.sort(K, axis=1)[:, np.rint(levels * (len(K) - 1)).astype(int)]
        return ndtri((ranked(quantiles) - 0.5) / len(K)).astype(np.float32)

    a, b = signatures(A), signatures(B)
    return (2 * a @ b.T - (a * a).sum(axis=1)[:, None] - (b * b).sum(axis=1)) / len(levels)


def soft_match(logits: FloatArray, prices: FloatArray, rounds: int = 8) -> FloatArray:
    """Return exp(logits), scaled to a soft match by Sinkhorn's method. `logits` is overwritten.

    `prices`, one for each column, start the scaling and are updated for the next call.
    """
    m, n = logits.shape
    logits += prices
    logits -= logits.max(axis=1, keepdims=True)
    lift = -np.maximum(logits.max(axis=0), LOG_FLOOR)
    logits += lift
    prices += lift
    P = np.exp(np.maximum(logits, LOG_FLOOR, out=logits), out=logits)
    # One more row, with no preference, takes up the columns that are left over.
    spare = np.exp(np.maximum(prices - prices.max(), LOG_FLOOR))
    columns = np.exp(np.maximum(-lift, LOG_FLOOR / 2))
    for _ in range(rounds):
        rows = 1 / (P @ columns)
        columns = 1 / (rows @ P + spare * ((n - m) / (spare @ columns)))
    P *= columns
    P /= P.sum(axis=1, keepdims=True)
    prices += np.log(columns)
    prices -= prices.mean()
    return np.maximum(P, 1e-15, out=P)


def _pull(A: FloatArray, B: FloatArray, P: FloatArray) -> FloatArray:
    """Return the gradient of the kernels' correlation, scaled to unit spread."""
    gradient = A @ P @ B
    if len(A) < len(B):  # or B's features with the largest entries would always be chosen
        taken = P.sum(axis=0)
        energy = (B * B) @ taken
        gradient -= energy * (np.vdot(gradient, P) / max(energy @ taken, 1e-12))
    gradient /= max(centred(gradient).std(), 1e-12)
    return gradient


def anneal(A: FloatArray, B: FloatArray, affinity: FloatArray, start: FloatArray) -> FloatArray:
    """Return a soft match. `affinity` and `start` are logits; `start` counts at the outset only."""
    A, B, affinity = (np.asarray(M, np.float32) for M in (A, B, affinity))
    prices = np.zeros(len(B), np.float32)
    P = soft_match(affinity + start.astype(np.float32), prices, rounds=20)
    for sharpness in np.geomspace(FIRST_SHARPNESS, LAST_SHARPNESS, STEPS, dtype=np.float32):
        P = soft_match(sharpness * _pull(A, B, P) + affinity, prices)
    return P
