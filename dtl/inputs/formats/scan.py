"""What each reader of a table with named columns hands over."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import pyarrow as pa

from dtl.inputs.files import File
from dtl.numerics.arrays import IntArray

PART_BYTES = 64 << 20


class Piece(Protocol):
    """Consecutive rows of one file, which a worker can read without the others."""

    @property
    def size(self) -> int:
        """About how many bytes it holds."""

    def batches(self, columns: Sequence[str], n_rows: int) -> Iterator[tuple[pa.Table, IntArray]]:
        """Yield rows with at least these columns, and their numbers; `n_rows` is only a wish."""

    def place(self, number: int) -> str:
        """Name the file and the row of this number, as a user counts. It may read the file."""


@dataclass(frozen=True)
class Scan:
    file: File
    types: dict[str, pa.DataType]  # by column, in the file's order
    pieces: Sequence[Piece]
    n_rows: int  # exact where the format knows
    notes: tuple[str, ...] = ()
    semicolons: bool = False  # a sign of a locale that writes decimal commas
