"""Raw rows to stored blocks, and the statistics that fixes how they are encoded."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from dtl.execution.workspace import Workspace
from dtl.numerics.arrays import IntArray, TextArray, stack_rows
from dtl.settings.domain import DomainSettings
from dtl.spaces.codebook import Codebook, Encoded, tokenised
from dtl.spaces.rows import Rows, Schema
from dtl.spaces.statistics import add_statistics, fit_codebook, missing_cells, take_statistics
from dtl.store.records import Block


class Readable(Protocol):
    def read(self, block_rows: int) -> Iterator[Rows]: ...


@dataclass(frozen=True)
class StoredTable:
    """One domain: its stored blocks, and the little that the single node holds of it."""

    name: str  # "source" or "target"
    blocks: Sequence[Block]
    codebook: Codebook
    labels: IntArray  # (n_rows,): positions among the classes; -1 where unknown
    settings: DomainSettings
    missing_cells: int = 0

    @property
    def n_rows(self) -> int:
        return len(self.labels)

    @property
    def labelled(self) -> IntArray:
        return np.flatnonzero(self.labels >= 0)

    def by_block(self, values: np.ndarray) -> list[np.ndarray]:
        """Cut an array with one entry a row along the blocks."""
        return np.split(values, block_starts(self.blocks)[1:-1])


def block_starts(blocks: Sequence[Block]) -> IntArray:
    """Return the first row of each block, and the number of rows last."""
    return np.cumsum([0, *(block["n_rows"] for block in blocks)])


def rows_by_block(blocks: Sequence[Block], rows: IntArray) -> tuple[list[Block], list[IntArray]]:
    """Return the blocks that hold some of the ascending rows, and their positions in each."""
    starts = block_starts(blocks)
    within = np.split(rows, np.searchsorted(rows, starts[1:-1]))
    used = [i for i, part in enumerate(within) if len(part)] or [0]
    return [blocks[i] for i in used], [within[i] - starts[i] for i in used]


def _read(part: Readable, block_rows: int) -> Iterator[Block]:
    return map(tokenised, part.read(block_rows))


def read_blocks(
    workspace: Workspace, tables: Sequence[Sequence[Readable]], sizes: Sequence[int]
) -> list[list[Block]]:
    """Read each table's parts into blocks of at most its size in rows."""
    parts = [(part, size) for table, size in zip(tables, sizes, strict=True) for part in table]
    with workspace.stage("ingest"):
        read = iter(workspace.expand(_read, *zip(*parts, strict=True)))
    return [[block for _ in table for block in next(read)] for table in tables]


def text_column(blocks: Sequence[Block], name: str) -> TextArray:
    """Return every row's "ids", "labels" or "keys". Rows with no id are numbered from 0."""
    n_rows = block_starts(blocks)[-1]
    if blocks and name in blocks[0]:
        return np.concatenate([block[name] for block in blocks])
    if name == "ids":
        return np.arange(n_rows).astype(str).astype(object)
    return np.full(n_rows, "", object)


def survey(
    workspace: Workspace,
    name: str,
    blocks: Sequence[Block],
    schema: Schema,
    labels: IntArray,
    settings: DomainSettings,
) -> StoredTable:
    """Count words and measure columns over all blocks, and return the domain ready for use."""
    with workspace.stage("ingest"):
        text = {"stemming": settings.stemming, "stop_words": settings.stop_words}
        statistics = dict(
            workspace.reduce(add_statistics, workspace.map(take_statistics, blocks, **text))
        )
        codebook = fit_codebook(statistics, schema, settings, settings.path or f"The {name}")
    return StoredTable(name, blocks, codebook, labels, settings, missing_cells(statistics))


def _gather(block: Block, rows: IntArray, codebook: Codebook, grams: bool) -> dict[str, Any]:
    return codebook.encode(block, rows, grams)._asdict()


def gather(workspace: Workspace, side: StoredTable, rows: IntArray, grams: bool = False) -> Encoded:
    """Bring some encoded rows to the single node, in the order given. Callers bound how many."""
    distinct, order = np.unique(rows, return_inverse=True)
    grams = grams and side.codebook.text is not None
    blocks, within = rows_by_block(side.blocks, distinct)
    parts = workspace.map(_gather, blocks, within, codebook=side.codebook, grams=grams)
    features = stack_rows([part["features"] for part in parts])
    found = Encoded(features, stack_rows([part["grams"] for part in parts]) if grams else None)
    return found if np.array_equal(distinct, rows) else found.take(order)
