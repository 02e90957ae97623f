"""Which columns, and levels of categories, are linked by their names or by a dictionary."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dtl.inputs.columns.names import fold
from dtl.numerics.arrays import IntArray
from dtl.spaces.codebook import Codebook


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


class Finder:
    """Finds a table's features by name: as it is spelt, or else whatever its case and spaces.

    A sparse table may have millions of names, so they are indexed only when one is looked up.
    """

    def __init__(self, codebook: Codebook, only_varying: bool = False) -> None:
        self.names = codebook.names
        self._among = (
            np.flatnonzero(codebook.varying) if only_varying else np.arange(len(self.names))
        )
        self._levels: dict[str, dict[str, int]] = defaultdict(dict)
        first = len(codebook.numbers)
        shares = codebook.frequency[first : first + len(codebook.levels)]
        for level in np.argsort(-shares, kind="stable").tolist():
            column, _, value = codebook.levels[level].partition("=")
            self._levels[fold(codebook.categories[int(column)])][fold(value)] = first + level

    @cached_property
    def exact(self) -> dict[str, int]:
        return dict(zip(self.names[self._among], self._among.tolist(), strict=True))

    @cached_property
    def _loose(self) -> dict[str, int | None]:
        """A spelling that fits several features names none."""
        loose: dict[str, int | None] = {}
        for name, position in zip(self.names[self._among], self._among.tolist(), strict=True):
            folded = fold(name)
            loose[folded] = None if folded in loose else position
        return loose

    def position(self, name: str) -> int | None:
        return self.exact[name] if name in self.exact else self._loose.get(fold(name))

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


def _same_names(source: Codebook, target: Codebook) -> Iterator[tuple[int, int]]:
    """A constant column links nothing, and most columns of a wide sparse table are empty."""
    ours, theirs = (Finder(each, only_varying=True) for each in (source, target))
    for name, left in ours.exact.items():
        if (right := theirs.position(name)) is not None:
            yield left, right


def find_links(
    source: Codebook, target: Codebook, entries: Sequence[tuple[str, str]], by_name: bool
) -> tuple[Links, int]:
    """Return the links, and how many entries gave one. An entry overrides a shared name."""
    ours, theirs = Finder(source), Finder(target)
    given = [linked(ours, theirs, *entry) for entry in entries]
    pairs = [pair for each in given for pair in each]
    taken = {left for left, _ in pairs}, {right for _, right in pairs}
    for left, right in _same_names(source, target) if by_name else ():
        if left not in taken[0] and right not in taken[1]:
            pairs.append((left, right))
    return Links.of(pairs), sum(map(bool, given))
