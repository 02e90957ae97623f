"""Zarr stores that other programs wrote."""

from typing import Any

import zarr


def open_foreign(url: str) -> Any:
    """Return the array or group at a path or URL. Read-only, so a mistyped path is not created."""
    return zarr.open(store=url, mode="r")
