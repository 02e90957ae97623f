"""Rows of a stored matrix as `Rows`."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from dtl.errors import InputError
from dtl.inputs.columns.cells import as_categories
from dtl.inputs.columns.missing import without_codes
from dtl.inputs.columns.numbers import find_unusable
from dtl.inputs.matrices.stored import Slab
from dtl.inputs.parts import cut
from dtl.numerics.arrays import IntArray, dense
from dtl.spaces.rows import Rows


@dataclass(frozen=True)
class Selection:
    """Which of a matrix's columns are features, by position."""

    numbers: IntArray | None  # None for all, in order
    categories: tuple[int, ...]
    width: int  # a sparse matrix may end before its last columns, which are then zero
    dtype: str
    names: tuple[str, ...] | None = field(repr=False)  # None where they are only numbered
    first_index: int
    missing: tuple[str, ...]


@dataclass(frozen=True)
class MatrixRows:
    slab: Slab
    selection: Selection
    annotations: Rows

    def read(self, block_rows: int) -> Iterator[Rows]:
        done = 0
        for loaded in self.slab.load():
            matrix = self._by_rows(loaded) if sp.issparse(loaded) else loaded
            for start in range(0, matrix.shape[0], block_rows):
                block = matrix[start : start + block_rows]
                yield without_codes(self._convert(block, done), self.selection.missing)
                done += block.shape[0]

    def _by_rows(self, loaded: Any) -> Any:
        with self.slab.file.reading():
            # Compiled code trusts the indexes, so a damaged file must stop here.
            if hasattr(loaded, "check_format"):
                loaded.check_format()
        matrix = sp.csr_array(loaded, dtype=self.selection.dtype)
        matrix.resize(matrix.shape[0], self.selection.width)
        return matrix

    def _convert(self, block: Any, done: int) -> Rows:
        chosen = self.selection
        rows = cut(self.annotations, done, done + block.shape[0])
        if chosen.categories:
            codes = dense(block[:, list(chosen.categories)]).T.astype(float)
            rows["categories"] = np.stack([as_categories(pa.array(c)) for c in codes], axis=1)
        numbers = block if chosen.numbers is None else block[:, chosen.numbers]
        if not numbers.shape[1]:
            return rows
        if sp.issparse(numbers):
            numbers.sum_duplicates()
            numbers.eliminate_zeros()
        else:
            numbers = np.array(numbers, chosen.dtype, order="C")
        if fault := find_unusable(numbers):
            row, column, problem = fault
            column = column if chosen.numbers is None else chosen.numbers[column]
            name = chosen.names[column] if chosen.names else str(column + chosen.first_index)
            raise InputError(
                f"{self.slab.file.name}, row {self.slab.start + done + row + 1}, "
                f"column {name!r}: {problem}"
            )
        rows["numbers"] = numbers
        return rows
