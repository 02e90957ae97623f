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

CHUNK_BYTES = 64 * 2**20
SMALL_BYTES = 2**18  # below this, a request to storage costs more than its bytes
# What zarr raises on a missing, cut-short or garbled document or chunk.
DAMAGE = (
    *(FileNotFoundError, NotADirectoryError, IsADirectoryError),
    *(ValueError, KeyError, TypeError, IndexError, AttributeError),
)


@contextmanager
def drafted(url: str) -> Iterator[MemoryStore]:
    """Let zarr write in memory, since in storage it makes several requests before each write."""
    draft: dict[str, Any] = {}
    yield MemoryStore(draft)
    for name, content in draft.items():
        files.write_bytes(f"{url}/{name}", content.to_bytes())


def fetched(url: str, name: str) -> dict[str, Any]:
    """Return a file for zarr to read in memory, since in storage it asks for the size first."""
    return {name: default_buffer_prototype().buffer.from_bytes(files.read_bytes(f"{url}/{name}"))}


def _has_many_zeros(array: np.ndarray) -> bool:
    """Other numbers hardly shrink, and would only be slower to read."""
    some = array[:: max(1, len(array) // 64)]
    return array.ndim == 2 and bool(np.count_nonzero(some) < 0.75 * some.size)


def _fill(store: Any, array: np.ndarray, *compressors: Any) -> None:
    # Of one size, because the last chunk is stored whole.
    n_chunks = max(1, -(-array.nbytes // CHUNK_BYTES))
    stored = zarr.create_array(
        store,
        shape=array.shape,
        dtype=array.dtype,
        chunks=(max(1, -(-len(array) // n_chunks)), *(max(1, size) for size in array.shape[1:])),
        chunk_key_encoding={"name": "default", "separator": "."},
        compressors=[*compressors, Crc32cCodec()],
        overwrite=True,
        config={"write_empty_chunks": True},
    )
    stored[...] = array


def write_array(url: str, array: np.ndarray, compress: bool = False) -> None:
    if compress and array.nbytes > SMALL_BYTES and _has_many_zeros(array):
        _fill(url, array, BloscCodec(cname="lz4", clevel=5, shuffle="noshuffle"))
    elif array.nbytes > 8 * SMALL_BYTES:
        _fill(url, array)
    else:
        with drafted(url) as store:
            _fill(store, array)


def _opened(url: str) -> Any:
    held = fetched(url, "zarr.json")
    stored = zarr.open_array(MemoryStore(held), mode="r+", zarr_format=3)
    if stored.nchunks != 1:
        return zarr.open_array(url, mode="r", zarr_format=3)
    held |= fetched(url, "c" + ".0" * stored.ndim)
    return stored


def read_array(url: str, digest: str) -> np.ndarray:
    try:
        array = np.asarray(_opened(url)[...])
    except DAMAGE as error:
        raise StoreError(f"{url} is missing or damaged ({error}).") from error
    if fingerprint(array) != digest:
        raise StoreError(f"{url} is damaged: its content does not match its checksum.")
    return array
