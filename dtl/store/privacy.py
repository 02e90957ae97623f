"""Outputs on a disk are closed to those who cannot read the inputs.

`closed` is always a mask of the permission bits that the group, or all others, must lack.
"""

import os
import stat
from collections.abc import Iterable

OUTSIDERS = (stat.S_IRWXG, stat.S_IRWXO)


def closed_on(path: str) -> int:
    """Return whom a file or folder shuts out; no one, if it does not exist."""
    try:
        mode = os.stat(path).st_mode
    except (FileNotFoundError, NotADirectoryError):
        return 0
    way_in = 0o011 if stat.S_ISDIR(mode) else 0o044
    return sum(bits for bits in OUTSIDERS if not mode & bits & way_in)


def closed_by(inputs: Iterable[str], group: int) -> int:
    """Return whom an output of this group must shut out."""
    closed = 0
    for path in inputs:
        closed |= (own := closed_on(path))
        if own and os.stat(path).st_gid != group:  # its readers are other people
            closed |= stat.S_IRWXG
    return closed


def close(path: str, closed: int) -> None:
    if (mode := stat.S_IMODE(os.stat(path).st_mode)) & closed:
        os.chmod(path, mode & ~closed)


def make_folders(path: str) -> None:
    """Each new folder is as closed as the one that it lies in."""
    if not os.path.isdir(path):
        make_folders(above := os.path.dirname(os.path.abspath(path)))
        os.makedirs(path, 0o777 & ~closed_on(above), exist_ok=True)


def rename(origin: str, path: str) -> None:
    """Take the place of `path` in one step, and be no more open than it was."""
    close(origin, closed_on(path))
    os.replace(origin, path)
