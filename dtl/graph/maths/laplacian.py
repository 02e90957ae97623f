"""The Laplacian of one graph, or of two joined by a cross block, as an operator."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from dtl.graph.maths.completion import Cross, Pairs
from dtl.graph.maths.spectral import Spectrum
from dtl.numerics.arrays import BoolArray, FloatArray, IntArray, Sparse
from dtl.numerics.products import row_sums, times


class Graph(NamedTuple):
    affinity: Sparse  # S = D^-1/2 W D^-1/2
    degrees: FloatArray  # D
    spectrum: Spectrum  # of S


class Laplacian:
    """diag(W 1) - W, where W has each graph's S on its diagonal (Chang et al., eq. 2)."""

    def __init__(self, graphs: Sequence[Graph], cross: Cross | None = None) -> None:
        self.graphs, self.cross = graphs, cross
        ends = np.cumsum([0, *(len(graph.degrees) for graph in graphs)])
        self.cuts = [slice(start, stop) for start, stop in pairwise(ends)]
        self.diagonal = np.concatenate([row_sums(graph.affinity) for graph in graphs])[:, None]
        if cross:
            self.diagonal[:, 0] += np.r_[cross.source_degrees, cross.target_degrees]

    def neighbours(self, F: FloatArray, out: FloatArray | None = None) -> FloatArray:
        """Return W F, in `out` if it is given."""
        out = np.empty(F.shape, F.dtype) if out is None else out
        for graph, cut in zip(self.graphs, self.cuts, strict=True):
            out[cut] = times(graph.affinity, F[cut])
        if self.cross:
            out[self.cuts[0]] += self.cross.from_target(F[self.cuts[1]])
            out[self.cuts[1]] += self.cross.from_source(F[self.cuts[0]])
        return out


def reached(of_graphs: Sequence[IntArray], pairs: Pairs | None, labelled: BoolArray) -> BoolArray:
    """Return, for the rows of all graphs, whether a path leads to them from a labelled row.

    `of_graphs` has, for each graph, the connected component of each row.
    """
    count, parts = 0, []
    for own in of_graphs:
        parts.append(own + count)
        count += int(own.max()) + 1
    components = np.concatenate(parts)
    if pairs is not None:
        ends = parts[0][pairs[0]], parts[1][pairs[1]]
        joins = sp.coo_array((np.ones(len(pairs[0])), ends), shape=(count, count))
        components = connected_components(joins, directed=False)[1][components]
    return np.isin(components, components[labelled])
