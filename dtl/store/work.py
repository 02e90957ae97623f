"""Where the blocks of a computation are kept: in work.zarr, or in memory."""

import contextlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from dtl.errors import InputError, StoreError
from dtl.store import files, records
from dtl.store.fingerprints import code_fingerprint, fingerprint
from dtl.store.records import Block

WORK_FORMAT = 1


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
    """Keeps nothing itself: blocks travel as the tasks' results, so any scheduler can use it."""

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
            files.remove_file(f"{url}/zarr.json")
            records.write_attributes(url, {"format": "dtl-work", "format_version": WORK_FORMAT})
            return cls(url)
        if version != WORK_FORMAT:
            raise InputError(
                f"{url} has format version {version}, and this dtl reads version {WORK_FORMAT}. "
                "Upgrade dtl, or delete that folder to compute its blocks again."
            )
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
        return records.write_records(f"{self.url}/{name}", blocks, task=name)

    def discard(self, names: Iterable[str]) -> None:
        for name in names:
            files.remove_folder(f"{self.url}/{name}")

    def place_of(self, block: Any) -> list[Any]:
        name, number = block.url.removeprefix(f"{self.url}/").split("/")
        return [name, int(number)]

    def sweep(self, used: Collection[str]) -> None:
        """Delete the blocks of earlier inputs and settings, and what killed tasks left."""
        self.discard(files.names_in(self.url) - {*used, "zarr.json"})
