"""Label propagation: minimise the loss on labelled rows + gamma f'Lf (Chang et al., eq. 13)."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import scipy.linalg

from dtl.errors import DtlError
from dtl.graph.maths.completion import Cross
from dtl.graph.maths.laplacian import Laplacian
from dtl.numerics.arrays import FloatArray, Sparse
from dtl.numerics.compiled import compiled
from dtl.numerics.lanes import LANES
from dtl.numerics.products import in_lanes, times, weighted_gram

MAX_ITERATIONS = 1000
LEAK = 1e-6  # of each row's score, to nowhere: it makes the solution unique, and 0 where unreached
ROW_CHUNK = 8192
MOST_SOLVED = 2**24  # scores at once, as the iteration keeps several copies of them


class Propagated(NamedTuple):
    scores: FloatArray  # (n_rows, n_classes)
    iterations: int
    error: float  # estimated, relative to the scores


@compiled
def _dots(A: FloatArray, B: FloatArray) -> FloatArray:
    sums = np.zeros(A.shape[1])
    for row in range(len(A)):
        for column in range(len(sums)):
            sums[column] += np.float64(A[row, column]) * B[row, column]
    return sums


@compiled
def _mix(A: FloatArray, own: FloatArray, B: FloatArray, other: FloatArray) -> None:
    """Set A to A * own + B * other, with a factor for each column and no array between."""
    for row in range(len(A)):
        for column in range(len(own)):
            A[row, column] = A[row, column] * own[column] + B[row, column] * other[column]


@compiled
def _bend_and_add(F: FloatArray, bend: FloatArray, R: FloatArray, diagonal: FloatArray) -> None:
    for row in range(len(F)):
        for column in range(F.shape[1]):
            F[row, column] = F[row, column] * bend[row, 0] + R[row, column] / diagonal[row, 0]


@compiled
def _less_neighbours(diagonal: FloatArray, F: FloatArray, neighbours: FloatArray) -> FloatArray:
    """Return diagonal * F - neighbours, in the place of the last."""
    for row in range(len(F)):
        for column in range(F.shape[1]):
            neighbours[row, column] = diagonal[row, 0] * F[row, column] - neighbours[row, column]
    return neighbours


def _within(S: Sparse, basis: FloatArray, bend: FloatArray, diagonal: FloatArray) -> FloatArray:
    """Return Z'(diagonal - S)Z for Z = bend * basis, a few rows at a time."""
    coarse = np.zeros((basis.shape[1],) * 2)
    padded = in_lanes(basis) if basis.shape[1] % LANES else basis
    for start in range(0, len(basis), ROW_CHUNK):
        rows = S[cut := slice(start, start + ROW_CHUNK)]
        rows.data *= bend[rows.indices, 0]
        Z = basis[cut] * bend[cut]
        coarse += Z.T @ (diagonal[cut] * Z - times(rows, padded)[:, : basis.shape[1]])
    return coarse


def _across(cross: Cross, bases: Sequence[FloatArray], bends: Sequence[FloatArray]) -> FloatArray:
    """Return Z_s' C Z_t."""
    if cross.core is not None:
        left, right = (weighted_gram(Q, bend[:, 0]) for Q, bend in zip(bases, bends, strict=True))
        return left @ cross.core @ right
    starts = range(0, bases[1].shape[1], LANES)
    images = (cross.from_target(bases[1][:, at : at + LANES] * bends[1]) for at in starts)
    return np.hstack([bases[0].T @ (image * bends[0]) for image in images])


