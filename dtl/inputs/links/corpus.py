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


def open_corpus(path: str, settings: TableSettings, expected: Schema) -> Table:
    """Plan the reading of a table's `expected` features, or of a text file's lines."""
    path = str(path)
    files = find_files(path)
    if files[0].format not in COLUMNAR_FORMATS:
        return Matrices(path, files, settings).table(expected, annotated=False)
    only_text = expected.text if expected.columns == expected.texts else None
    if only_text is None or _is_table(files[0], only_text, settings.encoding):
        columns = ColumnarFiles(path, files, settings, expected.columns)
        return columns.table(Layout(), expected)
    wholes = [Span(file, settings.encoding) for file in files]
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
    """A `.txt` file may be either, and is a table if its first line names the text column."""
    endings = PurePosixPath(file.url.lower()).suffixes
    if file.format != "csv" or {".csv", ".tsv", ".tab"} & set(endings):
        return True
    first = "".join(Span(file, encoding).head()[:1])
    cells = re.split(r"\t|[,;|](?! )", first)  # in a sentence, a space follows a comma
    return any(fold(cell.strip().strip('"')) == fold(text_column) for cell in cells)
