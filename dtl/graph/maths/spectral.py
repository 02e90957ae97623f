"""The algebraically largest eigenpairs, by Chebyshev-filtered randomized subspace iteration.

Plain randomized SVD ranks by magnitude, which admits negative eigenvalues, and it barely separates
a graph's crowded spectrum. The filter damps all that lies below the wanted values instead. It
treats each column alone, so slabs of columns can go to different workers.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from dtl.numerics.arrays import FloatArray, Sparse
from dtl.numerics.lanes import LANES
from dtl.numerics.products import add_product, in_lanes

SLAB = LANES  # columns filtered together: one cache line a row in single precision
MAX_DEGREE = 60
MAX_GAIN = 1e4  # of the top eigenvector over the damped ones; more would lose the smaller ones
FIRST_FILTERS, CROWDED = 5, 3
ROW_CHUNK = 2048


class Spectrum(NamedTuple):
    values: FloatArray  # (rank,), descending
    vectors: FloatArray  # (n, rank), orthonormal
    residual: float  # the largest |S v - value v|, over the largest |value| that S could have


class Filter(NamedTuple):
    """Damps the eigenvalues from -`radius` to `cut`, beside those up to `top`."""

    radius: float
    cut: float
    top: float

    def __call__(self, S: Sparse, slab: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return p(S) slab, for a Chebyshev polynomial p, and S times that."""
        low, margin = -1.001 * self.radius, 1e-3 * self.radius
        # Below a crowd of equal eigenvalues, or the filter could not tell them from the damped.
        cut = max(min(self.cut, self.top - margin), low + margin)
        centre, half = (cut + low) / 2, (cut - low) / 2
        growth = np.arccosh(max((self.top - centre) / half, 1 + 1e-9))
        before, now = in_lanes(slab), in_lanes(slab)
        add_product(S, before, now, 1 / half, -centre / half, 0)
        for _ in range(int(min(np.arccosh(MAX_GAIN) / growth, MAX_DEGREE)) - 1):
            before, now = now, add_product(S, now, before, 2 / half, -2 * centre / half, -1)
        return now, add_product(S, now, before, 1, 0, 0)


def working_precision(tol: float) -> type[np.floating[Any]]:
    return np.float32 if tol >= 1e-4 else np.float64


def radius_bound(S: Sparse) -> float:
    """Return an upper bound on every |eigenvalue|, by Collatz and Wielandt's quotient for |S|."""
    magnitudes, vector, bound = abs(S), np.ones(S.shape[0], S.dtype), np.inf
    for _ in range(6):
        image = magnitudes @ vector
        bound = min(bound, float((image / vector).max()))
        if bound == 0:
            break
        vector = (image / bound + vector) / 2
    return bound


def first_slab(
    S: Sparse, radius: float, width: int, rng: np.random.Generator
) -> tuple[FloatArray, FloatArray]:
    """Filter random columns for as long as they are far from the `width` leading eigenvectors.

    So long, a slab needs no word from the others. Its columns' mean squared cosine is one over the
    number of eigenvectors that they still mix, and their Rayleigh quotient is the next cut.
    """
    slab = (rng.random((S.shape[0], SLAB), np.float32) - 0.5).astype(S.dtype)
    cut, size = 0.0, 1.0
    for _ in range(FIRST_FILTERS):
        slab, image = Filter(radius, cut, radius)(S, slab / size)
        gram = (slab.T @ slab).astype(np.float64)
        lengths = np.sqrt(gram.diagonal()) + 1e-30
        cosines = (gram / np.outer(lengths, lengths))[np.triu_indices(SLAB, 1)]
        if np.square(cosines).mean() * CROWDED * width > 1:
            break
        cut, size = float(np.vdot(slab, image) / (gram.trace() or 1)), float(lengths.max())
    return slab, image


def _side_by_side(pieces: Sequence[FloatArray], precision: Any) -> Iterator[FloatArray]:
    for start in range(0, pieces[0].shape[1], ROW_CHUNK):
        rows = [piece[:, start : start + ROW_CHUNK] for piece in pieces]
        yield np.concatenate(rows, axis=2, dtype=precision)


def inner_sums(pieces: Sequence[FloatArray]) -> FloatArray:
    """Return B'B and B'SB over some rows. Each piece has those rows of a slab of B, then of SB."""
    sums = np.zeros((2, SLAB * len(pieces), SLAB * len(pieces)))
    for basis, image in _side_by_side(pieces, np.float64):
        sums[0] += basis.T @ basis
        sums[1] += basis.T @ image
    return sums


def rayleigh_ritz(gram: FloatArray, projected: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the Ritz values, descending, and the matrix that turns B into their vectors."""
    scale = gram.diagonal() ** -0.5
    sizes, axes = np.linalg.eigh(gram * np.outer(scale, scale))
    whiten = scale[:, None] * axes / np.sqrt(np.maximum(sizes, 1e-15 * sizes[-1]))
    values, turn = np.linalg.eigh(whiten.T @ ((projected + projected.T) / 2) @ whiten)
    return values[::-1].copy(), whiten @ turn[:, ::-1]


def ritz_rows(
    pieces: Sequence[FloatArray], values: FloatArray, turn: FloatArray
) -> tuple[list[FloatArray], FloatArray]:
    """Return the pieces' rows of the Ritz vectors in slabs, and their squared residuals."""
    dtype, parts, squares = pieces[0].dtype, [], np.zeros(len(values))
    values, turn = values.astype(dtype), turn.astype(dtype)
    for both in _side_by_side(pieces, dtype):
        basis, image = both @ turn
        image -= basis * values
        squares += np.einsum("ij,ij->j", image, image)
        parts.append(np.hsplit(basis.copy(), len(pieces)))
    return [np.vstack(slab) for slab in zip(*parts, strict=True)], squares
