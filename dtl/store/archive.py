"""Stores records in one ZIP file. Models are kept this way.

One file can be replaced in one step, on a disk and in object storage alike, and read in one
request. So a reader gets the old records or the new ones, whatever writers do meanwhile. The file
lies in a folder, beside a `zarr.json` (the mark) that names the format. From the mark, earlier
releases know that they cannot read it. They kept the records as a zarr group in that same folder.
"""

import io
import json
import re
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import IO, Any

import numpy as np

from dtl.errors import StoreError
from dtl.store import files, records
from dtl.store.arrays import DAMAGE, SMALL_BYTES, has_many_zeros
from dtl.store.fingerprints import fingerprint
from dtl.store.records import Block

ARCHIVE, MARK, INDEX = "records.zip", "zarr.json", "index.json"
_DRAFT = re.compile(r"(records\.zip|zarr\.json)\.\w+\.partial")
_EARLIER_ARRAY = re.compile(r"\d+\..+\.(values|data|indices|indptr|utf8|offsets)")
# What zipfile raises, beside those errors, on a file that is cut short or garbled.
_DAMAGE = (*DAMAGE, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)


def _member(name: str, compressed: bool) -> zipfile.ZipInfo:
    """Return a member with no date of its own, so that equal records give equal files."""
    member = zipfile.ZipInfo(name)
    member.compress_type = zipfile.ZIP_DEFLATED if compressed else zipfile.ZIP_STORED
    return member


def _write_zip(file: IO[bytes], blocks: Iterable[Block], attributes: Mapping[str, Any]) -> None:
    """Write the index, and each distinct array once: a model's batches share most arrays."""
    arrays: dict[str, np.ndarray] = {}

    def keep(path: str, array: np.ndarray) -> str:
        arrays[digest := fingerprint(array)] = array
        return digest

    index = {**attributes, "records": [records.described(block, keep) for block in blocks]}
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(_member(INDEX, compressed=True), json.dumps(index))
        for digest, array in arrays.items():
            shrinks = array.nbytes <= SMALL_BYTES or has_many_zeros(array)
            with archive.open(_member(f"{digest}.npy", shrinks), "w", force_zip64=True) as member:
                np.save(member, np.asarray(array, order="C"), allow_pickle=False)


def _remove_outdated(url: str, names: set[str]) -> None:
    """Delete, among these names, the drafts and an earlier release's arrays."""
    for name in filter(_DRAFT.fullmatch, names):
        files.remove_file(f"{url}/{name}")
    files.remove_folders([f"{url}/{name}" for name in filter(_EARLIER_ARRAY.fullmatch, names)])


def write_archive(url: str, blocks: Iterable[Block], **attributes: Any) -> None:
    """Replace the records in the folder `url`, in one step.

    Afterwards this deletes the drafts that were there when it began. Either their writers were
    killed, or they began earlier than this one, whose records then win.
    """
    earlier = files.names_in(url)
    try:
        with files.whole_file(f"{url}/{ARCHIVE}") as file:
            _write_zip(file, blocks, attributes)
        records.write_attributes(url, attributes)
    except FileNotFoundError:  # a later writer has published, and deleted this one's draft
        if ARCHIVE not in files.names_in(url):
            raise
        return
    _remove_outdated(url, earlier)


def move_archive(origin: str, url: str) -> None:
    """Replace the records in `url` with those in `origin`. If it is cut short, call it again."""
    if "records" in _mark(origin):  # an earlier release staged them, and was killed
        attributes, blocks = read_archive(origin)
        write_archive(origin, blocks, **attributes)
    earlier, waiting = files.names_in(url), files.names_in(origin)
    for name in (ARCHIVE, MARK):
        if name in waiting:
            files.make_folder(url)
            files.move_file(f"{origin}/{name}", f"{url}/{name}")
    if waiting:
        _remove_outdated(url, earlier)


def _mark(url: str) -> dict[str, Any]:
    return files.read_json(f"{url}/{MARK}").get("attributes", {})


def may_replace(url: str, kind: str) -> bool:
    """Return whether `url` is empty, or has only records of this format or their leftovers."""
    filesystem, path = files.locate(url)
    if filesystem.isfile(path):
        return False
    names = files.names_in(url)
    if _mark(url).get("format") == kind:
        return True
    if ARCHIVE in names:  # its writer has not yet written the mark
        with suppress(StoreError):
            return read_archive(url)[0].get("format") == kind
    return all(_DRAFT.fullmatch(name) or _EARLIER_ARRAY.fullmatch(name) for name in names)


def _read_zip(url: str) -> tuple[dict[str, Any], list[Block]]:
    """Return the attributes and the records. Records share any array that was stored once."""
    content = io.BytesIO(files.read_bytes(f"{url}/{ARCHIVE}"))
    try:
        with zipfile.ZipFile(content) as archive:
            attributes, arrays = json.loads(archive.read(INDEX)), {}
            for name in set(archive.namelist()) - {INDEX}:
                array = np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
                arrays[fingerprint(array)] = array
        return attributes, [
            records.restored(fields, lambda _, digest: arrays[digest])
            for fields in attributes.pop("records")
        ]
    except _DAMAGE as error:
        raise StoreError(f"{url} is damaged ({error!r}).") from error


def _read_group(url: str) -> tuple[dict[str, Any], list[Block]]:
    """Return the attributes and the records from an earlier release's zarr group."""
    attributes = records.read_attributes(url)
    blocks = records.blocks_of(url, {"records": attributes.pop("records", [])})
    return attributes, [block.loaded() for block in blocks]


def read_archive(url: str) -> tuple[dict[str, Any], list[Block]]:
    """Return the attributes and the records, all in memory and all of one version.

    A folder that has only its mark gives no records.
    """
    with suppress(FileNotFoundError, NotADirectoryError):
        return _read_zip(url)
    with suppress(StoreError):
        attributes, blocks = _read_group(url)
        if blocks:
            return attributes, blocks
    # A writer may have replaced the group while it was being read. If not, say what is wrong.
    with suppress(FileNotFoundError, NotADirectoryError):
        return _read_zip(url)
    return _read_group(url)
