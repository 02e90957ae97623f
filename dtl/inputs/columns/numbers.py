"""Columns of any type as numbers."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from dtl.inputs.columns.cells import (
    CellError,
    as_strings,
    first_true,
    in_column,
    is_list,
    is_number,
    is_text,
    plain,
)
from dtl.inputs.columns.names import quoted
from dtl.inputs.columns.vectors import check_lengths, from_spark, is_spark_vector, stays_sparse
from dtl.numerics.arrays import FloatArray, Matrix
from dtl.settings.limits import MAX_MAGNITUDE

MISSING = ("", "NA", "N/A", "#N/A", "<NA>", "NaN", "NULL", "None", r"\N", "?")
_MISSING = sorted({case for word in MISSING for case in (word, word.lower())})
_NUMBER = r"^[+-]?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?|inf|infinity|nan)$"
_SPACES = " \u00a0\u202f'’"


@dataclass(frozen=True)
class Notation:
    """How a table spells its numbers."""

    decimal: str = "."
    stated: bool = False  # by the user; only then is 1,234 or 1.234 taken for thousands


def fits_float32(kind: pa.DataType) -> bool:
    if is_list(kind) or isinstance(kind, pa.FixedShapeTensorType):
        return fits_float32(kind.value_type)
    if pa.types.is_null(kind) or kind == pa.float32():
        return True
    return is_number(kind) and kind.bit_width <= 16


def is_filled(strings: pa.Array) -> pa.Array:
    word = pc.utf8_lower(pc.utf8_trim_whitespace(strings))
    return pc.invert(_is_missing(word))


def as_matrix(
    batch: pa.Table, columns: Sequence[tuple[str, int | None]], dtype: str, notation: Notation
) -> Matrix:
    """Return shape (n_rows, total width); each column comes with its lists' length, or None."""
    by_name = dict(zip(batch.column_names, batch.columns, strict=True))
    blocks: list[Matrix] = []
    # Neighbours of one type are converted in one call: a wide table would spend its time on calls.
    for (kind, width), run in groupby(columns, lambda c: (by_name[c[0]].type, c[1])):
        cells = {name: by_name[name] for name, _ in run}
        if width is None and kind == pa.string():
            blocks.append(_parse_together(cells, notation))
        elif width is None and (pa.types.is_integer(kind) or kind in (pa.float32(), pa.float64())):
            (typed,) = pa.table(cells).combine_chunks().to_batches()
            blocks.append(typed.to_tensor(null_to_nan=True).to_numpy())
        else:
            blocks += [_one_column(name, cells[name], width, notation) for name in cells]
    if any(map(sp.issparse, blocks)):
        return sp.hstack([sp.csr_array(block) for block in blocks], "csr", dtype)
    if len(blocks) == 1:
        return np.require(blocks[0], dtype, ["C", "W"])
    shape = batch.num_rows, sum(block.shape[1] for block in blocks)
    return np.concatenate(blocks, axis=1, out=np.empty(shape, dtype))


