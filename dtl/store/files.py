"""Single files that appear whole or not at all."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

import fsspec


@contextmanager
def whole_file(url: str) -> Iterator[IO[bytes]]:
    """Write beside `url`, and take its place only if the block ends without an error."""
    filesystem, path = fsspec.url_to_fs(url)
    draft = f"{path}.{uuid.uuid4().hex[:8]}.partial"
    try:
        with fsspec.open(filesystem.unstrip_protocol(draft), "wb", expand=False) as file:
            yield file
        filesystem.mv(draft, path)
    except BaseException:
        with suppress(OSError):
            filesystem.rm_file(draft)
        raise
