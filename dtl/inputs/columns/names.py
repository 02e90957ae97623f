"""Column names as people type them."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from statistics import median
from typing import Any

from dtl.errors import InputError, LackingColumns

_UNNAMED = re.compile(r"Unnamed: \d+(\.\d+)*|__index_level_\d+__|__null_dask_index__")


def fold(name: str) -> str:
    """Return what a name's spellings share: `Source ID` is `source_id`, and `1100.0` is `1100`."""
    name = unicodedata.normalize("NFC", name).strip().casefold()
    if name.endswith("0") and re.fullmatch(r"-?[0-9]+\.[0-9]+", name):
        return name.rstrip("0").removesuffix(".")
    return re.sub(r"[\s_]+", "_", name.removeprefix("# "))  # NumPy's mark of a header


def is_unnamed(name: str) -> bool:
    return _UNNAMED.fullmatch(name) is not None


def are_numbered(names: Sequence[str]) -> bool:
    """Whether the names only count the columns, as x0, x1, x2 do, and so coincide by accident.

    A wavelength or a gene's id is a name: its number lies far beyond the count of the columns. So
    are s01_rise and s01_fall, which differ in more than their numbers.
    """
    numbers = [re.search(r"\d{1,18}", name) for name in names]
    stems = {re.sub(r"\d+", "", name) for name in names}
    if not names or not all(numbers) or len(stems) > 1:
        return False
    return median(int(each[0]) for each in numbers if each) <= 2 * len(names)


def clean_names(header: Sequence[str], path: str) -> tuple[str, ...]:
    """Trim a header, name its empty cells as pandas does, and refuse a repeated name."""
    names = [unicodedata.normalize("NFC", name).strip() for name in header]
    taken = set(names)
    for position, name in enumerate(names):
        if not name:
            name = f"Unnamed: {position}"
            while name in taken:
                name += ".1"
            names[position] = name
    if len(set(names)) < len(names):
        name, times = Counter(names).most_common(1)[0]
        raise InputError(f"{path}: {times} columns are named {name!r}. Give each its own name.")
    return tuple(names)


def made_distinct(names: Sequence[str]) -> list[str]:
    """Number a name's repeats as AnnData does: `CD4`, `CD4-1`. Gene symbols often repeat."""
    taken, distinct = set(names), []
    last_number: dict[str, int] = {}
    for name in names:
        if name and name in last_number:
            number = next(n for n in count(last_number[name] + 1) if f"{name}-{n}" not in taken)
            last_number[name] = number
            distinct.append(f"{name}-{number}")
        else:
            last_number[name] = 0
            distinct.append(name)
    return distinct


def listing(names: Sequence[Any], most: int = 8, spell: Callable[[Any], str] | None = None) -> str:
    """Return the first few names for a message, as in "'a', 'b' and 3 more"."""
    shown = ", ".join(map(spell or quoted, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def quoted(value: object) -> str:
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


class Header:
    """Finds a table's columns by name: exactly if it can, else whatever the case and spacing."""

    def __init__(self, names: Iterable[str], path: str) -> None:
        self.names = tuple(names)
        self.path = path
        self._exact = set(self.names)
        self._folded: dict[str, list[str]] = {}

    def find(self, name: str) -> str | None:
        if name in self._exact:
            return name
        if not self._folded:
            for own in self.names:
                self._folded.setdefault(fold(own), []).append(own)
        found = self._folded.get(fold(name), [])
        if len(found) > 1:
            raise InputError(
                f"{self.path}: the columns {listing(found)} could each be {name!r}. Rename one."
            )
        return found[0] if found else None

    def require(self, name: str, why: str) -> str:
        if (found := self.find(name)) is None:
            raise InputError(f"{self.path} has no column {name!r}, {why}. {self.hint(name)}")
        return found

    def require_all(self, names: Sequence[str], why: str) -> None:
        if lacking := [name for name in names if self.find(name) is None]:
            more = f" It lacks {listing(lacking[1:])} too." if lacking[1:] else ""
            message = (
                f"{self.path} has no column {lacking[0]!r}, {why}.{more} {self.hint(lacking[0])}"
            )
            raise LackingColumns(message, lacking)

    def matching(self, patterns: Sequence[str], setting: str) -> set[str]:
        """Return the columns that a setting names, where `*` stands for any characters."""
        why = f"which `{setting}` names (`source.{setting}` and `target.{setting}` set one domain)"
        found = set()
        for pattern in patterns:
            regex = re.compile(".*".join(map(re.escape, fold(pattern).split("*"))))
            wild = "*" in pattern and pattern not in self._exact
            matches = [name for name in self.names if regex.fullmatch(fold(name))] if wild else []
            found.update(matches or [self.require(pattern, why)])
        return found

    def hint(self, name: str) -> str:
        if near := difflib.get_close_matches(name, self.names[:10_000], n=1, cutoff=0.7):
            return f"Did you mean {near[0]!r}?"
        return f"Its columns are {listing(self.names)}."
