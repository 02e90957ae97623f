"""Products with sparse matrices that SciPy does slowly."""

import numpy as np

from dtl.numerics.arrays import FloatArray, IntArray, Sparse
from dtl.numerics.compiled import vectorised

LANES = 16
FREQUENT = 1 / 30  # a column that this share of rows has is cheaper in a dense product
DENSE_COLUMNS = 2048


@vectorised
def _times(indptr: IntArray, indices: IntArray, data: FloatArray, F: FloatArray) -> FloatArray:
    product, total = np.empty((len(indptr) - 1, F.shape[1]), F.dtype), np.empty(LANES, F.dtype)
    width, flat = F.shape[1], F.ravel()
    for row in range(len(product)):
        for first in range(0, width, LANES):
            for lane in range(LANES):
                total[lane] = 0
            for at in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
                start, weight = np.uint64(np.int64(indices[at]) * width + first), data[at]
                if start + np.uint64(LANES) <= np.uint64(len(flat)):
                    # Lanes past the width read the next row, and are then ignored.
                    for lane in range(LANES):
                        total[lane] += weight * flat[start + np.uint64(lane)]
                else:
                    for lane in range(min(LANES, width - first)):
                        total[lane] += weight * flat[start + np.uint64(lane)]
            for lane in range(min(LANES, width - first)):
                product[row, first + lane] = total[lane]
    return product


def times(S: Sparse, F: FloatArray) -> FloatArray:
    """Return S F in the precision of F: the inner loop of propagation."""
    return _times(S.indptr, S.indices, S.data, np.ascontiguousarray(F))


def inner_products(A: Sparse, B: Sparse) -> FloatArray:
    """Return A B' as a dense array."""
    frequent = np.bincount(B.indices, minlength=B.shape[1]) > FREQUENT * B.shape[0]
    rare, columns = np.flatnonzero(~frequent), np.flatnonzero(frequent)
    products = (A[:, rare] @ B[:, rare].T).toarray()
    for start in range(0, len(columns), DENSE_COLUMNS):
        left = A[:, columns[start : start + DENSE_COLUMNS]].toarray()
        right = left if B is A else B[:, columns[start : start + DENSE_COLUMNS]].toarray()
        products += left @ right.T
    return products
