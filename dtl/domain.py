"""One domain as the methods see it: the samples, spaces and graph that they share."""

from functools import cached_property

import numpy as np

from dtl.execution.workspace import Workspace
from dtl.graph.build import build_graph, usual_neighbours
from dtl.graph.eigensolve import graph_spectrum
from dtl.graph.propagation import StoredGraph
from dtl.learners.maths.fits import EXACT_ROWS
from dtl.numerics.arrays import IntArray, dense
from dtl.numerics.sampling import sample
from dtl.problem import Evidence
from dtl.screening.hsic import MIN_ROWS
from dtl.screening.ranking import Ranking, screen
from dtl.spaces import space as prepare
from dtl.spaces.codebook import Encoded
from dtl.spaces.space import Space
from dtl.spaces.table import StoredTable, gather
from dtl.store.records import Block

COMPONENTS, TOPICS = 40, 64
MOST_LISTED = 2000  # features in the ranking, where none is dropped
# Bounds on the rows that a regression is fitted on, and on the values that they hold
MOST_FITTED, MOST_VALUES = 20_000, 20_000_000


def _principal_axes(space: Space, rows: Encoded, dimensions: int) -> Block:
    return vars(space.projected(rows, dimensions))


class View:
    def __init__(self, workspace: Workspace, side: StoredTable, seed: int) -> None:
        self.workspace, self.side, self.seed = workspace, side, seed
        self.sample_rows = sample(side.n_rows, EXACT_ROWS, seed)
        self.screened: Ranking | None = None
        self.graph: StoredGraph | None = None
        self._compared: Space | None = None
        self._kept: IntArray | None = None
        self._reduced: dict[tuple[str, int], Space] = {}
        self._last: tuple[IntArray, Encoded] | None = None

    @cached_property
    def sample(self) -> Encoded:
        return gather(self.workspace, self.side, self.sample_rows, grams=True)

    def encoded(self, rows: IntArray) -> Encoded:
        """Return some rows, at most `most_fitted`, with any character n-grams."""
        if np.isin(rows, self.sample_rows).all():
            return self.sample.take(np.searchsorted(self.sample_rows, rows))
        if self._last is None or not np.isin(rows, self._last[0]).all():
            distinct = np.unique(rows)
            self._last = distinct, gather(self.workspace, self.side, distinct, grams=True)
        held, encoded = self._last
        return encoded if np.array_equal(held, rows) else encoded.take(np.searchsorted(held, rows))

    @cached_property
    def most_fitted(self) -> int:
        values = sum(X.size for X in self.sample if X is not None) / len(self.sample_rows)
        return int(np.clip(MOST_VALUES / max(values, 1), 2 * EXACT_ROWS, MOST_FITTED))

    @cached_property
    def unscreened(self) -> list[Space]:
        """The ways to compare rows that are worth trying, the usual one first."""
        codebook = self.side.codebook
        if self.sample.grams is not None and self.sample.grams.nnz:
            return [prepare.tf_idf(codebook), prepare.gram_tf_idf(self.sample.grams)]
        if codebook.like_counts:
            return [prepare.tf_idf(codebook), prepare.as_given(codebook)]
        if codebook.sparse:
            return [prepare.as_given(codebook), prepare.standardised(codebook)]
        directions = prepare.unit_length(dense(self.sample.features))
        return [prepare.as_given(codebook), prepare.standardised(codebook), directions]

    @property
    def spaces(self) -> list[Space]:
        """The same, on the features that screening kept."""
        if self._kept is None:
            return self.unscreened
        return [each.keeping(self._kept) for each in self.unscreened if not each.grams]

    @property
    def compared(self) -> Space:
        """The space under the graph, before any reduction."""
        return self._compared or self.spaces[0]

    def screen(self, evidence: Evidence, width: int | None) -> Evidence:
        """Rank the features by the evidence, and keep the best `width` from here on, or all.

        Rows that chose the features cannot also judge the result. So where any feature is dropped,
        the evidence comes back with fewer checked rows, which screening has not seen.
        """
        labels = np.full(self.side.n_rows, -1, np.int32)
        labels[evidence.rows] = evidence.targets.argmax(axis=1)
        if dropping := width is not None and width < self.side.codebook.n_features:
            evidence = evidence.checking_fewer()
            labels[evidence.checked_rows] = -1
        if np.count_nonzero(labels >= 0) < MIN_ROWS:
            return evidence
        n_classes = evidence.targets.shape[1]
        self.screened = screen(self.workspace, self.side, labels, n_classes, width or MOST_LISTED)
        self._kept = self.screened.features if dropping else None
        return evidence

    def reduced(self, space: Space) -> Space:
        """Return the space followed by its leading principal components."""
        dimensions = TOPICS if space.sparse else COMPONENTS
        if len(space.columns) <= dimensions:
            return space
        key = space.name, len(space.columns)
        if key not in self._reduced:
            axes = self.workspace.once(_principal_axes, space, self.sample, dimensions)
            self._reduced[key] = Space(**axes)
        return self._reduced[key]

    def connect(self, space: Space | None = None) -> StoredGraph:
        """Build the neighbour graph and its spectrum, the first time that they are asked for.

        Ranking words are compared as they are. All else is reduced first, which removes noise.
        """
        if self.graph is None:
            settings, space = self.side.settings, space or self.spaces[0]
            self._compared, sparse = space, space.sparse
            if not sparse or self._kept is None:
                with self.workspace.stage("knn"):
                    space = self.reduced(space)
            k = settings.neighbors or usual_neighbours(self.side.n_rows, sparse, space.sparse)
            cosine = sparse if settings.similarity == "auto" else settings.similarity == "cosine"
            rows = build_graph(self.workspace, self.side, space, k, cosine, self.seed)
            spectrum = graph_spectrum(self.workspace, rows, settings.rank, self.seed)
            self.graph = StoredGraph(rows, spectrum)
        return self.graph
