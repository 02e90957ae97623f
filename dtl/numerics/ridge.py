"""Ridge regression: the one place where (A + penalty I) x = b is solved.

A is a kernel between rows, and x the dual weights; or A is the Gram matrix of the columns, and x
their weights. The intercept is fitted too, because centring the labels would leak them: the other
rows' labels would sum to minus a held-out row's, which a fit on centred rows would recover.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.linalg
import scipy.sparse as sp

from dtl.numerics.arrays import FloatArray, IntArray, Matrix, squared_norms
from dtl.numerics.lapack import on_lower_triangle
from dtl.numerics.products import times

SPARSE_STEPS, FEW_ROWS = 30, 500
ROUNDING = 1e-12  # keeps a system solvable where one group has all the rows


class Solution(NamedTuple):
    weights: FloatArray
    bias: FloatArray
    held_out: FloatArray  # the scores of some rows, by fits that have not seen them


class Ridge:
    """The Cholesky factor of A + penalty I, in A's precision. It raises if that is indefinite."""

    def __init__(self, A: FloatArray, penalty: float) -> None:
        shifted = np.triu(A).T  # the lower triangle of a symmetric A, in Fortran's order
        shifted[np.diag_indices(len(A))] += penalty
        self.root = on_lower_triangle("potrf", np.asfortranarray(shifted))

    def solve(self, B: FloatArray) -> FloatArray:
        return scipy.linalg.cho_solve((self.root, True), B.astype(self.root.dtype), False, False)

    def whitened(self, B: FloatArray) -> FloatArray:
        """Return R, such that R'R is B'(A + penalty I)^-1 B.

        The first k rows of R are the result for the leading k x k block of A.
        """
        return scipy.linalg.solve_triangular(self.root, B.astype(self.root.dtype), lower=True)

    def inverse_root(self) -> FloatArray:
        return on_lower_triangle("trtri", self.root.copy("F"))

    def inverse(self) -> FloatArray:
        lower = on_lower_triangle("potri", self.root.copy("F"))
        whole = lower + lower.T
        np.fill_diagonal(whole, lower.diagonal())
        return whole


def for_speed(kernel: FloatArray) -> FloatArray:
    """Return the kernel in single precision if it is large, and otherwise in double.

    Single precision is enough for entries of about 1, and penalties of 0.1 or more.
    """
    return kernel.astype(np.float32 if len(kernel) > FEW_ROWS else np.float64, copy=False)


def _members(groups: IntArray) -> list[IntArray]:
    """Return the positions in each group of several rows."""
    order = np.argsort(groups, kind="stable")
    _, starts, sizes = np.unique(groups[order], return_index=True, return_counts=True)
    several = zip(starts[sizes > 1], sizes[sizes > 1], strict=True)
    return [order[start : start + size] for start, size in several]


def kernel_ridge(
    kernel: FloatArray, Y: FloatArray, penalty: float, checked: IntArray, groups: IntArray
) -> Solution:
    """Return the dual weights, the bias, and the held-out scores of the `checked` rows.

    Each checked row is scored by the fit without its group, in closed form.
    """
    root = Ridge(kernel, penalty).inverse_root()
    ones, whitened = root.sum(axis=1), root @ Y.astype(root.dtype)
    bias = ones @ whitened / (ones @ ones)
    dual, pull = root.T @ (whitened - np.outer(ones, bias)), ones @ root / np.sqrt(ones @ ones)
    own = (squared_norms(root.T) - pull**2).clip(1e-12)
    errors = dual[checked] / own[checked, None]
    for members in _members(groups):
        if len(rows := checked[members]) == len(kernel):  # no row is left to learn from
            errors[members] = Y[rows] - Y.mean(axis=0)
            continue
        among = root[:, rows].T @ root[:, rows] - np.outer(pull[rows], pull[rows])
        errors[members] = np.linalg.solve(among, dual[rows])
    return Solution(*(each.astype(np.float64) for each in (dual, bias, Y[checked] - errors)))


