"""The one way that hot loops are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba

from dtl.numerics.code_cache import CodeCache


def _compile(function: Callable[..., Any], **options: Any) -> Any:
    dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
    with suppress(RuntimeError):  # with no folder to write in, each process compiles for itself
        dispatcher._cache = CodeCache(function)
    return dispatcher


def compiled(function: Callable[..., Any]) -> Any:
    """Compile with IEEE arithmetic, free of the GIL so that Dask's threads run side by side."""
    return _compile(function)


def vectorised(function: Callable[..., Any]) -> Any:
    """As `compiled`, but sums may be regrouped into SIMD lanes."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz"})
