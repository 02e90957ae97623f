"""Files on a disk or in object storage, which appear whole or not at all."""

import errno
import glob
import json
import math
import os
import posixpath
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import fsspec
from fsspec.implementations.local import LocalFileSystem

from dtl.errors import InputError
from dtl.store import privacy

PARTIAL = ".partial"


def locate(url: str) -> tuple[Any, str]:
    """Return a file system with no stale listings, and the path within it."""
    try:
        filesystem, path = fsspec.url_to_fs(url)
    except Exception as error:  # each remote file system has errors of its own
        raise InputError(f"{url} cannot be opened: {error}") from error
    filesystem.invalidate_cache()
    return filesystem, path


def is_local(url: str) -> bool:
    return isinstance(locate(url)[0], LocalFileSystem)


def names_in(url: str) -> set[str]:
    """Return the names in a folder; an empty set if it does not exist."""
    filesystem, path = locate(url)
    try:
        entries = {entry.rstrip("/") for entry in filesystem.ls(path, detail=False)}
    except FileNotFoundError:
        return set()
    return {posixpath.basename(entry) for entry in entries - {path}}


def make_folder(url: str) -> None:
    if is_local(url):  # in object storage this would make a mistyped bucket
        privacy.make_folders(locate(url)[1])


def _on_disk(inputs: Iterable[str]) -> Iterator[str]:
    """Yield each local file and folder that these paths and globs name."""
    for path in (locate(url)[1] for url in inputs if is_local(url)):
        for match in [path] if os.path.exists(path) else glob.glob(path, recursive=True):
            yield match
            yield from (f"{at}/{name}" for at, _, names in os.walk(match) for name in names)


def bytes_on_disk(inputs: Sequence[str]) -> float:
    """Return the size of these files, folders and globs; infinity, if any is not on a disk."""
    if any("://" in url for url in inputs):
        return math.inf
    return sum(os.path.getsize(path) for path in _on_disk(inputs) if os.path.isfile(path))


def keep_private(url: str, inputs: Iterable[str]) -> None:
    """Remove a local file's or folder's permissions for those who cannot read every input."""
    if not is_local(url):
        return
    path = locate(url)[1]
    try:
        privacy.close(path, privacy.closed_by(_on_disk(inputs), path))
    except PermissionError as error:
        raise InputError(
            f"An input is private, and {url} cannot be made so: {error.strerror}. Give an --out "
            "of your own, on a disk that keeps permissions."
        ) from error


def remove_file(url: str) -> None:
    filesystem, path = locate(url)
    with suppress(FileNotFoundError):
        filesystem.rm_file(path)


def remove_folders(urls: Sequence[str]) -> None:
    if not urls:
        return
    filesystem, folders = locate(urls[0])[0], [locate(url)[1] for url in urls]
    if isinstance(filesystem, LocalFileSystem):
        for folder in folders:
            with suppress(FileNotFoundError):  # another process is deleting it too
                filesystem.rm(folder, recursive=True)
        return
    paths = [path for folder in folders for path in filesystem.find(folder)]
    # One request deletes them all, but fsspec would read a name such as `run[1]` as a glob.
    with suppress(FileNotFoundError):
        if any(map(glob.has_magic, paths)):
            for path in paths:
                filesystem.rm_file(path)
        elif paths:
            filesystem.rm(paths)
    for folder in filter(filesystem.isdir, folders):  # where empty folders exist, as over SFTP
        for inner in sorted({folder, *filesystem.find(folder, withdirs=True)}, reverse=True):
            with suppress(OSError):
                filesystem.rmdir(inner)


def remove_folder(url: str) -> None:
    remove_folders([url])


def remove_drafts(url: str) -> None:
    """Delete what killed writers left anywhere in a folder. Only a disk has drafts."""
    if is_local(url):
        for draft in Path(locate(url)[1]).rglob(f"*{PARTIAL}"):
            draft.unlink(missing_ok=True)


def move_file(origin: str, url: str) -> None:
    """Replace `url` in one step: a rename on a disk, a copy in object storage."""
    (filesystem, old), new = locate(origin), locate(url)[1]
    if isinstance(filesystem, LocalFileSystem):
        privacy.rename(old, new)
    elif glob.has_magic(old):  # which fsspec's own move would expand
        filesystem.cp_file(old, new)
        filesystem.rm_file(old)
    else:
        filesystem.mv(old, new)


@contextmanager
def new_file(url: str, mode: str = "wb") -> Iterator[IO[bytes]]:
    """Open a file for writing. On a disk, those who cannot enter its folder cannot read it."""
    filesystem, path = locate(url)
    if not isinstance(filesystem, LocalFileSystem):
        with filesystem.open(path, mode) as file:
            yield file
        return
    privacy.make_folders(folder := posixpath.dirname(path))
    permissions = 0o666 & ~privacy.closed_on(folder)
    with open(path, mode, opener=lambda name, flags: os.open(name, flags, permissions)) as file:
        yield file


@contextmanager
def whole_file(url: str, inputs: Sequence[str] = (), durable: bool = True) -> Iterator[IO[bytes]]:
    """Open a draft that replaces `url` only if the `with` block ends without an error.

    Only those who can read the `inputs` can read the file. A `durable` file is flushed to the disk
    first, so that a power cut cannot leave an empty file at `url`.
    """
    draft = f"{url}.{uuid.uuid4().hex[:8]}{PARTIAL}"
    try:
        with new_file(draft) as file:
            if inputs:
                keep_private(draft, [url, *inputs])
            yield file
            if durable and is_local(url):
                file.flush()
                os.fsync(file.fileno())
        move_file(draft, url)
    except BaseException:
        with suppress(OSError):
            remove_file(draft)
        raise


def write_bytes(url: str, content: bytes | memoryview) -> None:
    """Write a file atomically. Only a disk needs a draft: an object store is atomic itself."""
    with whole_file(url, durable=False) if is_local(url) else new_file(url) as file:
        file.write(content)


def write_json(url: str, content: Mapping[str, Any]) -> None:
    write_bytes(url, json.dumps(content, indent=2).encode())


def create_json(url: str, content: Mapping[str, Any]) -> None:
    """Write a file that must not exist yet. Of several writers, only one succeeds."""
    created = False
    try:
        with new_file(url, "xb") as file:
            created = is_local(url)  # object storage decides only as the file closes
            file.write(json.dumps(content).encode())
    except BaseException:
        if created:
            remove_file(url)
        raise


def read_bytes(url: str) -> bytes:
    filesystem, path = locate(url)
    try:
        return filesystem.cat_file(path, start=0)  # with no range, s3fs first asks for the size
    except OSError as error:
        if error.errno == errno.EINVAL:  # an empty object has no such range
            return b""
        raise


def read_json(url: str) -> dict[str, Any]:
    """Return a JSON object; an empty one if the file is missing or holds anything else."""
    try:
        content = json.loads(read_bytes(url))
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, ValueError):
        return {}
    return content if isinstance(content, dict) else {}
