"""Words, or columns, that mean the same in both domains."""

import unicodedata
from collections.abc import Sequence
from pathlib import PurePosixPath

from dtl.errors import InputError
from dtl.inputs.columns.layout import Layout
from dtl.inputs.columns.names import fold
from dtl.inputs.files import File, find_files
from dtl.inputs.formats.columnar import ColumnarFiles
from dtl.inputs.formats.lines import Span
from dtl.inputs.spreadsheet import unguard
from dtl.settings.tables import TableSettings

COLUMNS = ("source_feature", "target_feature")
ANALOGY_MARK = "analogy"  # how the name of a run's own match begins


def _bare_pairs(files: Sequence[File], encoding: str) -> list[tuple[str, str]]:
    """Return the entries of a `.txt` file with two words a line and no header; else [].

    Word lists such as MUSE's have that form.
    """
    if len(files) > 1 or ".txt" not in PurePosixPath(files[0].url.lower()).suffixes:
        return []
    entries: list[tuple[str, str]] = []
    for line in filter(str.strip, Span(files[0], encoding).lines()):
        words = unicodedata.normalize("NFC", line).strip().split("\t" if "\t" in line else None)
        if len(words) != 2 or (not entries and COLUMNS[0] in fold(line)):
            return []
        entries.append((words[0].strip(), words[1].strip()))
    return entries


def read_dictionary(path: str, encoding: str) -> tuple[list[tuple[str, str]], bool]:
    """Return each filled row's source and target feature, and whether it is an analogy.csv."""
    files = find_files(path)
    if entries := _bare_pairs(files, encoding):
        return entries, False
    table = ColumnarFiles(path, files, TableSettings(encoding=encoding), COLUMNS)
    source, target = (table.header.require(name, "which a dictionary needs") for name in COLUMNS)
    rows = table.whole(Layout(keys=source, text=target))
    guarded = files[0].format in ("csv", "xlsx")

    def name(cell: str) -> str:
        """Spell a feature as a table's header is spelt: composed and trimmed."""
        return unicodedata.normalize("NFC", unguard(cell) if guarded else cell).strip()

    pairs = zip(map(name, rows["keys"]), map(name, rows["text"]), strict=True)
    if not (entries := [entry for entry in pairs if all(entry)]):
        raise InputError(f"{path}: no row has both a {source!r} and a {target!r}. Fill them in.")
    return entries, PurePosixPath(files[0].url).name.lower().startswith(ANALOGY_MARK)
