"""From neighbour lists to the rows of a graph."""

import numpy as np
import scipy.sparse as sp

from dtl.graph.maths.topk import NOBODY, Nearest
from dtl.numerics.arrays import FloatArray, Sparse

RBF_SHARPNESS = 4


def edge_weights(nearest: Nearest, n_rows: int, cosine: bool) -> Sparse:
    """Return one block's outgoing edges, shape (block rows, n_rows).

    An RBF weight is exp(-d^2 / s^2), where s is half the distance to the row's last neighbour.
    A cosine weight is the similarity, and rows with none share no edge.
    """
    found = nearest.rows != NOBODY
    gaps = np.where(found, nearest.gaps, 0)
    if cosine:
        weights = 1 - gaps
    else:
        furthest = gaps.max(axis=1, keepdims=True)
        # Among duplicates the width is 0, and every neighbour is as near as can be.
        weights = np.exp(-RBF_SHARPNESS * gaps / np.where(furthest > 0, furthest, 1))
    kept = found & (weights > 1e-6)
    indptr = np.r_[0, np.cumsum(kept.sum(axis=1))].astype(np.int32)
    edges = (weights[kept].astype(np.float32), nearest.rows[kept], indptr)
    return sp.csr_array(edges, shape=(len(gaps), n_rows))


def normalised(weights: Sparse, start: int, degrees: FloatArray) -> Sparse:
    """Return the rows of D^-1/2 W D^-1/2 that begin at `start`. An isolated row stays empty."""
    scale = 1 / np.sqrt(np.where(degrees > 0, degrees, 1))
    own = np.repeat(scale[start : start + weights.shape[0]], np.diff(weights.indptr))
    data = (weights.data * (own * scale[weights.indices])).astype(np.float32)
    return sp.csr_array((data, weights.indices, weights.indptr), shape=weights.shape)
