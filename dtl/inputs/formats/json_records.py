"""JSON objects, one to a line or all in one array, whose keys may come and go."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from dtl.errors import InputError
from dtl.inputs.columns.names import clean_names, fold, quoted
from dtl.inputs.files import File
from dtl.inputs.formats.lines import Span
from dtl.inputs.formats.scan import Scan
from dtl.numerics.arrays import IntArray
from dtl.settings.limits import MAX_JSON_ARRAY_BYTES
from dtl.settings.tables import TableSettings

BATCH_CHARACTERS = 4 << 20
_LEADING_SPACE = 1_000  # characters within which an array opens


@dataclass(frozen=True)
class Objects:
    span: Span
    in_array: bool
    keys: tuple[str, ...] = ()
    decimal: str = "."

    @property
    def size(self) -> int:
        return self.span.size

    def batches(self, columns: Sequence[str], n_rows: int) -> Iterator[tuple[pa.Table, IntArray]]:
        names, wanted = clean_names(self.keys, self.span.file.name), set(columns)
        read = {name: key for name, key in zip(names, self.keys, strict=True) if name in wanted}
        read, known = read or {names[0]: self.keys[0]}, set(self.keys)
        for objects, _ in self.groups():
            for number, item in objects.items():
                if not item.keys() <= known:
                    raise InputError(
                        f"{self.place(number)}: the key {min(item.keys() - known)!r} is in none "
                        "of the first rows. Add it to the first row, where it may be null."
                    )
            cells = [self._column([o.get(key) for o in objects.values()]) for key in read.values()]
            yield pa.table(cells, list(read)), np.array(list(objects))

    def place(self, number: int) -> str:
        return self.span.place(number)

    def groups(self) -> Iterator[tuple[dict[int, dict[str, Any]], list[str]]]:
        """Yield objects by their row numbers, with the lines that held them."""
        if self.in_array:
            items = enumerate(self._decode(self._whole_text(), 1), 1)
            yield {number: self._object(item, number) for number, item in items}, []
            return
        for done, lines in self.span.line_batches(BATCH_CHARACTERS):
            filled = ((n, line) for n, line in enumerate(lines, done + 1) if line.strip())
            yield {n: self._object(self._decode(line, n), n) for n, line in filled}, lines

    def _whole_text(self) -> str:
        with self.span.text() as stream:
            if len(text := stream.read(MAX_JSON_ARRAY_BYTES + 1)) > MAX_JSON_ARRAY_BYTES:
                raise InputError(
                    f"{self.span.file.name} is one JSON array of over {MAX_JSON_ARRAY_BYTES:,} "
                    "bytes, which is the limit. Write one object to a line: that has no limit."
                )
        return text

    def _decode(self, text: str, number: int) -> Any:
        try:
            # Files joined end to end keep each one's byte-order mark.
            return json.loads(text.lstrip("\ufeff").rstrip(), strict=False)
        except (ValueError, RecursionError) as error:
            number += getattr(error, "lineno", 1) - 1
            needed = f"valid JSON ({getattr(error, 'msg', error)})"
            raise self._fault(text, number, needed) from None

    def _object(self, item: Any, number: int) -> dict[str, Any]:
        if not isinstance(item, dict):
            raise self._fault(json.dumps(item), number, "a JSON object")
        return item

    def _fault(self, text: str, number: int, needed: str) -> InputError:
        return InputError(
            f"{self.place(number)}: {quoted(text.strip())} is not {needed}. A table is one whole "
            "object on each line, or an array of them, as from pandas' to_json(orient='records')."
        )

    def _column(self, values: list[Any]) -> pa.Array:
        """Type a column if its values agree, and otherwise spell them as a CSV would."""
        kinds = set(map(type, values))
        if bool not in kinds or kinds <= {bool, type(None)}:
            try:
                return pa.array(values)
            except (pa.ArrowException, OverflowError, UnicodeError):
                pass
        return pa.array([self._spell(value) for value in values], pa.string())

    def _spell(self, value: Any) -> str | None:
        if value is None or value != value:
            return None
        if isinstance(value, float):
            return repr(value).removesuffix(".0").replace(".", self.decimal)
        if isinstance(value, list) and len(value) < 2:
            return self._spell(value[0]) if value else None
        # Text that was cut in the middle of an emoji ends in half a surrogate pair.
        return str(value).encode(errors="replace").decode()


def scan_json(files: Sequence[File], settings: TableSettings) -> list[Scan]:
    """Return a scan of each file, with the keys of all files as its columns.

    The keys are pooled because a writer leaves out a key wherever its value is missing.
    """
    keys: dict[str, Any] = {}
    found = []
    partly_seen = False
    for file in files:
        span = Span(file, settings.encoding)
        with span.text() as stream:
            whole = Objects(span, in_array=stream.read(_LEADING_SPACE).lstrip().startswith("["))
        objects, lines = next(whole.groups(), ({}, []))
        for item in objects.values():
            keys.update(item)
        cut_short = sum(map(len, lines)) >= BATCH_CHARACTERS
        found.append((whole, span.estimate(len(objects), lines) if cut_short else len(objects)))
        partly_seen |= cut_short
    if not keys:
        raise InputError(f"{files[0].name} is empty. Export it again.")
    folded = {fold(key) for key in keys} | {fold(key) for key, _ in files[0].partition}
    if partly_seen and fold(settings.label_column) not in folded:
        keys[settings.label_column] = None  # the few labelled rows may come last
    types = dict.fromkeys(clean_names(list(keys), files[0].name), pa.string())
    scans = []
    for whole, n_rows in found:
        spans = [whole.span] if whole.in_array else whole.span.split()
        pieces = [Objects(s, whole.in_array, tuple(keys), settings.decimal or ".") for s in spans]
        scans.append(Scan(whole.span.file, types, pieces, n_rows))
    return scans
