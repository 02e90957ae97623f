"""Records in zarr: named arrays, sparse matrices, texts and plain values that belong together.

A zarr group holds one or more records. Its arrays are written first and its metadata last, as the
completion mark. The mark has a digest of every array, checked on every read, because zarr reads a
missing chunk as zeros. docs/formats.md has the layout.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
import zarr
from zarr.codecs import Crc32cCodec

from dtl.errors import StoreError
from dtl.store.files import remove_folder
from dtl.store.fingerprints import fingerprint, text_buffers

Block: TypeAlias = Mapping[str, Any]

CHUNK_BYTES = 64 * 2**20
# What zarr raises on a missing, cut-short or garbled document or chunk.
DAMAGE = (FileNotFoundError, ValueError, KeyError, TypeError, IndexError, AttributeError)


def _write_array(url: str, array: np.ndarray) -> str:
    rows = max(1, min(len(array), CHUNK_BYTES * len(array) // max(array.nbytes, 1)))
    stored = zarr.create_array(
        url,
        shape=array.shape,
        dtype=array.dtype,
        chunks=(rows, *(max(1, size) for size in array.shape[1:])),
        chunk_key_encoding={"name": "default", "separator": "."},
        compressors=Crc32cCodec(),
        overwrite=True,
        config={"write_empty_chunks": True},
    )
    stored[...] = array
    return fingerprint(array)


def _read_array(url: str, digest: str) -> np.ndarray:
    try:
        array = np.asarray(zarr.open_array(url, mode="r", zarr_format=3)[...])
    except DAMAGE as error:
        raise StoreError(f"{url} is missing or damaged ({error}).") from error
    if fingerprint(array) != digest:
        raise StoreError(f"{url} is damaged: its content does not match its checksum.")
    return array


def _write_field(url: str, value: Any) -> dict[str, Any]:
    if isinstance(value, Mapping):
        fields = {name: _write_field(f"{url}.{name}", item) for name, item in value.items()}
        return {"kind": "record", "fields": fields}
    if sp.issparse(value):
        matrix = sp.csr_array(value)
        kind = "csr"
        arrays = {"data": matrix.data, "indices": matrix.indices, "indptr": matrix.indptr}
    elif not isinstance(value, np.ndarray):
        return {"kind": "value", "value": value.item() if isinstance(value, np.generic) else value}
    elif value.dtype == object:
        kind, arrays = "text", dict(zip(("utf8", "offsets"), text_buffers(value), strict=True))
    else:
        kind, arrays = "array", {"values": value}
    digests = {name: _write_array(f"{url}.{name}", array) for name, array in arrays.items()}
    return {"kind": kind, "shape": [int(size) for size in value.shape], "digests": digests}


def _read_field(url: str, field: Mapping[str, Any]) -> Any:
    if field["kind"] == "value":
        return field["value"]
    if field["kind"] == "record":
        return StoredBlock(url, field["fields"])
    arrays = {name: _read_array(f"{url}.{name}", d) for name, d in field["digests"].items()}
    shape = tuple(field["shape"])
    if field["kind"] == "csr":
        return sp.csr_array((arrays["data"], arrays["indices"], arrays["indptr"]), shape=shape)
    if field["kind"] == "text":
        offsets, data = pa.py_buffer(arrays["offsets"]), pa.py_buffer(arrays["utf8"])
        texts = pa.LargeStringArray.from_buffers(len(arrays["offsets"]) - 1, offsets, data)
        return texts.to_numpy(zero_copy_only=False, writable=True).reshape(shape)
    return arrays["values"]


@dataclass(frozen=True, eq=False)
class StoredBlock(Mapping[str, Any]):
    """A small handle on a stored record. Each look-up reads and checks that field anew."""

    url: str
    fields: Mapping[str, Any]

    def __getitem__(self, name: str) -> Any:
        return _read_field(f"{self.url}.{name}", self.fields[name])

    def __contains__(self, name: object) -> bool:
        return name in self.fields

    def __iter__(self) -> Iterator[str]:
        return iter(self.fields)

    def __len__(self) -> int:
        return len(self.fields)

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.fields)

    def verify(self) -> None:
        for value in self.values():
            if isinstance(value, StoredBlock):
                value.verify()


def write_attributes(url: str, attributes: Mapping[str, Any]) -> None:
    """Make `url` a group, which it must not be yet, and leave what lies in it alone."""
    zarr.create_group(url, attributes={**attributes, "checksum": fingerprint(attributes)})


def read_attributes(url: str) -> dict[str, Any]:
    try:
        group = zarr.open_group(url, mode="r", zarr_format=3, use_consolidated=False)
        attributes: dict[str, Any] = dict(group.attrs)
        checksum = attributes.pop("checksum")
    except DAMAGE as error:
        raise StoreError(f"{url} is missing, unfinished or damaged.") from error
    if checksum != fingerprint(attributes):
        raise StoreError(f"{url} is damaged: its metadata does not match its checksum.")
    return attributes


def blocks_of(url: str, attributes: Mapping[str, Any]) -> list[StoredBlock]:
    return [StoredBlock(f"{url}/{i}", fields) for i, fields in enumerate(attributes["records"])]


def write_records(url: str, records: Iterable[Block], **attributes: Any) -> list[StoredBlock]:
    """Replace whatever is at `url` with the records, holding one in memory at a time."""
    remove_folder(url)
    attributes["records"] = [
        _write_field(f"{url}/{i}", record)["fields"] for i, record in enumerate(records)
    ]
    write_attributes(url, attributes)
    return blocks_of(url, attributes)
