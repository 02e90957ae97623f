"""JSON Lines: one object to a line, whose keys may come and go."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import pyarrow as pa

from dtl.errors import InputError
from dtl.inputs.files import File
from dtl.inputs.lines import Span
from dtl.inputs.names import clean_names, fold, quoted
from dtl.inputs.scan import Scan
from dtl.settings.tables import TableSettings

BATCH_CHARACTERS = 4 << 20


@dataclass(frozen=True)
class Objects:
    span: Span
    keys: tuple[str, ...] = ()
    decimal: str = "."

    @property
    def size(self) -> int:
        return self.span.size

    def batches(self, columns: Sequence[str], n_rows: int) -> Iterator[pa.Table]:
        names, wanted = clean_names(self.keys, self.span.file.name), set(columns)
        read = {name: key for name, key in zip(names, self.keys, strict=True) if name in wanted}
        read = read or {names[0]: self.keys[0]}
        known, done = set(self.keys), 0
        for objects, _ in self.groups():
            for index, item in enumerate(objects):
                if not item.keys() <= known:
                    raise InputError(
                        f"{self.span.file.name}, row {self.row_number(done + index)}: the key "
                        f"{min(item.keys() - known)!r} is in none of the first rows. "
                        "Add it to the first row, where it may be null."
                    )
            done += len(objects)
            yield pa.table(
                {name: self._column([o.get(key) for o in objects]) for name, key in read.items()}
            )

    def row_number(self, index: int) -> int:
        filled = (number for number, line in enumerate(self.span.lines(), 1) if line.strip())
        return self._lines_before() + next(islice(filled, index, None))

    def groups(self) -> Iterator[tuple[list[dict[str, Any]], int]]:
        """Yield a few megabytes of objects at a time, with the characters that they took."""
        objects, size = [], 0
        for number, line in enumerate(self.span.lines(), 1):
            if line.strip():
                objects.append(self._parse(line, number))
                size += len(line)
                if size >= BATCH_CHARACTERS:
                    yield objects, size
                    objects, size = [], 0
        if objects:
            yield objects, size

    def _parse(self, line: str, number: int) -> dict[str, Any]:
        try:
            # Files joined end to end keep each one's byte-order mark.
            item = json.loads(line.lstrip("\ufeff"), strict=False)
        except (ValueError, RecursionError) as error:
            problem = f"is not valid JSON ({getattr(error, 'msg', error)})"
        else:
            if isinstance(item, dict):
                return item
            problem = "is not a JSON object"
        raise InputError(
            f"{self.span.file.name}, row {self._lines_before() + number}: "
            f"{quoted(line.strip())} {problem}. JSON Lines holds one whole object on each line, "
            "as pandas writes with to_json(orient='records', lines=True)."
        )

    def _lines_before(self) -> int:
        return sum(1 for _ in self.span.before.lines())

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


def scan_json_lines(files: Sequence[File], settings: TableSettings) -> list[Scan]:
    """Scan the files together: a writer leaves out a key wherever its value is missing."""
    keys: dict[str, Any] = {}
    counts = []
    partly_seen = False
    for file in files:
        span = Span(file, settings.encoding)
        objects, size = next(Objects(span).groups(), ([], 0))
        for item in objects:
            keys.update(item)
        whole = size < BATCH_CHARACTERS
        counts.append(len(objects) if whole else round(len(objects) * max(1, span.size / size)))
        partly_seen |= not whole
    if not keys:
        raise InputError(f"{files[0].name} is empty. Export it again.")
    folded = {fold(key) for key in keys} | {fold(key) for key, _ in files[0].partition}
    if partly_seen and fold(settings.label_column) not in folded:
        keys[settings.label_column] = None  # the few labelled rows may come last
    types = dict.fromkeys(clean_names(list(keys), files[0].name), pa.string())
    scans = []
    for file, count in zip(files, counts, strict=True):
        spans = Span(file, settings.encoding).split()
        pieces = [Objects(span, tuple(keys), settings.decimal or ".") for span in spans]
        scans.append(Scan(file, types, pieces, count))
    return scans
