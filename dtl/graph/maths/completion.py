"""The kernel between the domains, completed from pairs (Chang et al., eq. 3 to 12).

It has source rows times target rows entries, so it exists only as an operator.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import comb
from typing import NamedTuple

import numpy as np

from dtl.graph.maths.spectral import Spectrum
from dtl.numerics.arrays import FloatArray, IntArray, Sparse
from dtl.numerics.kernels import correlation
from dtl.numerics.products import times, weighted_gram

Pairs = tuple[IntArray, IntArray]  # source rows, and the target row that each is paired with
Product = Callable[[FloatArray], FloatArray]
SERIES_TAIL = 1e-9
LEAST_DEGREE = 0.1  # of the mean, in a low-rank block that had to be made safe
ALPHAS = (1.0, 2.0, 4.0, 8.0, 16.0, 32.0)


class Cross(NamedTuple):
    """A block C and its degrees, such that [[diag, -C], [-C', diag]] is positive semi-definite."""

    from_target: Product  # F -> C F
    from_source: Product  # F -> C' F
    source_degrees: FloatArray
    target_degrees: FloatArray
    repaired: bool = False
    core: FloatArray | None = None  # A, where C is Q_s A Q_t' on the graphs' eigenvectors


def _series(alpha: float) -> FloatArray:
    terms = np.exp(-alpha) * np.cumprod(np.r_[1, alpha / np.arange(1, 3 * alpha + 30)])
    return terms[: np.searchsorted(terms.cumsum(), 1 - SERIES_TAIL) + 1]


def walk_coefficients(kind: str, steps: int, alphas: tuple[float, float]) -> FloatArray:
    """Return c such that the completion is the sum of c[i, j] S^i B T^j, up to a factor."""
    if kind == "diffusion":  # eq. 7, as the series of exp(alpha (S - I))
        return np.outer(*map(_series, alphas))
    if kind == "walk":  # eq. 9, and eq. 6 where the alphas are equal
        share = alphas[0] / sum(alphas)
        terms = [comb(steps, i) * share**i * (1 - share) ** (steps - i) for i in range(steps + 1)]
        return np.fliplr(np.diag(terms))
    i, j = {"source_walk": (1, 0), "target_walk": (0, 1), "joint_walk": (1, 1)}[kind]  # eq. 3 to 5
    return np.outer(np.eye(i + 1)[i], np.eye(j + 1)[j])


@dataclass(frozen=True)
class _Walk:
    """F -> the sum of c[i, j] S^i B T^j F. Only the paired rows of each T^j F are kept."""

    S: Sparse
    T: Sparse
    pairs: Pairs
    coefficients: FloatArray

    def __call__(self, F: FloatArray) -> FloatArray:
        at_pairs = [F[self.pairs[1]]]
        for _ in range(self.coefficients.shape[1] - 1):
            F = times(self.T, F)
            at_pairs.append(F[self.pairs[1]])
        total = np.zeros((self.S.shape[0], F.shape[1]), F.dtype)
        for step, crossing in enumerate(np.tensordot(self.coefficients, at_pairs, 1)[::-1]):
            total = times(self.S, total) if step else total
            np.add.at(total, self.pairs[0], crossing.astype(F.dtype))
        return total


def _to_unit_degree(source_degrees: FloatArray, n_target: int) -> float:
    """Return the factor that gives the mean row of both domains a degree of 1 across."""
    total = np.maximum(source_degrees, 0).sum(dtype=np.float64)
    return float((len(source_degrees) + n_target) / (2 * total)) if total > 0 else 0.0


def walked(S: Sparse, T: Sparse, pairs: Pairs, coefficients: FloatArray) -> Cross:
    """Return a random-walk or diffusion completion. No entry is negative, so it is safe as is."""
    n_source, n_target = S.shape[0], T.shape[0]
    degrees = _Walk(S, T, pairs, coefficients)(np.ones((n_target, 1)))[:, 0]
    scale = _to_unit_degree(degrees, n_target)
    back = _Walk(T, S, (pairs[1], pairs[0]), scale * coefficients.T)
    forth = _Walk(S, T, pairs, scale * coefficients)
    return Cross(forth, back, scale * degrees, back(np.ones((n_source, 1)))[:, 0])


def _root(vectors: FloatArray, degrees: FloatArray) -> FloatArray:
    """Return R with R'R = Q' D^-1 Q."""
    sizes, axes = np.linalg.eigh(weighted_gram(vectors, 1 / degrees))
    # A degree near 0 leaves the smaller sizes to rounding, which can make them negative.
    return (axes * np.sqrt(sizes.clip(np.finfo(vectors.dtype).eps * sizes[-1]))).T


def low_rank(
    source: Spectrum, target: Spectrum, pairs: Pairs, alphas: tuple[float, float]
) -> Cross:
    """Return eq. 12 as factors Q_s A Q_t', made safe where it must be.

    Truncation leaves negative entries, which can make the Laplacian indefinite. It is not, exactly
    when no singular value of D_s^-1/2 C D_t^-1/2 exceeds 1. So small degrees are raised, and
    larger singular values are clipped: both within the factors.
    """
    U, V = source.vectors, target.vectors
    gains = [np.exp(a * (s.values - 1.0)) for a, s in zip(alphas, (source, target), strict=True)]
    core = (U[pairs[0]].T @ V[pairs[1]]) * np.outer(*gains).astype(np.float64)

    totals = [Q.sum(axis=0, dtype=np.float64) for Q in (U, V)]
    degrees = [U @ (core @ totals[1]).astype(U.dtype), V @ (totals[0] @ core).astype(V.dtype)]
    scale = _to_unit_degree(degrees[0], len(V))
    core, degrees = scale * core, [scale * own for own in degrees]

    def whitened() -> tuple[FloatArray, FloatArray, FloatArray]:
        left, right = _root(U, degrees[0]), _root(V, degrees[1])
        return left, left @ core @ right.T, right

    repaired = min(d.min() for d in degrees) <= 0 or np.linalg.norm(whitened()[1], 2) > 1 + 1e-7
    if repaired:
        degrees = [np.maximum(d, LEAST_DEGREE * (np.abs(d).mean() or 1e-6)) for d in degrees]
        left, middle, right = whitened()
        u, sizes, vt = np.linalg.svd(middle, full_matrices=False)
        core = np.linalg.solve(left, u * sizes.clip(max=1)) @ np.linalg.solve(right, vt.T).T
    core = core.astype(U.dtype)
    return Cross(
        lambda F: U @ (core @ (V.T @ F)),
        lambda F: V @ (core.T @ (U.T @ F)),
        degrees[0],
        degrees[1],
        bool(repaired),
        core,
    )


def best_alpha(values: FloatArray, vectors: FloatArray, targets: FloatArray) -> float:
    """Return the alpha whose kernel best predicts each paired row's classes from the others'.

    Few pairs need a wide kernel, and a fast-falling spectrum a narrow one.
    """
    centred = targets - targets.mean(axis=0)

    def quality(alpha: float) -> float:
        damped = vectors * np.exp(alpha * (values - 1))
        own = np.einsum("ij,ij->i", damped, vectors)[:, None]
        return correlation(damped @ (vectors.T @ centred) - own * centred, targets)

    return max(ALPHAS, key=quality)
