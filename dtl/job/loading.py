"""A job's files to the problem that the methods solve, with every refusal before the heavy work."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import cast

from dtl.encoding.rows import Rows, Schema
from dtl.errors import InputError, InputWarning
from dtl.inputs.files import find_files
from dtl.inputs.labels import check_ids, class_notes, encode_labels
from dtl.inputs.pairs import pair_on_keys, read_pairs
from dtl.inputs.suspects import suspect_columns
from dtl.inputs.tables import Table, open_table
from dtl.methods.problem import Problem
from dtl.numerics.arrays import TextArray
from dtl.settings.job import JobSettings
from dtl.settings.method import SIDES
from dtl.stages.ingest import read_blocks, survey, text_column
from dtl.stages.workspace import Workspace
from dtl.store.records import Block


@dataclass(frozen=True)
class Ingested:
    table: Table
    blocks: Sequence[Block]
    ids: TextArray
    labels: TextArray


def tell(notes: Iterable[str]) -> None:
    for note in notes:
        warnings.warn(note, InputWarning, stacklevel=2)


def open_tables(settings: JobSettings) -> list[Table]:
    """Read the source's and the target's headers, which needs no cluster."""
    if settings.pairs and settings.pair_on:
        raise InputError("Give either --pairs or the setting `pair_on`, not both.")
    if settings.method == "induction" and not (settings.pairs or settings.pair_on):
        raise InputError(
            "--method induction needs pairs. Give --pairs FILE or --set pair_on=COLUMN, or leave "
            "out --method."
        )
    if settings.method == "analogy" and (settings.pairs or settings.pair_on):
        tell(["--method analogy uses no pairs, so they are ignored."])
    if settings.pairs:
        find_files(settings.pairs)
    tables = []
    for name, domain in zip(SIDES, (settings.source, settings.target), strict=True):
        if domain.path is None:
            raise InputError(f"No {name} table is given. Add --{name} FILE.")
        tables.append(open_table(domain.path, domain, pair_on=settings.pair_on))
        tell(tables[-1].notes)
    return tables


def _suspects(block: Block, schema: Schema) -> Block:
    return {"notes": suspect_columns(cast(Rows, block), schema)}


def ingest(workspace: Workspace, tables: Sequence[Table], sizes: Sequence[int]) -> list[Ingested]:
    """Read the tables side by side, in blocks of `sizes` rows."""
    ingested = []
    read = read_blocks(workspace, [table.parts for table in tables], sizes)
    for table, blocks in zip(tables, read, strict=True):
        ids = text_column(blocks, "ids")
        check_ids(ids, table.path)
        ingested.append(Ingested(table, blocks, ids, text_column(blocks, "labels")))
    firsts, schemas = [blocks[0] for blocks in read], [table.schema for table in tables]
    for table, found in zip(tables, workspace.map(_suspects, firsts, schemas), strict=True):
        tell(f"{table.path}: {note}" for note in found["notes"])
    return ingested


def load_problem(
    workspace: Workspace, settings: JobSettings, tables: Sequence[Table], sizes: Sequence[int]
) -> tuple[Problem, TextArray]:
    """Return the problem, and the ids of the target's rows."""
    source, target = ingest(workspace, tables, sizes)
    paths = source.table.path, target.table.path
    classes, *labels = encode_labels(source.labels, target.labels, *paths)
    tell(class_notes(classes, source.table.path))
    links = None
    if settings.pairs:
        links = read_pairs(settings.pairs, settings.source, source.ids, target.ids)
    elif settings.pair_on:
        keys = (text_column(side.blocks, "keys") for side in (source, target))
        links = pair_on_keys(next(keys), next(keys), settings.pair_on)
    sides = (
        survey(workspace, name, side.blocks, side.table.schema, codes, getattr(settings, name))
        for name, side, codes in zip(SIDES, (source, target), labels, strict=True)
    )
    return Problem(next(sides), next(sides), classes, links, settings), target.ids
