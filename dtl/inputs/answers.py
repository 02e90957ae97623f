"""Tables that hold no features: true labels, and predictions."""

from dataclasses import replace

import numpy as np
import pandas as pd

from dtl.errors import InputError
from dtl.inputs.columnar import COLUMNAR_FORMATS, ColumnarFiles
from dtl.inputs.files import find_files
from dtl.inputs.labels import check_ids, no_labels
from dtl.inputs.layout import Layout
from dtl.inputs.matrices.table import Matrices
from dtl.inputs.names import quoted
from dtl.inputs.spreadsheet import unguard, unguarded
from dtl.settings.tables import TableSettings
from dtl.spaces.rows import Rows


def read_labels(path: str, settings: TableSettings) -> Rows:
    """Return a table's labels, and its ids if it has any."""
    files = find_files(path)
    if files[0].format in COLUMNAR_FORMATS:
        columns = ColumnarFiles(path, files, settings)
        columns.header.require(settings.label_column, "which should hold the true classes")
        rows = columns.whole(columns.roles.identity(None))
        if "ids" in rows and columns.header.find("prediction"):  # a sheet that dtl wrote
            for name in ("ids", "labels"):
                rows[name] = unguarded(rows[name], files[0].format)
    else:
        _, rows = Matrices(path, files, settings).annotations()
    if "labels" not in rows or (rows["labels"] == "").all():
        raise no_labels(path)
    if "ids" in rows:
        check_ids(rows["ids"], path)
    return rows


def read_predictions(path: str) -> pd.DataFrame:
    """Read what dtl wrote, as Parquet or CSV: id, label, p_<class>..., confidence, accepted."""
    files = find_files(path)
    columns = ColumnarFiles(path, files, TableSettings())
    why = "as dtl's predictions do"
    ids, labels = (columns.header.require(name, why) for name in ("id", "label"))
    chances = [name for name in columns.header.names if name.startswith("p_")]
    if not chances:
        raise InputError(f"{path} has no columns named p_<class>, {why}. Check the path.")
    numbers = chances + [n for n in ("confidence", "accepted") if n in columns.header.names]
    layout = Layout(ids=ids, labels=labels, numbers=tuple((name, None) for name in numbers))
    notation = columns.roles.notation(numbers, columns.scans[0].semicolons)
    rows = columns.whole(replace(layout, notation=notation))
    check_ids(rows["ids"], path)
    if (gaps := np.isnan(rows["numbers"]).any(axis=1) | (rows["labels"] == "")).any():
        raise InputError(
            f"{path}: the prediction for id {quoted(rows['ids'][gaps.argmax()])} has an empty "
            "cell. Give the file as dtl wrote it."
        )
    frame = pd.DataFrame(rows["numbers"], columns=numbers)
    frame.insert(0, "id", rows["ids"])
    frame.insert(1, "label", rows["labels"])
    if files[0].format == "csv":
        frame["id"], frame["label"] = frame["id"].map(unguard), frame["label"].map(unguard)
        frame = frame.rename(columns=unguard)
    return frame
