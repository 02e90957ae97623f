"""A run's folder: whose it is, its summary, and outputs that replace earlier ones together.

New outputs are written to `outputs.partial`, their summary last. Only then do they move into
place, the summary again last. If that is cut short, the next run finishes the move.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from dtl.errors import InputError
from dtl.store import files
from dtl.store.lock import OWN_FILE
from dtl.store.sheets import EDITS, RECORD, SHEETS, Sheets
from dtl.store.upgrade import upgraded

RUN_FORMAT = 3
MARK = {"format": "dtl-run", "format_version": RUN_FORMAT}
SUMMARY, MODEL, WORK, STAGING = "summary.json", "model.zarr", "work.zarr", "outputs.partial"
PREVIOUS, ROWS = "previous.zarr", "rows.zarr"
MAP, MAPPED, EMBED_NEXT = "map.zarr", "mapped.parquet", "embed_next.csv"
ARCHIVES = (MODEL, PREVIOUS, ROWS, MAP)  # each stays until a newer one is staged
OUTPUT_FILES = (
    *("predictions.parquet", "predictions.csv", "features.csv", MAPPED, EMBED_NEXT, *SHEETS),
    *("report.html", "performance.html", RECORD),  # the record moves after its sheets
)
OWN_NAMES = (*OUTPUT_FILES, *ARCHIVES, SUMMARY, WORK, STAGING, EDITS)
_DRAFT = re.compile(r"summary\.json\.\w+\.partial")
# What an operating system or git leaves in a folder that its owner calls empty.
_LITTER = {".DS_Store", ".gitkeep", ".gitignore", "Thumbs.db", "desktop.ini", "lost+found"}


def format_of(url: str) -> str | None:
    """Return the format that a store names, if there is one at `url`."""
    return files.read_json(f"{url}/zarr.json").get("attributes", {}).get("format")


def map_in(url: str) -> str | None:
    """Return the place of a stored map, if `url` is one or is the folder of one."""
    return next((each for each in (f"{url}/{MAP}", url) if format_of(each) == "dtl-map"), None)


@dataclass(frozen=True)
class RunFolder:
    url: str

    @property
    def work(self) -> str:
        return f"{self.url}/{WORK}"

    def staged(self, name: str) -> str:
        return f"{self.url}/{STAGING}/{name}"

    def sheets(self) -> Sheets:
        return Sheets.recorded(self.url, f"{self.url}/{RECORD}")

    def summary(self) -> dict[str, Any]:
        """Return the summary; an empty one if there is none, or it is damaged or not dtl's."""
        summary = files.read_json(f"{self.url}/{SUMMARY}")
        if summary.get("format") != MARK["format"]:
            return {}
        if (version := summary.get("format_version")) not in range(1, RUN_FORMAT + 1):
            raise InputError(
                f"{self.url} has format version {version}, and this dtl reads up to version "
                f"{RUN_FORMAT}. Upgrade dtl."
            )
        return upgraded(summary["format_version"], summary) | MARK

    def result(self) -> dict[str, Any] | None:
        """Return the summary of the run whose outputs the folder holds, if any."""
        summary = self.summary()
        return summary if summary.get("status") == "done" else summary.get("earlier_result")

    def write_summary(self, summary: Mapping[str, Any]) -> None:
        files.write_json(f"{self.url}/{SUMMARY}", MARK | dict(summary))

    def _has_store(self, name: str) -> bool:
        return format_of(f"{self.url}/{name}") in ("dtl-work", "dtl-model")

    def guard(self, mend: str) -> None:
        """Raise unless the folder is empty, absent or a run's. `mend` is the message's advice."""
        try:
            filesystem, path = files.locate(self.url)
            is_file = filesystem.isfile(path)
            names = set() if is_file else files.names_in(self.url) - _LITTER
        except Exception as error:  # each remote file system has errors of its own
            raise InputError(f"{self.url} cannot be opened: {error}") from error
        if is_file:
            raise InputError(f"{self.url} is a file, and not a folder. {mend}")
        foreign = sorted(n for n in names if not (OWN_FILE.fullmatch(n) or _DRAFT.fullmatch(n)))
        if foreign and not (self.summary() or self._has_store(WORK) or self._has_store(MODEL)):
            held = f"{foreign[0]} and more" if len(foreign) > 1 else foreign[0]
            raise InputError(
                f"{self.url} is not empty and is not a run's folder: it holds {held}. {mend}"
            )

    def recover(self) -> bool:
        """Finish or undo a publication that was cut short, and return whether it was finished.

        Only the lock's holder calls this.
        """
        if staged := files.read_json(self.staged(SUMMARY)):
            self._move_into_place(staged["files"])
        files.remove_folder(f"{self.url}/{STAGING}")
        for name in filter(_DRAFT.fullmatch, files.names_in(self.url)):
            files.remove_file(f"{self.url}/{name}")
        return bool(staged)

    def publish(self, summary: Mapping[str, Any]) -> dict[str, Any]:
        """Replace the outputs with the staged ones, and return the summary as written."""
        names = sorted(files.names_in(f"{self.url}/{STAGING}") & {*OUTPUT_FILES, *ARCHIVES})
        content: dict[str, Any] = {**MARK, **summary, "files": names}
        files.write_json(self.staged(SUMMARY), content)
        self.recover()
        return content

    def _move_into_place(self, names: list[str]) -> None:
        """Move the staged outputs into the folder, and delete those not among the `names`.

        Every step can safely be repeated. The summary says `running` until the last step.
        """
        self.write_summary(self.summary() | {"status": "running", "earlier_result": None})
        waiting, present = files.names_in(f"{self.url}/{STAGING}"), files.names_in(self.url)
        sheets = Sheets.recorded(self.url, self.staged(RECORD)) if RECORD in waiting else None
        for name in OUTPUT_FILES:
            outdated = name in present and name not in names
            if name in SHEETS and (name in waiting or outdated):
                if sheets is None or sheets.stays(name):  # with no record, none is to be replaced
                    continue
                sheets.make_way(name)
            if name in waiting:
                files.move_file(self.staged(name), f"{self.url}/{name}")
            elif outdated:
                files.remove_file(f"{self.url}/{name}")
        for name in waiting & set(ARCHIVES):
            from dtl.store.archive import move_archive  # which imports the numerical libraries

            move_archive(self.staged(name), f"{self.url}/{name}")
        files.move_file(self.staged(SUMMARY), f"{self.url}/{SUMMARY}")
