"""No command may destroy what it reads, or add a file to a folder that it reads as a table."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from glob import iglob
from itertools import chain
from typing import NamedTuple

from dtl.errors import InputError
from dtl.store.files import is_local, locate

_WILDCARD = re.compile(r"[*?\[]")


class _Place(NamedTuple):
    """A file or folder under its true name; with a pattern, just what that matches in it."""

    steps: tuple[str, ...]
    pattern: tuple[str, ...] = ()

    def holds(self, other: "_Place") -> bool:
        depth = len(self.steps)
        return other.steps[:depth] == self.steps and _matches(self.pattern, other.steps[depth:])


def _matches(pattern: tuple[str, ...], steps: tuple[str, ...]) -> bool:
    """Return whether a path's steps match a glob's.

    A folder that a glob matches is read whole, so the steps may go on past the pattern.
    """
    if not pattern:
        return True
    if pattern[0] == "**":
        return any(_matches(pattern[1:], steps[skip:]) for skip in range(len(steps) + 1))
    return bool(steps) and fnmatchcase(steps[0], pattern[0]) and _matches(pattern[1:], steps[1:])


def _steps(path: str) -> tuple[str, ...]:
    return tuple(filter(None, path.replace(os.sep, "/").split("/")))


def _as_stored(folder: str, name: str) -> str:
    """Return the name as the disk spells it. Some disks open `data.csv` for `DATA.csv`."""
    if all(os.path.lexists(os.path.join(folder, each)) for each in (name, name.swapcase())):
        with suppress(OSError):
            if name not in (names := os.listdir(folder)):
                return next((own for own in names if own.casefold() == name.casefold()), name)
    return name


def _true_name(path: str) -> str:
    folder, name = os.path.split(path)
    return os.path.join(folder := _true_name(folder), _as_stored(folder, name)) if name else path


def _on_disk(path: str) -> tuple[str, ...]:
    return _steps(_true_name(os.path.realpath(path)))


def _places(url: str) -> set[_Place]:
    """Return where a path leads, and where its own name lies: for a link, the two differ."""
    filesystem, path = locate(url)
    if not is_local(url):
        return {_Place((type(filesystem).__name__, *_steps(path)))}
    folder, name = os.path.split(path)
    return {_Place(_on_disk(path)), _Place((*_on_disk(folder), _as_stored(folder, name)))}


def _globbed(url: str) -> Iterator[_Place]:
    """Yield the pattern's rest in each folder that its start matches, links among them."""
    filesystem, path = locate(url)
    steps = _steps(path)
    first = next(i for i, step in enumerate(steps) if _WILDCARD.search(step))
    if not is_local(url):
        yield _Place((type(filesystem).__name__, *steps[:first]), steps[first:])
        return
    for depth in range(first, len(steps)):
        start = path.rsplit("/", len(steps) - depth)[0]
        for folder in iglob(f"{start}/", recursive=True):
            yield _Place(_on_disk(folder), steps[depth:])


def _read_by(url: str) -> Iterator[_Place]:
    """Yield all that a table is read from, or would be if it were there."""
    path = locate(url)[1]
    is_glob = bool(_WILDCARD.search(path)) and not os.path.exists(path)
    yield from _globbed(url) if is_glob else _places(url)
    if is_local(url):
        for match in iglob(path, recursive=True) if is_glob else [path]:
            members = (f"{at}/{name}" for at, *lists in os.walk(match) for name in chain(*lists))
            links = filter(os.path.islink, chain([match], members))
            yield from (_Place(_on_disk(link)) for link in links)


def lies_in(path: str, place: str) -> bool:
    """Whether a path names this file, or something in this folder, by whatever links."""
    return any(outer.holds(inner) for outer in _places(place) for inner in _places(path))


def refuse_overwrites(outputs: Iterable[str], inputs: Iterable[str]) -> None:
    """Raise if writing an output, a file or a whole folder, would change an input."""
    written = [(output, place) for output in outputs for place in _places(output)]
    for given in inputs:
        for read in _read_by(given):
            for output, place in written:
                if place.holds(read):
                    raise InputError(
                        f"Writing {output} would overwrite the input {given}. Give another --out, "
                        "or copy the input elsewhere."
                    )
                if read.holds(place):
                    raise InputError(
                        f"{output} lies within the input {given}, and writing it would change "
                        "that input. Give an --out outside it."
                    )
