"""Text files as ranges of bytes that start and end between records."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import IO

import pyarrow as pa

from dtl.errors import InputError
from dtl.inputs.files import EncodingError, File
from dtl.inputs.formats import scan
from dtl.inputs.sizes import unpacked
from dtl.settings.limits import MAX_CELL_BYTES

WINDOW_BYTES = 1 << 20
CHUNK_CHARACTERS = 8 << 20
LONGEST_ROW = 10 * MAX_CELL_BYTES
_FEWEST_LINES = 10


@dataclass(frozen=True)
class Span:
    file: File
    encoding: str
    start: int = 0
    stop: int | None = None  # None at the end of the file
    newline: str = ""  # what alone ends a line; with "", any system's ending does

    @property
    def size(self) -> int:
        if self.file.compression:  # such a file is never split
            return unpacked(self.file).n_bytes
        return (self.file.size if self.stop is None else self.stop) - self.start

    @property
    def is_utf8(self) -> bool:
        return self.encoding in ("utf-8", "utf-8-sig")

    @property
    def before(self) -> "Span":
        return replace(self, start=0, stop=self.start)

    def counted_as_wc_does(self) -> "Span":
        """Return the span with only LF as a line end, unless its first lines have no LF."""
        return replace(self, newline="\n") if "\n" in "".join(self.head()) else self

    def place(self, number: int) -> str:
        """Return "file, row N" for a line of the span, where N counts from the file's start."""
        before = sum(1 for _ in self.before.lines()) if self.start else 0
        return f"{self.file.name}, row {before + number}"

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        """Give the text, with line ends as whichever system wrote them."""
        encoding = "utf-8-sig" if self.is_utf8 and not self.start else self.encoding
        with self.file.open() as stream:
            if self.stop is not None:
                stream = pa.PythonFile(stream, "r").get_stream(self.start, self.stop - self.start)
            elif self.start:
                stream.seek(self.start)
            yield io.TextIOWrapper(stream, encoding, newline=self.newline)

    def chunks(self, size: int) -> Iterator[str]:
        """Yield about `size` characters at a time, in whole lines."""
        with self.text() as text:
            while chunk := text.read(size):
                if len(rest := text.readline(LONGEST_ROW)) == LONGEST_ROW:
                    raise InputError(
                        f"{self.file.name} has a line of over {LONGEST_ROW:,} characters, "
                        "which is the limit. Write one row to a line."
                    )
                yield chunk + rest

    def line_batches(self, size: int | None = None) -> Iterator[tuple[int, list[str]]]:
        """Yield (the number of earlier lines in the span, the lines) for each chunk."""
        done = 0
        for chunk in self.chunks(size or CHUNK_CHARACTERS):
            lines = io.StringIO(chunk, newline=self.newline).readlines()
            yield done, lines
            done += len(lines)

    def lines(self) -> Iterator[str]:
        return (line for _, lines in self.line_batches() for line in lines)

    def head(self) -> list[str]:
        """Return the first lines, as a sample."""
        head: list[str] = []
        for _, lines in self.line_batches(WINDOW_BYTES):
            head += lines
            if len(head) >= _FEWEST_LINES:
                break
        if head and "\0" in head[0]:
            raise EncodingError(self.file.name, self.encoding)
        return head

    def estimate(self, n_rows: int, head: list[str]) -> int:
        """Return about how many rows there are, if the `head` holds `n_rows`."""
        sample = "".join(head)
        if len(sample) < WINDOW_BYTES:
            return n_rows
        if self.file.compression:  # as many rows to a line as in the head, leaving out its header
            per_line = min(1, (n_rows + 1) / len(head))
            return n_rows + round(per_line * max(0, unpacked(self.file).n_lines - len(head)))
        return round(n_rows * max(1, self.size / len(sample.encode(self.encoding))))

    def split(self, starts_record: Callable[[bytes], bool] = lambda _: True) -> list["Span"]:
        """Return the file cut into spans at line ends.

        `starts_record` is given the bytes after a line end, and says whether a record starts there.
        """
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
        return [replace(self, start=a or 0, stop=b) for a, b in pairwise(edges)]
