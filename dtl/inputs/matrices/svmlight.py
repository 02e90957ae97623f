"""svmlight, which states neither its width nor whether it counts columns from 0 or 1."""

import io
from collections.abc import Iterator, Sequence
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
    """Read the files through once, for their labels and the columns that they use together."""
    found = []
    first, end = 1, 0
    for file in files:
        labels: list[tuple[float, ...]] = []
        ranges, n_values = [], 0
        for span in Span(file, settings.encoding).split():
            start = len(labels)
            for matrix, classes in _batches(span):
                labels += classes
                n_values += matrix.nnz
                first = int(matrix.indices.min(initial=first))
                end = max(end, int(matrix.indices.max(initial=-1)) + 1)
            ranges.append((span, start, len(labels)))
        found.append((file, pa.array(labels, pa.list_(pa.float64())), n_values, ranges))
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


def _load(span: Span, first: int, end: int, file: File, start: int, stop: int) -> Iterator[Any]:
    for matrix, _ in _batches(span):
        matrix.resize(matrix.shape[0], end)
        yield matrix[:, first:]


def _batches(span: Span) -> Iterator[tuple[Any, list[tuple[float, ...]]]]:
    lines: list[str] = []
    done = size = 0
    for line in span.lines():
        lines.append(line.strip())
        if (size := size + len(line)) >= _BATCH_BYTES:
            yield _parse(lines, span, done)
            done, lines, size = done + len(lines), [], 0
    yield _parse(lines, span, done)


def _parse(lines: Sequence[str], span: Span, done: int) -> tuple[Any, list[tuple[float, ...]]]:
    from sklearn.datasets import load_svmlight_file

    text = io.BytesIO("\n".join(lines).encode())
    try:
        matrix, labels = load_svmlight_file(text, zero_based=True, multilabel=True)
    except (ValueError, OverflowError) as error:
        if half := len(lines) // 2:  # the library does not say which line is at fault
            _parse(lines[:half], span, done)
            _parse(lines[half:], span, done + half)
        row = sum(1 for _ in span.before.lines()) + done + 1
        raise InputError(
            f"{span.file.name}, row {row}: {quoted(lines[0])} is not svmlight ({error}). "
            "A line holds a numeric label, then rising indexes with values, as in `1 3:0.5 7:2`."
        ) from None
    return matrix, labels
