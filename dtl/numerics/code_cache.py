"""Compiled loops on disk, in the folder that numba chooses.

numba's own cache notices no change outside a function's file, and numbers its entries in an index
that two processes can write at once. Here an entry is one file, which names all that it came from.
numba has no public hook for this, so pyproject.toml bounds its version.
"""

import ast
import os
import pickle
import sys
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import xxhash
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps


@cache
def _source(module: str) -> bytes:
    path = getattr(sys.modules.get(module), "__file__", None)
    return Path(path).read_bytes() if path else b""


def _imported_names(module: str) -> Iterator[str]:
    for statement in ast.parse(_source(module)).body:
        if isinstance(statement, ast.Import):
            yield from (each.name for each in statement.names)
        elif isinstance(statement, ast.ImportFrom) and statement.module:
            yield statement.module
            yield from (f"{statement.module}.{each.name}" for each in statement.names)


@cache
def _with_imports(module: str) -> frozenset[str]:
    """Return a module and all that it imports from its own package, whose code it may inline."""
    package = module.partition(".")[0]
    own = (name for name in _imported_names(module) if name.startswith(f"{package}."))
    return frozenset([module]).union(*map(_with_imports, own))


class _Entries:
    def __init__(self, folder: str, function: Callable[..., Any]) -> None:
        self._stem = f"{folder}/{function.__module__}.{function.__name__}"
        sources = b"".join(map(_source, sorted(_with_imports(function.__module__))))
        self._origin = xxhash.xxh3_128_hexdigest(sources), numba.__version__

    def _path(self, key: Any) -> Path:
        digest = xxhash.xxh3_128_hexdigest(repr((key, sys.implementation.cache_tag)).encode())
        return Path(f"{self._stem}.{digest}.nbc")

    def load(self, key: Any) -> Any:
        with (
            suppress(OSError, EOFError, pickle.UnpicklingError),
            self._path(key).open("rb") as file,
        ):
            if pickle.load(file) == self._origin:
                return pickle.load(file)
        return None

    def save(self, key: Any, code: Any) -> None:
        draft = Path(f"{self._stem}.{uuid.uuid4().hex}.partial")
        try:
            draft.write_bytes(pickle.dumps(self._origin) + dumps(code))
            os.replace(draft, self._path(key))
        finally:
            draft.unlink(missing_ok=True)


class CodeCache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _Entries(self.cache_path, function)

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(OSError):  # a full disk only means compiling again next time
            super().save_overload(signature, result)