def _parse_together(columns: Mapping[str, pa.ChunkedArray], notation: Notation) -> FloatArray:
    cells = pa.concat_arrays([chunk for column in columns.values() for chunk in column.chunks])
    try:
        return parse(cells, notation).reshape(len(columns), -1).T
    except CellError as error:
        position, index = divmod(error.index, len(cells) // len(columns))
        raise CellError(index, error.problem, list(columns)[position]) from None


def _one_column(
    name: str, column: pa.ChunkedArray, width: int | None, notation: Notation
) -> Matrix:
    with in_column(name):
        if width is None:
            return _numbers(column, notation)[:, None]
        return _embedding(plain(column), width, notation)


def find_unusable(numbers: Matrix) -> tuple[int, int, str] | None:
    """Return the row, the column and the fault of the first infinite or enormous value."""
    values = numbers.ravel() if isinstance(numbers, np.ndarray) else numbers.data
    if max(np.fmax.reduce(values, initial=0), -np.fmin.reduce(values, initial=0)) <= MAX_MAGNITUDE:
        return None
    at = int(np.argmax(np.abs(values) > MAX_MAGNITUDE))
    if isinstance(numbers, np.ndarray):
        row, column = divmod(at, numbers.shape[1])
    else:
        row, column = int(np.searchsorted(numbers.indptr, at, "right")) - 1, numbers.indices[at]
    fault = "infinite" if np.isinf(values[at]) else f"past the limit of {MAX_MAGNITUDE:g}"
    return row, column, f"the value {values[at]:g} is {fault}. Correct it, or leave the cell empty."


def parse(cells: pa.Array, notation: Notation) -> FloatArray:
    """Read text as numbers, NaN where missing; anything else is a CellError."""
    if pc.any(missing := _is_missing(cells)).as_py():
        cells = pc.if_else(missing, None, cells)
    try:
        return _cast(cells if notation.decimal == "." else _swap_marks(cells))
    except pa.ArrowInvalid:
        pass
    tidy = _tidy(cells, notation)
    if (index := first_true(pc.invert(pc.match_substring_regex(tidy, _NUMBER)))) is not None:
        cell = cells[index].as_py()
        mend = "Correct it, or if it means not measured, name it in the `missing` setting"
        if re.fullmatch(r"[+-]?[0-9]+([.,][0-9]+)+", cell.strip()):
            mend = "Name the file's decimal mark, '.' or ',', with the `decimal` setting"
        raise CellError(
            index,
            f"{quoted(cell)} is not a number, in a column of numbers. {mend}; "
            "or name the column in the `categorical` or `ignore` setting.",
        )
    return _cast(tidy)


def _is_missing(cells: pa.Array) -> pa.Array:
    return pc.is_in(cells, pa.array(_MISSING))


def _tidy(cells: pa.Array, notation: Notation) -> pa.Array:
    """Respell what can mean only one number: spaces, thousands, true and false."""
    tidy = pc.utf8_lower(pc.utf8_trim_whitespace(cells))
    tidy = pc.if_else(_is_missing(tidy), None, tidy)
    tidy = pc.replace_substring(tidy, "−", "-")
    for word, digit in (("true", "1"), ("false", "0")):
        tidy = pc.if_else(pc.equal(tidy, word), pa.scalar(digit, tidy.type), tidy)
    if notation.decimal == ",":
        tidy = _swap_marks(tidy)
    group = f"[,{_SPACES}]"
    grouped = pc.match_substring_regex(
        tidy, rf"^[+-]?[1-9][0-9]{{0,2}}({group}[0-9]{{3}})+(\.[0-9]*)?$"
    )
    if not notation.stated:
        grouped = pc.and_not(grouped, pc.match_substring_regex(tidy, r"^[+-]?[0-9]+,[0-9]+$"))
    return pc.if_else(grouped, pc.replace_substring_regex(tidy, group, ""), tidy)


def _swap_marks(cells: pa.Array) -> pa.Array:
    """Swap points and commas in one pass over the bytes, where no other character holds theirs."""
    *index, content = cells.buffers()
    swapped = bytes(content or b"").translate(bytes.maketrans(b".,", b",."))
    buffers = [*index, pa.py_buffer(swapped)]
    return pa.Array.from_buffers(cells.type, len(cells), buffers, offset=cells.offset)


def _cast(cells: pa.Array | pa.ChunkedArray) -> FloatArray:
    return cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def _numbers(column: pa.Array | pa.ChunkedArray, notation: Notation) -> FloatArray:
    if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
        return column.to_numpy(zero_copy_only=False)
    column = plain(column)
    if is_text(column.type):
        return parse(as_strings(column).cast(pa.string()), notation)
    if pa.types.is_decimal(column.type):
        return _cast(column.cast(pa.string()))  # the direct cast does not round to nearest
    if is_number(column.type):
        return _cast(column)
    index = first_true(column.is_valid()) or 0
    raise CellError(
        index,
        f"{quoted(column[index].as_py())} is not a number. "
        "Correct it, or name the column in the `ignore` setting.",
    )


def _embedding(cells: pa.Array, width: int, notation: Notation) -> Matrix:
    if stays_sparse(cells.type, width):
        check_lengths(cells, width)
        return from_spark(cells, width)
    if cells.null_count == len(cells):
        return np.full((len(cells), width), np.nan)
    filled = check_lengths(cells, width)
    if is_spark_vector(cells.type):
        values = from_spark(cells, width)[filled].toarray()
    else:
        try:
            values = _numbers(cells.flatten(), notation).reshape(-1, width)
        except CellError as error:
            raise CellError(int(filled[error.index // width]), error.problem) from None
    if len(filled) == len(cells):
        return values
    padded = np.full((len(cells), width), np.nan)
    padded[filled] = values
    return padded
