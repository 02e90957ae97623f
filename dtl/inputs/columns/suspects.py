"""Feature columns that would teach a model nothing, or give the answer away."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from dtl.inputs.columns.names import listing
from dtl.inputs.labelling.labels import factorize
from dtl.numerics.arrays import BoolArray, FloatArray, IntArray
from dtl.spaces.rows import Rows, Schema

_FEWEST_ROWS = 10  # with fewer, chance alone draws warnings
_SAMPLE_ROWS, _SAMPLE_CELLS = 1_000, 500_000


def inspect_block(rows: Rows, seed: int = 0) -> dict[str, Any]:
    """Return which columns count the block's rows, and a bounded sample of its labelled rows."""
    found: dict[str, Any] = {}
    # Neither kind of suspect is mostly zero, so sparse rows have none.
    keys = [key for key in ("numbers", "categories") if isinstance(rows.get(key), np.ndarray)]
    if "numbers" in keys and len(rows["numbers"]) >= _FEWEST_ROWS:
        found["counters"] = _count_rows(rows["numbers"])
    if keys and "labels" in rows:
        arrays = cast(dict[str, Any], rows)
        known = np.flatnonzero(rows["labels"] != "")
        width = sum(arrays[key].shape[1] for key in keys)
        size = min(len(known), _SAMPLE_ROWS, max(_FEWEST_ROWS, _SAMPLE_CELLS // width))
        chosen = np.random.default_rng(seed).choice(known, size, replace=False)
        found |= {key: arrays[key][chosen] for key in (*keys, "labels")}
    return found


def suspect_columns(
    blocks: Sequence[dict[str, Any]], schema: Schema, side: str | None
) -> list[str]:
    """Warn of row numbers and copies of the label, given what `inspect_block` found.

    The blocks should span the table: where it is sorted by class, each may hold only one.
    """
    counted = [block["counters"] for block in blocks if "counters" in block]
    counters = [schema.numbers[i] for i in np.flatnonzero(np.all(counted, 0))] if counted else []
    copies = _copies(blocks, schema) if "labels" in blocks[0] else []
    setting = f"{side}.ignore" if side else "ignore"
    return [
        f"{listing(names)} {'looks' if len(names) == 1 else 'each look'} like {what}. "
        f"If so, leave it out with the setting `{setting}`."
        for names, what in ((counters, "a row number"), (copies, "a copy of the label"))
        if names
    ]


def _copies(blocks: Sequence[dict[str, Any]], schema: Schema) -> list[str]:
    keys = [key for key in ("labels", "numbers", "categories") if key in blocks[0]]
    sample = {key: np.concatenate([block[key] for block in blocks]) for key in keys}
    classes, codes = factorize(sample["labels"])
    if len(classes) < 2 or len(codes) < max(_FEWEST_ROWS, 2 * len(classes)):
        return []
    copies = []
    if "numbers" in sample:
        copied = _follow_labels(sample["numbers"], codes)
        copies += [schema.numbers[i] for i in np.flatnonzero(copied)]
    for position, name in enumerate(schema.categories):
        _, values = factorize(sample["categories"][:, position])
        if _follow_labels(values[:, None].astype(float), codes)[0]:
            copies.append(name)
    return copies


def _count_rows(numbers: FloatArray) -> BoolArray:
    """Whole numbers that rise in small steps, or fill a range in any order."""
    found = np.zeros(numbers.shape[1], bool)
    head = np.sort(numbers[:_FEWEST_ROWS], axis=0)
    likely = (head == np.rint(head)).all(axis=0) & (np.diff(head, axis=0) > 0).all(axis=0)
    for position in np.flatnonzero(likely):
        values = numbers[:, position]
        steps = np.diff(np.sort(values))
        if (values == np.rint(values)).all() and (steps > 0).all():
            rising = (np.diff(values) > 0).all()
            found[position] = np.median(steps) <= (3 if rising else 1)
    return found


def _follow_labels(values: FloatArray, codes: IntArray) -> BoolArray:
    """Columns with one value for each class, and another for every other class."""
    by_class = values[np.unique(codes, return_index=True)[1]]
    distinct = (np.diff(np.sort(by_class, axis=0), axis=0) > 0).all(axis=0)
    return distinct & (values == by_class[codes]).all(axis=0)
