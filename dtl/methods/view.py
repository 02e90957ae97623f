"""One domain as the methods see it: the samples, preparations and graph that they share."""

from functools import cached_property

import numpy as np

from dtl.encoding import preparation as prepare
from dtl.encoding.encoder import Encoded
from dtl.encoding.preparation import Preparation
from dtl.methods.problem import Evidence
from dtl.numerics.arrays import IntArray, dense
from dtl.numerics.hsic import MIN_ROWS
from dtl.numerics.sampling import sample
from dtl.solvers.ridge import EXACT_ROWS
from dtl.stages.eigensolve import graph_spectrum
from dtl.stages.graph import build_graph, usual_neighbours
from dtl.stages.ingest import Side, gather
from dtl.stages.propagation import StoredGraph
from dtl.stages.screening import Screened, screen
from dtl.stages.workspace import Workspace
from dtl.store.records import Block

COMPONENTS, TOPICS = 40, 64
MOST_LISTED = 2000  # features in the ranking, where none is dropped
# Bounds on the rows that a regression is fitted on, and on the values that they hold
MOST_FITTED, MOST_VALUES = 20_000, 20_000_000


def _principal_axes(preparation: Preparation, rows: Encoded, dimensions: int) -> Block:
    return vars(preparation.projected(rows, dimensions))


class View:
    def __init__(self, workspace: Workspace, side: Side, seed: int) -> None:
        self.workspace, self.side, self.seed = workspace, side, seed
        self.sample_rows = sample(side.n_rows, EXACT_ROWS, seed)
        self.screened: Screened | None = None
        self.graph: StoredGraph | None = None
        self._compared: Preparation | None = None
        self._kept: IntArray | None = None
        self._reduced: dict[tuple[str, int], Preparation] = {}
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
    def unscreened(self) -> list[Preparation]:
        """The ways to compare rows that are worth trying, the usual one first."""
        encoder = self.side.encoder
        if self.sample.grams is not None and self.sample.grams.nnz:
            return [prepare.tf_idf(encoder), prepare.gram_tf_idf(self.sample.grams)]
        if encoder.like_counts:
            return [prepare.tf_idf(encoder), prepare.as_given(encoder)]
        if encoder.sparse:
            return [prepare.as_given(encoder), prepare.standardised(encoder)]
        directions = prepare.unit_length(dense(self.sample.features))
        return [prepare.as_given(encoder), prepare.standardised(encoder), directions]

    @property
    def preparations(self) -> list[Preparation]:
        """The same, on the features that screening kept."""
        if self._kept is None:
            return self.unscreened
        return [each.keeping(self._kept) for each in self.unscreened if not each.grams]

    @property
    def compared(self) -> Preparation:
        """The preparation under the graph, before any reduction."""
        return self._compared or self.preparations[0]

    def screen(self, evidence: Evidence, width: int | None) -> Evidence:
        """Rank the features by the evidence, and keep the best `width` from here on, or all.

        Rows that chose the features cannot also judge the result. So where any feature is dropped,
        the evidence comes back with fewer checked rows, which screening has not seen.
        """
        labels = np.full(self.side.n_rows, -1, np.int32)
        labels[evidence.rows] = evidence.targets.argmax(axis=1)
        if dropping := width is not None and width < self.side.encoder.n_features:
            evidence = evidence.checking_fewer()
            labels[evidence.checked_rows] = -1
        if np.count_nonzero(labels >= 0) < MIN_ROWS:
            return evidence
        n_classes = evidence.targets.shape[1]
        self.screened = screen(self.workspace, self.side, labels, n_classes, width or MOST_LISTED)
        self._kept = self.screened.features if dropping else None
        return evidence

    def reduced(self, preparation: Preparation) -> Preparation:
        """Return the preparation followed by its leading principal components."""
        dimensions = TOPICS if preparation.sparse else COMPONENTS
        if len(preparation.columns) <= dimensions:
            return preparation
        key = preparation.name, len(preparation.columns)
        if key not in self._reduced:
            axes = self.workspace.once(_principal_axes, preparation, self.sample, dimensions)
            self._reduced[key] = Preparation(**axes)
        return self._reduced[key]

    def connect(self, preparation: Preparation | None = None) -> StoredGraph:
        """Build the neighbour graph and its spectrum, the first time that they are asked for.

        Screened words are compared as they are. All else is reduced first, which removes noise.
        """
        if self.graph is None:
            settings, preparation = self.side.settings, preparation or self.preparations[0]
            self._compared, sparse = preparation, preparation.sparse
            if not sparse or self._kept is None:
                with self.workspace.stage("knn"):
                    preparation = self.reduced(preparation)
            k = settings.neighbors or usual_neighbours(self.side.n_rows, sparse, preparation.sparse)
            cosine = sparse if settings.similarity == "auto" else settings.similarity == "cosine"
            rows = build_graph(self.workspace, self.side, preparation, k, cosine, self.seed)
            spectrum = graph_spectrum(self.workspace, rows, settings.rank, self.seed)
            self.graph = StoredGraph(rows, spectrum)
        return self.graph
