"""Label propagation: minimise the loss on labelled rows + gamma f'Lf (Chang et al., eq. 13)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.linalg

from dtl.errors import DtlError
from dtl.numerics.arrays import FloatArray
from dtl.solvers.laplacian import Laplacian

MAX_ITERATIONS = 1000
LEAK = 1e-6  # of each row's score, to nowhere: it makes the solution unique, and 0 where unreached
COARSE_COLUMNS = 32


class Solution(NamedTuple):
    scores: FloatArray  # (n_rows, n_classes)
    iterations: int
    error: float  # estimated, relative to the scores


def _dots(A: FloatArray, B: FloatArray) -> FloatArray:
    return np.einsum("ij,ij->j", A, B, dtype=np.float64)


def _preconditioner(
    laplacian: Laplacian, diagonal: FloatArray, free: FloatArray
) -> Callable[[FloatArray], FloatArray]:
    """Jacobi, plus an exact solve among the graphs' smoothest functions.

    Those are the slow modes, whose number of iterations would grow with rows per label. They are
    bent to zero at the labelled rows, where `free` is small.
    """
    dtype = diagonal.dtype
    degrees = np.concatenate([graph.degrees for graph in laplacian.graphs])[:, None]
    bend = (free / np.sqrt(np.where(degrees > 0, degrees, 1))).astype(dtype)
    bases = [graph.spectrum.vectors.astype(dtype, copy=False) for graph in laplacian.graphs]
    sides = list(zip(bases, laplacian.cuts, strict=True))
    ends = np.cumsum([basis.shape[1] for basis in bases])

    def restrict(R: FloatArray) -> FloatArray:
        R = R * bend
        return np.vstack([basis.T @ R[cut] for basis, cut in sides])

    def extend(coarse: FloatArray) -> FloatArray:
        parts = zip(bases, np.split(coarse.astype(dtype), ends[:-1]), strict=True)
        F = np.vstack([basis @ part for basis, part in parts])
        F *= bend
        return F

    columns = []
    for start in range(0, ends[-1], COARSE_COLUMNS):
        F = extend(np.eye(ends[-1])[:, start : start + COARSE_COLUMNS])
        columns.append(restrict(diagonal * F - laplacian.neighbours(F)))
    sizes, axes = scipy.linalg.eigh(np.hstack(columns).astype(np.float64))
    # Below this floor the sizes are rounding; a negative one must not reach the preconditioner.
    inverse = (axes / np.maximum(sizes, 100 * np.finfo(dtype).eps * sizes[-1])) @ axes.T
    return lambda R: R / diagonal + extend(inverse @ restrict(R))


def squared_loss(
    laplacian: Laplacian, targets: FloatArray, weights: FloatArray, gamma: float, tolerance: float
) -> Solution:
    """Solve (diag(weights) + gamma L) F = diag(weights) targets, by conjugate gradients.

    It stops when the preconditioned residual, which estimates the error, is within `tolerance` of
    every column's size.
    """
    dtype = np.float32 if tolerance >= 1e-4 else np.float64
    pull, own = weights[:, None] / gamma, laplacian.diagonal + LEAK
    diagonal = (pull + own).astype(dtype)
    precondition = _preconditioner(laplacian, diagonal, own / diagonal)
    # Starting from the labelled rows' own answers keeps their large terms out of the residual.
    scores = (targets * (pull / (pull + own))).astype(dtype)
    residual = laplacian.neighbours(scores)
    direction, before = np.zeros_like(scores), np.ones(scores.shape[1])
    for iteration in range(MAX_ITERATIONS + 1):
        step = precondition(residual)
        error = np.sqrt(_dots(step, step) / np.maximum(_dots(scores, scores), 1e-300))
        if error.max() <= tolerance or iteration == MAX_ITERATIONS:
            break
        active, now = error > tolerance / 100, _dots(residual, step)
        direction *= np.divide(now, before, out=np.zeros_like(now), where=before > 0).astype(dtype)
        direction += step
        image = diagonal * direction
        image -= laplacian.neighbours(direction)
        curvature = _dots(direction, image)
        if not (curvature[active] > 0).all():
            raise DtlError(
                "The joined graph's Laplacian is not positive definite, so propagation has no "
                "answer. Try --set completion=diffusion, or a smaller tolerance."
            )
        length = np.divide(now, curvature, out=np.zeros_like(now), where=active).astype(dtype)
        scores += direction * length
        residual -= image * length
        before = now * active
    return Solution(scores, iteration, float(error.max()))
