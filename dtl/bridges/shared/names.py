"""Which columns, and levels of categories, are linked by their names or by a dictionary."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dtl.inputs.names import fold
from dtl.numerics.arrays import IntArray
from dtl.spaces.codebook import Codebook

FEW_STEMS = 0.2  # of the names, once their numbers are taken out


class Links(NamedTuple):
    source: IntArray
    target: IntArray

    def where(self, kept: np.ndarray) -> "Links":
        return Links(self.source[kept], self.target[kept])

    @classmethod
    def of(cls, pairs: Sequence[tuple[int, int]]) -> "Links":
        return cls(*np.array(sorted(set(pairs)), np.int64).reshape(-1, 2).T)


def owners(codebook: Codebook) -> IntArray:
    """Return the column of the table that each number and level comes from."""
    categories = [int(level.partition("=")[0]) for level in codebook.levels]
    return np.r_[np.arange(n := len(codebook.numbers)), n + np.array(categories, np.int64)]


class Finder:
    """Finds a table's features by name: as it is spelt, or else whatever its case and spaces."""

    def __init__(self, codebook: Codebook) -> None:
        self.names = codebook.names[: len(codebook.numbers) + len(codebook.levels)].tolist()
        self._exact = {name: position for position, name in enumerate(self.names)}
        self._loose = defaultdict(list)
        self._levels: dict[str, list[str]] = defaultdict(list)
        for position, name in enumerate(self.names):
            self._loose[fold(name)].append(position)
        for level in codebook.levels:
            column, _, value = level.partition("=")
            self._levels[fold(codebook.categories[int(column)])].append(value)

    def position(self, name: str) -> int | None:
        loose = self._loose.get(fold(name), [])
        return self._exact.get(name, loose[0] if len(loose) == 1 else None)

    def levels(self, column: str) -> list[str]:
        return self._levels.get(fold(column), [])


def linked(source: Finder, target: Finder, left: str, right: str) -> list[tuple[int, int]]:
    """Two categorical columns link those of their levels that have one name."""
    names = [
        (left, right),
        *((f"{left}={each}", f"{right}={each}") for each in source.levels(left)),
    ]
    found = [(source.position(ours), target.position(theirs)) for ours, theirs in names]
    return [(ours, theirs) for ours, theirs in found if ours is not None and theirs is not None]


def find_links(
    source: Codebook, target: Codebook, entries: Sequence[tuple[str, str]], by_name: bool
) -> tuple[Links, int]:
    """Return the links, and how many entries gave one. An entry overrides a shared name."""
    ours, theirs = Finder(source), Finder(target)
    given = [linked(ours, theirs, *entry) for entry in entries]
    pairs = [pair for each in given for pair in each]
    taken = {left for left, _ in pairs}, {right for _, right in pairs}
    for left, name in enumerate(ours.names if by_name else ()):
        if (
            (right := theirs.position(name)) is not None
            and left not in taken[0]
            and right not in taken[1]
        ):
            pairs.append((left, right))
    return Links.of(pairs), sum(map(bool, given))


def are_numbered(names: Sequence[str]) -> bool:
    """Whether the names only count the columns, as x0, x1, x2 do, and so coincide by accident."""
    stems = {re.sub(r"\d+", "", name) for name in names}
    return all(re.search(r"\d", name) for name in names) and len(stems) <= max(
        1, FEW_STEMS * len(names)
    )
