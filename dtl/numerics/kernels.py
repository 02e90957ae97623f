"""How alike rows are: an RBF kernel between dense rows, and a linear one between sparse rows."""

import numpy as np

from dtl.numerics.arrays import FloatArray, Matrix, squared_norms
from dtl.numerics.products import inner_products

LONG_ROW = 200


def squared_distances(A: Matrix, B: Matrix) -> FloatArray:
    """Return the squared distances between rows, shape (len(A), len(B)).

    Dense rows are centred first, or an offset would cost single precision its digits.
    """
    if isinstance(A, np.ndarray):
        centre = B.mean(axis=0, dtype=np.float64).astype(A.dtype)
        same, A = A is B, A - centre
        B = A if same else B.astype(A.dtype, copy=False) - centre
        # BLAS takes half the time for a square, which pays for the extra pass if rows are long.
        distances = -2 * (A @ A.T) if same and A.shape[1] > LONG_ROW else A @ (-2 * B.T)
    else:
        distances = -2 * inner_products(A, B)
    distances += squared_norms(A)[:, None]
    distances += squared_norms(B)
    return distances.clip(0, out=distances)


def rbf(X: FloatArray, landmarks: FloatArray, sharpness: float) -> FloatArray:
    """Return exp(-sharpness |x - z|^2) for each row and landmark, in the precision of X."""
    kernel = squared_distances(X, landmarks)
    kernel *= -sharpness
    # Far rows would give subnormal numbers, on which every later product crawls.
    return np.exp(kernel.clip(-30, 0, out=kernel), out=kernel)


def scaled_sharpness(X: FloatArray, factor: float) -> float:
    """Return `factor` over the rows' total variance."""
    return factor / (float(X.var(axis=0, dtype=np.float64).sum()) or 1.0)


def kernel_among(X: Matrix, sharpness: float | None = None, dtype: type = np.float64) -> FloatArray:
    """Return the kernel between all the rows. Without a `sharpness`, their variance sets it."""
    if isinstance(X, np.ndarray):
        return rbf(X, X, sharpness or scaled_sharpness(X, 1.0)).astype(dtype, copy=False)
    return inner_products(X, X).astype(dtype, copy=False)


def correlation(scores: FloatArray, truth: FloatArray) -> float:
    """Return the correlation of two matrices whose columns are centred first."""
    scores, truth = scores - scores.mean(axis=0), truth - truth.mean(axis=0)
    sizes = np.linalg.norm(scores) * np.linalg.norm(truth)
    return float((scores * truth).sum() / sizes) if sizes > 0 else 0.0


def skill(scores: FloatArray, truth: FloatArray) -> float:
    """Return the share of the truth's variance that the scores explain, at their best scale."""
    return max(correlation(scores, truth), 0.0) ** 2


def slope(scores: FloatArray, truth: FloatArray) -> float:
    """Return the one factor that brings the centred scores nearest to the truth."""
    centred = scores - scores.mean(axis=0)
    return float((centred * truth).sum() / (np.square(centred).sum() or 1))
