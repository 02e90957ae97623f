"""From a path, folder, glob or URL to files that any process can open."""

import io
import lzma
import os
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import PurePosixPath
from typing import IO, Any
from urllib.parse import unquote

import pyarrow as pa
import xxhash
from fsspec.implementations.local import LocalFileSystem

from dtl.errors import InputError, without_url_secrets
from dtl.store.files import locate
from dtl.store.secrets import refuse_secrets

FORMATS = {
    **dict.fromkeys((".parquet", ".pq", ".parq"), "parquet"),
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt"), "csv"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    **dict.fromkeys((".xlsx", ".xlsm"), "xlsx"),
    **dict.fromkeys((".svm", ".svmlight", ".libsvm"), "svmlight"),
    **{f".{name}": name for name in ("npy", "npz", "mtx", "h5ad", "zarr")},
}
COMPRESSIONS = {
    **{".gz": "gzip", ".gzip": "gzip", ".bz2": "bz2", ".xz": "xz", ".zip": "zip"},
    **{".zst": "zstd", ".zstd": "zstd", ".lz4": "lz4"},
}
# Up to this size content is hashed, so that writing the same file again does not redo a run.
HASHED_BYTES = 32 << 20
_ZARR_MARKS = ("zarr.json", ".zarray", ".zgroup")
_VERSIONED = {"_delta_log": "Delta", ".hoodie": "Hudi"}
_CONTENT_TAGS = ("ETag", "etag", "md5Hash")
_HAS_CHANGE_TIME = os.name != "nt"  # there, `ctime` is when a file was made
_READ_ERRORS = (OSError, EOFError, ValueError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)


class EncodingError(InputError):
    """A file is not in the expected encoding.

    The message names the setting for one table, since `encoding` for both would garble the other if
    that is UTF-8.
    """

    def __str__(self) -> str:
        name, encoding = self.args
        return without_url_secrets(
            f"{name} is not {encoding} text. Check that its extension matches its format, and save "
            "it as UTF-8: in a spreadsheet, as CSV UTF-8. For the source or the target, "
            "`source.encoding` or `target.encoding` can name another, such as cp1252 or utf-16."
        )


@dataclass(frozen=True)
class File:
    """One input file. It holds no credentials: each process takes them from its environment."""

    url: str
    name: str = field(repr=False)  # as the user wrote it, for messages
    format: str
    compression: str | None
    size: int
    stamp: str  # changes with the content
    partition: tuple[tuple[str, str], ...] = ()  # from folders named `column=value`
    # When this disk last saw a write, which no program can set back. Other machines' copies differ.
    written: int = 0

    @contextmanager
    def open(self, *, seekable: bool = False) -> Iterator[IO[bytes]]:
        """Give the decompressed bytes, and turn a failure to read them into an InputError."""
        with self.reading(), ExitStack() as stack:
            if seekable and self.compression:
                yield stack.enter_context(open(stack.enter_context(self.local()), "rb"))
                return
            fs, path = locate(self.url)
            if self.compression in ("zstd", "lz4"):
                raw = stack.enter_context(fs.open(path, "rb"))
                stream: Any = io.BufferedReader(pa.CompressedInputStream(raw, self.compression))
            elif self.compression == "zip":
                archive = zipfile.ZipFile(stack.enter_context(fs.open(path, "rb")))
                stream = archive.open(_only_member(archive, self.name))
            elif seekable:
                # Reading ahead would fetch megabytes of a remote file at every jump.
                stream = fs.open(path, "rb", cache_type="none")
            else:
                stream = fs.open(path, "rb", compression=self.compression)
            yield stack.enter_context(stream)

    @contextmanager
    def local(self) -> Iterator[str]:
        """Give a path to the decompressed bytes: the file's own, or a temporary copy's."""
        if "://" not in self.url and not self.compression:
            yield self.url
            return
        with tempfile.TemporaryDirectory() as folder:
            path = os.path.join(folder, f"copy.{self.format}")
            with self.open() as stream, open(path, "wb") as copy:
                shutil.copyfileobj(stream, copy)
            yield path

    @contextmanager
    def reading(self, *others: type[Exception]) -> Iterator[None]:
        """Turn a library's error for a damaged file into an InputError.

        `others` are further types of exception that mean damage.
        """
        damage: tuple[type[Exception], ...] = (*_READ_ERRORS, *others)
        try:
            yield
        except InputError:
            raise
        except UnicodeError as error:
            raise EncodingError(self.name, getattr(error, "encoding", "such")) from error
        except damage as error:
            raise InputError(
                f"{self.name} cannot be read as {self.format}: {str(error).rstrip('.')}. "
                "Check that the file is complete, and that its extension matches its format."
            ) from error


