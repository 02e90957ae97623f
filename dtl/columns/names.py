"""Which columns, and levels of categories, are linked by their names or by a dictionary."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dtl.constants import STRICT
from dtl.inputs.columns.names import fold
from dtl.numerics.arrays import IntArray
from dtl.spaces.codebook import Codebook

Pair = tuple[int, int]  # of positions, the source's first
Named = Mapping[str, int]  # the position that goes with each name
NO, YES = {"0", "f", "false", "n", "no"}, {"1", "t", "true", "y", "yes"}


class Links(NamedTuple):
    """The source's feature `source[i]` is linked to the target's feature `target[i]`."""

    source: IntArray
    target: IntArray

    @classmethod
    def of(cls, pairs: Sequence[Pair]) -> "Links":
        return cls(*np.array(sorted(set(pairs)), np.int64).reshape(-1, 2).T)

    @property
    def pairs(self) -> list[Pair]:
        return list(zip(self.source.tolist(), self.target.tolist(), strict=True))

    def where(self, kept: np.ndarray) -> "Links":
        """Return the links that a mask, or an array of positions, selects."""
        return Links(self.source[kept], self.target[kept])


def _without_marks(name: str) -> str:
    """Return the name with `_` for any punctuation between its words. The sign of `CD4+` stays."""
    return re.sub(r"(?:[_.,()\[\]]|(?<=\w)[-/=](?=\w))+", "_", fold(name)).strip("_")


def _as_in_r(name: str) -> str:
    """Return the name as R's `make.names` writes it: `2 h (%)` becomes `X2.h....`."""
    return re.sub(r"\W", ".", name if name[:1].isalpha() else f"X{name}")


def _spelt(names: Named, spell: Callable[[str], str]) -> dict[str, int]:
    """Return the positions, keyed by `spell(name)`. Names that become the same are left out."""
    spellings = list(map(spell, names))
    times = Counter(spellings)
    return {key: at for key, at in zip(spellings, names.values(), strict=True) if times[key] == 1}


def _untaken(ours: Named, theirs: Named, pairs: Sequence[Pair]) -> tuple[Named, Named]:
    """Return the names on each side that are in none of the pairs."""
    left, right = {a for a, _ in pairs}, {b for _, b in pairs}
    return (
        {name: at for name, at in ours.items() if at not in left},
        {name: at for name, at in theirs.items() if at not in right},
    )


def same_names(ours: Named, theirs: Named) -> list[Pair]:
    """Return the positions whose names are the same, trying the strictest spelling first."""
    pairs: list[Pair] = []
    alike = [(spell, spell) for spell in (str, fold, _without_marks)]
    for spell_ours, spell_theirs in (*alike, (_as_in_r, str), (str, _as_in_r)):
        ours, theirs = _untaken(ours, theirs, pairs)
        left, right = _spelt(ours, spell_ours), _spelt(theirs, spell_theirs)
        pairs += [(at, right[name]) for name, at in left.items() if name in right]
    return pairs


class Finder:
    """Finds a table's features by their exact names, or else ignoring case and spaces.

    A sparse table may have millions of names, so they are indexed only when one is looked up.
    """

    def __init__(self, codebook: Codebook) -> None:
        self.codebook, self.names = codebook, codebook.names
        self._levels: dict[str, dict[str, int]] = defaultdict(dict)
        first = len(codebook.numbers)
        shares = codebook.frequency[first : first + len(codebook.levels) - len(codebook.gaps)]
        for level in np.argsort(-shares, kind="stable").tolist():
            column, _, value = codebook.levels[level].partition("=")
            self._levels[fold(codebook.categories[int(column)])][fold(value)] = first + level

    @cached_property
    def _exact(self) -> Named:
        return {name: at for at, name in enumerate(self.names)}

    @cached_property
    def _loose(self) -> Named:
        return _spelt(self._exact, fold)

    def position(self, name: str) -> int | None:
        """Return the position of a column of numbers, a word, or a level such as `ward=east`."""
        if name in self._exact:
            return self._exact[name]
        column, _, value = name.partition("=")
        return self._loose.get(fold(name), self.levels(column).get(fold(value)))

    def levels(self, column: str) -> Named:
        """Return the position of each level of a categorical column, the commonest first."""
        return self._levels.get(fold(column), {})

    def codes(self, column: str) -> Named:
        """Return a column's levels. A column of zeros and ones counts as the one level `1`."""
        if (at := self.position(column)) is None:
            return self.levels(column)
        book = self.codebook  # only zeros and ones have this variance
        is_flag = np.isclose(book.deviation[at] ** 2, book.frequency[at] * (1 - book.mean[at]))
        return {"1": at} if is_flag else {}


