"""Infers what kind of data a column holds from a sample. Every cell is checked when it is read."""

from collections.abc import Iterable, Mapping
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from dtl.errors import InputError
from dtl.inputs.columns.cells import is_number, is_text, plain
from dtl.inputs.columns.numbers import Notation, is_filled
from dtl.inputs.columns.units import count_units
from dtl.inputs.columns.vectors import is_vector

Kind = Literal["number", "embedding", "category", "date", "name", "other"]

# Wider than what is read as a number: `12%` or `(3.5)` must be an error, and not a category.
_NUMERIC = (
    r"(?i)^([(<>~+\-−\p{Sc} ]*[.,]?\p{Nd}[\p{Nd}.,'’\pZ]*(e[+-]?\d+)?[)%\-\p{Sc}\pZ]*"
    r"|[+-]?\d+[.,]\d+\pZ?[\pL°/]{1,5}|[+-]?inf(inity)?|true|false)$"
)
_DATE = (
    r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d"
    r"|[0-3]\d[-.][0-3]\d[-.]\d\d|\d\d?\.?[ /-]\pL{3,9}\.?[ /-](\d\d){1,2}|\pL{3,9} \d\d?, \d{4})"
    r"([T ]\d\d?:\d\d.*)?$|^\d\d?:\d\d(:\d\d| ?[AaPp][Mm]$)"
)
_SENTENCE = r"(\S+\s+){3}\S|[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}]{8}"
SAMPLE_ROWS = 5_000
_FEWEST_NAMES = 50
_MOST_PHRASES = 20  # up to this many distinct phrases are categories, as on a form
_MOST_UNITS = 4  # with more distinct suffixes, the cells are likelier codes, as in seat 12F


def kind_of_type(kind: pa.DataType) -> Kind:
    """Return the kind that an Arrow type implies, without looking at any cell."""
    if is_number(kind):
        return "number"
    if is_vector(kind):
        return "embedding"
    if pa.types.is_temporal(kind):
        return "date"
    return "category" if is_text(kind) or pa.types.is_dictionary(kind) else "other"


def kind_of(column: pa.ChunkedArray) -> Kind:
    """Return a column's kind. Text is inspected, since it may spell numbers or dates."""
    if not is_text(column.type):
        return kind_of_type(column.type)
    try:
        column = column.cast(pa.string())  # Impala and Hive store their text as bytes
    except pa.ArrowInvalid:
        return "other"
    return "number" if _are_bare_numbers(column) else _kind_of_words(filled_cells(column))


def _are_bare_numbers(column: pa.ChunkedArray) -> bool:
    try:
        column.cast(pa.float64())
    except pa.ArrowInvalid:
        return False
    return True


def unit_of(column: pa.ChunkedArray) -> str:
    """Return the commonest unit in a column of numbers, or "" where most of them are bare."""
    if not is_text(column.type) or _are_bare_numbers(column.cast(pa.string())):
        return ""
    units = count_units(filled_cells(column))
    return units.most_common(1)[0][0] if units else ""


def are_codes(column: pa.ChunkedArray) -> bool:
    """Return whether a text column holds only whole numbers that recur, as postcodes do."""
    if not is_text(column.type):
        return False
    cells = filled_cells(column)
    return 0 < 2 * len(cells.unique()) <= len(cells) == _count(cells, r"^\d+$")


def holds_sentences(column: pa.ChunkedArray) -> bool:
    """Return whether a column is free text: its cells are varied, and most are long."""
    if not is_text(column.type):
        return False
    cells = filled_cells(column)
    distinct = cells.unique()
    return _are_varied(cells) and 2 * _count(distinct, _SENTENCE) > len(distinct)


def filled_cells(column: pa.ChunkedArray) -> pa.Array:
    cells = pc.utf8_trim_whitespace(plain(column).cast(pa.string()).drop_null())
    return cells.filter(is_filled(cells))


def _are_varied(cells: pa.Array) -> bool:
    return len(cells.unique()) > min(_MOST_PHRASES, len(cells) / 2)


def _are_quantities(cells: pa.Array) -> bool:
    """Return whether the cells are amounts with units.

    A form's few fixed answers in mixed units, such as `2 days` or `1 year`, are not.
    """
    units = count_units(cells)
    if list(units.values()) == [len(cells)]:
        return True
    return 2 * units.total() > len(cells) and len(units) <= _MOST_UNITS and _are_varied(cells)


def _kind_of_words(cells: pa.Array) -> Kind:
    if 2 * _count(cells, _DATE) > len(cells):
        return "date"
    if 2 * _count(cells, _NUMERIC) >= len(cells) or _are_quantities(cells):
        return "number"
    # Measurements, though most cells hold a word of the user's own for "missing".
    if (numbers := _count(distinct := cells.unique(), _NUMERIC)) > 3 * (len(distinct) - numbers):
        return "number"
    if 2 * _count(cells, r"^\[\s*-?\d.*[,\s]") > len(cells):
        return "other"  # an embedding that a CSV export turned into text
    if len(cells) >= _FEWEST_NAMES and len(distinct) > 0.9 * len(cells):
        return "name"
    return "category"


def _text_cells(columns: Iterable[pa.ChunkedArray]) -> pa.ChunkedArray:
    chunks = [c.cast(pa.string()) for each in columns if is_text(each.type) for c in each.chunks]
    return pa.chunked_array(chunks, pa.string())


def evident_mark(columns: Iterable[pa.ChunkedArray]) -> str | None:
    """Return the decimal mark that these columns of numbers show beyond doubt, if any."""
    cells = pc.utf8_trim_whitespace(_text_cells(columns))
    commas, points = (
        _count(cells, rf"\d?[{mark}]\d+([eE][+-]?\d+)?$") - _count(cells, _thousands(mark, "+"))
        for mark in ",."
    )
    if not commas and not points:
        return None
    return "," if commas > points else "."


def find_notation(columns: Mapping[str, pa.ChunkedArray], path: str, semicolons: bool) -> Notation:
    """Return the decimal notation of these columns. Raise if `1,234` leaves it ambiguous."""
    spelt = {name: column for name, column in columns.items() if is_text(column.type)}
    cells = _text_cells(spelt.values())
    if not semicolons and not pc.any(pc.match_substring(cells, ",")).as_py():
        return Notation()
    if mark := evident_mark(spelt.values()):
        return Notation(mark)
    if semicolons and _count(pc.utf8_trim_whitespace(cells), _thousands(",")):
        return Notation(",")
    for name, column in spelt.items():
        cells = filled_cells(column)
        mark = "." if semicolons and _count(cells, r"^-?\d+$") else ","
        if len(unclear := cells.filter(pc.match_substring_regex(cells, _thousands(mark)))):
            raise InputError(
                f"{path}, column {name!r}: in {unclear[0].as_py()!r} the {mark!r} may mark "
                "decimals or thousands. Name the decimal mark: --set decimal=. or --set decimal=,"
            )
    return Notation()


def _thousands(mark: str, repeat: str = "") -> str:
    return rf"^[+-]?[1-9]\d{{0,2}}([{mark}]\d{{3}}){repeat}$"


def _count(cells: pa.Array | pa.ChunkedArray, pattern: str) -> int:
    """Return how many cells match the regular expression."""
    return int(pc.sum(pc.match_substring_regex(cells, pattern)).as_py() or 0)
