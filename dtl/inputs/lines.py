"""Text files as ranges of bytes that start and end between records."""

import io
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from typing import IO

from dtl.errors import InputError
from dtl.inputs import scan
from dtl.inputs.files import File
from dtl.settings.limits import MAX_CELL_BYTES

WINDOW_BYTES = 1 << 20
_LONGEST_LINE = 10 * MAX_CELL_BYTES
_COMPRESSION_RATIO = 4  # a guess, for estimates only


@dataclass(frozen=True)
class Span:
    file: File
    encoding: str
    start: int = 0
    stop: int | None = None  # None at the end of the file

    @property
    def size(self) -> int:
        stored = (self.file.size if self.stop is None else self.stop) - self.start
        return stored * (_COMPRESSION_RATIO if self.file.compression else 1)

    @property
    def is_utf8(self) -> bool:
        return self.encoding in ("utf-8", "utf-8-sig")

    @property
    def before(self) -> "Span":
        return Span(self.file, self.encoding, 0, self.start)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with self.file.open() as stream:
            if self.start:
                stream.seek(self.start)
            size = sys.maxsize if self.stop is None else self.stop - self.start
            yield io.BufferedReader(_Limited(stream, size), WINDOW_BYTES)

    def lines(self) -> Iterator[str]:
        """Yield the lines with their ends, whichever system wrote them."""
        encoding = "utf-8-sig" if self.is_utf8 and not self.start else self.encoding
        with self.open() as stream:
            text = io.TextIOWrapper(stream, encoding, newline="")
            while line := text.readline(_LONGEST_LINE):
                if len(line) == _LONGEST_LINE:
                    raise InputError(
                        f"{self.file.name} has a line of over {_LONGEST_LINE:,} characters, "
                        "which is the limit. Write one row to a line."
                    )
                yield line

    def split(self, starts_record: Callable[[bytes], bool] = lambda _: True) -> list["Span"]:
        """Cut a whole file at line ends; `starts_record` judges the bytes that follow each."""
        if self.file.compression or not self.is_utf8 or self.file.size <= scan.PART_BYTES:
            return [self]
        cuts = {0}
        with self.file.open() as stream:
            for offset in range(scan.PART_BYTES, self.file.size, scan.PART_BYTES):
                stream.seek(offset)
                window = stream.read(2 * WINDOW_BYTES)
                end = window.rfind(b"\n") + 1
                at = 0
                for _ in range(200):
                    at = window.find(b"\n", at, min(WINDOW_BYTES, end - 1)) + 1
                    if not at or not end:
                        break
                    if starts_record(window[at:end]):
                        cuts.add(offset + at)
                        break
        edges: list[int | None] = [*sorted(cuts), None]
        return [Span(self.file, self.encoding, a or 0, b) for a, b in pairwise(edges)]


class _Limited(io.RawIOBase):
    def __init__(self, stream: IO[bytes], size: int) -> None:
        self._stream, self._left = stream, size

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        data = self._stream.read(min(len(buffer), self._left))
        buffer[: len(data)] = data
        self._left -= len(data)
        return len(data)
