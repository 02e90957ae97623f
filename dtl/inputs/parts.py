"""A table as parts that workers read on their own."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, cast

import xxhash

from dtl.numerics.arrays import stack_rows
from dtl.spaces.rows import Rows, Schema

# Raise it when the same file would be read differently, so that no run resumes across the change.
READER_VERSION = 4


class Segment(Protocol):
    """Consecutive rows of one file."""

    def read(self, block_rows: int) -> Iterator[Rows]:
        """Yield the rows in blocks. `block_rows` is a hint, and blocks may have any length."""


@dataclass(frozen=True)
class Part:
    """Consecutive rows of a table. The fingerprint changes whenever they would."""

    segments: tuple[Segment, ...]
    fingerprint: str

    def read(self, block_rows: int) -> Iterator[Rows]:
        """Yield the rows in order, `block_rows` at a time; only the last block is shorter."""
        held: list[Rows] = []
        n_held = 0
        for segment in self.segments:
            for rows in segment.read(block_rows):
                start, n_rows = 0, count_rows(rows)
                while start < n_rows:
                    stop = min(n_rows, start + block_rows - n_held)
                    held.append(rows if stop - start == n_rows else cut(rows, start, stop))
                    n_held += stop - start
                    start = stop
                    if n_held == block_rows:
                        yield join(held)
                        held, n_held = [], 0
        if held:
            yield join(held)


@dataclass(frozen=True)
class Table:
    path: str
    schema: Schema
    parts: tuple[Part, ...]
    files: tuple[str, ...]  # absolute paths or URLs
    estimated_rows: int  # exact if `exact_rows`
    estimated_bytes: int  # in memory, once read
    notes: tuple[str, ...] = ()  # what the user should be told
    columns: tuple[str, ...] = ()  # all that the files have, whether used or not
    id_column: str | None = None
    label_column: str | None = None
    exact_rows: bool = False
    other_names: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by column of `var`
    units: Mapping[str, str] = field(default_factory=dict)  # of the columns whose cells have one

    @property
    def has_ids(self) -> bool:
        return self.id_column is not None

    @property
    def has_labels(self) -> bool:
        return self.label_column is not None

    @property
    def fingerprint(self) -> str:
        return fingerprint([part.fingerprint for part in self.parts])


def fingerprint(*facts: Any) -> str:
    """Return a digest of values whose `repr` is complete, and the same in every process."""
    return xxhash.xxh3_128_hexdigest(repr((READER_VERSION, facts)).encode())


def count_rows(rows: Rows) -> int:
    return next((int(values.shape[0]) for values in _arrays(rows).values()), 0)


def cut(rows: Rows, start: int, stop: int) -> Rows:
    return cast(Rows, {key: values[start:stop] for key, values in _arrays(rows).items()})


def group_by_size(sizes: Iterable[int], most: int) -> list[range]:
    """Gather consecutive items into groups of at most `most` bytes, or of one larger item."""
    groups: list[range] = []
    total = 0
    for position, size in enumerate(sizes):
        if groups and total + size <= most:
            groups[-1] = range(groups[-1].start, position + 1)
            total += size
        else:
            groups.append(range(position, position + 1))
            total = size
    return groups


def join(blocks: Sequence[Rows]) -> Rows:
    if len(blocks) == 1:
        return blocks[0]
    return cast(Rows, {key: stack_rows([_arrays(b)[key] for b in blocks]) for key in blocks[0]})


def _arrays(rows: Rows) -> dict[str, Any]:
    return cast(dict[str, Any], rows)
