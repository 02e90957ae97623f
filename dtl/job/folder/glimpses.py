"""A glimpse is a few cells of a row. It reveals when a later target reuses the row's id."""

import re
from collections.abc import Mapping, Sequence
from math import isclose
from typing import Any

import numpy as np

from dtl.inputs.columns.names import quoted
from dtl.numerics.arrays import dense
from dtl.spaces.rows import Rows, Schema

Glimpse = dict[str, Any]  # cells by their column's name
TEXT = ""  # the key of a text's opening; no column has this name
MOST_CHARACTERS, MOST_CELLS = 300, 8
_GARBLED = re.compile(r"[\x80-\xff?\ufffd]")  # what a trip through another encoding leaves


def _opening(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= MOST_CHARACTERS else line[: MOST_CHARACTERS - 3] + "..."


def glimpses(
    rows: Rows, schema: Schema, at: Sequence[int], like: Sequence[Glimpse] = ()
) -> list[Glimpse]:
    """Return a glimpse of each row `at` these positions.

    A text's glimpse is its opening. Otherwise it has the same columns as its entry in `like`, or
    without one, a few of the columns in which the row is filled.
    """
    if schema.text is not None:
        return [{TEXT: _opening(rows["text"][row])} for row in at]
    names, found = (*schema.numbers, *schema.categories), []
    positions = {name: i for i, name in enumerate(names)}
    for row, own in zip(at, like or [{}] * len(at), strict=True):
        numbers = dense(rows["numbers"][[row]])[0] if schema.numbers else np.zeros(0)
        levels = rows["categories"][row] if schema.categories else []
        filled = np.flatnonzero(np.r_[np.nan_to_num(numbers) != 0, [True] * len(levels)])
        spread = filled[:: max(1, -(-len(filled) // MOST_CELLS))]
        chosen = [positions[name] for name in own if name in positions] if own else spread
        n = len(numbers)
        found.append({names[i]: numbers[i].item() if i < n else levels[i - n] for i in chosen})
    return found


def _same_text(shown: str, now: str) -> bool:
    """Return whether two texts have the same letters and digits.

    If a spreadsheet seems to have garbled the encoding, only the ASCII ones are compared.
    """
    others = r"[^0-9A-Za-z]" if _GARBLED.search(shown) else r"\W"
    return re.sub(others, "", shown) == re.sub(others, "", now)


def difference(shown: Mapping[str, Any], now: Mapping[str, Any]) -> str | None:
    """Return a phrase on the first shared column in which two glimpses differ, or None."""
    for name in (name for name in shown if name in now):
        then, value = shown[name], now[name]
        if isinstance(then, str) != isinstance(value, str):  # the column is read another way now
            continue
        if not isinstance(then, str):
            if not isclose(then, value, rel_tol=1e-3):  # another export may round otherwise
                return f"its {name!r} was {then:g}, and is {value:g}"
        elif not (_same_text(then, value) if name == TEXT else then == value):
            column = "text" if name == TEXT else repr(name)
            return f"its {column} was {quoted(then)}, and is {quoted(value)}"
    return None
