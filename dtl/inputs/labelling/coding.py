"""Both domains' label cells to a task, and to the coded cells that the task reads."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dtl.errors import InputError
from dtl.inputs.columns.names import fold, listing, quoted
from dtl.inputs.columns.suspects import code_among
from dtl.inputs.labelling.labels import (
    OFTEN_UNKNOWN,
    class_notes,
    data_row,
    encode_labels,
    factorize,
    new_class_note,
    no_labels,
    spelt_alike,
)
from dtl.labels import Labels
from dtl.numerics.arrays import FloatArray, TextArray
from dtl.settings.limits import MAX_CLASSES
from dtl.tasks.classes.task import Classes
from dtl.tasks.number.task import Number
from dtl.tasks.tags.task import SEPARATOR, Tags, cell_of, tags_in
from dtl.tasks.task import Task

FEWEST_TAGGED = 3  # rows that a tag needs, to be both learnt and checked
FAR = 30  # times the range of the middle nine tenths: a label beyond it would rule the fit


class Coded(NamedTuple):
    task: Task
    cells: Sequence[np.ndarray]  # of each source, and of the target
    notes: list[str]  # what the user should be told


def tag_counts(cells: Iterable[str]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for cell, n_rows in Counter(cells).items():
        counts.update(dict.fromkeys(tags_in(cell), n_rows))
    return counts


def _joined(names: Collection[str]) -> list[str]:
    """Return the tags with a part that recurs in others, as in `bug,ui` and `bug,billing`."""
    parts = {name: {part.strip() for part in re.split("[,;#]", name)} - {""} for name in names}
    n_names = Counter(part for own in parts.values() for part in own)
    recurring = {part for part in n_names if n_names[part] > 1}
    return sorted(name for name, own in parts.items() if len(own) > 1 and own & recurring)


def refuse_other_separators(cells: TextArray, path: str) -> None:
    """Raise if tags seem to be listed without `|`, so that each list would be one tag."""
    distinct = set(cells) - {"", SEPARATOR}
    if any(SEPARATOR in cell for cell in distinct):
        return
    bracketed = sorted(cell for cell in distinct if cell[0] + cell[-1] in ("[]", "{}", "()"))
    if lists := _joined(distinct) or (bracketed if len(bracketed) == len(distinct) else []):
        raise InputError(
            f"{path}: a cell such as {quoted(lists[0])} seems to be a list of tags, but only `|` "
            "separates tags. Put `|` between them, with no brackets. If each row has just one "
            "label, give --task classes."
        )


def tag_notes(counts: Counter[str], path: str) -> list[str]:
    """Return warnings about tags that may be several, none, one spelt twice, or too rare."""
    notes = []
    if joined := _joined(counts):
        notes.append(f"{path}: {listing(joined)} may be several tags, but only `|` separates tags.")
    notes += [
        f"{path}: {name!r} is read as a tag. If it means unknown, use --set unlabeled={name}; if "
        "it means no tag, write a lone `|`."
        for name in sorted(counts)
        if name.casefold() in OFTEN_UNKNOWN
    ]
    if rare := sorted(name for name in counts if counts[name] < FEWEST_TAGGED):
        notes.append(
            f"{path}: fewer than {FEWEST_TAGGED} rows have {listing(rare)}, so such a tag will "
            "hardly ever be given."
        )
    twice = spelt_alike(sorted(counts))
    return notes + [f"{path}: {listing(names)} are read as different tags." for names in twice]


def _tags_of_source(source: TextArray, path: str) -> Counter[str]:
    refuse_other_separators(source, path)
    counts = tag_counts(source)
    if len(counts) > MAX_CLASSES:
        raise InputError(
            f"{path} has {len(counts):,} tags, such as {listing(list(counts)[:3])}, and the limit "
            f"is {MAX_CLASSES:,}. Check that `|` separates the tags, or drop the rarest."
        )
    if len(factorize(source[source != ""])[0]) < 2:
        raise InputError(
            f"{path}: every labelled row has the same tags, so there is nothing to learn. Label "
            "some that differ. A row with no tag is an empty list, or a lone `|`."
        )
    return counts


def _tags(
    sources: Sequence[TextArray],
    target: TextArray,
    paths: Sequence[str],
    place: Callable[[int], str],
) -> Coded:
    counts = sum(map(_tags_of_source, sources, paths), Counter[str]())
    own, spelt = tag_counts(target), {fold(name): name for name in counts}
    strange = [name for name in own if name not in counts]
    slips = [name for name in strange if fold(name) in spelt or re.search("[,;]", name)]
    if strange and (slips or len(strange) == len(own)):
        first = (slips or strange)[0]
        row = next(row for row, cell in enumerate(target) if first in tags_in(cell))
        mend = "Remove them, or rename them with `label_map`."
        if alike := spelt.get(fold(first)):
            mend = f"Spell it {quoted(alike)}, as the source does."
        raise InputError(
            f"{place(row)}: the target has tags that the source lacks: {listing(strange)}. {mend}"
        )
    notes = tag_notes(counts, " and ".join(paths)) + new_class_note(strange)
    return Coded(Tags(tuple(sorted([*counts, *strange]))), (*sources, target), notes)


def as_values(cells: TextArray) -> FloatArray:
    """Return the numbers that label cells spell; NaN where unknown."""
    spelt = pa.array(cells, pa.large_string(), mask=cells == "")
    return spelt.cast(pa.float64()).to_numpy(zero_copy_only=False)


def number_notes(values: FloatArray, place: Callable[[int], str]) -> list[str]:
    """Warn of a label so far out that it may stand for unknown."""
    if np.isnan(values).all():
        return []
    if (code := code_among(values)) is not None:
        return [
            f"{place(int(np.argmax(values == code)))}: the label {code:.7g} is far beyond the "
            f"others, in {np.sum(values == code):,} rows. If it means unknown, use --set "
            f"unlabeled={code:.7g}"
        ]
    low, middle, high = np.nanquantile(values, [0.05, 0.5, 0.95])
    row = int(np.nanargmax(np.abs(values - middle)))
    if high == low or abs(values[row] - middle) <= FAR * (high - low):
        return []
    return [
        f"{place(row)}: the label {values[row]:.10g} is far beyond the others, and will dominate "
        f"the fit. If it means unknown, use --set unlabeled={values[row]:.10g}; if the labels span "
        "orders of magnitude, give their logarithms."
    ]


def _numbers(
    sources: Sequence[TextArray],
    target: TextArray,
    paths: Sequence[str],
    place: Callable[[int], str],
) -> Coded:
    each, notes = [as_values(cells) for cells in (*sources, target)], []
    for values, path in zip(each, paths, strict=False):
        if (lowest := np.nanmin(values)) == np.nanmax(values):
            found = (
                "only one sample has a label" if len(values) == 1 else f"every label is {lowest:g}"
            )
            raise InputError(f"{path}: {found}. Label rows whose numbers differ.")
        notes += number_notes(values, data_row(path))
    known = (whole := np.concatenate(each))[~np.isnan(whole)]
    return Coded(Number.suiting(known), each, notes + number_notes(each[-1], place))


def renamed(cells: TextArray, label_map: Mapping[str, str | None], task: str) -> TextArray:
    """Return the cells with `label_map` applied. An empty name drops a class or a tag."""
    if not label_map:
        return cells

    def new(cell: str) -> str:
        if task != "tags" or not cell:
            return label_map.get(cell, cell) or ""
        return cell_of(dict.fromkeys(filter(None, (label_map.get(t, t) for t in tags_in(cell)))))

    distinct, codes = factorize(cells)
    return np.array([new(cell) for cell in distinct.to_pylist()], object)[codes]


def unused_names(
    tables: Sequence[TextArray], maps: Sequence[Mapping[str, str | None]]
) -> list[str]:
    """Warn of names in `label_map` that no table has."""
    unused = {name for each in maps for name in each}
    for cells in tables if unused else ():
        distinct = factorize(cells)[0].to_pylist()
        unused -= {*distinct, *(tag for cell in distinct for tag in tags_in(cell))}
    return [f"`label_map` names {listing(sorted(unused))}, which no table has."] if unused else []


def code_labels(
    task: str,
    sources: Sequence[TextArray],
    target: TextArray,
    paths: Sequence[str],
    place: Callable[[int], str],
) -> Coded:
    """Return the task, the coded labels of each source and of the target, and any warnings.

    `paths` are the sources', and `place` names where a target row's label was written.
    """
    for cells, path in zip(sources, paths, strict=True):
        if (cells == "").all():
            raise no_labels(path)
    if task == "classes":
        classes, codes, new = encode_labels(sources, target, paths, place)
        notes = class_notes(classes, " and ".join(paths)) + new_class_note(new)
        return Coded(Classes(classes), codes, notes)
    return (_tags if task == "tags" else _numbers)(sources, target, paths, place)


def code_more(task: Task, cells: TextArray, place: Callable[[int], str]) -> Labels:
    """Return a check's labels, coded for an existing task.

    A class or tag that the task lacks gets no column, so such a class counts as predicted wrongly.
    """
    if isinstance(task, Number):
        return task.labels(as_values(cells))
    spelt = {fold(name): name for name in task.names}
    each = [tags_in(cell) if isinstance(task, Tags) else [cell] for cell in cells]
    targets = np.zeros((len(cells), len(task.names)), np.float32)
    for row, names in enumerate(each):
        for name in names:
            if name in task.names:
                targets[row, task.names.index(name)] = 1
            elif alike := spelt.get(fold(name)):
                raise InputError(f"{place(row)}: spell {quoted(name)} as {quoted(alike)}.")
    rows = np.flatnonzero(cells != "")
    return Labels(rows, targets[rows], np.ones(len(rows), bool))
