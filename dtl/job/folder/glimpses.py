"""A few cells of a row, by which it is known again: an id may name another row next month."""

import json
import re
from collections.abc import Mapping, Sequence
from math import isclose
from typing import Any, NamedTuple

import numpy as np

from dtl.execution.workspace import Workspace
from dtl.inputs.columns.names import quoted
from dtl.inputs.parts import Part, Table
from dtl.numerics.arrays import IntArray, TextArray, dense
from dtl.spaces.codebook import RowBlock
from dtl.spaces.rows import Schema
from dtl.spaces.table import block_starts, rows_by_block, split_like

Glimpse = dict[str, Any]  # cells by their column's name
TEXT = ""  # the key of a text's opening; no column has this name
MOST_CHARACTERS, MOST_CELLS = 300, 8
_GARBLED = re.compile(r"[\x80-\xff?\ufffd]")  # what a trip through another encoding leaves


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


def _cells(block: RowBlock, rows: IntArray, wanted: list[list[str]], schema: Schema) -> TextArray:
    """Return, as JSON, each row's `wanted` cells; or with none, some that are filled."""
    block, names = RowBlock(**block), (*schema.numbers, *schema.categories)
    positions, found = {name: i for i, name in enumerate(names)}, []
    for row, own in zip(rows, wanted, strict=True):
        numbers = dense(block["numbers"][[row]])[0] if schema.numbers else np.zeros(0)
        cells = [*numbers.tolist(), *(block["categories"][row] if schema.categories else ())]
        filled = np.flatnonzero(np.r_[np.nan_to_num(numbers) != 0, [True] * len(schema.categories)])
        spread = filled[:: max(1, -(-len(filled) // MOST_CELLS))]
        chosen = [positions[name] for name in own if name in positions] if own else spread
        found.append(json.dumps({names[i]: cells[i] for i in chosen}))
    return np.array(found, object)


class Glimpses(NamedTuple):
    """Looks at some of a table's rows."""

    workspace: Workspace
    table: Table
    blocks: Sequence[RowBlock]
    schema: Schema  # of the blocks

    def _texts(self, rows: IntArray) -> TextArray:
        """Blocks hold no raw text, so the parts that have some of the rows are read again."""
        parts, first_blocks = np.unique([block["part"] for block in self.blocks], return_index=True)
        starts = block_starts(self.blocks)[first_blocks]
        held = zip(parts, starts, np.split(rows, np.searchsorted(rows, starts[1:])), strict=True)
        calls = [(self.table.parts[part], own - start) for part, start, own in held if len(own)]
        size = max(block["n_rows"] for block in self.blocks)
        found = self.workspace.map(_openings, *zip(*calls, strict=True), block_rows=size)
        return np.concatenate(found)

    def of(self, rows: IntArray, like: Sequence[Glimpse] = ()) -> list[Glimpse]:
        """Return a glimpse of each row, with the same columns as its entry in `like`."""
        if not len(rows):
            return []
        ascending, first, order = np.unique(rows, return_index=True, return_inverse=True)
        if self.schema.text is not None:
            return [{TEXT: text} for text in self._texts(ascending)[order]]
        blocks, within = rows_by_block(self.blocks, ascending)
        wanted = [[list(like[i]) if like else [] for i in own] for own in split_like(first, within)]
        found = self.workspace.map(_cells, blocks, within, wanted, schema=self.schema)
        return [json.loads(cells) for cells in np.concatenate(found)[order]]


def _same_text(shown: str, now: str) -> bool:
    """A spreadsheet may have garbled all but the ASCII letters and digits."""
    others = r"[^0-9A-Za-z]" if _GARBLED.search(shown) else r"\W"
    return re.sub(others, "", shown) == re.sub(others, "", now)


def difference(shown: Mapping[str, Any], now: Mapping[str, Any]) -> str | None:
    """Say how a row differs from the one that was shown, in the columns that both have."""
    for name in (name for name in shown if name in now):
        then, value = shown[name], now[name]
        if isinstance(then, str) != isinstance(value, str):  # the column is read another way now
            continue
        if not isinstance(then, str):
            if not isclose(then, value, rel_tol=1e-3):  # another export may round otherwise
                return f"its {name!r} was {then:g}, and is {value:g}"
        elif not (_same_text(then, value) if name == TEXT else then == value):
            return (
                f"its {repr(name) if name else 'text'} was {quoted(then)}, and is {quoted(value)}"
            )
    return None
