"""Ids and labels of whole tables: their checks and their codes."""

import re
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtl.errors import InputError
from dtl.inputs.columns.names import fold, listing, quoted
from dtl.inputs.columns.numbers import MISSING
from dtl.inputs.sizes import check_rows
from dtl.numerics.arrays import IntArray, TextArray
from dtl.settings.limits import MAX_CLASSES

OFTEN_UNKNOWN = {word.casefold() for word in MISSING} | {"unknown", "unlabeled", "unlabelled"}
OFTEN_UNKNOWN |= {"#ref!", "#value!", "#name?", "#div/0!", "#nv"}  # a spreadsheet's errors
_MEASUREMENTS = 20  # this many distinct labels with decimals are measurements, not ratings


def check_ids(ids: TextArray, path: str) -> None:
    """Refuse a table with no rows or too many, or whose ids are repeated."""
    if not len(ids):
        raise InputError(f"{path} has no rows. Export it again.")
    check_rows(len(ids), path)
    names, codes = factorize(ids)
    if len(names) < len(ids):
        # Codes count up from 0 until the first repeat.
        second = int(np.argmax(codes != np.arange(len(ids))))
        raise InputError(
            f"{path}: duplicate id {quoted(ids[second])}, in data rows {codes[second] + 1} and "
            f"{second + 1} ({len(ids) - len(names):,} repeated in all). Give each row its own id, "
            "or name another column with the `id_column` setting. If each row is one measure of "
            "its id, pivot the table, so that each measure is a column."
        )


def no_labels(path: str) -> InputError:
    return InputError(
        f"{path} has no labels. Put each known label in a column named `label`, or name the "
        "column with the `label_column` setting (for a matrix, the file with `labels_file`)."
    )


def data_row(path: str) -> Callable[[int], str]:
    return lambda row: f"{path}, data row {row + 1}"


def encode_classes(labels: TextArray, path: str) -> tuple[tuple[str, ...], IntArray]:
    """Return the sorted classes, and each row's int32 position among them; -1 where unknown."""
    distinct, _ = factorize(labels)
    names = distinct.filter(pc.not_equal(distinct, ""))
    if not len(names):
        raise no_labels(path)
    check_class_count(names[:3].to_pylist(), len(names), path)
    classes = tuple(sorted(names.to_pylist()))
    _refuse_several(classes, classes, labels, data_row(path))
    return classes, positions(labels, pa.array(classes, pa.large_string()))


def check_class_count(first: Sequence[str], count: int, owner: str) -> None:
    if count > MAX_CLASSES:
        raise InputError(
            f"{owner} has {count:,} classes, such as {listing(first)}, and the limit is "
            f"{MAX_CLASSES:,}. Check that its labels (in a file, `label_column`) are classes. "
            "For measurements give --task number, and for several tags a row --task tags."
        )
    if count < 2:
        found = f"only one class, {quoted(first[0])}" if count else "no labels"
        raise InputError(f"{owner} has {found}. Label rows of at least two classes.")


def check_new_classes(
    names: Sequence[str], classes: Sequence[str], any_known: bool, if_unknown: str
) -> None:
    """Raise if a target class that no source has looks like a mistake.

    It does if it is a source's class spelt otherwise, if it is a word for "unknown", or if no
    target label is a source's class. `if_unknown` is the advice on declaring a label unknown, with
    {} in place of the label.
    """
    spelt = {fold(name): name for name in classes}
    for name in names:
        if alike := spelt.get(fold(name)):
            mend = f"Spell it {quoted(alike)}, as the source does."
        elif name.casefold() in {*OFTEN_UNKNOWN, "-1"} or not any_known:
            mend = (
                "Rename them with `label_map`, or leave those labels empty. "
                f"If it means unknown, {if_unknown.format(name[:60])}"
            )
        else:
            continue
        lacking = listing([name, *(each for each in names if each != name)])
        raise InputError(
            f"classes that the source lacks: {lacking}. It has {listing(classes)}. {mend}"
        )


def new_class_note(names: Sequence[str]) -> list[str]:
    note = f"No source has the target's {listing(names)}, so it is learnt from target labels only."
    return [note] if names else []


