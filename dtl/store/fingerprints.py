"""Digests of content, the same in every process, so that stale work is never taken for fresh."""

import dataclasses
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
import xxhash
from pydantic import BaseModel

from dtl.numerics.arrays import TextArray


def text_buffers(texts: TextArray) -> tuple[np.ndarray, np.ndarray]:
    """Return the texts' UTF-8 bytes, end to end, and the offset at which each begins."""
    _, offsets, data = pa.array(texts.ravel(), pa.large_string()).buffers()
    starts = np.frombuffer(offsets, np.int64, texts.size + 1)
    return np.frombuffer(data, np.uint8, starts[-1]), starts


def fingerprint(value: Any) -> str:
    """Return a digest of nested values and arrays, or an object's own `fingerprint`."""
    if type(value) in (str, int):  # by far the commonest, so they skip the tests below
        return xxhash.xxh3_128_hexdigest(ascii(value).encode())
    if isinstance(own := getattr(value, "fingerprint", None), str):
        return own
    if isinstance(value, list | tuple):
        parts = ["sequence", *map(fingerprint, value)]
    elif isinstance(value, np.ndarray):
        if value.dtype == object:
            return fingerprint((value.shape, text_buffers(value)))
        content = xxhash.xxh3_128_hexdigest(np.ascontiguousarray(value).ravel().view(np.uint8).data)
        parts = [value.dtype.str, repr(value.shape), content]
    elif sp.issparse(value):
        return fingerprint((value.format, value.shape, value.data, value.indices, value.indptr))
    elif isinstance(value, BaseModel):
        parts = [value.model_dump_json()]
    elif dataclasses.is_dataclass(value):
        return fingerprint({f.name: getattr(value, f.name) for f in dataclasses.fields(value)})
    elif isinstance(value, Mapping):
        return fingerprint(sorted(value.items(), key=lambda item: item[0]))
    elif isinstance(value, np.generic):
        return fingerprint(value.item())
    elif value is None or isinstance(value, str | bytes | int | float | range | slice):
        parts = [ascii(value)]
    else:
        raise TypeError(f"A {type(value).__name__} has no fingerprint.")
    return xxhash.xxh3_128_hexdigest("\0".join(parts).encode())


@cache
def code_fingerprint() -> str:
    """Return a digest of dtl's source, which a version does not identify in a git install."""
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return fingerprint([file.read_text(encoding="utf-8") for file in files])
