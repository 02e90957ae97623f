"""Words, or columns, that mean the same in both domains."""

from dtl.inputs.columnar import ColumnarFiles
from dtl.inputs.files import find_files
from dtl.inputs.layout import Layout
from dtl.inputs.spreadsheet import unguard
from dtl.settings.tables import TableSettings

_COLUMNS = ("source_feature", "target_feature")


def read_dictionary(path: str, encoding: str) -> list[tuple[str, str]]:
    """Return each row's source and target feature as text, in file order, if both are filled."""
    files = find_files(path)
    table = ColumnarFiles(path, files, TableSettings(encoding=encoding), _COLUMNS)
    source, target = (table.header.require(name, "which a dictionary needs") for name in _COLUMNS)
    rows = table.whole(Layout(keys=source, text=target))
    entries = list(zip(rows["keys"], rows["text"], strict=True))
    if files[0].format in ("csv", "xlsx"):
        entries = [(unguard(first), unguard(second)) for first, second in entries]
    trimmed = ((first.strip(), second.strip()) for first, second in entries)
    return [entry for entry in trimmed if all(entry)]
