"""The algebraically largest eigenpairs, by Chebyshev-filtered randomized subspace iteration.

Plain randomized SVD ranks by magnitude, which admits negative eigenvalues, and it barely separates
a graph's crowded spectrum. The filter damps all that lies below the wanted values instead. It
treats each column alone, so slabs of columns can go to different workers.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.linalg

from dtl.errors import warn_not_converged
from dtl.numerics.arrays import FloatArray, IntArray, Sparse
from dtl.numerics.compiled import vectorised

SLAB = 32  # columns filtered together: two cache lines a row in single precision
MAX_DEGREE = 60
MAX_ROUNDS = 300
MAX_GAIN = 1e4  # of the top eigenvector over the damped ones; more would lose the smaller ones
DENSE_BELOW = 600
ROW_CHUNK = 4096


class Spectrum(NamedTuple):
    values: FloatArray  # (rank,), descending
    vectors: FloatArray  # (n, rank), orthonormal
    residual: float  # the largest |S v - value v|, over the largest |value| that S could have


class Filter(NamedTuple):
    """The Chebyshev polynomial of this degree that is small between `low` and `cut`."""

    degree: int
    low: float
    cut: float


Slabs = list[FloatArray]
FilterSlabs = Callable[[Slabs, Filter], list[tuple[FloatArray, FloatArray]]]


@vectorised
def _recur(
    indptr: IntArray,
    indices: IntArray,
    data: FloatArray,
    now: FloatArray,
    before: FloatArray,
    factors: FloatArray,
) -> None:
    """Set `before` to a S now + b now + c before; the fixed width keeps a row in registers."""
    a, b, c = factors[0], factors[1], factors[2]
    total = np.empty(SLAB, now.dtype)
    for row in range(len(indptr) - 1):
        for column in range(SLAB):
            total[column] = 0
        for at in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            other, weight = np.uint64(indices[at]), data[at]
            for column in range(SLAB):
                total[column] += weight * now[other, column]
        for column in range(SLAB):
            before[row, column] = a * total[column] + b * now[row, column] + c * before[row, column]


def filter_slab(S: Sparse, slab: FloatArray, polynomial: Filter) -> tuple[FloatArray, FloatArray]:
    """Return p(S) slab, shape (n, SLAB), and S times that."""

    def step(now: FloatArray, before: FloatArray, *factors: float) -> FloatArray:
        _recur(S.indptr, S.indices, S.data, now, before, np.array(factors, now.dtype))
        return before

    degree, low, cut = polynomial
    centre, radius = (cut + low) / 2, (cut - low) / 2
    before = np.array(slab, order="C")
    now = step(before, np.zeros_like(before), 1 / radius, -centre / radius, 0)
    for _ in range(degree - 1):
        before, now = now, step(now, before, 2 / radius, -2 * centre / radius, -1)
    return now, step(now, before, 1, 0, 0)


def _radius_bound(S: Sparse) -> float:
    """Bound every |eigenvalue| from above, by Collatz and Wielandt's quotient for |S|."""
    magnitudes, vector, bound = abs(S), np.ones(S.shape[0], S.dtype), np.inf
    for _ in range(6):
        image = magnitudes @ vector
        bound = min(bound, float((image / vector).max()))
        if bound == 0:
            break
        vector = (image / bound + vector) / 2
    return bound


def _rayleigh_ritz(
    filtered: list[tuple[FloatArray, FloatArray]],
) -> tuple[FloatArray, Slabs, FloatArray]:
    """Return the Ritz values in the span of the slabs, their vectors and residual norms."""
    n, width = len(filtered[0][0]), SLAB * len(filtered)
    cuts = [slice(start, start + ROW_CHUNK) for start in range(0, n, ROW_CHUNK)]
    dtype = filtered[0][0].dtype

    def rows(cut: slice, precision: Any) -> list[FloatArray]:
        return [np.hstack([pair[i][cut] for pair in filtered], dtype=precision) for i in (0, 1)]

    gram, projected = np.zeros((width, width)), np.zeros((width, width))
    for cut in cuts:
        basis, image = rows(cut, np.float64)
        gram += basis.T @ basis
        projected += basis.T @ image
    scale = gram.diagonal() ** -0.5
    sizes, axes = np.linalg.eigh(gram * np.outer(scale, scale))
    whiten = scale[:, None] * axes / np.sqrt(np.maximum(sizes, 1e-15 * sizes[-1]))
    values, turn = np.linalg.eigh(whiten.T @ ((projected + projected.T) / 2) @ whiten)
    values, turn = values[::-1].astype(dtype), (whiten @ turn[:, ::-1]).astype(dtype)
    slabs, squares = [np.empty((n, SLAB), dtype) for _ in filtered], np.zeros(width)
    for cut in cuts:
        basis, image = (part @ turn for part in rows(cut, dtype))
        image -= basis * values
        squares += np.einsum("ij,ij->j", image, image)
        for number, slab in enumerate(slabs):
            slab[cut] = basis[:, number * SLAB : (number + 1) * SLAB]
    return values, slabs, np.sqrt(squares)


def working_precision(tol: float) -> type[np.floating[Any]]:
    return np.float32 if tol >= 1e-4 else np.float64


def subspace_iteration(
    S: Sparse, rank: int, tol: float, seed: int, filter_slabs: FilterSlabs
) -> Spectrum:
    """Iterate until every wanted pair's residual is at most `tol`; warn if it never is.

    `filter_slabs` applies `filter_slab` to each slab, wherever it likes.
    """
    n = S.shape[0]
    rank, n_slabs = min(rank, n), -(-(rank + max(rank // 5, 8)) // SLAB)
    if n <= max(DENSE_BELOW, 2 * n_slabs * SLAB):
        values, vectors = scipy.linalg.eigh(S.toarray().astype(np.float64), driver="evd")
        return Spectrum(values[::-1][:rank].copy(), vectors[:, ::-1][:, :rank].copy(), 0.0)
    radius, dtype = _radius_bound(S), working_precision(tol)
    if radius == 0:
        return Spectrum(np.zeros(rank), np.eye(n, rank), 0.0)
    rng = np.random.default_rng(seed)
    slabs = [(rng.random((n, SLAB), np.float32) - 0.5).astype(dtype) for _ in range(n_slabs)]
    low, top, cut = -1.001 * radius, radius, float(S.diagonal().mean())
    for _ in range(MAX_ROUNDS):
        # Below a crowd of equal eigenvalues, or the filter could not tell them from the damped.
        cut = max(min(cut, top - 1e-3 * radius), low + 1e-3 * radius)
        growth = np.arccosh(max(1 + 2 * (top - cut) / (cut - low), 1 + 1e-9))
        degree = int(np.clip(np.arccosh(MAX_GAIN) / growth, 1, MAX_DEGREE))
        values, slabs, residuals = _rayleigh_ritz(filter_slabs(slabs, Filter(degree, low, cut)))
        residual = float(residuals[:rank].max()) / radius
        if residual <= tol:
            break
        top = min(radius, float(values[0] + 2 * residuals[0]))
        cut = float(min(values[-1], values[rank - 1] - residuals[rank - 1] - 1e-3 * radius))
    else:
        message = f"The eigensolve stopped at a residual of {residual:.1e}, above tol={tol:g}."
        warn_not_converged(message)
    n_whole, rest = divmod(rank, SLAB)
    vectors = np.hstack([*slabs[:n_whole], slabs[n_whole][:, :rest]])
    return Spectrum(values[:rank], vectors, residual)
