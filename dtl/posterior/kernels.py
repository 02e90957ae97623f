"""The kernels of the residual, which decide how far a label corrects other target rows.

Each is between rows of the target, and is about 1 between a row and itself.
"""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial, reduce

import numpy as np

from dtl.domain import COMPONENTS, Dataset
from dtl.graph.eigensolve import StoredSpectrum
from dtl.labels import Predictions
from dtl.learners.candidates import Candidate
from dtl.learners.maths.predictors import Linear
from dtl.learners.maths.scorer import Scorer, kernel_scorer
from dtl.numerics.arrays import FloatArray, IntArray, dense, unit_rows
from dtl.numerics.kernels import kernel_among, rbf, scaled_sharpness
from dtl.spaces.space import ROW_CHUNK, Space

FAMILY = "residual"
# The chance that a walk on the graph takes another step, as in Zhou et al. (2004).
CONTINUATION = 0.99


def _diffusion_features(values: FloatArray, vectors: FloatArray) -> FloatArray:
    """Return rows whose inner products are (I - CONTINUATION S)^-1, scaled to a unit diagonal.

    S is the graph's normalised affinity. These are its leading eigenvalues, and some rows of their
    eigenvectors.
    """
    gains = (1 - CONTINUATION * values.clip(max=1)) ** (-1 / 2)
    return unit_rows(vectors * gains.astype(np.float32))


def _on_graph(spectrum: StoredSpectrum, weights: FloatArray) -> Predictions:
    """Return every row's residual: its diffusion features, times `weights`."""
    values, vectors = spectrum["values"], spectrum["vectors"]  # each lookup reads the store
    chunks = (vectors[start : start + ROW_CHUNK] for start in range(0, len(vectors), ROW_CHUNK))
    scores = np.vstack([_diffusion_features(values, chunk) @ weights for chunk in chunks])
    return Predictions(scores, np.zeros(len(scores), bool))


@dataclass(frozen=True)
class GraphKernel:
    """Rows are alike as far as a walk on the target's neighbour graph leads from one to the other.

    This is Chang et al.'s propagation, of what the hypotheses get wrong.
    """

    target: Dataset

    def _features(self, rows: IntArray) -> FloatArray:
        spectrum = self.target.graph.spectrum
        return _diffusion_features(spectrum["values"], spectrum["vectors"][rows])

    def among(self, rows: IntArray, dtype: type = np.float64) -> FloatArray:
        features: FloatArray = self._features(rows).astype(dtype)
        return features @ features.T

    def candidate(self, rows: IntArray, dual: FloatArray) -> Candidate:
        """Return the scores that are each row's kernel with these `rows`, times `dual`."""
        given = self.target.graph.spectrum, (self._features(rows).T @ dual).astype(np.float32)
        solve = cache(partial(self.target.workspace.once, _on_graph, *given))
        return Candidate(FAMILY, "on the graph", solve=solve)


@dataclass(frozen=True)
class NearnessKernel:
    """A Gaussian kernel between dense rows, and the cosine between sparse ones."""

    target: Dataset
    space: Space
    narrowness: float = 1.0
    centred: bool = False  # its candidate is then shifted to a mean of 0 over the target

    @property
    def _sharpness(self) -> float:
        X = self.space.apply(self.target.sample)
        return scaled_sharpness(X, self.narrowness) if isinstance(X, np.ndarray) else 1.0

    def among(self, rows: IntArray, dtype: type = np.float64) -> FloatArray:
        X = self.space.apply(self.target.encoded(rows))
        return kernel_among(X, sharpness=self._sharpness, dtype=dtype)

    def neighbourhoods(self, rows: IntArray) -> FloatArray:
        """Return each row's mean squared kernel with the target's sample, in a dense space.

        That is roughly the share of the target that a label on the row affects.
        """
        own, everyone = map(self.space.apply, (self.target.encoded(rows), self.target.sample))
        return np.square(rbf(own, everyone, self._sharpness)).mean(axis=1)

    def candidate(self, rows: IntArray, dual: FloatArray) -> Candidate:
        X = self.space.apply(self.target.encoded(rows))
        scorer = kernel_scorer(self.space, X, dual, self._sharpness)
        if self.centred:
            scorer = scorer.shifted(-scorer(self.target.sample).mean(axis=0))
        return Candidate(FAMILY, "nearby", [scorer])


@dataclass(frozen=True)
class LinearKernel:
    """The inner product of centred rows, so that a residual may be a trend."""

    target: Dataset
    space: Space  # dense

    def _features(self, rows: IntArray) -> tuple[FloatArray, FloatArray, float]:
        """Return the centred rows, the centre, and the total variance of the target's sample."""
        everyone = dense(self.space.apply(self.target.sample)).astype(np.float64)
        centre, variance = everyone.mean(axis=0), float(everyone.var(axis=0).sum()) or 1.0
        return dense(self.space.apply(self.target.encoded(rows))) - centre, centre, variance

    def among(self, rows: IntArray, dtype: type = np.float64) -> FloatArray:
        X, _, variance = self._features(rows)
        X = (X / np.sqrt(variance)).astype(dtype)
        return X @ X.T

    def candidate(self, rows: IntArray, dual: FloatArray) -> Candidate:
        X, centre, variance = self._features(rows)
        slopes = X.T @ dual / variance
        return Candidate(FAMILY, "trend", [Scorer.of(self.space, Linear(slopes), -centre @ slopes)])


RowKernel = GraphKernel | NearnessKernel | LinearKernel


def kernels_of(target: Dataset) -> list[RowKernel]:
    """Return the kernels whose mean is the residual's."""
    reduced = target.reduced(target.space)
    kernels: list[RowKernel] = [GraphKernel(target)] if target.chosen else []
    kernels.append(NearnessKernel(target, target.space if target.space.sparse else reduced))
    return [*kernels, LinearKernel(target, reduced)]


def local_kernel(target: Dataset) -> NearnessKernel:
    """Return the kernel of selected rows, which must reach only their close neighbours.

    The graph's kernel would spread a few corrections over the whole cluster that they lie in.
    Selected rows say nothing of the class shares, so their residual must not move the mean.
    """
    space = target.space.projected(target.sample, COMPONENTS, target.seed, always=True)
    # A narrowness of 4 makes it half as wide as the kernel that random labels get.
    return NearnessKernel(target, space, narrowness=4, centred=True)


def mean_kernel(
    kernels: Sequence[RowKernel], rows: IntArray, dtype: type = np.float64
) -> FloatArray:
    """Return the kernels' mean among the rows, shape (rows, rows)."""
    return reduce(operator.iadd, (each.among(rows, dtype) for each in kernels)) / len(kernels)
