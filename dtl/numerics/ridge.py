"""Ridge regression: the one place where (A + penalty I) x = b is solved.

A is a kernel between rows, and x the dual weights; or the Gram matrix of columns, and x theirs.
"""

from collections.abc import Sequence

import numpy as np
import scipy.linalg

from dtl.numerics.arrays import FloatArray, Matrix, squared_norms

SPARSE_STEPS = 30


class Ridge:
    """A factored system. It works in the precision of A."""

    def __init__(self, A: FloatArray, penalty: float) -> None:
        system = A.copy()
        system[np.diag_indices(len(A))] += penalty
        self.root = scipy.linalg.cholesky(system.T, lower=True, overwrite_a=True)

    def solve(self, B: FloatArray) -> FloatArray:
        return scipy.linalg.cho_solve((self.root, True), B.astype(self.root.dtype), False, False)

    def whitened(self, B: FloatArray) -> FloatArray:
        """Return R, such that R'R is B'(A + penalty I)^-1 B. Its first rows serve A's first."""
        return scipy.linalg.solve_triangular(self.root, B, lower=True, check_finite=False)

    def inverse_root(self) -> FloatArray:
        (invert,) = scipy.linalg.get_lapack_funcs(["trtri"], [self.root])
        return invert(self.root, lower=1)[0]


def kernel_ridge(kernel: FloatArray, Y: FloatArray, penalty: float) -> tuple[FloatArray, ...]:
    """Return the dual weights, and each row's prediction from the other rows."""
    ridge = Ridge(kernel, penalty)
    dual = ridge.solve(Y)
    return dual, Y - dual / squared_norms(ridge.inverse_root().T)[:, None]


def smoother(kernel: FloatArray, penalty: float) -> FloatArray:
    """Return H, such that row i of H Y is kernel ridge's prediction for i from the other rows."""
    root = Ridge(kernel, penalty).inverse_root()
    inverse = root.T @ root
    return np.eye(len(kernel)) - inverse / inverse.diagonal()[:, None]


def linear_ridge(
    X: FloatArray, Y: FloatArray, checked: np.ndarray, penalties: Sequence[float]
) -> list[tuple[FloatArray, FloatArray]]:
    """Return, for each penalty, the weights and each checked row's prediction from the others."""
    gram, moments, fits = (X.T @ X).astype(np.float64), X.T @ Y, []
    for penalty in penalties:
        weights = (ridge := Ridge(gram, penalty)).solve(moments)
        leverage = squared_norms(ridge.whitened(X[checked].T).T).clip(max=1 - 1e-6)[:, None]
        fits.append((weights, Y[checked] - (Y[checked] - X[checked] @ weights) / (1 - leverage)))
    return fits


def sparse_ridge(X: Matrix, Y: FloatArray, penalties: Sequence[float]) -> list[FloatArray]:
    """Return each penalty's weights, by conjugate gradients on the dual, all columns at once."""
    each = np.repeat(np.array(penalties, np.float32), Y.shape[1])
    residual = np.tile(Y.astype(np.float32), len(penalties))
    dual, direction = np.zeros_like(residual), residual.copy()
    sizes = first = np.square(residual).sum(axis=0) + 1e-30
    for _ in range(SPARSE_STEPS):
        image = X @ (X.T @ direction) + each * direction
        length = sizes / ((direction * image).sum(axis=0) + 1e-30)
        dual += length * direction
        residual -= length * image
        before, sizes = sizes, np.square(residual).sum(axis=0) + 1e-30
        if (sizes < 1e-4 * first).all():
            break
        direction = residual + sizes / before * direction
    return np.hsplit(X.T @ dual, len(penalties))
