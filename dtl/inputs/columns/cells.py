"""Columns of any type as ids, labels, categories or text."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtl.inputs.columns.names import quoted
from dtl.numerics.arrays import TextArray
from dtl.settings.limits import MAX_CELL_BYTES

# 1.0, +1 and NumPy's 1.000e+00, but not 01 or 1e5, which may be codes, nor 1,000.
_WHOLE = re.compile(
    r"[+-]?(0|[1-9][0-9]*)(\.0+|,00?)?|[+-]?[0-9]\.[0-9]+[eE][+-][0-9]{2}",
)
NOT_AVAILABLE = "#N/A"  # what a spreadsheet's lookup gives where it finds no label


class CellError(Exception):
    """A fault in one cell of a batch. A caller adds the file and the column to the message."""

    def __init__(self, index: int, problem: str, column: str = "") -> None:
        super().__init__(index, problem, column)
        self.index, self.problem, self.column = index, problem, column


@contextmanager
def in_column(name: str) -> Iterator[None]:
    """Give this column's name to a CellError raised within."""
    try:
        yield
    except CellError as error:
        raise CellError(error.index, error.problem, name) from None


def is_text(kind: pa.DataType) -> bool:
    strings = pa.string(), pa.large_string(), pa.string_view()
    return kind in (*strings, pa.binary(), pa.large_binary())


def is_number(kind: pa.DataType) -> bool:
    checks = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean)
    return pa.types.is_null(kind) or any(check(kind) for check in checks)


def is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def plain(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Return one array, with no dictionary, and with lists for tensors."""
    if isinstance(column.type, pa.FixedShapeTensorType):
        column = column.cast(column.type.storage_type)
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def first_true(mask: pa.Array | pa.ChunkedArray) -> int | None:
    index = pc.index(mask, True).as_py()
    return None if index < 0 else int(index)


def as_strings(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Spell each cell as a CSV would hold it: a missing one is "", and 7.0 is "7"."""
    column = plain(column)
    if is_list(column.type):
        column = _only_items(column)
    if pa.types.is_floating(column.type):
        column = _spell_floats(column)
    elif pa.types.is_boolean(column.type):
        column = pc.if_else(column, "True", "False")
    elif isinstance(column.type, pa.UuidType):
        column = pa.array([value and str(value) for value in column.to_pylist()], pa.string())
    try:
        strings = column.cast(pa.large_string()).fill_null("")
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        problem = f"it holds {column.type}, where text is needed. Store it as text."
        raise CellError(first_true(column.is_valid()) or 0, problem) from None
    if (index := first_true(pc.greater(pc.binary_length(strings), MAX_CELL_BYTES))) is not None:
        raise CellError(index, f"the cell is over the limit of {MAX_CELL_BYTES:,} bytes. Cut it.")
    return strings


def as_text(column: pa.ChunkedArray) -> TextArray:
    return as_strings(column).to_numpy(zero_copy_only=False)


def as_ids(column: pa.ChunkedArray) -> TextArray:
    if pa.types.is_floating(column.type):
        exact = 2.0 ** (np.finfo(column.type.to_pandas_dtype()).nmant + 1)
        index = first_true(pc.greater(pc.abs(column.cast(pa.float64())), exact))
        if index is not None:
            raise CellError(
                index,
                f"the id {column[index].as_py()} is a floating-point number too large to keep "
                "its last digits. Export the ids as text or integers.",
            )
    return pc.utf8_trim_whitespace(_as_names(column)).to_numpy(zero_copy_only=False)


def as_categories(column: pa.ChunkedArray) -> TextArray:
    return _respell(as_strings(column), canonical)


def as_labels(column: pa.ChunkedArray, unlabeled: Collection[str]) -> TextArray:
    unknown = {NOT_AVAILABLE, *map(canonical, unlabeled)}
    names = _as_names(column)
    return _respell(names, lambda cell: "" if (name := canonical(cell)) in unknown else name)


def is_rounded(cell: str) -> bool:
    """Whether a whole number has lost its last digits, as a spreadsheet's `1.2E+11` has."""
    found = re.fullmatch(r"[+-]?[0-9](?:[.,]([0-9]+))?[eE]\+([0-9]{2})", cell)
    return found is not None and int(found[2]) > len(found[1] or "")


def canonical(cell: str) -> str:
    """Return one spelling for a class or category: trimmed, composed, and `1` for `1.0`."""
    if cell.isascii() and cell.isalnum():  # most ids, of which there are millions
        return cell
    cell = unicodedata.normalize("NFC", cell).strip()
    if len(cell) < 40 and _WHOLE.fullmatch(cell) and not is_rounded(cell):
        number = Decimal(cell.replace(",", "."))
        if number == int(number):
            return str(int(number))
    return cell


def _as_names(column: pa.ChunkedArray) -> pa.Array:
    """Return ids or labels as text, with whole decimals spelt as integers.

    A database exports its integers as decimals, which Arrow spells 7.0000000000 and 0E-10.
    """
    column = plain(column)
    if not pa.types.is_decimal(column.type):
        return as_strings(column)
    return pc.replace_substring_regex(as_strings(column), r"^(-?\d+)\.0+$|^(0)E-\d+$", r"\1\2")


def _respell(strings: pa.Array, spell: Callable[[str], str]) -> TextArray:
    coded = strings.dictionary_encode()
    distinct = np.array([spell(cell) for cell in coded.dictionary.to_pylist()], dtype=object)
    return distinct[coded.indices.to_numpy()]


def _only_items(lists: pa.Array) -> pa.Array:
    """Return each list's only item, or null if it is empty. Raise if a list has several."""
    lengths = pc.list_value_length(lists).fill_null(0)
    if (index := first_true(pc.greater(lengths, 1))) is not None:
        raise CellError(
            index,
            f"the cell holds several values, {quoted(lists[index].as_py())}. "
            "A row has one id, one class and one text: keep one. For tags, give --task tags.",
        )
    filled = lengths.to_numpy()
    return plain(lists.flatten()).take(pa.array(filled.cumsum() - 1, mask=filled == 0))


def _spell_floats(column: pa.Array) -> pa.Array:
    values = column.to_numpy(zero_copy_only=False).astype(np.float64)
    whole = (np.abs(values) < 2.0**63) & (values == np.rint(values))
    integers = pa.array(np.where(whole, values, 0).astype(np.int64)).cast(pa.string())
    spelt = pc.if_else(pa.array(whole), integers, column.cast(pa.string()))
    return pc.if_else(pa.array(np.isnan(values)), "", spelt)
