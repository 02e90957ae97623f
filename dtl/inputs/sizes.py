"""The size of a table, and refusals of one that is past the stated limits."""

from functools import lru_cache
from typing import NamedTuple

from dtl.errors import InputError
from dtl.inputs.files import File
from dtl.settings.limits import MAX_FEATURES, MAX_ROWS

STRING_BYTES = 60  # what Python adds to each string, for estimates of memory


class Unpacked(NamedTuple):
    n_bytes: int
    n_lines: int


@lru_cache(maxsize=4096)
def unpacked(file: File) -> Unpacked:
    """Return the bytes and lines of a compressed text, by reading it through once.

    They cannot be estimated, since a table may shrink to a half of its size or to a five-hundredth.
    """
    n_bytes = line_feeds = returns = 0
    with file.open() as stream:
        while chunk := stream.read(2**22):
            n_bytes, line_feeds = n_bytes + len(chunk), line_feeds + chunk.count(b"\n")
            returns += 0 if line_feeds else chunk.count(b"\r")  # which alone end an old Mac's lines
            ends_open = not chunk.rstrip(b"\0").endswith((b"\n", b"\r"))
    return Unpacked(n_bytes, (line_feeds or returns) + (n_bytes > 0 and ends_open))


def check_rows(n_rows: int, path: str, *, exact: bool = True) -> None:
    """Raise if there are too many rows. An inexact count must be over twice the limit."""
    if n_rows > MAX_ROWS * (1 if exact else 2):
        raise InputError(
            f"{path} has {'' if exact else 'about '}{n_rows:,} rows, and the limit is "
            f"{MAX_ROWS:,}. Fit on a sample, and run `dtl predict` on the rest in several files."
        )


def check_width(n_features: int, path: str) -> None:
    if n_features > MAX_FEATURES:
        raise InputError(
            f"{path} has {n_features:,} features, and the limit is {MAX_FEATURES:,}. "
            "Drop the rarest ones first."
        )
