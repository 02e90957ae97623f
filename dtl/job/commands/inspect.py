"""`dtl inspect`: how a table is read, with no cluster."""

import json
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any, TypedDict

import numpy as np

from dtl.errors import InputError, without_url_secrets
from dtl.inputs.columns import leaving_out
from dtl.inputs.columns.names import listing, quoted
from dtl.inputs.labelling.coding import (
    as_values,
    number_notes,
    refuse_other_separators,
    tag_counts,
    tag_notes,
)
from dtl.inputs.labelling.labels import check_ids, class_notes, data_row
from dtl.inputs.parts import count_rows, cut, join
from dtl.inputs.tables import Table, open_table
from dtl.numerics.arrays import TextArray, dense
from dtl.settings.domain import DomainSettings
from dtl.spaces.rows import Rows
from dtl.tasks.tags.task import tags_in

READ_BYTES = 128 << 20  # of a larger table only the start is read, so that the answer is quick
_BLOCK_BYTES = 8 << 20
_FIRST_ROWS = 5
_COUNTED_ROLES = ("number", "category", "vector", "ignored")
_LABEL_READERS: dict[str, Any] = {"classes": str, "tags": tags_in, "number": float}


class Inspection(TypedDict):
    rows: int
    labelled_rows: int
    labels: dict[str, int]  # each class or tag; for a number, nothing
    label_range: list[float] | None  # of a number
    columns: dict[str, str]
    first_rows: list[dict[str, Any]]
    warnings: list[str]


def inspect_table(settings: DomainSettings, as_json: bool = False) -> str:
    """Return what to print about the table at `settings.path`."""
    table = open_table(str(settings.path), settings)
    found, is_whole = _inspect(table, settings)
    if as_json:
        return json.dumps(found, indent=2)
    lines = [table_line(table, found["rows"] if is_whole else None), ""]
    for role in ("id", "label", "text", *_COUNTED_ROLES):
        if names := [name for name, own in found["columns"].items() if own == role]:
            lines.append(f"{role:<9}{listing(names)}")
    if counts := Counter(found["labels"]).most_common():
        shown = listing([f"{quoted(name)} {count:,}" for name, count in counts], spell=str)
        lines += ["", f"{found['labelled_rows']:,} labelled: {shown}"]
    if ends := found["label_range"]:
        lines += ["", f"{found['labelled_rows']:,} labelled: from {ends[0]:g} to {ends[1]:g}"]
    lines += ["", "First rows:"]
    for row in found["first_rows"]:
        lines.append("  " + listing(list(row.items()), spell=_named_cell))
    if found["warnings"]:
        lines += ["", *(f"Warning: {note}" for note in found["warnings"])]
    return "\n".join(lines)


def table_line(table: Table, n_rows: int | None = None) -> str:
    """Say in one line how a table is read. `n_rows` is the count, if it has been read."""
    size = _counted(table.estimated_rows if n_rows is None else n_rows, "row")
    roles = Counter(_roles(table).values())
    facts = [
        f"about {size}" if n_rows is None and not table.exact_rows else size,
        f"ids in {table.id_column!r}" if table.has_ids else "no ids",
        f"labels in {table.label_column!r}" if table.has_labels else "no labels",
    ]
    if table.schema.text is not None:
        facts.append(f"text in {listing(table.schema.texts)}")
    facts += [_counted(roles[role], f"{role} column") for role in _COUNTED_ROLES if roles[role]]
    return f"{table.path}: {', '.join(facts)}."


