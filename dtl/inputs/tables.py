"""Any supported file as a table of parts that workers read."""

from dtl.errors import InputError
from dtl.inputs.columns.names import fold, listing
from dtl.inputs.files import find_files
from dtl.inputs.formats.columnar import COLUMNAR_FORMATS, ColumnarFiles
from dtl.inputs.matrices.table import Matrices
from dtl.inputs.parts import Part, Table
from dtl.settings.tables import PATH_SETTINGS, TableSettings
from dtl.spaces.rows import Schema

__all__ = ["Part", "Table", "open_table", "unshared_names"]


def open_table(
    path: str,
    settings: TableSettings,
    *,
    pair_on: str | None = None,
    expected: Schema | None = None,
    has_corpus: bool = False,
) -> Table:
    """Return the plan for reading a file, folder, glob or URL, from its headers and a sample.

    `pair_on` names the column that gives each row's key. With `expected`, the table has exactly
    those features, in that order and of that kind, whatever else the file holds. A table of text
    that `has_corpus` has only the other features that the setting `columns` names.
    """
    path = str(path)
    files = find_files(path)
    if files[0].format not in COLUMNAR_FORMATS:
        return Matrices(path, files, settings, pair_on).table(expected)
    if given := [name for name in PATH_SETTINGS if getattr(settings, name)]:
        raise InputError(
            f"`{given[0]}` is for a matrix, and {path} is a table with columns of its own. "
            f"Set it for one domain, as in `source.{given[0]}`, or join it to the table."
        )
    named = pair_on, settings.group_column, settings.batch_column, settings.time_column
    columns = ColumnarFiles(path, files, settings, filter(None, named))
    columns.roles.has_corpus = has_corpus
    return columns.table(columns.roles.identity(pair_on, new_rows=expected is not None), expected)


def unshared_names(source: Table, target: Table) -> list[str]:
    """Return a warning, with advice, if the two tables share no feature's name; else []."""
    tables = source, target
    names = [set(map(fold, table.schema.columns)) for table in tables]
    if source.schema.text or target.schema.text or names[0] & names[1]:
        return []
    mend = "If they are the same features, rename them, or link them with --dictionary."
    for side, table, theirs in zip(("source", "target"), tables, names[::-1], strict=True):
        for column, own in table.other_names.items():
            if 2 * len(theirs.intersection(map(fold, own))) > min(len(own), len(theirs)):
                mend = f"The {side}'s `var` has matching ones: use --set {side}.var_column={column}"
    ours, others = (listing(table.schema.columns, 3) for table in tables)
    return [f"No feature's name is shared. The source has {ours}; the target {others}. {mend}"]
