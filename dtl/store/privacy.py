"""Outputs on a disk are closed to those who cannot read the inputs.

`closed` is always a mask of the permission bits that the group, or all others, must lack.
"""

import os
import stat
import struct
from collections.abc import Iterable
from pathlib import Path

OUTSIDERS = (stat.S_IRWXG, stat.S_IRWXO)
# Linux keeps an access control list as a version of 4 bytes, and then (tag, permissions, id).
_ACL, _ACL_ENTRY = "system.posix_acl_access", "<HHI"
_USER, _OWNING_GROUP, _GROUP = 2, 4, 8


def closed_on(path: str) -> int:
    """Return the `closed` mask of a file or folder; 0 if it does not exist."""
    try:
        mode = os.stat(path).st_mode
    except (FileNotFoundError, NotADirectoryError):
        return 0
    way_in = 0o011 if stat.S_ISDIR(mode) else 0o044
    return sum(bits for bits in OUTSIDERS if not mode & bits & way_in)


def _named(path: str) -> dict[tuple[int, int], bool]:
    """Return whether each (kind, id) of user or group under the group's bits has access.

    That is the owning group alone, unless there is an access control list. With one, those bits
    only cap its entries: a file of mode 0600 that is shared with one user shows as 0640.
    """
    status = os.stat(path)
    try:
        entries = struct.iter_unpack(_ACL_ENTRY, os.getxattr(path, _ACL)[4:])
    except (OSError, AttributeError):  # it has no list, or this is not Linux
        return {(_GROUP, status.st_gid): True}
    way_in = 1 if stat.S_ISDIR(status.st_mode) else 4
    return {
        (_GROUP, status.st_gid) if tag == _OWNING_GROUP else (tag, who): bool(allowed & way_in)
        for tag, allowed, who in entries
        if tag in (_USER, _OWNING_GROUP, _GROUP)
    }


def _gates(inputs: Iterable[str], output: str) -> set[str]:
    """Return the inputs and the folders above them, except folders also above the output."""
    paths = {Path(each).resolve() for each in inputs}
    above = {folder for path in paths for folder in path.parents}
    return set(map(str, paths | (above - set(Path(output).resolve().parents))))


def closed_by(inputs: Iterable[str], output: str) -> int:
    """Return the `closed` mask that keeps the output from all who cannot reach an input."""
    closed, readers = 0, _named(output)
    for path in filter(os.path.exists, _gates(inputs, output)):
        own, admitted = closed_on(path), _named(path)
        if any(readers.get(who, True) for who in admitted if not admitted[who]):
            own = sum(OUTSIDERS)  # someone is barred by name, and may be in either class
        closed |= own
        if own and not all(admitted.get(who) for who in readers if readers[who]):
            closed |= stat.S_IRWXG
    return closed


def close(path: str, closed: int) -> None:
    if (mode := stat.S_IMODE(os.stat(path).st_mode)) & closed:
        os.chmod(path, mode & ~closed)


def make_folders(path: str) -> None:
    """Make a folder and its parents. Each shuts out those whom its parent shuts out."""
    if not os.path.isdir(path):
        make_folders(above := os.path.dirname(os.path.abspath(path)))
        os.makedirs(path, 0o777 & ~closed_on(above), exist_ok=True)


def rename(origin: str, path: str) -> None:
    """Replace `path` with `origin` in one step, without giving anyone new access to it."""
    if os.path.exists(path):
        close(origin, closed_by([path], origin))
    os.replace(origin, path)
