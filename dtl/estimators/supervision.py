"""What a Python caller knows beside the target's rows: the source, the labels and the pairs."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d

from dtl.errors import InputError
from dtl.graph.maths.completion import Pairs
from dtl.inputs.names import listing
from dtl.numerics.arrays import BoolArray, IntArray
from dtl.settings.limits import MAX_CLASSES


@dataclass(frozen=True, eq=False, repr=False)
class Domain:
    """The source's rows and their labels, None or NaN where unknown.

    It has no length, so that cross-validation hands it whole to every fold.
    """

    X: Any
    y: Any


def known_labels(y: Any, n_rows: int, unlabeled: Any, name: str) -> tuple[np.ndarray, BoolArray]:
    """Return the labels that are known, and which rows have them."""
    values = np.full(n_rows, None) if y is None else np.asarray(y, object)
    values = values if values.ndim == 1 else column_or_1d(values, warn=True)
    if len(values) != n_rows:
        raise InputError(f"The {name} has {n_rows:,} rows, but {len(values):,} labels.")
    known = ~pd.isna(values)
    known[known] = (values[known] != unlabeled) & (values[known] != "")
    return pd.Series(values[known]).infer_objects().to_numpy(), known


def source_classes(labels: np.ndarray) -> np.ndarray:
    if labels.dtype.kind == "f" and not (np.isfinite(labels) & (labels == labels.round())).all():
        raise InputError("Unknown label type: continuous. The source's labels must be classes.")
    try:
        classes = np.unique(labels)
    except TypeError:
        raise InputError("The source's labels mix numbers and strings. Use one kind.") from None
    if not 2 <= len(classes) <= MAX_CLASSES:
        found = "only one class" if len(classes) == 1 else f"{len(classes):,} classes"
        raise InputError(f"The source has {found}, and needs from 2 to {MAX_CLASSES:,}.")
    return classes


def class_positions(labels: np.ndarray, known: BoolArray, classes: np.ndarray) -> IntArray:
    positions = np.full(len(known), -1, np.int32)
    positions[known] = found = pd.Index(classes).get_indexer(labels)
    if (found < 0).any():
        strange = pd.unique(labels[found < 0]).tolist()
        raise InputError(
            f"The target has classes that the source lacks: {listing(strange)}. If that means "
            f"unknown, pass unlabeled={strange[0]!r}."
        )
    return positions


def paired_rows(paired_with: Any, n_source: int, n_target: int) -> Pairs | None:
    if paired_with is None:
        return None
    entries = np.asarray(paired_with, object)
    if entries.shape != (n_target,):
        raise InputError(
            f"paired_with has shape {entries.shape}, and needs one entry for each of the "
            f"{n_target:,} target rows: a source row's position, or None."
        )
    rows = np.flatnonzero(~pd.isna(entries))
    partners = pd.to_numeric(entries[rows], errors="coerce").astype(float)
    if (wrong := ~((partners >= 0) & (partners < n_source) & (partners % 1 == 0))).any():
        row = rows[wrong.argmax()]
        raise InputError(
            f"paired_with[{row}] is {entries[row]!r}, which is not the position of one of the "
            f"{n_source:,} source rows. Use None where a row has no pair."
        )
    return (partners.astype(np.int64), rows) if len(rows) else None
