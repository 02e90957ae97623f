"""A job's files to the problem that the methods solve, with every refusal before the heavy work."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from dtl.assembly import Side, assemble
from dtl.errors import InputError, InputWarning
from dtl.execution.workspace import Workspace
from dtl.inputs.formats.columnar import ColumnarFiles
from dtl.inputs.labelling.coding import code_labels
from dtl.inputs.labelling.labels import check_ids, no_labels
from dtl.inputs.labelling.more_labels import read_label_table
from dtl.inputs.links.corpus import both_sides_in_one, open_corpus
from dtl.inputs.links.dictionary import read_dictionary
from dtl.inputs.links.pairs import open_pairs, pair_on_keys, read_pairs
from dtl.inputs.tables import Table, open_table, unshared_names
from dtl.job.commands.inspect import table_line
from dtl.job.folder.glimpses import Glimpses
from dtl.job.folder.labelling import merged_labels
from dtl.job.folder.own_inputs import outside_labels
from dtl.job.progress import say
from dtl.numerics.arrays import TextArray
from dtl.problem import Dictionary, Problem
from dtl.settings.job import JobSettings
from dtl.settings.method import SIDES
from dtl.spaces.codebook import RowBlock
from dtl.spaces.corpus import check_lengths
from dtl.spaces.encoder.choice import encoder_for
from dtl.spaces.table import read_blocks, text_column


@dataclass(frozen=True)
class Ingested:
    table: Table
    blocks: Sequence[RowBlock]
    ids: TextArray
    labels: TextArray


def tell(notes: Iterable[str]) -> None:
    for note in notes:
        warnings.warn(note, InputWarning, stacklevel=2)


def open_tables(settings: JobSettings) -> list[Table]:
    """Read the source's and the target's headers, which needs no cluster."""
    if settings.pairs and settings.pair_on:
        raise InputError("Give either --pairs or the setting `pair_on`, not both.")
    paired = settings.pairs or settings.pair_on or settings.parallel
    if settings.method == "induction" and not paired:
        raise InputError(
            "--method induction needs pairs. Give --pairs FILE, --parallel or --set "
            "pair_on=COLUMN, or leave out --method."
        )
    if settings.method == "analogy" and paired:
        tell(["--method analogy uses no pairs, so they are ignored."])
    if settings.pairs:
        _open_pairs(settings.pairs, settings)
    _dictionary(settings)  # to refuse a bad file before the cluster is up
    for path in outside_labels(settings):
        read_label_table(path, settings.target)
    tables = []
    for name, domain in zip(SIDES, (settings.source, settings.target), strict=True):
        if domain.path is None:
            raise InputError(f"No {name} table is given. Add --{name} FILE.")
        tables.append(table := open_table(domain.path, domain, pair_on=settings.pair_on))
        say(table_line(table))
        tell(table.notes)
        if name == "source" and not table.has_labels:
            raise no_labels(table.path)
        if settings.pairs and not table.has_ids:
            note = f"{table.path} has no ids, so {name}_id in the pairs counts its rows from 0."
            tell([f"{note} The `id_column` setting names a column of ids."])
    encoder_for(settings, [table.schema for table in tables])  # to refuse it early
    _open_corpus(settings, tables)
    if not (paired or settings.dictionary) and settings.shared:
        tell(unshared_names(*tables))
    return tables


def _common_encoding(settings: JobSettings) -> str:
    """An encoding that only one domain has says nothing of a file that names both."""
    shared = settings.source.encoding == settings.target.encoding
    return settings.source.encoding if shared else "utf-8"


def _open_pairs(path: str, settings: JobSettings) -> ColumnarFiles:
    return open_pairs(path, _common_encoding(settings))


def _dictionary(settings: JobSettings) -> Dictionary | None:
    if settings.dictionary is None:
        return None
    return Dictionary(*read_dictionary(settings.dictionary, _common_encoding(settings)))


def _open_corpus(settings: JobSettings, tables: Sequence[Table]) -> list[Table]:
    if settings.parallel is None or settings.method == "analogy":
        return []
    if settings.parallel[0] == settings.parallel[1] and tables[0].schema == tables[1].schema:
        raise both_sides_in_one(settings.parallel[0])
    sides = zip(settings.parallel, (settings.source, settings.target), tables, strict=True)
    return [open_corpus(path, own, table.schema) for path, own, table in sides]


def _read_corpus(
    workspace: Workspace, halves: Sequence[Table], sizes: Sequence[int], keep_text: bool
) -> list[list[RowBlock]]:
    if not halves:
        return [[], []]
    read = read_blocks(workspace, [half.parts for half in halves], sizes, keep_text)
    check_lengths(read, [half.path for half in halves])
    return read


def ingest(
    workspace: Workspace,
    tables: Sequence[Table],
    sizes: Sequence[int],
    keep_text: bool = False,
) -> list[Ingested]:
    """Read the source, and any target beside it, in blocks of `sizes` rows."""
    ingested = []
    read = read_blocks(workspace, [table.parts for table in tables], sizes, keep_text)
    for table, blocks in zip(tables, read, strict=True):
        ids = text_column(blocks, "ids")
        check_ids(ids, table.path)
        ingested.append(Ingested(table, blocks, ids, text_column(blocks, "labels")))
    return ingested


def load_problem(
    workspace: Workspace, settings: JobSettings, tables: Sequence[Table], sizes: Sequence[int]
) -> tuple[Problem, TextArray]:
    """Return the problem, and the ids of the target's rows."""
    encoder = encoder_for(settings, [table.schema for table in tables])
    source, target = ingest(workspace, tables, sizes, keep_text=bool(encoder))
    glimpses = Glimpses(workspace, target.table, target.blocks, target.table.schema)
    with workspace.stage("screening"):
        merged = merged_labels(settings, target.ids, target.labels, glimpses)
    task, labels, notes = code_labels(
        settings.task, source.labels, merged.cells, source.table.path, merged.place
    )
    tell(notes)
    pairs = None
    if settings.pairs:
        pairs = read_pairs(_open_pairs(settings.pairs, settings), source.ids, target.ids)
    elif settings.pair_on:
        keys = (text_column(side.blocks, "keys") for side in (source, target))
        pairs = pair_on_keys(next(keys), next(keys), settings.pair_on)
    corpus = _read_corpus(workspace, _open_corpus(settings, tables), sizes, bool(encoder))
    sides = [
        Side(side.blocks, side.table.schema, cells, half)
        for side, cells, half in zip((source, target), labels, corpus, strict=True)
    ]
    problem = assemble(workspace, sides, task, settings, pairs, encoder)
    return replace(problem, dictionary=_dictionary(settings), doubted=merged.doubted), target.ids
