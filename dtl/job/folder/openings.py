"""The start of a few rows' text. Blocks hold no raw text, so the input is read again."""

import numpy as np

from dtl.domain import Domain
from dtl.inputs.parts import Part, Table
from dtl.numerics.arrays import IntArray, TextArray
from dtl.spaces.table import block_starts

MOST_CHARACTERS = 300


def _opening(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= MOST_CHARACTERS else line[: MOST_CHARACTERS - 3] + "..."


def _openings(part: Part, rows: IntArray, block_rows: int) -> TextArray:
    found: list[str] = []
    for number, block in enumerate(part.read(block_rows)):
        found += map(_opening, block["text"][rows[rows // block_rows == number] % block_rows])
        if len(found) == len(rows):
            break
    return np.array(found, object)


def openings(target: Domain, table: Table, rows: IntArray) -> TextArray:
    """Return each row's on one line. Only the parts that hold some of the rows are read."""
    if not len(rows):
        return np.zeros(0, object)
    blocks, (ascending, order) = target.table.blocks, np.unique(rows, return_inverse=True)
    parts, first_blocks = np.unique([block["part"] for block in blocks], return_index=True)
    starts = block_starts(blocks)[first_blocks]
    held = zip(
        parts, starts, np.split(ascending, np.searchsorted(ascending, starts[1:])), strict=True
    )
    calls = [(table.parts[part], own - start) for part, start, own in held if len(own)]
    block_rows = max(block["n_rows"] for block in blocks)
    found = target.workspace.map(_openings, *zip(*calls, strict=True), block_rows=block_rows)
    return np.concatenate(found)[order]
