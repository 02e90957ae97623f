"""Zarr arrays and groups, and AnnData in either of its containers."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import pyarrow as pa

from dtl.inputs.columns.layout import spread
from dtl.inputs.files import File
from dtl.inputs.matrices import annotated
from dtl.inputs.matrices.stored import (
    Stored,
    check_matrix,
    choose_features,
    read_companions,
    split_rows,
)
from dtl.settings.tables import TableSettings


def scan_chunked(file: File, settings: TableSettings, wanted: set[str]) -> Stored:
    with _open(file) as root:
        key: str | None = None
        annotations: dict[str, pa.Array] = {}
        names: list[str] | None = None
        vector, other_names = None, dict[str, list[str]]()
        if file.format == "h5ad" or root.attrs.get("encoding-type") == "anndata":
            key = annotated.find_matrix(root, settings.layer, file)
            annotations = annotated.read_annotations(root, file, wanted)
            names, other_names = annotated.feature_names(root, key, settings.var_column, file)
            if key.startswith("obsm/"):
                vector = key.removeprefix("obsm/")
        elif not hasattr(root, "shape"):
            shapes = {name: array.shape for name, array in sorted(root.arrays())}
            key = choose_features(shapes, file)
            annotations, names = read_companions(
                list(shapes), lambda name: root[name][...], settings, wanted
            )
        matrix = _matrix(root, key)
        n_rows, width = shape = check_matrix(matrix.shape, matrix.dtype, file.name)
        if vector is not None:
            names = spread(vector, width)
        if hasattr(matrix, "format"):
            n_values = matrix.group["data"].shape[0]
            chunk_rows = 1 if matrix.format == "csr" else n_rows
        else:
            n_values, chunk_rows = n_rows * width, (matrix.chunks or (1,))[0]
        n_bytes = n_values * matrix.dtype.itemsize
        slabs = split_rows(file, n_rows, n_bytes, partial(_load, key), chunk_rows)
        return Stored(
            file, shape, matrix.dtype, n_values, slabs, annotations, names, 0, vector, other_names
        )


def _load(key: str | None, file: File, ranges: Iterable[tuple[int, int]]) -> Iterator[Any]:
    with _open(file) as root:
        for start, stop in ranges:
            yield _matrix(root, key)[start:stop]


@contextmanager
def _open(file: File) -> Iterator[Any]:
    # A codec reports a damaged chunk as a RuntimeError.
    with file.reading(KeyError, RuntimeError):
        if file.format == "zarr":
            from dtl.store.foreign import open_foreign

            yield open_foreign(file.url)
        else:
            annotated.library(file)
            import h5py

            with file.open(seekable=True) as stream, h5py.File(stream, "r") as root:
                yield root


def _matrix(root: Any, key: str | None) -> Any:
    node = root if key is None else root[key]
    if hasattr(node, "shape"):
        return node
    from anndata.io import sparse_dataset

    return sparse_dataset(node)
