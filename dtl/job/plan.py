"""The plan of a job: how its tables are cut into blocks, and what memory and disk it needs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import ceil, sqrt
from typing import Literal, NamedTuple

from dtl.assembly import table_names
from dtl.domain import MOST_VALUES, Dataset, most_fitted
from dtl.errors import InputError
from dtl.graph.build import usual_neighbours
from dtl.graph.maths.spectral import SLAB
from dtl.graph.maths.squared_loss import columns_at_once
from dtl.hypotheses.cooccurrence import MOST_WORD_PAIRS
from dtl.inputs.tables import Table
from dtl.problem import Problem
from dtl.settings.domain import DomainSettings
from dtl.settings.job import JobSettings
from dtl.settings.sizes import Sizes
from dtl.spaces.codebook import FEATURES
from dtl.spaces.encoder.files import find_encoder, weight_bytes

MIB, GIB = 2**20, 2**30
BLOCK_BYTES = 64 * MIB
FEWEST_BLOCK_ROWS, ENOUGH_BLOCKS = 4096, 4
# A run starts with a cluster's first worker and keeps its blocks, so it plans for more to come.
ENOUGH_BLOCKS_ON_A_CLUSTER = 32
# Resident sizes, measured with benchmarks/memory.py. A shared page counts in each process.
PROCESS_BYTES = 380 * MIB  # Python, the libraries and their compiled kernels
FORKED_BYTES = 265 * MIB  # the same in a local worker
SHARED_BYTES = 150 * MIB  # of that, what it shares with the process that it was forked from
SCHEDULER_BYTES = 430 * MIB  # the local scheduler, and the process that workers are forked from
UNSEALED_BYTES = 200 * MIB  # the libraries that it imports for a large graph of tasks
FITTING_BYTES, FITTING_ROWS = 250 * MIB, 5000  # the kernels of a regression on so many rows
# Bytes for each value, over all its copies. The sample costs more, as it is encoded in every space.
SAMPLED_VALUE, FITTED_VALUE = 56, 20
DRIVER_COLUMN, WORKER_COLUMN = 750, 130  # bytes of a column's name and statistics, likewise
BLOCK_COPIES = 6  # of a block, while it is read and encoded
# How many copies of float32 scores are held at once. A propagation holds those of both graphs'
# rows (GRAPH), and more for the classes that it is solving (SOLVER). The driver holds those of the
# target's rows (OUTPUT) and of the labelled rows (LABEL).
GRAPH_COPIES, SOLVER_COPIES = 4, 6
OUTPUT_COPIES, LABEL_COPIES = 7, 3
SOLVED_COPIES, SEED_COPIES = 2, 6  # added to OUTPUT and LABEL where labels are propagated
HELD_OUT_COPIES, WEIGHT_COPIES = 48, 12  # of the checked rows' scores, and of sparse weights
SCORE_BYTES = 40  # on disk, of a row and class, over all the scorers that are kept apart
WORD_PAIR_BYTES = 14  # of two words that meet in a pair of rows, while words are being linked
VALUES_A_WORD = 16  # a word of five letters has about so many n-grams
# A long text has about this many distinct n-grams times the square root of its length in bytes.
# The first figure is for prose, and the second for text in which few words repeat.
PROSE_GRAMS, VARIED_GRAMS = 160, 400
TYPICAL_CLASSES = 10  # their number is not known until the labels are read
TORCH_BYTES = 1100 * MIB  # torch, transformers, a multilingual tokenizer and one batch
EMBEDDING_BYTES = 4 * 768  # of a row; its width is not known until the encoder is loaded
LOWER = "a lower --set rank=N or --set neighbors=N"


class Resources(NamedTuple):
    workers: int
    threads: int  # of each worker
    worker_bytes: int  # what the smallest worker can use, before Dask pauses or kills it
    driver_bytes: int  # the memory of this machine
    # Whether the workers are on this machine or elsewhere, or one of them drives the job as well.
    layout: Literal["threads", "local", "remote", "submitted"]


def block_rows(table: Table, resources: Resources, embedded: bool = False) -> int:
    """Return the number of rows in each block of a table.

    There are enough blocks to keep the workers busy, and none is tiny or too large for a worker.
    """
    spare = max(resources.worker_bytes - PROCESS_BYTES, 0) / resources.threads
    most_bytes = min(BLOCK_BYTES, max(spare / (4 * BLOCK_COPIES), MIB))
    row_bytes = max(table.estimated_bytes / max(table.estimated_rows, 1), 1)
    row_bytes += EMBEDDING_BYTES if embedded else 0
    is_local = resources.layout in ("threads", "local")
    enough = ENOUGH_BLOCKS if is_local else ENOUGH_BLOCKS_ON_A_CLUSTER
    even = ceil(table.estimated_rows / max(enough, resources.workers * resources.threads))
    return int(max(1, min(max(FEWEST_BLOCK_ROWS, even), most_bytes / row_bytes)))


class _Shape(NamedTuple):
    """The sizes of a table that decide its memory. They are guessed until it has been read."""

    rows: int
    values: float  # stored in a row, over all ways of encoding it
    labelled: int
    known: int  # rows that have a label or a pair, all of which a learner may be fitted on
    sparse_width: int = 0  # the most columns that a regression has a weight for
    words: float = 0  # distinct ones in a row, or any other counts; 0 for dense numbers

    @classmethod
    def guessed(cls, table: Table, embedded: bool, variety: float) -> "_Shape":
        """Return an estimate from the headers. `variety` is PROSE_GRAMS or VARIED_GRAMS."""
        rows, schema = max(table.estimated_rows, 1), table.schema
        row_bytes = table.estimated_bytes / rows
        values = min(row_bytes / 4, len(schema.columns))
        words = values if values < len(schema.columns) else 0
        if schema.text is not None:  # a byte brings a new n-gram, until the words start to repeat
            values += (grams := min(row_bytes, variety * sqrt(row_bytes)))
            words = grams / VALUES_A_WORD
        values += EMBEDDING_BYTES / 4 if embedded else 0
        return cls(rows, values, rows if table.has_labels else 0, rows, words=words)

    @classmethod
    def of(cls, domain: Dataset, paired: int) -> "_Shape":
        """Return the measured sizes of a table that has been read."""
        values = sum(X.size for X in domain.sample.values()) / len(domain.sample_rows)
        widths = [len(space.columns) for space in domain.unscreened if space.sparse]
        labelled = len(domain.labels.rows)
        counts = domain.sample[FEATURES].size if domain.codebook.like_counts else 0
        width, words = max(widths, default=0), counts / len(domain.sample_rows)
        return cls(domain.n_rows, values, labelled, labelled + paired, width, words)


@dataclass(frozen=True)
class _Domain:
    table: Table
    settings: DomainSettings
    block_rows: int
    screened: bool
    embedded: bool
    shape: _Shape
    has_graph: bool = True

    @property
    def rows(self) -> int:
        return self.shape.rows

    @property
    def sample_bytes(self) -> float:
        """Return the memory of the rows that regressions are fitted on."""
        values, sizes = self.shape.values, Sizes()
        shard = max(most_fitted(values, sizes), min(self.shape.known, MOST_VALUES / max(values, 1)))
        sampled, fitted = (min(self.rows, n) for n in (sizes.exact, shard))
        return values * max(SAMPLED_VALUE * sampled, FITTED_VALUE * fitted)

    @property
    def blocks(self) -> int:
        return max(ceil(self.rows / self.block_rows), len(self.table.parts))

    @property
    def embedding_bytes(self) -> int:
        return EMBEDDING_BYTES * self.rows if self.embedded else 0

    @property
    def block_bytes(self) -> float:
        read = max(self.table.estimated_rows, 1)  # more than `rows`, once a source is thinned
        row_bytes = self.table.estimated_bytes / read + (EMBEDDING_BYTES if self.embedded else 0)
        return row_bytes * min(self.block_rows, read)

    @property
    def graph_bytes(self) -> int:
        text = self.table.schema.text is not None
        k = self.settings.neighbors or usual_neighbours(self.rows, text, text and self.screened)
        return (
            13 * k * self.rows * self.has_graph
        )  # 8 bytes an edge, and about 1.6 edges a neighbour

    @property
    def factor_bytes(self) -> int:
        return 4 * min(self.settings.rank, self.rows) * self.rows * self.has_graph


@dataclass(frozen=True)
class Plan:
    domains: tuple[_Domain, ...]
    resources: Resources
    encoder_bytes: int = 0  # which each worker holds from its first text on
    classes: int = TYPICAL_CLASSES
    has_graphs: bool = True
    pairs: int = 0  # the most that one source has, where words may be linked through them

    @property
    def sizes(self) -> list[int]:
        """Return the number of rows in a block, for each table."""
        return [domain.block_rows for domain in self.domains]

    def knowing(self, problem: Problem) -> "Plan":
        """Return the plan with measured sizes in place of guesses, once the tables are read."""
        sources = {each.source.table.name: each.source for each in problem.crossings}
        read, paired = (*sources.values(), problem.target), len(problem.known_rows)
        shapes = problem.workspace.together(*(partial(_Shape.of, each, paired) for each in read))
        graphed = {each.source.table.name: each.graphs_source for each in problem.crossings}
        known = zip(self.domains, shapes, [*graphed.values(), True], strict=True)
        domains = (replace(d, shape=own, has_graph=has_graph) for d, own, has_graph in known)
        classes, graphs = len(problem.task.names), problem.may_build_graphs
        counts = [len(each.pairs[0]) for each in problem.crossings if each.pairs]
        pairs = max(counts, default=0) if self.pairs else 0
        return replace(
            self, domains=tuple(domains), classes=classes, has_graphs=graphs, pairs=pairs
        )

    def at_least(self, paired: bool) -> "Plan":
        """Return a lower bound on the plan: few rows have a label, and only pairs need graphs."""
        *sources, target = (
            replace(d, shape=d.shape._replace(labelled=0, known=0)) for d in self.domains
        )
        fewer = (
            replace(d, shape=d.shape._replace(rows=min(d.rows, Sizes().large))) for d in sources
        )
        return replace(self, domains=(*fewer, target), has_graphs=paired, pairs=0)

    @property
    def _rows(self) -> int:
        return sum(d.rows for d in self.domains)

    @property
    def _columns(self) -> int:
        return max(len(d.table.schema.columns) for d in self.domains)

    @property
    def _kernel_bytes(self) -> float:
        """Return the memory of a regression's kernels. The allocator keeps most of it later."""
        return FITTING_BYTES * min(1, max(d.rows for d in self.domains) / FITTING_ROWS)

    @property
    def _fitting_bytes(self) -> float:
        width = max(d.shape.sparse_width for d in self.domains)
        weights = WEIGHT_COPIES * 4 * self.classes * width
        return max(d.sample_bytes for d in self.domains) + weights

    @property
    def _linking_bytes(self) -> float:
        """Return the memory needed to link words through the pairs.

        Every word of a row is counted with every word of its partner, so long texts cost much more.
        """
        *sources, target = (d.shape.words for d in self.domains)
        return WORD_PAIR_BYTES * min(self.pairs * max(sources) * target, MOST_WORD_PAIRS)

    @property
    def _needs(self) -> dict[str, float]:
        """Return the bytes that each kind of task holds, keyed by the advice that lowers them."""
        crossed = max(self.domains[:-1], key=lambda d: d.rows), self.domains[-1]
        held = sum(d.graph_bytes + d.factor_bytes for d in crossed)
        rows = sum(d.rows for d in crossed)
        solved = min(self.classes, columns_at_once(rows))
        scores = 4 * rows * (GRAPH_COPIES * self.classes + SOLVER_COPIES * solved)
        return {
            "fewer classes" if scores > 2 * held else LOWER: (held + scores) * self.has_graphs,
            "fewer columns, or shorter texts": max(self._fitting_bytes, self._linking_bytes),
            "a lower --set block_rows=N": max(BLOCK_COPIES * d.block_bytes for d in self.domains),
        }

    @property
    def task_bytes(self) -> float:
        return self._kernel_bytes + WORKER_COLUMN * self._columns + max(self._needs.values())

    @property
    def _idle_bytes(self) -> float:
        local = self.resources.layout == "local"
        return (FORKED_BYTES if local else PROCESS_BYTES) + self.encoder_bytes

    @property
    def worker_bytes(self) -> float:
        return self._idle_bytes + self.resources.threads * self.task_bytes

    @property
    def _waiting_bytes(self) -> float:
        """Return the memory of the ids, samples and scores in the driver while tasks run."""
        checked = min(Sizes().exact, max(d.rows for d in self.domains))
        target, labelled = self.domains[-1].rows, [d.shape.labelled for d in self.domains]
        scored = HELD_OUT_COPIES * checked + OUTPUT_COPIES * target + LABEL_COPIES * sum(labelled)
        if self.has_graphs:
            scored += SOLVED_COPIES * target + SEED_COPIES * max(labelled)
        listed = 100 * self._rows + DRIVER_COLUMN * self._columns
        return listed + self._kernel_bytes + self._fitting_bytes + 4 * self.classes * scored

    @property
    def driver_bytes(self) -> float:
        """Return the driver's peak. After an eigensolve it holds a graph and its eigenvectors."""
        solving = max(2 * d.graph_bytes + 1.5 * d.factor_bytes for d in self.domains)
        return PROCESS_BYTES + self._waiting_bytes + solving * self.has_graphs

    @property
    def driving_worker_bytes(self) -> float:
        """Return the peak of the worker that drives a submitted job, and also runs tasks."""
        return max(self.driver_bytes, self.worker_bytes + self._waiting_bytes)

    @property
    def peak_bytes(self) -> float:
        """Return the peak memory, summed over all processes.

        The peaks are added because the driver keeps an eigensolve's memory while workers propagate.
        """
        if self.resources.layout == "threads":  # which reuse what the allocator has kept
            return self.driver_bytes + self.resources.threads * self.task_bytes - self._kernel_bytes
        processes = self.driver_bytes + self.resources.workers * self.worker_bytes
        if self.resources.layout != "local":
            return processes
        return processes + SCHEDULER_BYTES + (UNSEALED_BYTES if self._rows > Sizes().large else 0)

    @property
    def disk_bytes(self) -> float:
        kept = sum(
            d.table.estimated_bytes
            + (d.graph_bytes + d.factor_bytes) * self.has_graphs
            + SCORE_BYTES * self.classes * d.rows
            for d in self.domains
        )
        if self.encoder_bytes:  # texts and embeddings are kept by the task, and by the block
            kept += sum(3 * d.table.estimated_bytes + 2 * d.embedding_bytes for d in self.domains)
        kept += int(sum(d.sample_bytes for d in self.domains) / 3)
        return kept + 12 * max(d.factor_bytes for d in self.domains) * self.has_graphs

    def check(self) -> None:
        """Raise an InputError, with advice, if the job cannot fit in memory."""
        have, less = self.resources, max(self._needs, key=self._needs.__getitem__)
        if have.layout == "threads":
            mend = f"--workers 1, or {less}" if have.threads > 1 else less
            self._check_machine(self.peak_bytes, mend)
        elif self.worker_bytes > have.worker_bytes:
            more = "fewer --workers" if have.layout == "local" else "a higher --memory-limit"
            if self.encoder_bytes > have.threads * self.task_bytes:
                less = "a smaller --encoder"
            raise InputError(
                f"A worker needs about {_size(self.worker_bytes)} for this job, and can use "
                f"{_size(have.worker_bytes)} before Dask stops it. Use {more}, or {less}."
            )
        if have.layout == "submitted" and self.driving_worker_bytes > have.worker_bytes:
            raise InputError(
                f"The worker that drives this job needs about {_size(self.driving_worker_bytes)}, "
                f"and can use {_size(have.worker_bytes)} before Dask stops it. Use `dtl run`, a "
                f"higher --memory-limit, or {less}."
            )
        if have.layout == "local":
            needed = self.peak_bytes - have.workers * SHARED_BYTES
            self._check_machine(needed, f"fewer --workers, or {less}")
        elif have.layout == "remote":
            self._check_machine(self.driver_bytes, less)

    def _check_machine(self, needed: float, mend: str) -> None:
        if needed > self.resources.driver_bytes:
            raise InputError(
                f"This job needs about {_size(needed)} on this machine, where it may use "
                f"{_size(self.resources.driver_bytes)}. Use {mend}."
            )

    def _shared_out(self) -> str:
        if (have := self.resources).layout == "threads":
            return f"in one process, which can use {_size(have.driver_bytes)}"
        return (
            f"over all processes; at most {_size(self.worker_bytes)} in each of {have.workers} "
            f"workers, which can use {_size(have.worker_bytes)}, and {_size(self.driver_bytes)} "
            "in the driver"
        )

    def describe(self) -> str:
        """Return what `--dry-run` prints."""
        blocks = sum(d.blocks for d in self.domains)
        slabs = sum(ceil(1.2 * d.settings.rank / SLAB) for d in self.domains)
        stages = {
            "ingest, screening": f"{blocks} blocks of rows",
            "knn, laplacian": f"{blocks} blocks of rows, compared within each table",
            "eigensolve": f"{slabs} groups of eigenvectors in each iteration",
            "bridge, propagation": "one task for each candidate model and fold, on one worker each",
            "calibration, model": "on samples of at most 20,000 rows",
            "predictions": f"{self.domains[-1].blocks} blocks of rows",
        }
        lines = [
            f"{name.capitalize()}: about {d.rows:,} rows, {_size(d.table.estimated_bytes)}, "
            f"in blocks of {min(d.block_rows, d.rows):,} rows"
            for name, d in zip(table_names(len(self.domains) - 1), self.domains, strict=True)
        ]
        lines += ["Stages:", *(f"  {stage:21}{work}" for stage, work in stages.items())]
        lines.append(f"Memory: about {_size(self.peak_bytes)} {self._shared_out()}.")
        lines.append(f"Disk: about {_size(self.disk_bytes)} in work.zarr, at its largest.")
        return "\n".join(lines)


