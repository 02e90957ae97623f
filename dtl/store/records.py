"""Records in zarr: named arrays, sparse matrices, texts and plain values that belong together.

A zarr group holds one or more records. Its arrays are written first and its metadata last, as the
completion mark. The mark has a digest of every array, checked on every read. docs/formats.md has
the layout.
"""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
import zarr
from zarr.storage import MemoryStore

from dtl.errors import StoreError
from dtl.store.arrays import DAMAGE, SMALL_BYTES, drafted, fetched, read_array, write_array
from dtl.store.fingerprints import fingerprint, text_buffers

Block: TypeAlias = Mapping[str, Any]
Keep: TypeAlias = Callable[[str, np.ndarray], str]  # stores the array of a path; returns its digest
Fetch: TypeAlias = Callable[[str, str], np.ndarray]  # returns the array of a path and a digest
PACK = "(pack)"  # the field that describes a record's small arrays, where they are stored as one


def described(record: Block, keep: Keep, prefix: str = "") -> dict[str, Any]:
    """Return a record's fields as JSON. Each array goes to `keep`, and its digest stands for it."""
    return {name: _described(f"{prefix}{name}", value, keep) for name, value in record.items()}


def _described(path: str, value: Any, keep: Keep) -> dict[str, Any]:
    if isinstance(value, Mapping):
        return {"kind": "record", "fields": described(value, keep, f"{path}.")}
    if sp.issparse(value):
        kind, matrix = "csr", sp.csr_array(value)
        arrays = {"data": matrix.data, "indices": matrix.indices, "indptr": matrix.indptr}
    elif not isinstance(value, np.ndarray):
        plain = value.item() if isinstance(value, np.generic) else value
        return {"kind": "value", "value": plain}
    elif value.dtype == object:
        kind, arrays = "text", dict(zip(("utf8", "offsets"), text_buffers(value), strict=True))
    else:
        kind, arrays = "array", {"values": value}
    digests = {name: keep(f"{path}.{name}", array) for name, array in arrays.items()}
    return {"kind": kind, "shape": [int(size) for size in value.shape], "digests": digests}


def restored(fields: Mapping[str, Any], fetch: Fetch, prefix: str = "") -> dict[str, Any]:
    """Return the record that these fields describe. This is the inverse of `described`."""
    return {name: _restored(f"{prefix}{name}", field, fetch) for name, field in fields.items()}


def _restored(path: str, field: Mapping[str, Any], fetch: Fetch) -> Any:
    if field["kind"] == "value":
        return field["value"]
    if field["kind"] == "record":
        return restored(field["fields"], fetch, f"{path}.")
    arrays = {part: fetch(f"{path}.{part}", digest) for part, digest in field["digests"].items()}
    shape = tuple(field["shape"])
    if field["kind"] == "csr":
        return sp.csr_array((arrays["data"], arrays["indices"], arrays["indptr"]), shape=shape)
    if field["kind"] == "text":
        offsets, data = pa.py_buffer(arrays["offsets"]), pa.py_buffer(arrays["utf8"])
        texts = pa.LargeStringArray.from_buffers(len(arrays["offsets"]) - 1, offsets, data)
        return texts.to_numpy(zero_copy_only=False, writable=True).reshape(shape)
    return arrays["values"]


def _write_record(url: str, record: Block, apart: Collection[str]) -> dict[str, Any]:
    """Write a record's arrays, the small ones packed into one, and return its JSON fields."""
    packed, places = bytearray(), {}

    def keep(path: str, array: np.ndarray) -> str:
        if array.nbytes <= SMALL_BYTES and path.split(".")[0] not in apart:
            places[path] = [len(packed), array.dtype.str, list(array.shape)]
            packed.extend(array.tobytes())
        else:
            write_array(f"{url}.{path}", array)
        return fingerprint(array)

    fields = described(record, keep)
    if places:
        pack = np.frombuffer(packed, np.uint8)
        if len(pack):
            write_array(f"{url}.pack", pack)
        fields[PACK] = {"digest": fingerprint(pack), "arrays": places}
    return fields


