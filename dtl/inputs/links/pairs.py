"""Rows that show the same thing in both domains."""

from collections.abc import Sequence
from typing import NoReturn

import numpy as np

from dtl.errors import InputError
from dtl.inputs.columns.cells import canonical
from dtl.inputs.columns.layout import Layout
from dtl.inputs.columns.names import listing, quoted
from dtl.inputs.files import find_files
from dtl.inputs.formats.columnar import ColumnarFiles
from dtl.inputs.labelling.labels import factorize, positions
from dtl.numerics.arrays import IntArray, TextArray
from dtl.settings.limits import MAX_PAIRS
from dtl.settings.method import SIDES
from dtl.settings.tables import TableSettings

# A join on a key gives at most one pair a row, unless the key repeats on both sides.
_MOST_PAIRS_A_ROW = 20


def _too_many(path: str) -> InputError:
    return InputError(f"{path} has over {MAX_PAIRS:,} pairs, the limit. Use a sample.")


def open_pairs(path: str, encoding: str) -> ColumnarFiles:
    """Return a table of pairs, opened and checked for its two columns of ids."""
    names = [f"{side}_id" for side in SIDES]
    columns = ColumnarFiles(path, find_files(path), TableSettings(encoding=encoding), names)
    for name in names:
        columns.header.require(name, "which a table of pairs needs")
    if columns.scans[0].file.format == "parquet" and columns.n_rows > MAX_PAIRS:
        raise _too_many(path)
    return columns


def paired_ids(columns: ColumnarFiles) -> list[TextArray]:
    """Return the source's ids and the target's, with an entry for each row of the file."""
    path = columns.path
    first, second = (columns.header.find(f"{side}_id") for side in SIDES)
    names: list[list[TextArray]] = [[], []]
    count = 0
    for rows in columns.read(Layout(ids=first, keys=second)):
        names[0].append(rows["ids"])
        names[1].append(rows["keys"])
        if (count := count + len(rows["ids"])) > MAX_PAIRS:
            raise _too_many(path)
    return [np.concatenate(blocks) for blocks in names]


def read_pairs(
    columns: ColumnarFiles,
    source_ids: TextArray,
    target_ids: TextArray,
    used: IntArray | slice = slice(None),
) -> tuple[IntArray, IntArray]:
    """Return the `used` pairs' rows in the two tables, in file order and without repeats."""
    named, ids, found = paired_ids(columns), (source_ids, target_ids), []
    for side in (0, 1):
        rows = np.zeros(len(named[side]), np.int64)
        rows[used] = find_ids(named[side][used], ids[side])
        if (rows < 0).any():
            _refuse_unknown(columns, side, named[side], rows, ids)
        found.append(rows[used])
    _, kept = np.unique(found[0] * len(target_ids) + found[1], return_index=True)
    kept.sort()
    return found[0][kept], found[1][kept]


def pair_on_keys(
    source_keys: TextArray, target_keys: TextArray, column: str
) -> tuple[IntArray, IntArray]:
    """Pair the rows whose keys are equal and not empty; return their positions, in source order."""
    distinct, codes = factorize(np.concatenate([source_keys, target_keys]))
    keys, merged = factorize(_canonical(distinct.to_pylist()))
    source, target = np.split(merged[codes], [len(source_keys)])
    in_target = np.bincount(target[target_keys != ""], minlength=len(keys))
    repeats = in_target[source]
    total = int(repeats.sum())
    if not total:
        raise InputError(
            f"No value of {column!r} is in both tables, so no rows are paired. The source has "
            f"{listing(source_keys[:3].tolist())}, and the target "
            f"{listing(target_keys[:3].tolist())}."
        )
    if total > min(MAX_PAIRS, _MOST_PAIRS_A_ROW * len(codes)):
        worst = int(np.argmax(np.bincount(source, minlength=len(keys)) * in_target))
        raise InputError(
            f"Pairing on {column!r} gives {total:,} pairs: {quoted(keys[worst].as_py())} is in "
            f"{np.sum(source == worst):,} source rows and {in_target[worst]:,} target rows. "
            "Pair on a column of unique keys, and leave it empty where there is no pair."
        )
    by_key = np.argsort(target, kind="stable")
    starts = np.searchsorted(target[by_key], np.arange(len(keys)))
    within = np.arange(total) - np.repeat(repeats.cumsum() - repeats, repeats)
    source_rows = np.repeat(np.arange(len(source)), repeats)
    return source_rows, by_key[starts[source[source_rows]] + within]


def find_ids(names: TextArray, ids: TextArray) -> IntArray:
    """Return each name's position among the ids, or -1.

    Match exactly, or else `7.0` to `7` and one Unicode form to another, where only one fits.
    """
    # The ids are looked up among the names, which are usually far fewer and so quicker to hash.
    distinct, codes = factorize(names)
    hits = positions(ids, distinct)
    of_distinct, matched = np.full(len(distinct), -1), np.flatnonzero(hits >= 0)
    of_distinct[hits[matched]] = matched
    found = of_distinct[codes]
    if (lost := np.flatnonzero(found < 0)).size:
        spelt, codes = factorize(_canonical(ids.tolist()))
        rows = np.full(len(spelt) + 1, -1)
        alone = np.flatnonzero(np.bincount(codes)[codes] == 1)
        rows[codes[alone]] = alone
        found[lost] = rows[positions(_canonical(names[lost].tolist()), spelt)]
    return found


def _canonical(names: Sequence[str]) -> TextArray:
    return np.array([canonical(name) for name in names], dtype=object)


def _refuse_unknown(
    columns: ColumnarFiles, side: int, names: TextArray, found: IntArray, ids: Sequence[TextArray]
) -> NoReturn:
    lost = np.flatnonzero(found < 0)
    name, here, other = names[lost[0]], SIDES[side], SIDES[1 - side]
    place = f"{columns.place(int(lost[0]))}: {here}_id {quoted(name)}"
    if not name:
        raise InputError(f"{place} is empty. Fill it in, or delete the row.")
    if (find_ids(names, ids[1 - side]) >= 0).all():
        raise InputError(
            f"{place} is not in the {here} table, but is in the {other}. "
            "Are the two columns swapped?"
        )
    padded = (own for own in ids[side] if own.lstrip("0") == name.lstrip("0"))
    if alike := next(padded, None):
        mend = f"It has {quoted(alike)}: ids are text, so keep their leading zeros in both files."
    else:
        mend = f"Its ids look like {listing(ids[side][:3].tolist())}. Fix or delete the pair."
    raise InputError(
        f"{place} is not in the {here} table ({len(lost):,} of {len(names):,} pairs name an "
        f"unknown {here} id). {mend}"
    )