def _inspect(table: Table, settings: DomainSettings) -> tuple[Inspection, bool]:
    """Return what was found, and whether that is of every row."""
    row_bytes = max(table.estimated_bytes // max(table.estimated_rows, 1), 1)
    block_rows = max(_BLOCK_BYTES // row_bytes, _FIRST_ROWS)
    first_rows: list[dict[str, Any]] = []
    ids: list[str] = []
    cells: list[str] = []
    blocks: list[Rows] = []
    task = settings.task
    n_rows, is_whole = 0, True
    for rows in (rows for part in table.parts for rows in part.read(block_rows)):
        if n_rows >= _FIRST_ROWS and n_rows * row_bytes >= READ_BYTES:
            is_whole = False
            break
        first_rows += _by_name(table, task, cut(rows, 0, _FIRST_ROWS - len(first_rows)))
        ids += list(rows.get("ids", ()))
        cells += list(rows.get("labels", ()))
        blocks.append(rows)
        n_rows += count_rows(rows)
    labels, ends, label_notes = _labels(np.array(cells, object), task, table.path)
    notes = [*table.notes, *_as_notes(check_ids, np.array(ids, object), table.path), *label_notes]
    left_out, column_notes = _suspects(table, blocks, np.array(cells, object), settings)
    notes += [f"{table.path}: {note}" for note in column_notes]
    if not is_whole:
        estimate = "" if table.exact_rows else ", and the number of rows is an estimate"
        notes.append(f"{table.path}: only the first {n_rows:,} rows' labels are counted{estimate}.")
        n_rows = max(n_rows, table.estimated_rows)
    found = Inspection(
        rows=n_rows,
        labelled_rows=sum(map(bool, cells)),
        labels=dict(sorted(labels.items())),
        label_range=ends,
        columns=_roles(table) | {name: "ignored" for name in table.columns if name in left_out},
        first_rows=first_rows,
        warnings=[without_url_secrets(note) for note in notes],
    )
    return found, is_whole


def _suspects(
    table: Table, blocks: list[Rows], cells: TextArray, settings: DomainSettings
) -> tuple[dict[str, str], list[str]]:
    """Return the columns that a run would leave out, and what it would say of the columns."""
    fetch = partial(leaving_out.feature_cells, join(blocks))
    labels = as_values(cells) if settings.task == "number" else cells
    found, remarks = leaving_out.find_suspects(
        fetch, sum(map(count_rows, blocks)), table.schema, labels, np.zeros(0, int), seed=0
    )
    left_out = leaving_out.to_leave_out(found, table.schema, settings.columns)
    return left_out, [*leaving_out.left_out_notes(left_out), *remarks]


def _labels(
    cells: TextArray, task: str, path: str
) -> tuple[Counter[str], list[float] | None, list[str]]:
    """Return the count of each class or tag, the range of a number, and warnings."""
    if task == "number":
        values = as_values(cells)
        ends = np.nanquantile(values, [0, 1]).tolist() if (cells != "").any() else None
        return Counter(), ends, number_notes(values, data_row(path))
    if task == "tags":
        notes = _as_notes(refuse_other_separators, cells, path)
        return (counts := tag_counts(cells)), None, notes or tag_notes(counts, path)
    return (counts := Counter(filter(None, cells))), None, class_notes(list(counts), path)


def _as_notes(check: Callable[[TextArray, str], None], cells: TextArray, path: str) -> list[str]:
    """Return a check's error as a warning, since a table that a run refuses is worth seeing."""
    try:
        if len(cells):
            check(cells, path)
    except InputError as error:
        return [str(error)]
    return []


def _roles(table: Table) -> dict[str, str]:
    roles = dict.fromkeys(table.columns, "ignored")
    for feature in table.schema.numbers:
        if feature in roles:
            roles[feature] = "number"
        else:
            roles[feature.rpartition("[")[0]] = "vector"
    roles |= dict.fromkeys(table.schema.categories, "category")
    roles |= dict.fromkeys(table.schema.texts, "text")
    single = {"id": table.id_column, "label": table.label_column}
    return roles | {name: role for role, name in single.items() if name is not None}


def _by_name(table: Table, task: str, rows: Rows) -> list[dict[str, Any]]:
    """Return each row's cells in the table's order. What is missing is None, but text is ""."""
    if not count_rows(rows):
        return []
    schema = table.schema
    cells: dict[str | None, Any] = {}
    if "numbers" in rows:
        numbers = dense(rows["numbers"])
        values, own = np.where(np.isnan(numbers), np.array(None), numbers).T, set(table.columns)
        for feature, column in zip(schema.numbers, values.tolist(), strict=True):
            if feature in own:
                cells[feature] = column
                continue
            vectors = cells.setdefault(feature.rpartition("[")[0], [[] for _ in column])
            for vector, value in zip(vectors, column, strict=True):
                vector.append(value)
    for position, name in enumerate(schema.categories):
        cells[name] = [cell or None for cell in rows["categories"][:, position]]
    read = _LABEL_READERS[task]
    cells[table.label_column] = [read(cell) if cell else None for cell in rows.get("labels", ())]
    cells[table.id_column], cells[schema.text] = rows.get("ids"), rows.get("text")
    names = [name for name in table.columns if name in cells]
    return [{name: cells[name][row] for name in names} for row in range(count_rows(rows))]


def _named_cell(cell: tuple[str, Any]) -> str:
    name, value = cell
    return f"{name}={_shown(value)}"


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return f"[{listing(value, 3, _shown)}]"
    if value is None:
        return "(empty)"
    return f"{value:g}" if isinstance(value, float) else quoted(value)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
