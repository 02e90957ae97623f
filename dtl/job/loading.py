"""Reads a job's files into a `Problem`, and refuses bad input before the heavy work starts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePath

import numpy as np

from dtl.assembly import Side, Ties, assemble
from dtl.errors import InputError, without_url_secrets
from dtl.execution.workspace import Workspace
from dtl.graph.maths.completion import Pairs
from dtl.inputs.columns.names import listing, made_distinct
from dtl.inputs.labelling.coding import code_labels, code_more, renamed, unused_names
from dtl.inputs.labelling.labels import check_ids, no_labels
from dtl.inputs.labelling.more_labels import LabelTable, read_label_table
from dtl.inputs.links.corpus import both_sides_in_one, open_corpus
from dtl.inputs.links.dictionary import read_dictionary
from dtl.inputs.links.pairs import find_ids, open_pairs, pair_on_keys, read_pairs
from dtl.inputs.tables import Table, open_table, unshared_names
from dtl.job.commands.inspect import table_line
from dtl.job.folder.carrying_over import earlier_rows
from dtl.job.folder.check_sheet import checked_rows, drawn_rows
from dtl.job.folder.glimpses import Glimpse, glimpses
from dtl.job.folder.kept_rows import whole_rows
from dtl.job.folder.labelling import label_tables, merged_labels
from dtl.job.folder.own_inputs import outside_labels
from dtl.job.notes import tell
from dtl.job.progress import say
from dtl.numerics.arrays import TextArray
from dtl.problem import Dictionary, Problem
from dtl.settings.domain import DomainSettings, SourceSettings
from dtl.settings.job import JobSettings
from dtl.spaces.codebook import RowBlock, tokenised
from dtl.spaces.corpus import check_lengths
from dtl.spaces.encoder.choice import encoder_for
from dtl.spaces.table import read_blocks, text_column
from dtl.store.folder import RunFolder


@dataclass(frozen=True)
class Ingested:
    """A table that has been read: its blocks, and each row's id and label as text."""

    table: Table
    blocks: Sequence[RowBlock]
    ids: TextArray
    labels: TextArray


def _key_column(settings: JobSettings) -> str | None:
    """Return the target's column on which any source's rows are paired."""
    if len(names := {each.pair_on for each in settings.sources if each.pair_on}) > 1:
        raise InputError(f"`pair_on` names {listing(sorted(names))}. Give all sources one column.")
    return names.pop() if names else None


def _check_ties(source: SourceSettings, settings: JobSettings) -> bool:
    """Return whether the source is paired, after checking its pairs and its dictionary.

    This refuses a bad file before the cluster has started.
    """
    if source.pairs and source.pair_on:
        raise InputError("Give either --pairs or the setting `pair_on`, not both.")
    paired = source.is_paired
    if settings.method == "induction" and not paired:
        raise InputError(
            "--method induction needs pairs. Give --pairs FILE, --parallel or --set "
            "pair_on=COLUMN, or leave out --method."
        )
    if paired and not settings.uses_pairs:
        tell(["--method analogy uses no pairs, so they are ignored."])
    if source.pairs:
        open_pairs(source.pairs, _common_encoding(source, settings))
    _dictionary(source, settings)
    return paired


def _open(
    side: str, domain: DomainSettings, pair_on: str | None, sources: Sequence[SourceSettings]
) -> Table:
    """Return a source or the target. `sources` are those whose pairs and corpora refer to it."""
    if domain.path is None:
        raise InputError(f"No {side} table is given. Add --{side} FILE.")
    has_corpus = any(each.parallel for each in sources)
    table = open_table(domain.path, domain, pair_on=pair_on, has_corpus=has_corpus)
    say(table_line(table))
    tell(table.notes)
    if side == "source" and not table.has_labels:
        raise no_labels(table.path)
    if any(each.pairs for each in sources) and not table.has_ids:
        note = f"{table.path} has no ids, so {side}_id in the pairs counts its rows from 0."
        tell([f"{note} The `id_column` setting names a column of ids."])
    return table


def open_tables(settings: JobSettings) -> list[Table]:
    """Return the sources and then the target, planned from their headers with no cluster."""
    sources = settings.sources
    paired = [_check_ties(each, settings) for each in sources]
    for path in outside_labels(settings):
        read_label_table(path, settings.target)
    tables = [_open("source", each, each.pair_on, [each]) for each in sources]
    target = _open("target", settings.target, _key_column(settings), sources)
    encoder_for(settings, [table.schema for table in (*tables, target)])  # to refuse it early
    for source, table, has_pairs in zip(sources, tables, paired, strict=True):
        _open_corpus(source, settings, [table, target])
        if not (has_pairs or source.dictionary) and settings.shared:
            tell(unshared_names(table, target))
    return [*tables, target]


def _common_encoding(source: SourceSettings, settings: JobSettings) -> str:
    """Return the encoding of a file that refers to both tables, such as the pairs.

    It is UTF-8 unless both tables have the same other encoding.
    """
    return source.encoding if source.encoding == settings.target.encoding else "utf-8"


def _dictionary(source: SourceSettings, settings: JobSettings) -> Dictionary | None:
    if source.dictionary is None:
        return None
    return Dictionary(*read_dictionary(source.dictionary, _common_encoding(source, settings)))


