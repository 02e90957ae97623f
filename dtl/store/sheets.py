"""The outputs that people edit in place, and how a run preserves their edits.

`sheets.json` has a digest of each sheet that was ever written in the folder. Any other content is
an edit: it either stays where it is, or moves to `edits/` just before a new sheet takes its place.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import xxhash

from dtl.store import files

PAIR_NEXT, CHECK_NEXT = "pair_next.csv", "check_next.csv"
ANALOGY, NEW_ANALOGY = "analogy.csv", "analogy.new.csv"
SHEETS = (PAIR_NEXT, CHECK_NEXT, ANALOGY, NEW_ANALOGY)
OUTGROWN = "check_next.shorter.csv"  # the name in `edits/` of a check that has gained rows
RECORD, EDITS = "sheets.json", "edits"
_OF_CHECK = ("drawn", "favoured", "recipe", "outgrown")
_NO_ROWS = b"id,score\r\n"  # the first release's pair_next.csv, where every row had a pair


def digest(content: bytes) -> str:
    return xxhash.xxh3_64_hexdigest(content)


def _digest_of(url: str) -> str | None:
    filesystem, path = files.locate(url)
    try:
        return digest(filesystem.cat_file(path))
    except FileNotFoundError:
        return None


@dataclass(frozen=True)
class Sheets:
    url: str  # of the run's folder
    written: Collection[str] = ()  # digests
    offered: Collection[str] = ()  # every id that pair_next.csv has listed, sheet after sheet
    given: Collection[str] = ()  # the sheets that are the user's inputs
    shown: Mapping[str, Any] = field(default_factory=dict)  # some cells of each listed id's row
    drawn: Sequence[str] = ()  # the ids that belong in check_next.csv, in their random order
    favoured: Sequence[str] = ()  # the ids of all rows that had a higher chance to be drawn
    recipe: Sequence[Any] = ()  # the settings by which they were drawn
    outgrown: str | None = None  # the digest of a filled check that a longer copy is to replace

    @classmethod
    def recorded(cls, url: str, record: str) -> "Sheets":
        """Return the folder's sheets, as the file `record` describes them.

        With no record, as in an earlier release's folder, every sheet counts as edited.
        """
        found = files.read_json(record)
        written, offered, given = (found.get(key, ()) for key in ("written", "offered", "given"))
        check = {key: found[key] for key in _OF_CHECK if key in found}
        return cls(url, written, offered, given, found.get("shown", {}), **check)

    def save(self, record: str) -> None:
        content = {"written": sorted(set(self.written)), "given": sorted(set(self.given))}
        content["offered"] = list(self.offered)  # in order, which tells whether rows were skipped
        check = {key: getattr(self, key) for key in _OF_CHECK}
        files.write_json(record, {**content, "shown": self.shown, **check})

    def digest_of(self, name: str) -> str | None:
        return _digest_of(f"{self.url}/{name}")

    def edited(self, name: str) -> bool:
        """Return whether the sheet exists and differs from every sheet that a run wrote."""
        found = self.digest_of(name)
        return found not in (None, digest(_NO_ROWS)) and found not in self.written

    def has_corrected_analogy(self) -> bool:
        """Return whether the user is known to have edited analogy.csv.

        Without a record this cannot be known, and the file moves to `edits/` as other edits do.
        """
        return bool(self.written) and self.edited(ANALOGY)

    def stays(self, name: str) -> bool:
        """Return whether a new run must leave this sheet in place.

        analogy.csv stays while it is used as a dictionary. An edited check stays until its labels
        are given to train on. A longer copy of a check replaces it, unless the check was edited
        again after the copy was made.
        """
        if name == ANALOGY:
            return name in self.given
        is_check = name == CHECK_NEXT and name not in self.given
        return is_check and self.edited(name) and self.digest_of(name) != self.outgrown

    def _kept(self, name: str) -> dict[int, str]:
        """Return the paths of a sheet's copies in `edits/`, by their number."""
        folder, pattern = f"{self.url}/{EDITS}", re.escape(name.removesuffix("csv")) + r"(\d+)\.csv"
        matches = (re.fullmatch(pattern, each) for each in files.names_in(folder))
        return {int(match[1]): f"{folder}/{match[0]}" for match in matches if match}

    def earlier(self, name: str) -> list[str]:
        """Return the paths of a sheet's copies in `edits/`, oldest first."""
        return [url for _, url in sorted(self._kept(name).items())]

    def make_way(self, name: str) -> None:
        """Move an edited sheet to `edits/`, unless a killed run has already copied it there."""
        if not self.edited(name):
            return
        url = f"{self.url}/{name}"
        if name == CHECK_NEXT and name not in self.given:  # its usual name would be trained on
            name = OUTGROWN
        kept = self._kept(name)
        if _digest_of(url) not in map(_digest_of, kept.values()):
            number = max(kept, default=0) + 1
            files.make_folder(folder := f"{self.url}/{EDITS}")
            files.move_file(url, f"{folder}/{name.removesuffix('csv')}{number}.csv")