def find_files(path: str, otherwise: str | None = None) -> list[File]:
    """Return the files that a path, folder or glob names, in the order that people number them.

    A single file whose ending names no format has the format `otherwise`.
    """
    path = os.fspath(path)
    refuse_secrets({"path": path})
    fs, inner = locate(path)
    try:
        return _find(fs, path, inner, otherwise)
    except InputError:
        raise
    except Exception as error:  # each remote file system has errors of its own
        raise InputError(f"{path} cannot be read: {error}") from error


def _restorer(url: str, inner: str) -> Callable[[str], str]:
    """Return what turns a file system's names into URLs again.

    It strips or rewrites a URL's start: `abfss://box@account.net/a` becomes `box/a`.
    """
    url, inner = url.rstrip("/"), inner.rstrip("/")
    kept = next(inner[i:] for i in range(len(inner) + 1) if url.endswith(inner[i:]))
    return lambda name: url.removesuffix(kept) + name.removeprefix(inner.removesuffix(kept))


def _find(fs: Any, path: str, inner: str, otherwise: str | None) -> list[File]:
    url_of = str if isinstance(fs, LocalFileSystem) else _restorer(path, inner)
    try:
        info = fs.info(inner)
    except FileNotFoundError:
        found = fs.glob(inner, detail=True) if re.search(r"[*?\[]", inner) else {}
        if not found:
            raise InputError(f"{path}: no such file. Check the path.") from None
        for folder in [name for name, info in found.items() if info["type"] == "directory"]:
            found |= fs.find(folder, detail=True)
        return _members(fs, url_of, path, re.split(r"[*?\[]", inner)[0].rpartition("/")[0], found)
    if info["type"] != "directory":
        if info["size"] == 0:
            raise InputError(f"{path} is empty. Export it again.")
        _refuse_cell_ranger(fs, path, [inner])
        hashed = (info["size"] or 0) <= HASHED_BYTES
        return [_describe(fs, url_of(inner), inner, info, path, hashed, otherwise)]
    found = fs.find(inner, detail=True)
    if any(f"{inner.rstrip('/')}/{mark}" in found for mark in _ZARR_MARKS):
        versions = [_version(fs, name, found[name]) for name in sorted(found)]
        stamp = xxhash.xxh3_128_hexdigest(repr(versions).encode())
        size = sum(info["size"] for info in found.values())
        written = max(_last_written(fs, name) for name in found)
        return [File(url_of(inner), path, "zarr", None, size, stamp, written=written)]
    return _members(fs, url_of, path, inner, found)


def _members(
    fs: Any, url_of: Callable[[str], str], path: str, root: str, found: dict[str, Any]
) -> list[File]:
    """Return a folder's data files, without the marks and checksums of Spark and Dask."""
    below = {name: name[len(root) :].strip("/").split("/") for name in found}
    _refuse_versioned(fs, path, found)
    _refuse_cell_ranger(fs, path, found)
    names = [
        name
        for name, info in found.items()
        if info["type"] != "directory"
        and info["size"]
        and not any(step.startswith((".", "_", "~$")) for step in below[name])
    ]
    if not names:
        raise InputError(f"{path} holds no data files. Check the path.")
    hashed = sum(found[name]["size"] for name in names) <= HASHED_BYTES
    files = []
    for name in sorted(names, key=_natural_order):
        file = _describe(fs, url_of(name), name, found[name], url_of(name), hashed)
        steps = [step.split("=", 1) for step in below[name][:-1] if "=" in step]
        partition = tuple(
            (unquote(key), "" if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value))
            for key, value in steps
        )
        files.append(replace(file, partition=partition))
    if other := next((file for file in files if file.format != files[0].format), None):
        raise InputError(
            f"{path} holds files of several formats, such as {files[0].name} and {other.name}. "
            "Choose among them with a glob, as in 'folder/*.parquet'."
        )
    return files


def _refuse_cell_ranger(fs: Any, path: str, names: Iterable[str]) -> None:
    """Raise for Cell Ranger's matrix, whose genes would be read as rows.

    It is recognised by the file of barcodes beside it.
    """
    for name in names:
        matrix = re.fullmatch(r"(.*)matrix\.mtx(\.gz)?", name)
        if matrix and any(fs.exists(f"{matrix[1]}barcodes.tsv{end}") for end in ("", ".gz")):
            raise InputError(
                f"{path} is Cell Ranger's output, whose matrix has a row for each gene. Convert it "
                "to AnnData, with scanpy.read_10x_mtx(FOLDER).write('cells.h5ad'), and give that."
            )