def _open_corpus(
    source: SourceSettings, settings: JobSettings, tables: Sequence[Table]
) -> list[Table]:
    """Return the source's and the target's side of the parallel corpus; [] if none is used."""
    if source.parallel is None or not settings.uses_pairs:
        return []
    if source.parallel[0] == source.parallel[1] and tables[0].schema == tables[1].schema:
        raise both_sides_in_one(source.parallel[0])
    sides = zip(source.parallel, (source, settings.target), tables, strict=True)
    return [
        open_corpus(path, own.model_copy(update={"units": table.units}), table.schema)
        for path, own, table in sides
    ]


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
    """Read the tables, in blocks of `sizes` rows."""
    ingested = []
    read = read_blocks(workspace, [table.parts for table in tables], sizes, keep_text)
    for table, blocks in zip(tables, read, strict=True):
        ids = text_column(blocks, "ids")
        check_ids(ids, table.path)
        ingested.append(Ingested(table, blocks, ids, text_column(blocks, "labels")))
    return ingested


def _pairs(
    own: SourceSettings, settings: JobSettings, source: Ingested, target: Ingested
) -> Pairs | None:
    """Return the paired rows' positions in the source and in the target; None with no pairs."""
    if own.pairs:
        columns = open_pairs(own.pairs, _common_encoding(own, settings))
        return read_pairs(columns, source.ids, target.ids)
    if own.pair_on:
        keys = (text_column(side.blocks, "keys") for side in (source, target))
        return pair_on_keys(next(keys), next(keys), own.pair_on)
    return None


def _source_names(tables: Sequence[Table]) -> list[str]:
    """Return each source's file name, or the whole paths if two files have the same name."""
    paths = [without_url_secrets(each.path) for each in tables]
    names = [PurePath(each).name for each in paths]
    return made_distinct(names if len(set(names)) == len(names) else paths)


def _with_earlier_rows(
    target: Ingested, settings: JobSettings, labelled: Sequence[LabelTable], keep_text: bool
) -> Ingested:
    """Return the target followed by the rows of earlier targets that the run's folder has kept."""
    folder = RunFolder(str(settings.out))
    named = np.array([name for table in labelled for name in table.ids], object)
    if not (kept := earlier_rows(folder, target.table, target.blocks[0], target.ids, named)):
        return target
    blocks = [*target.blocks, tokenised(kept.rows, keep_text)]
    return Ingested(target.table, blocks, text_column(blocks, "ids"), text_column(blocks, "labels"))


def _look(
    workspace: Workspace, target: Ingested, ids: TextArray, like: Sequence[Glimpse]
) -> list[Glimpse]:
    """Return what the rows of these ids hold in the columns of `like`; {} for an unknown id."""
    there = np.flatnonzero((rows := find_ids(ids, target.ids)) >= 0).tolist()
    ascending, places = np.unique(rows[there], return_inverse=True)
    cells = whole_rows(workspace, target.table, target.blocks, ascending)
    seen = glimpses(cells, target.table.schema, places.tolist(), [like[i] for i in there])
    found = dict(zip(there, seen, strict=True))
    return [found.get(i, {}) for i in range(len(ids))]


def load_problem(
    workspace: Workspace, settings: JobSettings, tables: Sequence[Table], sizes: Sequence[int]
) -> tuple[Problem, TextArray]:
    """Return the problem, and the ids of the target's rows."""
    encoder = encoder_for(settings, [table.schema for table in tables])
    *sources, present = read = ingest(workspace, tables, sizes, keep_text=bool(encoder))
    with workspace.stage("screening"):
        teaching, check = label_tables(settings)
        labelled = [*teaching, check] if check else teaching
        target = _with_earlier_rows(present, settings, labelled, bool(encoder))
        look = partial(_look, workspace, present)
        merged = merged_labels(settings, target.ids, target.labels, teaching, check, look)
    given = [*(source.labels for source in sources), merged.cells]
    maps = [domain.label_map for domain in settings.domains]
    tell(unused_names(given, maps))
    *theirs, own = (renamed(*each, settings.task) for each in zip(given, maps, strict=True))
    paths = [each.table.path for each in sources]
    task, labels, notes = code_labels(settings.task, theirs, own, paths, merged.place)
    tell(notes)
    ties, names = [], _source_names(tables[:-1])
    for name, source, its, size in zip(names, sources, settings.sources, sizes, strict=False):
        halves = _open_corpus(its, settings, [source.table, target.table])
        corpus = _read_corpus(workspace, halves, [size, sizes[-1]], bool(encoder))
        pairs = _pairs(its, settings, source, target)
        ties.append(Ties(name, pairs, corpus, _dictionary(its, settings)))
    sides = [
        Side(each.blocks, each.table.schema, cells, units=each.table.units)
        for each, cells in zip(read, labels, strict=True)
    ]
    sides[-1] = sides[-1]._replace(earlier=target.blocks[len(present.blocks) :])
    problem = assemble(workspace, sides, ties, task, settings, encoder)
    # An earlier target's labels are used for training. They are not a random sample of this
    # target, so they count as requested rows, which cannot make the run reliable.
    labelled_rows, n_present = problem.target.labels.rows, len(present.ids)
    requested = np.union1d(merged.requested, labelled_rows[labelled_rows >= n_present])
    problem = replace(problem, given_sets=merged.sets, requested=requested)
    if check:
        said = code_more(task, renamed(check.labels, maps[-1], settings.task), check.place)
        said = checked_rows(task, check, said, target.ids, problem.known_rows)
        is_present = said.rows < n_present
        problem = replace(
            problem, check=said.where(is_present), earlier_check=said.where(~is_present)
        )
    groups = text_column(present.blocks, "groups")
    draw = partial(drawn_rows, settings, problem, present.ids, groups, check)
    return replace(problem, draw=draw), present.ids
