"""Zarr arrays and groups, and AnnData in either of its containers."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import pyarrow as pa

from dtl.errors import InputError
from dtl.inputs.files import File
from dtl.inputs.matrices.stored import (
    Stored,
    check_matrix,
    choose_features,
    read_companions,
    split_rows,
)
from dtl.inputs.names import fold
from dtl.settings.tables import TableSettings


def scan_chunked(file: File, settings: TableSettings, wanted: set[str]) -> Stored:
    with _open(file) as root:
        key: str | None = None
        annotations: dict[str, pa.Array] = {}
        names: list[str] | None = None
        if file.format == "h5ad" or root.attrs.get("encoding-type") == "anndata":
            key = "X"
            annotations, names = _annotations(root, file, wanted)
        elif not hasattr(root, "shape"):
            shapes = {name: array.shape for name, array in sorted(root.arrays())}
            key = choose_features(shapes, file)
            annotations, names = read_companions(
                list(shapes), lambda name: root[name][...], settings, wanted
            )
        matrix = _matrix(root, key)
        n_rows, width = shape = check_matrix(matrix.shape, matrix.dtype, file.name)
        if hasattr(matrix, "format"):
            n_values = matrix.group["data"].shape[0]
            chunk_rows = 1 if matrix.format == "csr" else n_rows
        else:
            n_values, chunk_rows = n_rows * width, (matrix.chunks or (1,))[0]
        n_bytes = n_values * matrix.dtype.itemsize
        slabs = split_rows(file, n_rows, n_bytes, partial(_load, key), chunk_rows)
        return Stored(file, shape, matrix.dtype, n_values, slabs, annotations, names)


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
            _anndata(file)
            import h5py

            with file.open(seekable=True) as stream, h5py.File(stream, "r") as root:
                yield root


def _matrix(root: Any, key: str | None) -> Any:
    node = root if key is None else root[key]
    if hasattr(node, "shape"):
        return node
    from anndata.io import sparse_dataset

    return sparse_dataset(node)


def _annotations(root: Any, file: File, wanted: set[str]) -> tuple[dict[str, pa.Array], list[str]]:
    if "X" not in root or "encoding-type" not in root["obs"].attrs:
        raise InputError(
            f"{file.name} has no matrix `X`, or is older than anndata 0.7. "
            "Put the features in `X`, and save it again."
        )
    read = _anndata(file).read_elem
    obs, var = read(root["obs"]), read(root["var"])
    # The columns that are not read keep their names, for the hint after a misspelt one.
    columns = {
        name: pa.array(values) if fold(name) in wanted else pa.nulls(len(obs))
        for name, values in obs.items()
    }
    if "id" not in map(fold, columns):
        columns["id"] = pa.array(obs.index)
    return columns, var.index.astype(str).tolist()


def _anndata(file: File) -> Any:
    try:
        import anndata.io
    except ImportError:
        raise InputError(
            f"{file.name} is AnnData, which needs an extra: "
            "pip install 'dask-transfer-learning[anndata]'"
        ) from None
    return anndata.io
