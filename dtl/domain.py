"""One domain: its table and labels, and the samples, spaces and graphs that bridges share."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from dtl.evidence import Evidence
from dtl.execution.workspace import Workspace
from dtl.graph.build import GraphBlocks, build_graph, usual_neighbours
from dtl.graph.eigensolve import graph_spectrum
from dtl.graph.propagation import StoredGraph
from dtl.labels import Labels
from dtl.numerics.arrays import IntArray
from dtl.numerics.sampling import sample
from dtl.numerics.times import Times
from dtl.screening.hsic import MIN_ROWS
from dtl.screening.indicators import rank_by_indicators
from dtl.screening.ranking import Ranking, rank_features
from dtl.settings.sizes import Sizes
from dtl.spaces.catalogue import FOR_NEIGHBOURS, SPACES
from dtl.spaces.codebook import EMBEDDING, FEATURES, Codebook, Encoded, take
from dtl.spaces.parts import Parts, parts_of, together
from dtl.spaces.space import Space
from dtl.spaces.table import StoredTable, blank_rows, gather
from dtl.store.fingerprints import fingerprint
from dtl.tasks.task import Task

COMPONENTS, TOPICS = 40, 64  # dimensions that dense and sparse rows are reduced to
MOST_LISTED = 2000  # features in the ranking, where none is dropped
MOST_VALUES = 20_000_000  # in the rows that a regression is fitted on
Known = TypeVar("Known")


def most_fitted(values_a_row: float, sizes: Sizes) -> int:
    """Return how many rows of this size one regression may be fitted on."""
    return int(np.clip(MOST_VALUES / max(values_a_row, 1), 2 * sizes.exact, sizes.fitted))


class Batch(NamedTuple):
    """The rows of one site, batch or market."""

    name: str
    rows: IntArray


@dataclass(frozen=True, eq=False)
class Dataset:
    """One table with its labels. It is immutable.

    Screening, or choosing a space, returns a copy. All copies share one cache of samples, spaces
    and graphs.
    """

    workspace: Workspace
    table: StoredTable
    task: Task
    labels: Labels
    seed: int
    sizes: Sizes = field(default_factory=Sizes)
    ranking: Ranking | None = None
    kept: IntArray | None = None  # the features that screening left, if it dropped any
    chosen: Space | None = None  # the space of its graph
    groups: IntArray | None = None  # of each row, where the user names rows that belong together
    times: Times | None = None
    batch: Batch | None = None  # the only rows that it samples and predicts
    _memory: dict[Any, Any] = field(default_factory=dict, repr=False)

    def _remembered(self, key: Any, compute: Callable[[], Known]) -> Known:
        """Return the cached value. Of concurrent calls, one computes it and the rest wait."""
        with self._memory.setdefault(("lock", key), threading.Lock()):
            if key not in self._memory:
                self._memory[key] = compute()
        return self._memory[key]

    @property
    def codebook(self) -> Codebook:
        return self.table.codebook

    @property
    def n_rows(self) -> int:
        return self.codebook.n_rows

    @property
    def n_own_rows(self) -> int:
        """The number of its own rows. Those of an earlier target or a corpus follow them."""
        return self.n_rows - self.table.corpus_rows

    @property
    def is_large(self) -> bool:
        return self.n_rows > self.sizes.large

    def side_by_side(self, *calls: Callable[[], Any], n_rows: int | None = None) -> list[Any]:
        """Return the results of independent calls, which run concurrently on a small table.

        On a large table each call fills the workers, so they run one after another.
        """
        if (n_rows or self.n_rows) > self.sizes.large:
            return [call() for call in calls]
        return self.workspace.together(*calls)

    @property
    def own_rows(self) -> IntArray:
        return self.batch.rows if self.batch else np.arange(self.n_own_rows)

    @property
    def filled_rows(self) -> IntArray:
        """Its own rows without the blank ones, unless too few would be left to work with."""
        blank = self._remembered("blank", lambda: blank_rows(self.workspace, self.table))
        rows = np.setdiff1d(self.own_rows, blank, assume_unique=True)
        return rows if len(rows) >= MIN_ROWS else self.own_rows

    @property
    def sample_rows(self) -> IntArray:
        key = "rows", self.batch and self.batch.name
        return self._remembered(key, lambda: sample(self.filled_rows, self.sizes.exact, self.seed))

    @property
    def sample(self) -> Encoded:
        rows, key = self.sample_rows, ("sample", self.batch and self.batch.name)
        return self._remembered(key, lambda: gather(self.workspace, self.table, rows))

    @property
    def _whole_sample(self) -> Encoded:
        """A sample across all batches, so that they share their spaces and graphs."""
        return replace(self, batch=None).sample

    @property
    def values_a_row(self) -> float:
        return sum(X.size for X in self.sample.values()) / len(self.sample_rows)

    @property
    def most_fitted(self) -> int:
        """How many of these rows a regression may be fitted on."""
        return most_fitted(self.values_a_row, self.sizes)

    def encoded(self, rows: IntArray) -> Encoded:
        """Return the encoded rows, `most_fitted` at most. The last ones read are cached."""
        held, encoded = self.sample_rows, self.sample
        if not np.isin(rows, held).all():
            held, encoded = self._memory.get("last", (held, encoded))
        if not np.isin(rows, held).all():
            held = np.unique(rows)
            encoded = gather(self.workspace, self.table, held)
            self._memory["last"] = held, encoded
        return encoded if np.array_equal(held, rows) else take(encoded, np.searchsorted(held, rows))

    def strata(self, labels: Labels) -> IntArray:
        """Return the stratum of every row; -1 where these labels have none."""
        strata = np.full(self.n_rows, -1, np.int32)
        strata[labels.rows] = self.task.strata(labels.targets)
        return strata

    @property
    def unscreened(self) -> list[Space]:
        """The spaces that are worth trying, the usual one first."""
        fitted = (fit(self.codebook, self._whole_sample) for fit in SPACES)
        return self._remembered("spaces", lambda: [self._filled(each) for each in fitted if each])

    def _filled(self, space: Space) -> Space:
        """Return a sparse space without its empty columns, if those are the majority.

        Hashing leaves most columns empty, and the fitted weights are stored densely.
        """
        used = np.flatnonzero(self.codebook.frequency)
        mostly_empty = 0 < len(used) < self.codebook.n_features / 2
        return (
            space.keeping(used)
            if space.sparse and space.reads == FEATURES and mostly_empty
            else space
        )

    @property
    def spaces(self) -> list[Space]:
        """The spaces, on the features that screening kept. Embeddings are not screened."""
        if self.kept is None:
            return self.unscreened
        screened = [each.keeping(self.kept) for each in self.unscreened if each.reads == FEATURES]
        screened = [each for each in screened if each.sparse or each.width]
        return screened + [each for each in self.unscreened if each.reads == EMBEDDING]

    @property
    def word_space(self) -> Space:
        """The space of its words or other counts, for a table that is `like_counts`."""
        return next(each for each in self.spaces if each.sparse)

    @property
    def parts(self) -> Parts:
        """A space for each part of a row that has several, such as text and numbers."""
        return parts_of(self.codebook, self.kept)

    @property
    def parts_together(self) -> list[Space]:
        words, others = self.parts
        return together(others, words and self.reduced(words))

    @property
    def space(self) -> Space:
        """The space in which its rows are compared, before any reduction."""
        return self.chosen or self.spaces[0]

    @property
    def neighbourhoods(self) -> Space:
        """The default space for the graph: that in which neighbours usually share a label."""
        by_name = {each.name: each for each in self.spaces}
        return next((by_name[name] for name in FOR_NEIGHBOURS if name in by_name), self.spaces[0])

    def compared_in(self, space: Space) -> "Dataset":
        return replace(self, chosen=space)

    def ranked_by(self, labels: Labels, width: int | None = None) -> Ranking:
        """Return the features, ranked by their HSIC with these labels."""
        if indicators := self.task.indicators(labels.targets):
            return rank_by_indicators(self.workspace, self.table, labels.rows, indicators, width)
        strata = self.task.strata(labels.targets)
        return rank_features(self.workspace, self.table, labels.rows, strata, width)

    def ranked(self) -> "Dataset":
        """Return the table with its features ranked by its labels, if no bridge ranked them."""
        if self.ranking is not None or len(self.labels.rows) < MIN_ROWS:
            return self
        return replace(self, ranking=self.ranked_by(self.labels, MOST_LISTED))

    def drops_features(self, width: int | None) -> bool:
        return width is not None and width < self.codebook.n_features

    def screened(self, evidence: Evidence, width: int | None) -> "Dataset":
        """Return the table with its features ranked, and the best `width` kept; all for None.

        Rows that chose the features cannot also judge the result. So where any feature is dropped,
        only the unchecked rows rank them.
        """
        dropping = self.drops_features(width)
        labels = evidence.unchecked if dropping else evidence.labels
        if len(labels.rows) < MIN_ROWS:
            return self
        ranking = self.ranked_by(labels, width or MOST_LISTED)
        return replace(self, ranking=ranking, kept=ranking.features if dropping else None)

    def reduced(self, space: Space) -> Space:
        """Return the space followed by its leading principal components."""
        dimensions = TOPICS if space.sparse else COMPONENTS
        if len(space.columns) <= dimensions or space.components is not None:
            return space
        arguments = Space.projected, space, self._whole_sample, dimensions, self.seed
        key = "reduced", fingerprint(space)
        return self._remembered(key, lambda: self.workspace.once(*arguments))

    @property
    def graph(self) -> StoredGraph:
        """The neighbour graph in `space`, with its spectrum. Each space's is built once."""
        return self._remembered(("graph", fingerprint(self.space)), self._build_graph)

    def _build_graph(self) -> StoredGraph:
        rows, rank = self._graph_rows(), self.table.settings.rank
        return StoredGraph(rows, graph_spectrum(self.workspace, rows, rank, self.seed))

    def _graph_rows(self) -> GraphBlocks:
        return self._remembered(("graph rows", fingerprint(self.space)), self._build_graph_rows)

    def _build_graph_rows(self) -> GraphBlocks:
        """Return the neighbour graph, without its spectrum.

        Screened words are compared as they are. Other rows are first reduced to principal
        components, which removes noise.
        """
        settings, space, documents = self.table.settings, self.space, self.space.sparse
        if not documents or self.kept is None:
            with self.workspace.stage("knn"):
                space = self.reduced(space)
        k = settings.neighbors or usual_neighbours(self.n_rows, documents, space.sparse)
        cosine = documents if settings.similarity == "auto" else settings.similarity == "cosine"
        return build_graph(self.workspace, self.table, space, k, cosine, self.seed)


def graphs_of(domains: Sequence[Dataset]) -> list[StoredGraph]:
    """Return each table's graph.

    The neighbour searches run concurrently. The spectra are computed in turn, because each fills
    the single node.
    """
    domains[0].workspace.together(*(domain._graph_rows for domain in domains))
    return [domain.graph for domain in domains]
