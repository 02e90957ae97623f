"""The note in predictions.parquet of which rows' labels its run was given.

It is a compressed bit for each row, in the file's metadata, so that it moves with the file.
"""

import base64
import zlib

import numpy as np
import pyarrow.parquet as pq
import xxhash

from dtl.inputs.files import find_files
from dtl.numerics.arrays import IntArray, TextArray
from dtl.store.files import locate

_ROWS, _DIGEST = b"dtl.given_rows", b"dtl.given_digest"


def given_note(ids: TextArray, rows: IntArray) -> dict[bytes, bytes]:
    """Return the Parquet metadata that marks these rows among the `ids`."""
    given = np.zeros(len(ids), bool)
    given[rows] = True
    bits = zlib.compress(np.packbits(given).tobytes())
    return {_ROWS: base64.b64encode(bits), _DIGEST: _digest(ids[given])}


def given_ids(url: str) -> TextArray | None:
    """Return the ids whose labels the run was given, or None if that cannot be known.

    For a CSV file, they are read from the Parquet file of the same name.
    """
    if url.endswith(".csv"):
        url = url.removesuffix(".csv") + ".parquet"
    filesystem, path = locate(url)
    if not filesystem.isfile(path) or (file := find_files(url)[0]).format != "parquet":
        return None
    with file.open(seekable=True) as stream:
        reader = pq.ParquetFile(stream)
        note = reader.schema_arrow.metadata or {}
        if _ROWS not in note or "id" not in reader.schema_arrow.names:
            return None
        bits = np.frombuffer(zlib.decompress(base64.b64decode(note[_ROWS])), np.uint8)
        given = np.unpackbits(bits, count=reader.metadata.num_rows).astype(bool)
        ids = reader.read(["id"])["id"].filter(given).cast("string").to_numpy()
    # A program that sorts or filters the rows may keep the note, which then marks other rows.
    return ids if _digest(ids) == note.get(_DIGEST) else None


def _digest(ids: TextArray) -> bytes:
    return xxhash.xxh3_128_hexdigest("\0".join(ids).encode()).encode()