def _refuse_versioned(fs: Any, path: str, found: dict[str, Any]) -> None:
    """Raise if the files belong to a Delta, Hudi or Iceberg table.

    The folders above are searched too, since a glob or a partition leaves out the table's metadata.
    """
    above = [folder for folder in PurePosixPath(min(found, default="")).parents if folder.name]
    steps = {step for name in found for step in name.split("/")}
    for mark, kind in _VERSIONED.items():
        if mark in steps or any(_names_in(fs, folder / mark) for folder in above):
            raise _versioned(path, kind)
    beside = (_names_in(fs, each.parent / "metadata") for each in above if each.name == "data")
    if any(name.endswith(".metadata.json") for name in chain(found, *beside)):
        raise _versioned(path, "Iceberg")


def _versioned(path: str, kind: str) -> InputError:
    return InputError(
        f"{path} belongs to a table in the {kind} format, whose folder also holds old and deleted "
        "rows. Export it as plain Parquet, to another folder."
    )


def _names_in(fs: Any, folder: PurePosixPath) -> list[str]:
    try:
        return list(fs.ls(str(folder), detail=False))
    except Exception:  # it is not there, or the right to read ends at the table's own folder
        return []


def _describe(
    fs: Any,
    url: str,
    inner: str,
    info: dict[str, Any],
    name: str,
    hashed: bool,
    otherwise: str | None = None,
) -> File:
    """Return a `File` with its format, compression and stamp. `hashed` stamps its content."""
    ending = PurePosixPath(inner.lower().split("?")[0] if "://" in inner else inner.lower())
    compression = COMPRESSIONS.get(ending.suffix)
    with fs.open(inner, "rb") as stream:
        content = stream.read() if hashed else stream.read(4)
        if compression == "zip" and content:
            ending = PurePosixPath(_only_member(zipfile.ZipFile(stream), name).lower())
        elif compression:
            ending = ending.with_suffix("")
    format_ = FORMATS.get(ending.suffix)
    if content.startswith(b"PAR1") and format_ in (None, "parquet"):
        # Hive gives its files no ending, and `.parquet.gzip` often names the codec inside.
        format_, compression = "parquet", None
    if (format_ := format_ or otherwise) is None:
        raise InputError(
            f"{name}: the ending {ending.suffix!r} is not that of a format dtl reads "
            f"({', '.join(FORMATS)}). Convert the file to one of these, or if it is one already, "
            "give it that ending."
        )
    stamp = xxhash.xxh3_128_hexdigest(
        content if hashed else repr(_version(fs, inner, info)).encode()
    )
    size, written = (len(content), 0) if hashed else (info["size"], _last_written(fs, inner))
    return File(url, name, format_, compression, size, stamp, written=written)


def _only_member(archive: zipfile.ZipFile, name: str) -> str:
    members = [
        member
        for member in archive.namelist()
        if not member.endswith("/") and not member.startswith("__MACOSX/")
    ]
    if len(members) != 1:
        raise InputError(f"{name} holds {len(members)} files. Unpack it, and name the one to read.")
    return members[0]


def _version(fs: Any, inner: str, info: dict[str, Any]) -> tuple[str, int, str]:
    """Return the file's path, its size, and a tag that changes with its content.

    Any program can set `mtime` back. So the whole file is hashed, unless the storage has an ETag or
    the disk keeps a change time.
    """
    if tag := next((info[key] for key in _CONTENT_TAGS if info.get(key)), None):
        return inner, info["size"], str(tag)
    if _last_written(fs, inner):
        return inner, info["size"], str(info["mtime"])
    content = xxhash.xxh3_128()
    with fs.open(inner, "rb") as stream:
        while chunk := stream.read(HASHED_BYTES):
            content.update(chunk)
    return inner, info["size"], content.hexdigest()


def _last_written(fs: Any, inner: str) -> int:
    """Return a local file's change time in nanoseconds; 0 where there is none."""
    on_disk = isinstance(fs, LocalFileSystem) and _HAS_CHANGE_TIME
    return os.stat(inner).st_ctime_ns if on_disk else 0


def _natural_order(name: str) -> list[Any]:
    return [int(run) if i % 2 else run for i, run in enumerate(re.split(r"([0-9]+)", name))]
