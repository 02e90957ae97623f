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

    def beside(self, others: "Links") -> tuple["Links", "Links"]:
        """Return those of these that the others do not overrule, and the others that are new."""
        ours, theirs = (list(zip(*each, strict=True)) for each in (self, others))
        untouched = ~np.isin(self.source, others.source) & ~np.isin(self.target, others.target)
        agreed = set(ours) & set(theirs)
        kept = untouched | np.array([pair in agreed for pair in ours], bool)
        return self.where(kept), others.where(
            np.array([pair not in agreed for pair in theirs], bool)
        )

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
        self.names: list[str] = codebook.names.tolist()
        self._exact = {name: position for position, name in enumerate(self.names)}
        self._loose: dict[str, list[int]] = defaultdict(list)
        self._levels: dict[str, dict[str, int]] = defaultdict(dict)
        for position, name in enumerate(self.names):
            self._loose[fold(name)].append(position)
        first = len(codebook.numbers)
        shares = codebook.frequency[first : first + len(codebook.levels)]
        for level in np.argsort(-shares, kind="stable").tolist():
            column, _, value = codebook.levels[level].partition("=")
            self._levels[fold(codebook.categories[int(column)])][fold(value)] = first + level

    def position(self, name: str) -> int | None:
        loose = self._loose.get(fold(name), [])
        return self._exact.get(name, loose[0] if len(loose) == 1 else None)

    def levels(self, column: str) -> dict[str, int]:
        """Return the position of each level of a categorical column, the commonest first."""
        return self._levels.get(fold(column), {})


def linked(source: Finder, target: Finder, left: str, right: str) -> list[tuple[int, int]]:
    """Two categorical columns link their levels by name; if no name is shared, by how common."""
    ours, theirs = source.position(left), target.position(right)
    if ours is not None and theirs is not None:
        return [(ours, theirs)]
    levels = source.levels(left), target.levels(right)
    named = [
        (position, levels[1][name]) for name, position in levels[0].items() if name in levels[1]
    ]
    return named or list(zip(levels[0].values(), levels[1].values(), strict=False))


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
