"""Converts a step's result to a block that a store can keep, and back to the step's own type.

A TypedDict is a block already. It stays in the store, and each field is read when it is asked for.
Anything else is small, and comes back whole: an array, a number, a dataclass or a NamedTuple. A
type that has subclasses stores itself, with `record` and `of_record`.
"""

from collections.abc import Callable, Mapping
from dataclasses import is_dataclass
from functools import cache
from typing import Any, get_type_hints

from dtl.store.records import Block

WHOLE = "whole"
types_of: Callable[[Any], dict[str, Any]] = cache(get_type_hints)


def _has_fields(kind: Any) -> bool:
    return is_dataclass(kind) or hasattr(kind, "_fields")


def _taken_apart(value: Any) -> Any:
    if hasattr(kind := type(value), "of_record"):
        return value.record()
    if not _has_fields(kind):
        return value
    return {name: _taken_apart(getattr(value, name)) for name in types_of(kind)}


def _put_together(stored: Any, kind: Any) -> Any:
    if hasattr(kind, "of_record"):
        return kind.of_record(stored)
    if not _has_fields(kind):
        return stored
    return kind(**{name: _put_together(stored[name], own) for name, own in types_of(kind).items()})


def to_block(result: Any) -> Block:
    return result if isinstance(result, Mapping) else {WHOLE: _taken_apart(result)}


def from_block(block: Block, kind: Any) -> Any:
    return _put_together(block[WHOLE], kind) if WHOLE in block else block
