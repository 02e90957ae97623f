"""A table in stored blocks: reading it, fitting its codebook, and fetching some of its rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Protocol, TypeVar

import numpy as np

from dtl.execution.workspace import Workspace
from dtl.numerics.arrays import BoolArray, IntArray, Matrix, TextArray, stack_rows
from dtl.numerics.sampling import sample
from dtl.settings.domain import DomainSettings
from dtl.spaces.blank import Blank, are_blank, blank_rule
from dtl.spaces.codebook import (
    EMBEDDING,
    FEATURES,
    GRAMS,
    Codebook,
    Encoded,
    RowBlock,
    rows_of,
    tokenised,
)
from dtl.spaces.encoder.files import Encoder
from dtl.spaces.extremes import Range, ordinary_range
from dtl.spaces.rows import Rows, Schema
from dtl.spaces.statistics import (
    add_statistics,
    fit_codebook,
    missing_cells,
    take_statistics,
    warn_of_extremes,
)
from dtl.store.records import Block

RANGE_ROWS = 1000  # that show where a column's ordinary values lie
Counted = TypeVar("Counted", bound=Block)  # a block that has `n_rows`


class Readable(Protocol):
    def read(self, block_rows: int) -> Iterator[Rows]: ...


@dataclass(frozen=True)
class StoredTable:
    name: str  # "target", "source", "source 2" and so on
    blocks: Sequence[RowBlock]
    codebook: Codebook
    settings: DomainSettings
    missing_cells: int = 0
    n_blank: int = 0  # rows that hold nothing
    corpus_rows: int = 0  # last rows that are not predicted: a corpus's, or an earlier target's
    unused_rows: int = 0  # that were read, and are not among the blocks
    left_out: tuple[tuple[str, str], ...] = ()  # columns that are no features, and what each is


def block_starts(blocks: Sequence[Block]) -> IntArray:
    """Return the first row of each block, and the number of rows last."""
    return np.cumsum([0, *(block["n_rows"] for block in blocks)])


def rows_by_block(
    blocks: Sequence[Counted], rows: IntArray
) -> tuple[list[Counted], list[IntArray]]:
    """Return the blocks that hold some of the ascending rows, and their positions in each."""
    starts = block_starts(blocks)
    within = np.split(rows, np.searchsorted(rows, starts[1:-1]))
    used = [i for i, part in enumerate(within) if len(part)] or [0]
    return [blocks[i] for i in used], [within[i] - starts[i] for i in used]


def split_like(values: np.ndarray, within: Sequence[IntArray]) -> list[np.ndarray]:
    """Return `values`, which has one entry a row, split into blocks as `within` is."""
    return np.split(values, np.cumsum([len(part) for part in within])[:-1])


def _read(part: Readable, number: int, block_rows: int, keep_text: bool) -> Iterator[RowBlock]:
    for rows in part.read(block_rows):
        block = tokenised(rows, keep_text)
        block["part"] = number
        yield block


def read_blocks(
    workspace: Workspace,
    tables: Sequence[Sequence[Readable]],
    sizes: Sequence[int],
    keep_text: bool = False,
) -> list[list[RowBlock]]:
    """Read each table's parts into blocks of at most its size in rows."""
    parts = [
        (part, number, size)
        for table, size in zip(tables, sizes, strict=True)
        for number, part in enumerate(table)
    ]
    with workspace.stage("ingest"):
        read = iter(workspace.expand(_read, *zip(*parts, strict=True), keep_text=keep_text))
    return [[block for _ in table for block in next(read)] for table in tables]


def text_column(
    blocks: Sequence[RowBlock], name: Literal["ids", "labels", "keys", "groups", "batches"]
) -> TextArray:
    """Return every row's cell. Rows with no id are numbered from 0."""
    n_rows = block_starts(blocks)[-1]
    if blocks and name in blocks[0]:
        return np.concatenate([block[name] for block in blocks])
    if name == "ids":
        return np.arange(n_rows).astype(str).astype(object)
    return np.full(n_rows, "", object)


def _numbers(block: RowBlock, rows: IntArray) -> Matrix:
    return block["numbers"][rows]


class _Usual(NamedTuple):
    ordinary: Range
    blank: Blank


def _usual(workspace: Workspace, blocks: Sequence[RowBlock], width: int, seed: int) -> _Usual:
    """Return the columns' ordinary ranges and the rule for blank rows, from a sample of rows."""
    if not width:
        return _Usual(Range.unlimited(0), "empty")
    rows = sample(int(block_starts(blocks)[-1]), RANGE_ROWS, seed)
    X = stack_rows(workspace.map(_numbers, *rows_by_block(blocks, rows)))
    kept = ~are_blank({"numbers": X}, np.arange(len(rows)), blank := blank_rule(X))
    return _Usual(ordinary_range(X[kept] if kept.any() else X), blank)


def survey(
    workspace: Workspace,
    name: str,
    blocks: Sequence[RowBlock],
    schema: Schema,
    settings: DomainSettings,
    seed: int,
    encoder: Encoder | None = None,
) -> StoredTable:
    """Count words and measure columns over all blocks, and return the table ready for use.

    With an encoder, the blocks are those that `with_embeddings` returned.
    """
    with workspace.stage("ingest"):
        text = {"stemming": settings.stemming, "stop_words": settings.stop_words}
        ordinary, blank = workspace.once(_usual, workspace, blocks, len(schema.numbers), seed)
        blank = blank if schema.text is None else "none"
        starts, title = block_starts(blocks)[:-1].tolist(), settings.path or f"The {name}"
        parts = workspace.map(
            take_statistics, blocks, starts, ordinary=ordinary, blank=blank, **text
        )
        warn_of_extremes(found := workspace.reduce(add_statistics, parts), schema, title)
        codebook = fit_codebook(found, schema, ordinary, settings, title)
    codebook = replace(codebook, encoder=encoder, blank=blank)
    return StoredTable(name, blocks, codebook, settings, missing_cells(found), found["n_blank"])


def _blank_in_block(block: RowBlock, blank: Blank) -> BoolArray:
    return are_blank(block, np.arange(block["n_rows"]), blank)


def blank_rows(workspace: Workspace, table: StoredTable) -> IntArray:
    """Return the dense rows that hold nothing."""
    if not table.n_blank:
        return np.zeros(0, np.int64)
    marks = workspace.map(_blank_in_block, table.blocks, blank=table.codebook.blank)
    return np.flatnonzero(np.concatenate(marks))


def some_rows(workspace: Workspace, blocks: Sequence[RowBlock], rows: IntArray) -> list[RowBlock]:
    """Return blocks that hold the ascending rows alone."""
    return workspace.map(rows_of, *rows_by_block(blocks, rows))


def _gather(block: RowBlock, rows: IntArray, codebook: Codebook) -> Encoded:
    return codebook.encode(block, rows, (FEATURES, GRAMS, EMBEDDING))


def gather(workspace: Workspace, table: StoredTable, rows: IntArray) -> Encoded:
    """Return the ascending rows on this node, encoded in every way. Callers bound how many."""
    parts = workspace.map(_gather, *rows_by_block(table.blocks, rows), codebook=table.codebook)
    return {name: stack_rows([part[name] for part in parts]) for name in parts[0]}
