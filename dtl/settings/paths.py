"""Absolute paths, which every worker can find whatever its working directory."""

import os
from pathlib import Path
from typing import Any


def absolute(path: str, folder: str | Path = ".") -> str:
    """Return a local path as an absolute one, starting from `folder`. A remote URL stays a URL."""
    if "://" in path and not path.startswith("file://"):
        return path.rstrip("/")
    return os.path.abspath(Path(folder, os.path.expanduser(path.removeprefix("file://"))))


def encoder_name(given: Any, folder: str | Path = ".") -> Any:
    """Return a folder as an absolute path, and a name on the hub as it is."""
    if isinstance(given, os.PathLike):
        return absolute(os.fspath(given), folder)
    if isinstance(given, str) and given:
        path = absolute(given, folder)
        if given.startswith((".", "~", "file://")) or os.path.isdir(path):
            return path
    return given
