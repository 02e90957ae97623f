"""Tables that hold no features: true labels, and predictions."""

from dataclasses import replace

import numpy as np
import pandas as pd

from dtl.errors import InputError
from dtl.inputs.columns.layout import Layout
from dtl.inputs.columns.names import Header, quoted
from dtl.inputs.files import find_files
from dtl.inputs.formats.columnar import COLUMNAR_FORMATS, ColumnarFiles
from dtl.inputs.labelling.label_cells import unguarded_labels
from dtl.inputs.labelling.labels import check_ids, no_labels
from dtl.inputs.matrices.table import Matrices
from dtl.inputs.spreadsheet import unguard, unguarded
from dtl.settings.tables import TableSettings
from dtl.spaces.rows import Rows


def read_labels(path: str, settings: TableSettings) -> Rows:
    """Return a table's labels, and its ids if it has any."""
    files = find_files(path)
    if files[0].format in COLUMNAR_FORMATS:
        columns = ColumnarFiles(path, files, settings)
        columns.header.require(settings.label_column, "which should hold the true labels")
        rows = columns.whole(columns.roles.identity(None))
        if "ids" in rows and columns.header.find("prediction"):  # a sheet that dtl wrote
            rows["ids"] = unguarded(rows["ids"], files[0].format)
            rows["labels"] = unguarded_labels(rows["labels"], settings.task, files[0].format)
    else:
        _, rows = Matrices(path, files, settings).annotations()
    if "labels" not in rows or (rows["labels"] == "").all():
        raise no_labels(path)
    if "ids" in rows:
        check_ids(rows["ids"], path)
    return rows


def _layout(header: Header) -> Layout:
    """Return the layout of a file of predictions. Its columns show which task it is for."""
    why = "as dtl's predictions do"
    ids = header.require("id", why)
    if "value" in header.names and not header.find("label"):
        numbers = [header.require(name, why) for name in ("value", "low", "high")]
        return Layout(ids, numbers=tuple((name, None) for name in numbers), task="number")
    tagged = "tags" in header.names and not header.find("label")
    labels = header.require("tags" if tagged else "label", why)
    numbers = [name for name in header.names if name.startswith("p_")]
    if not numbers:
        raise InputError(f"{header.path} has no columns named p_<class>, {why}. Check the path.")
    numbers += [name for name in ("confidence", "accepted") if name in header.names]
    task = "tags" if tagged else "classes"
    return Layout(ids, labels, numbers=tuple((name, None) for name in numbers), task=task)


def read_predictions(path: str) -> tuple[str, pd.DataFrame]:
    """Return the task and the predictions in a Parquet or CSV file that dtl wrote.

    A row's tags are returned as one string, with `|` between them.
    """
    files = find_files(path)
    columns = ColumnarFiles(path, files, TableSettings())
    layout = _layout(columns.header)
    notation = columns.roles.notation(layout.number_names, columns.scans[0].semicolons)
    rows = columns.whole(replace(layout, notation=notation))
    check_ids(rows["ids"], path)
    if (gaps := np.isnan(rows["numbers"]).any(axis=1) | (rows.get("labels") == "")).any():
        raise InputError(
            f"{path}: the prediction for id {quoted(rows['ids'][gaps.argmax()])} has an empty "
            "cell. Give the file as dtl wrote it."
        )
    frame = pd.DataFrame(rows["numbers"], columns=list(layout.number_names))
    frame.insert(0, "id", unguarded(rows["ids"], files[0].format))
    if "labels" in rows:
        labels = unguarded_labels(rows["labels"], layout.task, files[0].format)
        frame.insert(1, "tags" if layout.task == "tags" else "label", labels)
    return layout.task, frame.rename(columns=unguard) if files[0].format == "csv" else frame
