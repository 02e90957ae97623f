"""Large arguments travel through the store, not through the scheduler."""

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from dtl.store.records import Block
from dtl.store.work import Store

HEAVY_BYTES = 2**19
# Each task gets its own copy of a shared argument, so past this many the size threshold is lowered.
FEW_TASKS = 8


@dataclasses.dataclass(frozen=True)
class _Shipped:
    block: Block


def _rebuild(value: Any, leaf: Callable[[Any], Any]) -> Any:
    """Apply `leaf` throughout nested containers. What has its own fingerprint is a leaf."""
    if isinstance(value, _Shipped) or hasattr(value, "fingerprint"):
        return leaf(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        fields = {f.name: getattr(value, f.name) for f in dataclasses.fields(value)}
        return type(value)(**_rebuild(fields, leaf))
    if isinstance(value, dict):
        return {key: _rebuild(item, leaf) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [_rebuild(item, leaf) for item in value]
        return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)
    return leaf(value)


class LargeArguments:
    """The arrays sent ahead for one round of tasks, each written once."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._sent: dict[int, tuple[str, _Shipped]] = {}

    def pack(self, arguments: Any, n_tasks: int = 1) -> Any:
        """Return the arguments, with each large array written to the store and left as a handle."""
        send = partial(self._send, heavy=HEAVY_BYTES / max(n_tasks / FEW_TASKS, 1))
        return _rebuild(arguments, send) if self._store.lasting else arguments

    def _send(self, value: Any, heavy: float) -> Any:
        array = value.data if sp.issparse(value) else value
        if not isinstance(array, np.ndarray) or array.nbytes < heavy:
            return value
        if id(value) not in self._sent:
            name = self._store.name(f"argument{len(self._sent)}", value)
            (block,) = self._store.keep(name, [{"value": value}])
            self._sent[id(value)] = name, _Shipped(block)
        return self._sent[id(value)][1]

    @property
    def names(self) -> list[str]:
        return [name for name, _ in self._sent.values()]


def unpack(arguments: Any) -> Any:
    """Return the arguments, with each handle from `pack` replaced by its array."""
    return _rebuild(arguments, lambda v: v.block["value"] if isinstance(v, _Shipped) else v)
