"""Files on a disk or in object storage, which appear whole or not at all."""

import errno
import json
import posixpath
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import fsspec
from fsspec.implementations.local import LocalFileSystem

from dtl.errors import InputError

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
    """Return what a folder holds; nothing, if it does not exist."""
    filesystem, path = locate(url)
    try:
        entries = {entry.rstrip("/") for entry in filesystem.ls(path, detail=False)}
    except FileNotFoundError:
        return set()
    return {posixpath.basename(entry) for entry in entries - {path}}


def make_folder(url: str) -> None:
    filesystem, path = locate(url)
    if is_local(url):  # in object storage this would make a mistyped bucket
        filesystem.makedirs(path, exist_ok=True)


def remove_file(url: str) -> None:
    filesystem, path = locate(url)
    with suppress(FileNotFoundError):
        filesystem.rm_file(path)


def remove_folder(url: str) -> None:
    filesystem, path = locate(url)
    with suppress(FileNotFoundError):
        filesystem.rm(path, recursive=True)


def remove_folders(urls: Sequence[str]) -> None:
    """In object storage, one request deletes the files of them all."""
    if urls and not is_local(urls[0]):
        filesystem, _ = locate(urls[0])
        if paths := [path for url in urls for path in filesystem.find(locate(url)[1])]:
            with suppress(FileNotFoundError):
                filesystem.rm(paths)
            return
    for url in urls:
        remove_folder(url)


def remove_drafts(url: str) -> None:
    """Delete what killed writers left anywhere in a folder. Only a disk has drafts."""
    if is_local(url):
        for draft in Path(locate(url)[1]).rglob(f"*{PARTIAL}"):
            draft.unlink(missing_ok=True)


def move_file(origin: str, url: str) -> None:
    """Replace `url` in one step: a rename on a disk, a copy in object storage."""
    filesystem, path = locate(origin)
    filesystem.mv(path, locate(url)[1])


@contextmanager
def new_file(url: str, mode: str = "wb") -> Iterator[IO[bytes]]:
    filesystem, path = locate(url)
    if is_local(url):  # in object storage this would make a mistyped bucket
        filesystem.makedirs(posixpath.dirname(path), exist_ok=True)
    with filesystem.open(path, mode) as file:
        yield file


@contextmanager
def whole_file(url: str) -> Iterator[IO[bytes]]:
    """Write beside `url`, and take its place only if the block ends without an error."""
    draft = f"{url}.{uuid.uuid4().hex[:8]}{PARTIAL}"
    try:
        with new_file(draft) as file:
            yield file
        move_file(draft, url)
    except BaseException:
        with suppress(OSError):
            remove_file(draft)
        raise


def write_bytes(url: str, content: bytes | memoryview) -> None:
    """An object appears whole by itself, so only a disk needs a draft."""
    with (whole_file if is_local(url) else new_file)(url) as file:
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
