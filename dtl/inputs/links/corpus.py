"""One side of a parallel corpus: rows that match the other side's by their order alone."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np

from dtl.errors import InputError
from dtl.inputs.columns.layout import Layout
from dtl.inputs.columns.names import fold
from dtl.inputs.files import File, find_files
from dtl.inputs.formats.columnar import COLUMNAR_FORMATS, ColumnarFiles
from dtl.inputs.formats.lines import Span
from dtl.inputs.matrices.table import Matrices
from dtl.inputs.parts import Part, Table, fingerprint
from dtl.inputs.sizes import STRING_BYTES, check_rows
from dtl.settings.tables import TableSettings
from dtl.spaces.rows import Rows, Schema


@dataclass(frozen=True)
class Sentences:
    span: Span

    def read(self, block_rows: int) -> Iterator[Rows]:
        for _, lines in self.span.line_batches():
            yield Rows(text=np.array([line.rstrip("\r\n") for line in lines], object))


def both_sides_in_one(path: str) -> InputError:
    return InputError(
        f"{path} seems to hold both sides of the corpus, and --parallel takes a file for each. If "
        "a tab separates them, split it: cut -f1 FILE > source.txt; cut -f2 FILE > target.txt"
    )


def open_corpus(path: str, settings: TableSettings, expected: Schema) -> Table:
    """Plan the reading of a table's `expected` features, or of a text file's lines."""
    path = str(path)
    only_text = expected.text if expected.columns == expected.texts else None
    files = find_files(path, otherwise="csv" if only_text else None)  # as in `corpus.en`
    if files[0].format not in COLUMNAR_FORMATS:
        return Matrices(path, files, settings).table(expected, annotated=False)
    if only_text is None or _is_table(files[0], only_text, settings.encoding):
        if only_text and _has_tabs_and_no_header(files[0], only_text, settings.encoding):
            raise both_sides_in_one(path)
        columns = ColumnarFiles(path, files, settings, expected.columns)
        return columns.table(Layout(), expected)
    wholes = [Span(file, settings.encoding).counted_as_wc_does() for file in files]
    size = sum(whole.size for whole in wholes)
    heads = ((whole, whole.head()) for whole in wholes)
    n_rows = sum(whole.estimate(len(head), head) for whole, head in heads)
    if not n_rows:
        raise InputError(f"{path} is empty. Export it again.")
    check_rows(n_rows, path, exact=False)
    spans = [span for whole in wholes for span in whole.split()]
    parts = tuple(Part((Sentences(span),), fingerprint("sentences", span)) for span in spans)
    urls = tuple(file.url for file in files)
    return Table(path, expected, parts, urls, n_rows, size + n_rows * STRING_BYTES)


def _is_table(file: File, text_column: str, encoding: str) -> bool:
    """Return whether a file is a table, and not plain lines of text.

    A `.txt` file may be either. It is a table if its first line names the text column.
    """
    endings = PurePosixPath(file.url.lower()).suffixes
    if file.format != "csv" or {".csv", ".tsv", ".tab"} & set(endings):
        return True
    return _names_column("".join(Span(file, encoding).head()[:1]), text_column)


def _names_column(line: str, column: str) -> bool:
    cells = re.split(r"\t|[,;|](?! )", line)  # in a sentence, a space follows a comma
    return any(fold(cell.strip().strip('"')) == fold(column) for cell in cells)


def _has_tabs_and_no_header(file: File, text_column: str, encoding: str) -> bool:
    lines = Span(file, encoding).head()[:10] if file.format == "csv" else []
    named = any(_names_column(line, text_column) for line in lines)
    return bool(lines) and not named and all(line.count("\t") == 1 for line in lines)
