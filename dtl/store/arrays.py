"""Single zarr arrays, checked against a digest because zarr reads a missing chunk as zeros."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import zarr
from zarr.buffer import default_buffer_prototype
from zarr.codecs import BloscCodec, Crc32cCodec
from zarr.storage import MemoryStore

from dtl.errors import StoreError
from dtl.store import files
from dtl.store.fingerprints import fingerprint

CHUNK_BYTES = 32 * 2**20
SMALL_BYTES = 2**18  # below this, a request to storage costs more than its bytes
# What zarr raises on a missing, cut-short or garbled document or chunk.
DAMAGE = (
    *(FileNotFoundError, NotADirectoryError, IsADirectoryError),
    *(ValueError, KeyError, TypeError, IndexError, AttributeError),
)


@contextmanager
def drafted(url: str) -> Iterator[MemoryStore]:
    """Give zarr a store in memory, and write its files to `url` afterwards.

    On real storage, zarr would make several requests before each write.
    """
    draft: dict[str, Any] = {}
    yield MemoryStore(draft)
    for name, content in draft.items():
        files.write_bytes(f"{url}/{name}", content.as_numpy_array().data)


def fetched(url: str, name: str) -> dict[str, Any]:
    """Return {name: content} for a zarr store in memory.

    On real storage, zarr would make an extra request for the file's size.
    """
    return {name: default_buffer_prototype().buffer.from_bytes(files.read_bytes(f"{url}/{name}"))}


def has_many_zeros(array: np.ndarray) -> bool:
    """Return whether a matrix has enough zeros to be worth compressing.

    Other numbers hardly shrink, and would only be slower to read.
    """
    some = array[:: max(1, len(array) // 64)]
    return array.ndim == 2 and bool(np.count_nonzero(some) < 0.75 * some.size)


def write_array(url: str, array: np.ndarray) -> None:
    """Write over any array at `url`, each file whole."""
    n_chunks = max(1, -(-array.nbytes // CHUNK_BYTES))  # of one size: the last is stored in full
    rows = max(1, -(-len(array) // n_chunks))
    compressors: list[Any] = [Crc32cCodec()]
    if array.nbytes > SMALL_BYTES and has_many_zeros(array):
        compressors.insert(0, BloscCodec(cname="lz4", clevel=5, shuffle="noshuffle"))
    with drafted(url) as store:
        stored = zarr.create_array(
            store,
            shape=array.shape,
            dtype=array.dtype,
            chunks=(rows, *(max(1, size) for size in array.shape[1:])),
            chunk_key_encoding={"name": "default", "separator": "."},
            compressors=compressors,
            config={"write_empty_chunks": True},
            zarr_format=3,
        )
        if n_chunks == 1:
            stored[...] = array
    if n_chunks > 1:
        with zarr.config.set({"array.write_empty_chunks": True}):  # spares a pass over each
            stored = zarr.open_array(url, mode="r+", zarr_format=3)
        for start in range(0, len(array), rows):  # in turn, since each chunk in flight is a copy
            stored[start : start + rows] = array[start : start + rows]


def _read(url: str) -> np.ndarray:
    held = fetched(url, "zarr.json")
    stored = zarr.open_array(MemoryStore(held), mode="r+", zarr_format=3)
    if stored.nchunks == 1:
        held |= fetched(url, "c" + ".0" * stored.ndim)
        return np.asarray(stored[...])
    stored = zarr.open_array(url, mode="r", zarr_format=3)
    array, rows = np.empty(stored.shape, stored.dtype), stored.chunks[0]
    for start in range(0, len(array), rows):
        array[start : start + rows] = stored[start : start + rows]
    return array


def read_array(url: str, digest: str) -> np.ndarray:
    """Return the array at `url`. Raise a StoreError if it is missing or has another digest."""
    try:
        array = _read(url)
    except DAMAGE as error:
        raise StoreError(f"{url} is missing or damaged ({error}).") from error
    if fingerprint(array) != digest:
        raise StoreError(f"{url} is damaged: its content does not match its checksum.")
    return array
