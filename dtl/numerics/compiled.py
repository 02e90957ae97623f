"""The one way that hot loops are compiled."""

from collections.abc import Callable
from typing import Any

import numba


def compiled(function: Callable[..., Any]) -> Any:
    """Compile with IEEE arithmetic, free of the GIL so that Dask's threads run side by side."""
    return numba.njit(cache=True, nogil=True, error_model="numpy")(function)


def vectorised(function: Callable[..., Any]) -> Any:
    """As `compiled`, but sums may be regrouped into SIMD lanes."""
    flags = {"reassoc", "contract", "nsz"}
    return numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=flags)(function)