def encode_labels(
    sources: Sequence[TextArray],
    target: TextArray,
    paths: Sequence[str],
    place: Callable[[int], str],
) -> tuple[tuple[str, ...], list[IntArray], list[str]]:
    """Return the sorted classes of all tables, each table's codes, and the target's new classes.

    `place` names where a target row's label was written.
    """
    each = (encode_classes(*source)[0] for source in zip(sources, paths, strict=True))
    classes, names = sorted(set().union(*each)), []
    known = positions(target, pa.array(classes, pa.large_string())) >= 0
    if (strange := np.flatnonzero(~known & (target != ""))).size:
        names = factorize(target[strange])[0][: MAX_CLASSES + 1].to_pylist()
        _refuse_several(names, classes, target, place)
        try:
            check_new_classes(names, classes, bool(known.any()), "use --set target.unlabeled={}")
        except InputError as error:
            raise InputError(f"{place(int(strange[0]))}: the target has {error}") from None
    classes = sorted(classes + names)
    check_class_count(classes[:3], len(classes), "The transfer")
    among = pa.array(classes, pa.large_string())
    return tuple(classes), [positions(cells, among) for cells in (*sources, target)], names


def class_notes(classes: Sequence[str], path: str) -> list[str]:
    """Return warnings about classes that may be no classes, or one class spelt twice."""
    odd = [name for name in classes if name.casefold() in OFTEN_UNKNOWN]
    if {"-1", "0", "1"} <= set(classes):
        odd.append("-1")
    notes = [
        f"{path}: {name!r} is read as a class. If it means unknown, use --set unlabeled={name}"
        for name in odd
    ]
    if sum(bool(re.fullmatch(r"-?\d*[.,]\d+", name)) for name in classes) >= _MEASUREMENTS:
        notes.append(
            f"{path}: the labels look like measurements, and each of their {len(classes):,} values "
            "is read as a class. To predict the number itself, give --task number."
        )
    known = set(classes)
    if joined := [n for n in classes if n not in (pieces := _pieces(n)) and known & set(pieces)]:
        notes.append(
            f"{path}: {listing(joined)} may hold several labels, but each is one class. For tags, "
            "give --task tags."
        )
    return notes + spelling_notes(classes, path)


def spelt_alike(names: Iterable[str]) -> list[list[str]]:
    """Return each group of names that differ only in case, spacing or the like."""
    spellings: dict[str, list[str]] = {}
    for name in names:
        spellings.setdefault(fold(name), []).append(name)
    return [group for group in spellings.values() if len(group) > 1]


def spelling_notes(classes: Sequence[str], path: str) -> list[str]:
    return [
        f"{path}: {listing(names)} are read as different classes. `label_map` merges them."
        for names in spelt_alike(classes)
    ]


def factorize(values: TextArray) -> tuple[pa.Array, IntArray]:
    """Return the distinct values as they first appear, and each row's position among them."""
    coded = pa.array(values, pa.large_string()).dictionary_encode()
    return coded.dictionary, coded.indices.to_numpy()


def positions(values: TextArray, among: pa.Array) -> IntArray:
    """Return each value's int32 position, or -1."""
    found = pc.index_in(pa.array(values, pa.large_string()), among)
    return found.fill_null(-1).to_numpy().astype(np.int32)


def _pieces(name: str) -> list[str]:
    return [piece.strip(" '\"") for piece in re.split(r"[;|,/\n]", name.strip("[]{}()"))]


def _refuse_several(
    names: Sequence[str], classes: Sequence[str], labels: TextArray, place: Callable[[int], str]
) -> None:
    """Raise if a cell holds several labels.

    A comma or a slash may be part of a class's name, so it counts only between known classes.
    """
    known = set(classes)
    for name in names:
        pieces = _pieces(name)
        alone = [piece in known for piece in pieces]
        listed = re.fullmatch(r"\[.+,.+\]|\[(['\"]).+\1 \1.+\]|\{.+,.+\}", name, re.DOTALL)
        interval = re.fullmatch(r"\[[-\d. ]+,[-\d. ]+\]", name) and not any(
            re.fullmatch(r"\[\d+\]", other) for other in known
        )
        joined = all(alone) or (any(alone) and re.search("[;|]", name))
        if (listed and not interval) or (len(pieces) > 1 and joined):
            raise InputError(
                f"{place(int(np.argmax(labels == name)))}: the cell {quoted(name)} holds "
                "several labels, and a row has one class. Keep one, rename the class, or give "
                "--task tags."
            )