def _size(n_bytes: float) -> str:
    return f"{n_bytes / GIB:.1f} GiB" if n_bytes >= GIB else f"{ceil(n_bytes / MIB)} MiB"


def make_plan(
    tables: Sequence[Table],
    settings: JobSettings,
    resources: Resources,
    sizes: Sequence[int],
    variety: float = VARIED_GRAMS,
) -> Plan:
    """Return the plan as estimated from the tables' headers. `sizes` are their rows a block."""
    sides = settings.domains
    screened = [settings.method == "induction" or side.features is not None for side in sides]
    encoder = find_encoder(settings.used_encoder) if settings.used_encoder else None
    shapes = [_Shape.guessed(table, bool(encoder), variety) for table in tables]
    domains = map(_Domain, tables, sides, sizes, screened, [bool(encoder)] * len(sides), shapes)
    encoder_bytes = TORCH_BYTES + weight_bytes(encoder) if encoder else 0
    paired = any(source.is_paired for source in settings.sources)
    # The number of pairs is not known until they are read.
    pairs = shapes[-1].rows if settings.blends and paired else 0
    has_graphs = paired or not settings.blends or shapes[-1].rows <= Sizes().large
    return Plan(tuple(domains), resources, encoder_bytes, has_graphs=has_graphs, pairs=pairs)
