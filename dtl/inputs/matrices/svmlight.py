"""svmlight, which states neither its width nor whether it counts columns from 0 or 1."""

import io
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from dtl.errors import InputError
from dtl.inputs.columns.names import quoted
from dtl.inputs.files import File
from dtl.inputs.formats.lines import Span
from dtl.inputs.matrices.stored import Slab, Stored
from dtl.settings.tables import TableSettings

_LABELS = pa.list_(pa.float64())


def scan_svmlight(files: Sequence[File], settings: TableSettings) -> list[Stored]:
    """Skim the files for their labels and the columns that they use together."""
    found = []
    first, end = 1, 0
    for file in files:
        labels, ranges = [], []
        n_rows = n_values = 0
        for span in Span(file, settings.encoding).split():
            start = n_rows
            for done, lines in span.line_batches():
                matrix, classes = _parse(lines, span, done, _ends)
                labels.append(pa.array(classes, _LABELS))
                n_rows += len(classes)
                n_values += sum(line.count(":") for line in lines)
                first = int(matrix.indices.min(initial=first))
                end = max(end, int(matrix.indices.max(initial=-1)) + 1)
            ranges.append((span, start, n_rows))
        found.append((file, pa.chunked_array(labels, _LABELS).combine_chunks(), n_values, ranges))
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
    for done, lines in span.line_batches():
        matrix, _ = _parse(lines, span, done, str.strip)
        matrix.resize(matrix.shape[0], end)
        yield matrix[:, first:]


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
        raise InputError(
            f"{span.place(done + 1)}: {quoted(lines[0].strip())} is not svmlight ({error}). "
            "A line holds a numeric label, then rising indexes with values, as in `1 3:0.5 7:2`."
        ) from None
    return matrix, labels