def _preconditioner(
    laplacian: Laplacian, diagonal: FloatArray, free: FloatArray
) -> Callable[[FloatArray], FloatArray]:
    """Jacobi, plus an exact solve among the graphs' smoothest functions.

    Those are the slow modes, whose number of iterations would grow with rows per label. They are
    bent to zero at the labelled rows, where `free` is small.
    """
    dtype, graphs, cuts = diagonal.dtype, laplacian.graphs, laplacian.cuts
    degrees = np.concatenate([graph.degrees for graph in graphs])[:, None]
    bend = (free / np.sqrt(np.where(degrees > 0, degrees, 1))).astype(dtype)
    bases = [np.ascontiguousarray(graph.spectrum.vectors, dtype) for graph in graphs]
    sides, ends = list(zip(bases, cuts, strict=True)), np.cumsum([Q.shape[1] for Q in bases])
    coarse = scipy.linalg.block_diag(
        *(
            _within(graph.affinity, basis, bend[cut], diagonal[cut])
            for graph, (basis, cut) in zip(graphs, sides, strict=True)
        )
    )
    if laplacian.cross:
        coarse[: ends[0], ends[0] :] = -_across(laplacian.cross, bases, [bend[cut] for cut in cuts])
    sizes, axes = np.linalg.eigh(coarse, "U")
    # Below this floor the sizes are rounding; a negative one must not reach the preconditioner.
    inverse = (axes / np.maximum(sizes, 100 * np.finfo(dtype).eps * sizes[-1])) @ axes.T

    def precondition(R: FloatArray) -> FloatArray:
        F = R * bend
        solved = inverse @ np.vstack([basis.T @ F[cut] for basis, cut in sides])
        parts = np.split(solved.astype(dtype), ends[:-1])
        for (basis, cut), part in zip(sides, parts, strict=True):
            np.matmul(basis, part, out=F[cut])
        _bend_and_add(F, bend, R, diagonal)
        return F

    return precondition


def _conjugate_gradients(
    laplacian: Laplacian,
    diagonal: FloatArray,
    precondition: Callable[[FloatArray], FloatArray],
    scores: FloatArray,
    tolerance: float,
) -> Propagated:
    """Improve the scores in place, until every column's estimated error is within tolerance."""
    dtype = scores.dtype
    residual, ones = laplacian.neighbours(scores), np.ones(scores.shape[1], dtype)
    direction, before = np.zeros_like(scores), np.ones(scores.shape[1])
    for iteration in range(MAX_ITERATIONS + 1):
        step = precondition(residual)
        error = np.sqrt(_dots(step, step) / np.maximum(_dots(scores, scores), 1e-300))
        if error.max() <= tolerance or iteration == MAX_ITERATIONS:
            break
        active, now = error > tolerance / 100, _dots(residual, step)
        kept = np.divide(now, before, out=np.zeros_like(now), where=before > 0).astype(dtype)
        _mix(direction, kept, step, ones)
        image = _less_neighbours(diagonal, direction, laplacian.neighbours(direction, out=step))
        curvature = _dots(direction, image)
        if not (curvature[active] > 0).all():
            raise DtlError(
                "The joined graph's Laplacian is not positive definite, so propagation has no "
                "answer. Try --set completion=diffusion, or a smaller tolerance."
            )
        length = np.divide(now, curvature, out=np.zeros_like(now), where=active).astype(dtype)
        _mix(scores, ones, direction, length)
        _mix(residual, ones, image, -length)
        before = now * active
        del step, image  # one array, which would otherwise stand beside the next
    return Propagated(scores, iteration, float(error.max()))


def columns_at_once(n_rows: int) -> int:
    return LANES * max(1, MOST_SOLVED // (LANES * n_rows))


def squared_loss(
    laplacian: Laplacian, targets: FloatArray, weights: FloatArray, gamma: float, tolerance: float
) -> Propagated:
    """Solve (diag(weights) + gamma L) F = diag(weights) targets, by conjugate gradients.

    It stops when the preconditioned residual, which estimates the error, is within `tolerance` of
    every column's size.
    """
    dtype = np.float32 if tolerance >= 1e-4 else np.float64
    pull, own = weights[:, None] / gamma, laplacian.diagonal + LEAK
    diagonal = (pull + own).astype(dtype)
    precondition = _preconditioner(laplacian, diagonal, own / diagonal)
    # Starting from the labelled rows' own answers keeps their large terms out of the residual.
    scores = np.multiply(targets, pull / (pull + own), out=np.empty(targets.shape, dtype))
    iterations, errors, width = 0, [], columns_at_once(len(scores))
    for start in range(0, scores.shape[1], width):
        columns = scores[:, start : start + width]
        some = np.ascontiguousarray(columns)
        found = _conjugate_gradients(laplacian, diagonal, precondition, some, tolerance)
        columns[:], iterations = some, max(iterations, found.iterations)
        errors.append(found.error)
    return Propagated(scores, iterations, float(np.max(errors)))