def _as_truth_values(codes: Named) -> Named:
    """Return the codes with words for no and yes renamed "0" and "1", if both kinds occur."""
    if not (NO & codes.keys() and YES & codes.keys()):
        return codes
    return {"0" if code in NO else "1" if code in YES else code: at for code, at in codes.items()}


def _abbreviations(ours: Named, theirs: Named) -> list[Pair]:
    """Return pairs such as `male` and `m`, if they give each level of one side one counterpart."""
    pairs = [
        (ours[a], theirs[b])
        for a in ours
        for b in theirs
        if (a.startswith(b) or b.startswith(a)) and min(a, b).isalpha()
    ]
    one_to_one = len({a for a, _ in pairs}) == len({b for _, b in pairs}) == len(pairs)
    return pairs if one_to_one and len(pairs) == min(len(ours), len(theirs)) > 1 else []


def _same_levels(ours: Named, theirs: Named) -> list[Pair]:
    """Return the pairs of levels that clearly match: by name, as yes and no, or abbreviated."""
    if all(code in NO | YES or not code.isdigit() for code in (*ours, *theirs)):
        ours, theirs = _as_truth_values(ours), _as_truth_values(theirs)
    pairs = same_names(ours, theirs)
    return pairs + _abbreviations(*_untaken(ours, theirs, pairs))


def _clearly_ordered(finder: Finder, levels: Named) -> bool:
    """Return whether each level is significantly commoner than the next, by the sign test."""
    counts = finder.codebook.frequency[list(levels.values())] * finder.codebook.n_rows
    return bool((-np.diff(counts) > STRICT * np.sqrt(counts[:-1] + counts[1:])).all())


def linked(source: Finder, target: Finder, left: str, right: str) -> list[Pair]:
    """Return the pairs of features that one entry of a dictionary links.

    If two columns' levels do not match by name, they are paired in order of frequency, provided
    that this order is clear in both tables.
    """
    a, b = source.position(left), target.position(right)
    if a is not None and b is not None:
        return [(a, b)]
    if pairs := _same_levels(source.codes(left), target.codes(right)):
        return pairs
    ours, theirs = source.levels(left), target.levels(right)
    clear = _clearly_ordered(source, ours) and _clearly_ordered(target, theirs)
    return list(zip(ours.values(), theirs.values(), strict=False)) if clear else []


def column_names(codebook: Codebook) -> list[str]:
    """Return the columns of numbers and categories, in the order of `Codebook.owners`."""
    return [*codebook.numbers, *codebook.categories]


def _varying(finder: Finder) -> Named:
    """Return the positions of the numbers and levels that vary. Another bridge links words."""
    book = finder.codebook
    positions = np.flatnonzero(book.varying[: len(book.owners) - len(book.gaps)])
    return dict(zip(finder.names[positions], positions.tolist(), strict=True))


def namesakes(source: Codebook, target: Codebook) -> list[Pair]:
    """Return the pairs of columns that have the same name, as positions in `column_names`."""
    ours, theirs = ({n: at for at, n in enumerate(column_names(each))} for each in (source, target))
    return same_names(ours, theirs)


def find_links(
    source: Codebook, target: Codebook, entries: Sequence[tuple[str, str]], by_name: bool
) -> tuple[Links, int]:
    """Return the links, and the number of dictionary `entries` that gave one.

    With `by_name`, features of the same name are linked too, unless an entry links them otherwise.
    """
    if not (entries or by_name):
        return Links.of([]), 0
    ours, theirs = Finder(source), Finder(target)
    given = [linked(ours, theirs, *entry) for entry in entries]
    pairs = [pair for each in given for pair in each]
    if by_name:
        pairs += same_names(*_untaken(_varying(ours), _varying(theirs), pairs))
    if by_name and len(source.categories) + len(target.categories):
        left, right = column_names(source), column_names(target)
        taken = {a for a, _ in pairs}, {b for _, b in pairs}
        for i, j in namesakes(source, target):
            if ours.levels(left[i]) or theirs.levels(right[j]):
                recoded = _same_levels(ours.codes(left[i]), theirs.codes(right[j]))
                pairs += [(a, b) for a, b in recoded if a not in taken[0] and b not in taken[1]]
    gaps = [
        (source.gaps[a], target.gaps[b]) for a, b in pairs if a in source.gaps and b in target.gaps
    ]
    links = Links.of(pairs + gaps)
    usable = [
        book.varying[own] & (own < len(book.owners))
        for book, own in zip((source, target), links, strict=True)
    ]
    return links.where(usable[0] & usable[1]), sum(map(bool, given))
