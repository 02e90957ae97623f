"""What each reader of a matrix hands over."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from dtl.errors import InputError
from dtl.inputs.columns.names import fold, listing
from dtl.inputs.files import File
from dtl.inputs.formats import scan
from dtl.settings.tables import TableSettings

_FEATURES = ("x", "data", "features", "embeddings")
_LABELS = ("y", "labels", "target")


@dataclass(frozen=True)
class Slab:
    """Consecutive rows of one file, which `load` yields as dense or sparse blocks."""

    file: File
    start: int
    stop: int
    load: Callable[[], Iterator[Any]] = field(repr=False)


@dataclass(frozen=True)
class Stored:
    file: File
    shape: tuple[int, int]
    dtype: np.dtype[Any]
    n_values: int  # fewer than the shape holds, if sparse
    slabs: Sequence[Slab]
    annotations: Mapping[str, Any] = field(default_factory=dict)  # one value a row, by column
    feature_names: Sequence[str] | None = None
    first_index: int = 0  # the number that the file gives its first column
    vector: str | None = None  # the name of all its columns together, as in `X_pca[0]`
    other_names: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by column of `var`


def check_matrix(shape: Sequence[int], dtype: np.dtype[Any], name: str) -> tuple[int, int]:
    if dtype.kind not in "biuf":
        raise InputError(
            f"{name} holds values of type {dtype}, where real numbers are needed. "
            "Save it with astype(float), or as a table if it has text."
        )
    if len(shape) != 2:
        raise InputError(
            f"{name} has the shape {tuple(shape)}, where rows by features is needed. "
            "Save it with reshape(len(X), -1); if these are labels, `labels_file` names them."
        )
    if 0 in shape:
        raise InputError(f"{name} is empty: its shape is {tuple(shape)}. Export it again.")
    return int(shape[0]), int(shape[1])


def split_rows(
    file: File,
    n_rows: int,
    n_bytes: int,
    load: Callable[[File, Iterable[tuple[int, int]]], Iterator[Any]],
    chunk_rows: int = 1,
) -> list[Slab]:
    """Return slabs of about one part's size, cut where the stored chunks end.

    `load` yields each range of rows. A compressed file stays one slab, since every slab would have
    to unpack all of it, but it is still loaded in ranges.
    """
    step = max(1, scan.PART_BYTES * n_rows // max(n_bytes, 1) // chunk_rows) * chunk_rows
    ranges = list(pairwise([*range(0, n_rows, step), n_rows]))
    runs = [ranges] if file.compression else [[each] for each in ranges]
    return [Slab(file, run[0][0], run[-1][1], partial(load, file, run)) for run in runs]


def choose_features(shapes: Mapping[str, Sequence[int]], file: File) -> str:
    """Among an archive's arrays, take the only matrix, or the one named as features are."""
    matrices = [key for key, shape in shapes.items() if len(shape) > 1]
    named = [key for key in shapes if fold(key) in _FEATURES]
    if len(named or matrices) != 1:
        raise InputError(
            f"{file.name} holds the arrays {listing(list(shapes)) or '(none)'}. "
            "Save the features as `X`, and any labels as `y`."
        )
    return (named or matrices)[0]


def read_companions(
    keys: Sequence[str], read: Callable[[str], Any], settings: TableSettings, wanted: set[str]
) -> tuple[dict[str, pa.Array], list[str] | None]:
    """Return the annotations and the feature names among an archive's other arrays."""
    roles = dict.fromkeys(_LABELS, settings.label_column) | {"ids": settings.id_column}
    found = {fold(key): key for key in keys}
    columns = {key: key for name, key in found.items() if name in wanted}
    for name, role in roles.items():
        if name in found and fold(role) not in found:
            columns.setdefault(role, found[name])
    names = found.get("feature_names")
    return (
        {column: as_column(read(key)) for column, key in columns.items()},
        None if names is None else as_column(read(names)).cast(pa.string()).to_pylist(),
    )


def as_column(values: Any) -> pa.Array:
    """Return one cell for each row; a row of several values becomes a list."""
    values = np.atleast_1d(values)
    values = values.ravel() if values.size == len(values) else values
    return pa.array(values.tolist())
