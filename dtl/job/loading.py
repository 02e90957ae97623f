"""A job's files to the problem that the methods solve, with every refusal before the heavy work."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

from dtl.assembly import Side, Ties, assemble
from dtl.errors import InputError, without_url_secrets
from dtl.execution.workspace import Workspace
from dtl.graph.maths.completion import Pairs
from dtl.inputs.columns.names import listing, made_distinct
from dtl.inputs.labelling.coding import code_labels, code_more, renamed, unused_names
from dtl.inputs.labelling.labels import check_ids, no_labels
from dtl.inputs.labelling.more_labels import read_label_table
from dtl.inputs.links.corpus import both_sides_in_one, open_corpus
from dtl.inputs.links.dictionary import read_dictionary
from dtl.inputs.links.pairs import open_pairs, pair_on_keys, read_pairs
from dtl.inputs.tables import Table, open_table, unshared_names
from dtl.job.commands.inspect import table_line
from dtl.job.folder.check_sheet import checked_rows, drawn_rows
from dtl.job.folder.glimpses import Glimpses
from dtl.job.folder.labelling import merged_labels
from dtl.job.folder.own_inputs import outside_labels
from dtl.job.notes import tell
from dtl.job.progress import say
from dtl.numerics.arrays import TextArray
from dtl.problem import Dictionary, Problem
from dtl.settings.domain import DomainSettings, SourceSettings
from dtl.settings.job import JobSettings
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


def _key_column(settings: JobSettings) -> str | None:
    """Return the target's column on which any source's rows are paired."""
    if len(names := {each.pair_on for each in settings.sources if each.pair_on}) > 1:
        raise InputError(f"`pair_on` names {listing(sorted(names))}. Give all sources one column.")
    return names.pop() if names else None


def _check_ties(source: SourceSettings, settings: JobSettings) -> bool:
    """Refuse a bad file before the cluster is up. Return whether the source is paired."""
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


def _open(side: str, domain: DomainSettings, pair_on: str | None, has_pairs: bool) -> Table:
    if domain.path is None:
        raise InputError(f"No {side} table is given. Add --{side} FILE.")
    say(table_line(table := open_table(domain.path, domain, pair_on=pair_on)))
    tell(table.notes)
    if side == "source" and not table.has_labels:
        raise no_labels(table.path)
    if has_pairs and not table.has_ids:
        note = f"{table.path} has no ids, so {side}_id in the pairs counts its rows from 0."
        tell([f"{note} The `id_column` setting names a column of ids."])
    return table


def open_tables(settings: JobSettings) -> list[Table]:
    """Read the headers of the sources and then the target, which needs no cluster."""
    sources = settings.sources
    paired = [_check_ties(each, settings) for each in sources]
    for path in outside_labels(settings):
        read_label_table(path, settings.target)
    tables = [_open("source", each, each.pair_on, bool(each.pairs)) for each in sources]
    target = _open("target", settings.target, _key_column(settings), any(s.pairs for s in sources))
    encoder_for(settings, [table.schema for table in (*tables, target)])  # to refuse it early
    for source, table, has_pairs in zip(sources, tables, paired, strict=True):
        _open_corpus(source, settings, [table, target])
        if not (has_pairs or source.dictionary) and settings.shared:
            tell(unshared_names(table, target))
    return [*tables, target]


def _common_encoding(source: SourceSettings, settings: JobSettings) -> str:
    """An encoding that only one domain has says nothing of a file that names both."""
    return source.encoding if source.encoding == settings.target.encoding else "utf-8"


def _dictionary(source: SourceSettings, settings: JobSettings) -> Dictionary | None:
    if source.dictionary is None:
        return None
    return Dictionary(*read_dictionary(source.dictionary, _common_encoding(source, settings)))


def _open_corpus(
    source: SourceSettings, settings: JobSettings, tables: Sequence[Table]
) -> list[Table]:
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
    if own.pairs:
        return read_pairs(
            open_pairs(own.pairs, _common_encoding(own, settings)), source.ids, target.ids
        )
    if own.pair_on:
        keys = (text_column(side.blocks, "keys") for side in (source, target))
        return pair_on_keys(next(keys), next(keys), own.pair_on)
    return None


def _source_names(tables: Sequence[Table]) -> list[str]:
    """A source goes by its file's name, or by its whole path where two have one name."""
    paths = [without_url_secrets(each.path) for each in tables]
    names = [PurePath(each).name for each in paths]
    return made_distinct(names if len(set(names)) == len(names) else paths)


def load_problem(
    workspace: Workspace, settings: JobSettings, tables: Sequence[Table], sizes: Sequence[int]
) -> tuple[Problem, TextArray]:
    """Return the problem, and the ids of the target's rows."""
    encoder = encoder_for(settings, [table.schema for table in tables])
    *sources, target = read = ingest(workspace, tables, sizes, keep_text=bool(encoder))
    glimpses = Glimpses(workspace, target.table, target.blocks, target.table.schema)
    with workspace.stage("screening"):
        merged, check = merged_labels(settings, target.ids, target.labels, glimpses)
    given, maps = (
        [*(s.labels for s in sources), merged.cells],
        [d.label_map for d in settings.domains],
    )
    tell(unused_names(given, maps))
    *theirs, own = (renamed(*each, settings.task) for each in zip(given, maps, strict=True))
    paths = [each.table.path for each in sources]
    task, labels, notes = code_labels(settings.task, theirs, own, paths, merged.place)
    tell(notes)
    ties, names = [], _source_names(tables[:-1])
    for name, source, its, size in zip(names, sources, settings.sources, sizes, strict=False):
        halves = _open_corpus(its, settings, [source.table, target.table])
        corpus = _read_corpus(workspace, halves, [size, sizes[-1]], bool(encoder))
        ties.append(
            Ties(name, _pairs(its, settings, source, target), corpus, _dictionary(its, settings))
        )
    sides = [
        Side(each.blocks, each.table.schema, cells, units=each.table.units)
        for each, cells in zip(read, labels, strict=True)
    ]
    problem = replace(
        assemble(workspace, sides, ties, task, settings, encoder),
        given_sets=merged.sets,
        requested=merged.requested,
    )
    draw = drawn_rows(settings, problem, target.ids, text_column(target.blocks, "groups"), check)
    if check:
        said = code_more(task, renamed(check.labels, maps[-1], settings.task), check.place)
        problem = replace(problem, check=checked_rows(task, check, said, target.ids, draw))
    return replace(problem, draw=draw), target.ids
