"""Turns an answer on the page into a sheet's cell, and refuses what a run would refuse."""

from collections.abc import Sequence
from math import isfinite

import numpy as np
import pyarrow as pa

from dtl.errors import InputError
from dtl.inputs.columns.cells import as_labels
from dtl.inputs.columns.names import fold, quoted
from dtl.inputs.labelling.coding import code_labels
from dtl.inputs.labelling.labels import OFTEN_UNKNOWN
from dtl.settings.limits import MAX_MAGNITUDE
from dtl.tasks.tags.task import SEPARATOR, cell_of

LONGEST_NAME = 200  # characters


def _number(given: Sequence[str]) -> str:
    """Return the one finite number that was entered, as text."""
    try:
        (value,) = map(float, given)
    except ValueError:
        value = np.nan
    if not (isfinite(value) and abs(value) <= MAX_MAGNITUDE):
        raise InputError("Give one number, such as 12.5.")
    return repr(value).removesuffix(".0")


def _name(given: str, kind: str, known: Sequence[str]) -> str:
    """Return a class or tag as the run will read it. Known names match whatever their case."""
    if given in known:
        return given
    (name,) = as_labels(pa.chunked_array([[" ".join(given.split())]]), ())
    if alike := next((each for each in known if fold(each) == fold(name)), None):
        return alike
    if not name or name.casefold() in {*OFTEN_UNKNOWN, "-1"}:
        raise InputError('That name would be read as no label. Choose "Can\'t tell" instead.')
    if SEPARATOR in name or len(name) > LONGEST_NAME or not name.isprintable():
        raise InputError(f"A name has at most {LONGEST_NAME} printable characters, and no `|`.")
    try:
        source, target = np.array(known, object), np.array([known[0], name], object)
        code_labels(kind, [source], target, ["The source"], str)
    except InputError:
        raise InputError(f"{quoted(name)} would be read as several labels. Give one.") from None
    return name


def answer_cell(given: Sequence[str], kind: str, known: Sequence[str]) -> str:
    """Return the cell for one class, any tags, or a number. `known` has the names in use."""
    if kind == "number":
        return _number(given)
    names = sorted({_name(each, kind, known) for each in given})
    if kind == "tags":
        return cell_of(names)
    if len(names) != 1:
        raise InputError("Choose one class.")
    return names[0]
