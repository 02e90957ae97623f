"""Where the blocks of a computation are kept: in work.zarr, or in memory."""

import contextlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from dtl.errors import InputError, StoreError
from dtl.store import files, records
from dtl.store.fingerprints import code_fingerprint, fingerprint
from dtl.store.records import Block

WORK_FORMAT = 2
GRAPHS = "graphs"  # the group that says where each domain's graph and eigenvectors lie
OPEN_FIELDS = ("affinity", "degrees", "values", "vectors")  # which users read with zarr alone


class Store(Protocol):
    @property
    def lasting(self) -> bool:
        """Whether blocks outlive the tasks that made them."""

    def name(self, step: str, arguments: Any) -> str:
        """Return the name of the task that does this step on these arguments."""

    def find(self, name: str) -> Sequence[Block] | None:
        """Return a task's blocks if it finished and they are sound."""

    def keep(self, name: str, blocks: Iterable[Block]) -> Sequence[Block]: ...

    def discard(self, names: Iterable[str]) -> None: ...

    def place_of(self, block: Any) -> list[Any]:
        """Return the name of the task that left a stored block, and its number among them."""


class Memory:
    """A store that keeps nothing. Blocks travel as task results, so any scheduler can use it."""

    lasting = False

    def name(self, step: str, arguments: Any) -> str:
        return step

    def find(self, name: str) -> None:
        return None

    def keep(self, name: str, blocks: Iterable[Block]) -> list[Block]:
        return list(blocks)

    def discard(self, names: Iterable[str]) -> None:
        pass

    def place_of(self, block: Any) -> list[Any]:
        return []


@dataclass(frozen=True)
class WorkStore:
    """One zarr group a task, named by the content of all that the task depends on."""

    url: str
    lasting = True

    @classmethod
    def open(cls, url: str) -> "WorkStore":
        """Open the store, making it if need be; only the driver calls this."""
        try:
            version = records.read_attributes(url).get("format_version")
        except StoreError:
            version = 1
        if version not in range(1, WORK_FORMAT + 1):
            raise InputError(
                f"{url} has format version {version}, and this dtl reads up to version "
                f"{WORK_FORMAT}. Upgrade dtl, or delete that folder to compute its blocks again."
            )
        if version != WORK_FORMAT:  # an earlier release's blocks have other names, and are swept
            records.write_attributes(url, {"format": "dtl-work", "format_version": WORK_FORMAT})
        return cls(url)

    def name(self, step: str, arguments: Any) -> str:
        return f"{step}-{fingerprint((code_fingerprint(), step, arguments))}"

    def find(self, name: str) -> Sequence[Block] | None:
        url = f"{self.url}/{name}"
        with contextlib.suppress(StoreError):
            mark = records.read_attributes(url)
            if mark.get("task") == name:
                blocks = records.blocks_of(url, mark)
                for block in blocks:
                    block.verify()
                return blocks
        return None

    def keep(self, name: str, blocks: Iterable[Block]) -> Sequence[Block]:
        """Write a task's blocks, and return handles on them.

        Nothing is deleted first, so two tasks of one name can write the same bytes at once.
        """
        return records.write_records(f"{self.url}/{name}", blocks, OPEN_FIELDS, task=name)

    def discard(self, names: Iterable[str]) -> None:
        files.remove_folders([f"{self.url}/{name}" for name in names])

    def _path(self, block: Any) -> str:
        return block.url.removeprefix(f"{self.url}/")

    def place_of(self, block: Any) -> list[Any]:
        name, number = self._path(block).split("/")
        return [name, int(number)]

    def sweep(self, used: Collection[str]) -> None:
        """Delete the blocks of earlier inputs and settings, and what killed tasks left."""
        self.discard(files.names_in(self.url) - {*used, "zarr.json"})
        files.remove_drafts(self.url)

    def list_graphs(self, graphs: Mapping[str, tuple[Sequence[Any], Any]]) -> None:
        """Record where each domain's blocks of graph rows, and its spectrum, are."""
        places = {
            domain: {"blocks": list(map(self._path, blocks)), "spectrum": self._path(spectrum)}
            for domain, (blocks, spectrum) in graphs.items()
        }
        records.write_attributes(f"{self.url}/{GRAPHS}", places)
