"""Raw rows, as every reader hands them over."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import TypedDict

from dtl.numerics.arrays import FloatArray, Matrix, TextArray


@dataclass(frozen=True)
class Schema:
    """The names of a table's feature columns, in the order that `Rows` holds them."""

    numbers: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    text: str | None = None
    more_text: tuple[str, ...] = ()  # columns that follow `text`, and are read as part of it

    @property
    def texts(self) -> tuple[str, ...]:
        return () if self.text is None else (self.text, *self.more_text)

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.numbers, *self.categories, *self.texts)

    def without(self, names: Collection[str]) -> "Schema":
        numbers, categories = (
            tuple(name for name in own if name not in names)
            for own in (self.numbers, self.categories)
        )
        return replace(self, numbers=numbers, categories=categories)


class Rows(TypedDict, total=False):
    """Consecutive rows of a table. A key is absent where the table has no such column.

    Text arrays hold `str` alone, and an empty cell is "".
    """

    ids: TextArray
    labels: TextArray
    keys: TextArray  # the column that both tables share, where rows are paired on one
    groups: TextArray
    batches: TextArray
    times: FloatArray  # NaN where a row has none
    numbers: Matrix  # float32 or float64, (n_rows, len(schema.numbers)); a missing cell is NaN
    categories: TextArray  # (n_rows, len(schema.categories))
    text: TextArray
