"""What a Python caller knows beside the target's rows: the source, the labels and the pairs."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.utils import check_random_state, column_or_1d

from dtl.errors import InputError
from dtl.graph.maths.completion import Pairs
from dtl.inputs.columns.cells import as_labels
from dtl.inputs.labelling.labels import check_class_count, check_new_classes, positions
from dtl.inputs.memory import spelt
from dtl.numerics.arrays import BoolArray, IntArray, TextArray
from dtl.settings.method import SIDES


@dataclass(frozen=True, eq=False, repr=False)
class Domain:
    """The source's rows and their labels, None or NaN where unknown.

    `groups`, `batches` and `times` have an entry per row. A source after the first has its own
    `paired_with`, `parallel` and `dictionary`, as `fit` takes them. It has no length, so
    cross-validation hands it whole to every fold.
    """

    X: Any
    y: Any
    _: KW_ONLY
    name: str | None = None
    groups: Any = None
    batches: Any = None
    times: Any = None
    paired_with: Any = None
    parallel: Any = None
    dictionary: Any = None


def seed_of(random_state: Any) -> int:
    """Return an integer `random_state` as it is, or else a seed drawn from it."""
    if isinstance(random_state, int | np.integer):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31))


def _names(labels: np.ndarray, unlabeled: Any = None) -> TextArray:
    """Return what a file would call each label. Labels of one name are one class."""
    return as_labels(spelt(labels), [] if unlabeled is None else [str(unlabeled)])


def known_labels(y: Any, n_rows: int, unlabeled: Any, name: str) -> tuple[np.ndarray, BoolArray]:
    """Return the labels that are known, and which rows have them."""
    values = np.full(n_rows, None) if y is None else np.asarray(y, object)
    values = values if values.ndim == 1 else column_or_1d(values, warn=True)
    if len(values) != n_rows:
        raise InputError(f"The {name} has {n_rows:,} rows, but {len(values):,} labels.")
    known = _names(values, unlabeled) != ""
    known[known] = values[known] != unlabeled
    if pd.api.types.infer_dtype(values[known]) == "string":  # which pandas 3 would encode
        return values[known], known
    return pd.Series(values[known]).infer_objects().to_numpy(), known


def source_classes(labels: np.ndarray) -> np.ndarray:
    """Return the sorted classes in the labels' own type, each in its commonest spelling."""
    if labels.dtype.kind == "f" and not (np.isfinite(labels) & (labels == labels.round())).all():
        raise InputError(
            "Unknown label type: continuous. The source's labels must be classes; for a number, "
            "use dtl.TransferRegressor."
        )
    try:
        distinct, counts = np.unique(labels, return_counts=True)
    except TypeError:
        raise InputError("The source's labels mix numbers and strings. Use one kind.") from None
    by_count = np.argsort(-counts, kind="stable")
    names, first = np.unique(_names(distinct[by_count]), return_index=True)
    check_class_count(names[:3].tolist(), len(names), "The source")
    return distinct[np.sort(by_count[first])]


def all_classes(sources: Sequence[np.ndarray], target: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Return the classes of all tables, and the names of those that only the target has."""
    for labels in sources:
        source_classes(labels)
    pooled = sources[0] if len(sources) == 1 else _of_one_type(sources)
    found = find_classes(target, classes := source_classes(pooled))
    if not (strange := pd.unique(target[found < 0]).tolist()):
        return classes, []
    spelling = "{!r}" if isinstance(strange[0], str) else "{}"
    try:
        known = _names(classes).tolist()
        check_new_classes(
            list(map(str, strange)), known, bool(found.max() >= 0), f"pass unlabeled={spelling}."
        )
    except InputError as error:
        raise InputError(f"The target has {error}") from None
    return source_classes(_of_one_type([classes, target[found < 0]])), list(map(str, strange))


def _of_one_type(parts: Sequence[np.ndarray]) -> np.ndarray:
    labels = np.concatenate([each.astype(object) for each in parts])
    return known_labels(labels, len(labels), None, "source")[0]


def class_positions(labels: np.ndarray, known: BoolArray, classes: np.ndarray) -> IntArray:
    """Return each row's position in `classes`, (rows,), or -1 where its label is unknown."""
    codes = np.full(len(known), -1, np.int32)
    codes[known] = find_classes(labels, classes)
    return codes


def renamed_labels(y: Any, label_map: Mapping[str, str | None]) -> Any:
    """Return the labels renamed by `label_map`. If that has any entry, all labels become text."""
    if not label_map or y is None:
        return y

    def new(label: Any) -> Any:
        if isinstance(label, list | tuple | set | frozenset | np.ndarray):
            return list(dict.fromkeys(filter(None, map(new, label))))
        return None if pd.isna(label) else label_map.get(str(label), str(label)) or None

    if hasattr(y, "shape") and np.ndim(y) == 2:
        raise InputError("`label_map` renames labels, and cannot rename the columns of a matrix.")
    return np.fromiter(map(new, y), object, len(y))


def find_classes(labels: np.ndarray, classes: np.ndarray) -> IntArray:
    """Return each label's position among the classes, or -1.

    It is an error if a label and its class differ in type, as "1" and 1 do.
    """
    found = positions(_names(labels), pa.array(_names(classes), pa.large_string()))
    are_text = isinstance(classes[0], str)
    for label, position in zip(labels.tolist(), found, strict=True):
        if position >= 0 and isinstance(label, str) != are_text:
            raise InputError(
                f"The label {label!r} is {'not ' if are_text else ''}text, and the class "
                f"{classes.tolist()[position]!r} is{'' if are_text else ' not'}. "
                "Give the labels in the type of the source's."
            )
    # Python's own equality still holds where names differ, as for True and 1.
    equal = {value: position for position, value in enumerate(classes.tolist())}
    found[found < 0] = [equal.get(label, -1) for label in labels[found < 0].tolist()]
    return found


def paired_rows(
    paired_with: Any, n_source: int, n_target: int, sides: Sequence[str] = SIDES
) -> Pairs | None:
    """Return the pairs as (source rows, target rows), or None if there are none.

    `paired_with` has an entry for each target row. `sides` names the two tables in error messages.
    """
    if paired_with is None:
        return None
    entries = np.asarray(paired_with, object)
    if entries.shape != (n_target,):
        raise InputError(
            f"paired_with has shape {entries.shape}, and needs one entry for each of the "
            f"{n_target:,} {sides[1]} rows: a {sides[0]} row's position, or None."
        )
    rows = np.flatnonzero(~pd.isna(entries))
    partners = pd.to_numeric(entries[rows], errors="coerce").astype(float)
    if (wrong := ~((partners >= 0) & (partners < n_source) & (partners % 1 == 0))).any():
        row = rows[wrong.argmax()]
        raise InputError(
            f"paired_with[{row}] is {entries[row]!r}, which is not the position of one of the "
            f"{n_source:,} {sides[0]} rows. Use None where a row has no pair."
        )
    return (partners.astype(np.int64), rows) if len(rows) else None
