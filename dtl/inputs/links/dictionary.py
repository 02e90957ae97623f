"""Words, or columns, that mean the same in both domains."""

import unicodedata

from dtl.errors import InputError
from dtl.inputs.columns.layout import Layout
from dtl.inputs.files import find_files
from dtl.inputs.formats.columnar import ColumnarFiles
from dtl.inputs.spreadsheet import unguard
from dtl.settings.tables import TableSettings

COLUMNS = ("source_feature", "target_feature")
ANALOGY_MARK = "confidence"  # the third column of analogy.csv


def read_dictionary(path: str, encoding: str) -> tuple[list[tuple[str, str]], bool]:
    """Return each filled row's source and target feature, and whether it is an analogy.csv."""
    files = find_files(path)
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
    return entries, table.header.find(ANALOGY_MARK) is not None
