"""Blocks of rows to blocks with embeddings.

Embedding costs far more than any other step. So its tasks are small, and are named by their texts
alone: neither other labels in the same file nor another size of block makes them run again.
"""

from collections.abc import Iterator, Sequence
from typing import Any, TypedDict

import numpy as np

from dtl.execution.workspace import Workspace
from dtl.numerics.arrays import FloatArray, TextArray
from dtl.spaces.codebook import RowBlock
from dtl.spaces.encoder import texts
from dtl.spaces.encoder.files import Encoder
from dtl.spaces.table import block_starts

TASK_ROWS = 128  # from 2 seconds of one core, to half a minute for long texts
CUT_ROWS = 128 * TASK_ROWS  # that one task cuts up for the others


class _Texts(TypedDict):
    n_rows: int
    text: TextArray


class _Embeddings(TypedDict):
    n_rows: int
    embedding: FloatArray


def _covering(blocks: Sequence[Any], edges: Sequence[int]) -> tuple[list[Any], list[slice]]:
    """For the rows between each two edges, return the blocks that hold them, and where in those."""
    starts, held, within = block_starts(blocks).tolist(), [], []
    firsts = np.searchsorted(starts[:-1], edges[:-1], "right") - 1
    ends = np.searchsorted(starts, edges[1:])
    for first, end, start, stop in zip(firsts, ends, edges, edges[1:], strict=False):
        held.append(list(blocks[first : max(end, first + 1)]))
        within.append(slice(start - starts[first], stop - starts[first]))
    return held, within


def _cut_texts(blocks: list[RowBlock], rows: slice) -> Iterator[_Texts]:
    column = np.concatenate([block["text"] for block in blocks])[rows]
    for some in np.split(column, range(TASK_ROWS, len(column), TASK_ROWS)):
        yield {"n_rows": len(some), "text": some}


def _embed(some: _Texts, encoder: Encoder) -> _Embeddings:
    return {"n_rows": some["n_rows"], "embedding": texts.embed_texts(encoder, some["text"])}


def _join_embeddings(block: RowBlock, parts: list[_Embeddings], rows: slice) -> RowBlock:
    joined = RowBlock(**block)
    del joined["text"]
    joined["embedding"] = np.vstack([part["embedding"] for part in parts])[rows]
    return joined


def with_embeddings(
    workspace: Workspace, blocks: Sequence[RowBlock], encoder: Encoder | None
) -> list[RowBlock]:
    """Return the blocks with `embedding` in place of the text that `keep_text` left in them.

    With no encoder they are returned as they are.
    """
    if encoder is None or not blocks:
        return list(blocks)
    starts = block_starts(blocks).tolist()
    edges = [*range(0, max(starts[-1], 1), CUT_ROWS), starts[-1]]
    cut = workspace.expand(_cut_texts, *_covering(blocks, edges))
    parts = workspace.map(_embed, [some for each in cut for some in each], encoder=encoder)
    return workspace.map(_join_embeddings, blocks, *_covering(parts, starts))
