"""NumPy's and SciPy's own files, and Matrix Market."""

import zipfile
from collections.abc import Iterable, Iterator
from functools import partial
from typing import IO, Any

import numpy as np
import scipy.sparse as sp

from dtl.errors import InputError
from dtl.inputs.columns.names import quoted
from dtl.inputs.files import File
from dtl.inputs.matrices.stored import (
    Slab,
    Stored,
    check_matrix,
    choose_features,
    read_companions,
    split_rows,
)
from dtl.settings.tables import TableSettings


def scan_npy(file: File) -> Stored:
    with file.open() as stream:
        shape, _, dtype = _header(stream)
    n_rows, width = shape = check_matrix(shape, dtype, file.name)
    slabs = split_rows(file, n_rows, n_rows * width * dtype.itemsize, _load_npy)
    return Stored(file, shape, dtype, n_rows * width, slabs)


def scan_npz(file: File, settings: TableSettings, wanted: set[str]) -> Stored:
    with file.open(seekable=True) as stream, zipfile.ZipFile(stream) as archive:
        members = {name.removesuffix(".npy"): name for name in archive.namelist()}

        def read(key: str) -> Any:
            return read_array(archive.open(members[key]), f"{file.name}, array {key!r},")

        headers = {key: _header(archive.open(name)) for key, name in members.items()}
        if {"format", "shape", "data"} <= headers.keys():
            key, shape = None, read("shape").tolist()
            values, _, dtype = headers["data"]
        else:
            key = choose_features({key: header[0] for key, header in headers.items()}, file)
            values, _, dtype = headers[key]
            shape = values
        shape = check_matrix(shape, dtype, file.name)
        companions = read_companions(list(members), read, settings, wanted)
    slabs = [Slab(file, 0, shape[0], partial(_load_npz, file, key))]
    return Stored(file, shape, dtype, int(np.prod(values)), slabs, *companions)


def scan_matrix_market(file: File) -> Stored:
    import scipy.io

    with file.local() as path, file.reading(OverflowError):
        n_rows, width, n_values, _, kind, _ = scipy.io.mminfo(path)
    dtype = np.dtype(complex if kind == "complex" else float)
    shape = check_matrix((n_rows, width), dtype, file.name)
    slabs = [Slab(file, 0, n_rows, partial(_load_matrix_market, file))]
    return Stored(file, shape, dtype, n_values, slabs)


def read_array(stream: IO[bytes], name: str) -> Any:
    """Read a whole array from a seekable stream, but never a pickle."""
    if _header(stream)[2].hasobject:
        raise InputError(
            f"{name} holds pickled Python objects, which could run code if loaded. "
            "Save it with astype(str), and an empty string where a value is unknown."
        )
    stream.seek(0)
    return np.lib.format.read_array(stream)


def _header(stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    if np.lib.format.read_magic(stream) == (1, 0):
        return np.lib.format.read_array_header_1_0(stream)
    return np.lib.format.read_array_header_2_0(stream)


def _load_npy(file: File, ranges: Iterable[tuple[int, int]]) -> Iterator[Any]:
    with file.open(seekable=True) as stream:
        (n_rows, width), by_column, dtype = _header(stream)
        origin = stream.tell()

        def values(first: int, count: int) -> Any:
            stream.seek(origin + first * dtype.itemsize)
            return np.frombuffer(stream.read(count * dtype.itemsize), dtype, count)

        for start, stop in ranges:
            if by_column:
                yield np.stack([values(j * n_rows + start, stop - start) for j in range(width)]).T
            else:
                yield values(start * width, (stop - start) * width).reshape(-1, width)


def _load_npz(file: File, key: str | None) -> Iterator[Any]:
    with file.open(seekable=True) as stream:
        yield sp.load_npz(stream) if key is None else np.load(stream)[key]


def _load_matrix_market(file: File) -> Iterator[Any]:
    import scipy.io

    with file.local() as path, file.reading(OverflowError):
        _refuse_stray_characters(path, file)
        yield scipy.io.mmread(path, spmatrix=False)


def _refuse_stray_characters(path: str, file: File) -> None:
    """Raise for a character that is no part of a number. SciPy would read `0,5` as 0."""
    with open(path, "rb") as stream:
        integers = b"integer" in stream.readline().lower()
        allowed = b"0123456789+- \t\r\n" + (b"" if integers else b".eEnNaAiIfFtTyY")
        done = 1
        while lines := stream.readlines(1 << 20):
            if b"".join(lines).translate(None, allowed):
                for row, line in enumerate(lines, done + 1):
                    if line.translate(None, allowed) and not line.lstrip().startswith(b"%"):
                        shown = quoted(line.decode(errors="replace").strip())
                        raise InputError(
                            f"{file.name}, row {row}: {shown} "
                            f"is not all {'integers' if integers else 'numbers'}. Correct it; "
                            "Matrix Market's decimal mark is a point."
                        )
            done += len(lines)