_recent_pack = lru_cache(maxsize=4)(read_array)  # a record's fields are read one after another


@dataclass(frozen=True, eq=False)
class StoredBlock(Mapping[str, Any]):
    """A small handle on a stored record. Each look-up reads that field anew."""

    url: str
    fields: Mapping[str, Any]
    pack: Mapping[str, Any] | None = None
    prefix: str = ""  # of a record within a record

    @classmethod
    def at(cls, url: str, fields: Mapping[str, Any]) -> "StoredBlock":
        return cls(url, {name: fields[name] for name in fields if name != PACK}, fields.get(PACK))

    def _array(self, path: str, digest: str) -> np.ndarray:
        if not self.pack or path not in self.pack["arrays"]:
            return read_array(f"{self.url}.{path}", digest)
        start, dtype, shape = self.pack["arrays"][path]
        if (array := np.empty(shape, dtype)).size:
            pack = _recent_pack(f"{self.url}.pack", self.pack["digest"])
            array.ravel().view(np.uint8)[:] = pack[start : start + array.nbytes]
        return array

    def __getitem__(self, name: str) -> Any:
        field, path = self.fields[name], self.prefix + name
        if field["kind"] == "record":
            return StoredBlock(self.url, field["fields"], self.pack, f"{path}.")
        return _restored(path, field, self._array)

    def loaded(self) -> Block:
        """Return the whole record in memory, where it no longer depends on the storage."""
        return restored(self.fields, self._array, self.prefix)

    def __contains__(self, name: object) -> bool:
        return name in self.fields

    def __iter__(self) -> Iterator[str]:
        return iter(self.fields)

    def __len__(self) -> int:
        return len(self.fields)

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(json.dumps(self.fields, sort_keys=True))

    def verify(self) -> None:
        """Read all that is stored, and raise if any is damaged."""
        if not self.prefix:
            _recent_pack.cache_clear()
        for name, field in self.fields.items():
            if field["kind"] == "record":
                self[name].verify()
            for part, digest in field.get("digests", {}).items():
                self._array(f"{self.prefix}{name}.{part}", digest)


def write_attributes(url: str, attributes: Mapping[str, Any]) -> None:
    """Make `url` a group with these attributes, and leave what lies in it alone."""
    with drafted(url) as store:
        checked = {**attributes, "checksum": fingerprint(attributes)}
        zarr.create_group(store, attributes=checked, zarr_format=3)


def read_attributes(url: str) -> dict[str, Any]:
    try:
        store = MemoryStore(fetched(url, "zarr.json"), read_only=True)
        group = zarr.open_group(store, mode="r", zarr_format=3, use_consolidated=False)
        attributes: dict[str, Any] = dict(group.attrs)
        checksum = attributes.pop("checksum")
    except DAMAGE as error:
        raise StoreError(f"{url} is missing, unfinished or damaged.") from error
    if checksum != fingerprint(attributes):
        raise StoreError(f"{url} is damaged: its metadata does not match its checksum.")
    return attributes


def blocks_of(url: str, attributes: Mapping[str, Any]) -> list[StoredBlock]:
    """Return a handle on each record that a group's attributes list."""
    return [StoredBlock.at(f"{url}/{i}", fields) for i, fields in enumerate(attributes["records"])]


def write_records(
    url: str, records: Iterable[Block], apart: Collection[str] = (), **attributes: Any
) -> list[StoredBlock]:
    """Write the records over whatever is at `url`, and return a handle on each.

    The fields named in `apart` are never packed with others, so that plain zarr can read them.
    """
    fields = [_write_record(f"{url}/{i}", each, apart) for i, each in enumerate(records)]
    write_attributes(url, attributes := {**attributes, "records": fields})
    return blocks_of(url, attributes)
