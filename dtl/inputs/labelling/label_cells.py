"""A column of tags or of numbers as text, in one spelling for each label. Unknown is ""."""

import re
from collections.abc import Collection, Iterable

import numpy as np
import pyarrow as pa

from dtl.inputs.columns.cells import (
    NOT_AVAILABLE,
    CellError,
    as_labels,
    as_strings,
    canonical,
    is_list,
    is_text,
    plain,
)
from dtl.inputs.columns.names import quoted
from dtl.inputs.columns.numbers import Notation, find_unusable, parse
from dtl.inputs.spreadsheet import unguarded
from dtl.numerics.arrays import TextArray
from dtl.tasks.tags.task import SEPARATOR, cell_of

_PRINTED_LIST = re.compile(r"""[\[{(](\s*|\d[\d\s]*|.*(,|(['"]).*\3).*)[\]})]""", re.DOTALL)
_FLAGS = {"0", "1", "False", "True"}


def as_label_cells(
    column: pa.ChunkedArray, task: str, unlabeled: Collection[str], notation: Notation
) -> TextArray:
    if task == "classes":
        return as_labels(column, unlabeled)
    return as_tags(column, unlabeled) if task == "tags" else as_numbers(column, unlabeled, notation)


def _cell(tags: Iterable[str]) -> str:
    return cell_of(sorted(set(map(canonical, tags)) - {""}))


def _from_lists(lists: pa.Array) -> list[str]:
    try:
        items = iter(as_strings(lists.flatten()).to_pylist())
    except CellError as error:
        raise CellError(0, f"in its lists, {error.problem}") from None
    cells = []
    for row, length in enumerate(lists.value_lengths().to_pylist()):
        tags = [next(items) for _ in range(length or 0)]
        if odd := next((name for name in tags if SEPARATOR in name), None):
            raise CellError(row, f"the tag {quoted(odd)} holds a `|`, the separator. Rename it.")
        if len(set(tags)) < len(tags) and _FLAGS.issuperset(tags):
            problem = f"[{', '.join(tags[:8])}] has a 0 or 1 for each tag. List the tags' names."
            raise CellError(row, problem)
        cells.append("" if length is None else _cell(tags))
    return cells


def as_tags(column: pa.ChunkedArray, unlabeled: Collection[str]) -> TextArray:
    """Return each row's sorted tags, joined by `|`. A cell is a list, or is such a text."""
    if is_list((cells := plain(column)).type):
        unknown = {NOT_AVAILABLE, *map(canonical, unlabeled)}
        return np.array(["" if cell in unknown else cell for cell in _from_lists(cells)], object)
    texts = as_labels(column, unlabeled)
    spelt = {text: text and _cell(text.split(SEPARATOR)) for text in dict.fromkeys(texts)}
    if printed := next(filter(_PRINTED_LIST.fullmatch, spelt), None):
        raise CellError(
            int(np.argmax(texts == printed)),
            f"{quoted(printed)} is a list that was saved as text. Put `|` between the tags, and a "
            "lone `|` for none; or save the table as Parquet or JSON Lines.",
        )
    return np.array([spelt[text] for text in texts], object)


def unguarded_labels(cells: TextArray, task: str, file_format: str) -> TextArray:
    """Return the labels without the apostrophes that keep a spreadsheet from running them.

    Each tag is treated on its own, since sorting may have moved a guarded tag from the front.
    """
    if task != "tags":
        return unguarded(cells, file_format)
    tags = (unguarded(np.array(cell.split(SEPARATOR), object), file_format) for cell in cells)
    return np.array([cell and _cell(own) for cell, own in zip(cells, tags, strict=True)], object)


def as_numbers(
    column: pa.ChunkedArray, unlabeled: Collection[str], notation: Notation
) -> TextArray:
    unknown = as_labels(column, unlabeled) == "" if unlabeled else np.zeros(len(column), bool)
    cells = pa.array(as_strings(column).to_numpy(zero_copy_only=False), pa.string(), mask=unknown)
    try:
        values = parse(cells, notation if is_text(plain(column[:0]).type) else Notation())
    except CellError as error:
        raise CellError(
            error.index,
            f"the label {quoted(cells[error.index].as_py())} is not a number. Correct it or leave "
            "the cell empty; the settings `unlabeled` and `decimal` say how else to read it.",
        ) from None
    if fault := find_unusable(values[:, None]):
        raise CellError(fault[0], fault[2])
    return as_strings(pa.array(values)).to_numpy(zero_copy_only=False)