def smoother(kernel: FloatArray, penalty: float) -> tuple[FloatArray, FloatArray]:
    """Return H, and the diagonal of (kernel + penalty I)^-1.

    Row i of H Y is what the other rows predict for row i, with no intercept.
    """
    weights = Ridge(kernel, penalty).inverse()
    precisions = weights.diagonal().copy()
    weights /= -precisions[:, None]
    np.fill_diagonal(weights, 0)
    return weights, precisions


def _errors_without(U: FloatArray, residuals: FloatArray) -> FloatArray:
    """Return (I - U U')^-1 residuals: a group's errors in a fit without it.

    A group with more rows than U has columns is solved on the columns, by Woodbury's identity.
    """
    identity = (1 + ROUNDING) * np.eye(min(U.shape))
    if len(U) <= U.shape[1]:
        return np.linalg.solve(identity - U @ U.T, residuals)
    return residuals + U @ np.linalg.solve(identity - U.T @ U, U.T @ residuals)


def linear_ridge(
    X: FloatArray,
    Y: FloatArray,
    penalties: Sequence[float],
    checked: IntArray,
    groups: IntArray,
    stretched: bool = False,
) -> list[Solution]:
    """Return a `Solution` on dense columns for each penalty, from one eigendecomposition.

    Rows are held out as in `kernel_ridge`. A `stretched` fit is scaled about the mean, by the
    factor that undoes the shrinkage along the first principal component.
    """
    centre, mean = X.mean(axis=0, dtype=np.float64), Y.mean(axis=0, dtype=np.float64)
    X, wide = X - centre, X.shape[1] > len(X)
    sizes, axes = np.linalg.eigh(X @ X.T if wide else X.T @ X)
    real = sizes > 1e-14 * sizes[-1]
    sizes, axes = sizes[real], axes[:, real]
    along = (axes * np.sqrt(sizes))[checked] if wide else X[checked] @ axes
    if wide:
        axes = X.T @ (axes / np.sqrt(sizes))
    moments, several, solutions = axes.T @ (X.T @ (Y - mean)), _members(groups), []
    for penalty in penalties:
        turned, Z = moments / (sizes + penalty)[:, None], along / np.sqrt(sizes + penalty)
        weights, residuals = axes @ turned, Y[checked] - mean - along @ turned
        errors = residuals / (1 - 1 / len(X) - squared_norms(Z)).clip(1e-12)[:, None]
        for members in several:
            leverage = np.c_[Z[members], np.full(len(members), len(X) ** -0.5)]
            errors[members] = _errors_without(leverage, residuals[members])
        solutions.append(Solution(weights, mean - centre @ weights, Y[checked] - errors))
    if not (stretched and len(sizes)):
        return solutions
    (flat,) = linear_ridge(np.zeros((len(X), 1)), Y, [1], checked, groups)
    factors = 1 + np.asarray(penalties) / sizes[-1]
    return [
        Solution(*(at + factor * (own - at) for own, at in zip(fit, flat, strict=True)))
        for fit, factor in zip(solutions, factors, strict=True)
    ]


def sparse_ridge(X: Matrix, Y: FloatArray, penalties: Sequence[float]) -> list[FloatArray]:
    """Return each penalty's weights, by conjugate gradients on the dual, all columns at once."""
    X = sp.csr_array(X, dtype=np.float32)
    turned = sp.csr_array(X.T)
    each = np.repeat(np.array(penalties, np.float32), Y.shape[1])
    residual = np.tile(Y.astype(np.float32), len(penalties))
    dual, direction = np.zeros_like(residual), residual.copy()
    sizes = first = np.square(residual).sum(axis=0) + 1e-30
    for _ in range(SPARSE_STEPS):
        image = times(X, times(turned, direction)) + each * direction
        length = sizes / ((direction * image).sum(axis=0) + 1e-30)
        dual += length * direction
        residual -= length * image
        before, sizes = sizes, np.square(residual).sum(axis=0) + 1e-30
        if (sizes < 1e-4 * first).all():
            break
        direction = residual + sizes / before * direction
    return np.hsplit(np.ascontiguousarray(times(turned, dual)), len(penalties))
