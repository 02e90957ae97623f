"""svmlight, which states neither its width nor whether it counts columns from 0 or 1."""

import io
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from dtl.errors import InputError
from dtl.inputs.files import File
from dtl.inputs.lines import Span
from dtl.inputs.matrices.stored import Slab, Stored
from dtl.inputs.names import quoted
from dtl.settings.tables import TableSettings

_BATCH_BYTES = 8 << 20


def scan_svmlight(files: Sequence[File], settings: TableSettings) -> list[Stored]:
    """Skim the files for their labels and the columns that they use together."""
    found = []
    first, end = 1, 0
    for file in files:
        labels, ranges = [], []
        n_rows = n_values = 0
        for span in Span(file, settings.encoding).split():
            start = n_rows
            for lines, done in _batches(span):
                matrix, classes = _parse(lines, span, done, _ends)
                labels.append(pa.array(classes, pa.list_(pa.float64())))
                n_rows += len(classes)
                n_values += sum(line.count(":") for line in lines)
                first = int(matrix.indices.min(initial=first))
                end = max(end, int(matrix.indices.max(initial=-1)) + 1)
            ranges.append((span, start, n_rows))
        found.append((file, pa.concat_arrays(labels), n_values, ranges))
    if not end:
        raise InputError(f"{files[0].name} has no features. A line reads as in `1 3:0.5 7:2`.")
    return [
        Stored(
            file,
            (len(classes), end - first),
            np.dtype(float),
            n_values,
            [Slab(file, a, b, partial(_load, span, first, end)) for span, a, b in ranges],
            {settings.label_column: classes},
            first_index=first,
        )
        for file, classes, n_values, ranges in found
    ]


def _ends(line: str) -> str:
    """Keep the label, any query id, and the first and last entries, between which indexes rise."""
    words = line.partition("#")[0].split(None, 3)
    if len(words) == 4:
        words[3] = words[3].rsplit(None, 1)[-1]
    return " ".join(words)


def _load(span: Span, first: int, end: int) -> Iterator[Any]:
    for lines, done in _batches(span):
        matrix, _ = _parse(lines, span, done, str.strip)
        matrix.resize(matrix.shape[0], end)
        yield matrix[:, first:]


def _batches(span: Span) -> Iterator[tuple[list[str], int]]:
    """Yield a few megabytes of lines at a time, with the number of lines before them."""
    lines: list[str] = []
    done = size = 0
    for line in span.lines():
        lines.append(line)
        if (size := size + len(line)) >= _BATCH_BYTES:
            yield lines, done
            done, lines, size = done + len(lines), [], 0
    yield lines, done


def _parse(
    lines: Sequence[str], span: Span, done: int, trim: Callable[[str], str]
) -> tuple[Any, list[tuple[float, ...]]]:
    from sklearn.datasets import load_svmlight_file

    text = io.BytesIO("\n".join(map(trim, lines)).encode())
    try:
        matrix, labels = load_svmlight_file(text, zero_based=True, multilabel=True)
    except (ValueError, OverflowError) as error:
        if half := len(lines) // 2:  # the library does not say which line is at fault
            _parse(lines[:half], span, done, trim)
            _parse(lines[half:], span, done + half, trim)
        row = sum(1 for _ in span.before.lines()) + done + 1
        raise InputError(
            f"{span.file.name}, row {row}: {quoted(lines[0].strip())} is not svmlight ({error}). "
            "A line holds a numeric label, then rising indexes with values, as in `1 3:0.5 7:2`."
        ) from None
    return matrix, labels
