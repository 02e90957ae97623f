"""Builds the `Problem` from blocks of rows, for the job and the estimators alike."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from dtl.batches import groups_in, source_batches, target_batches, times_in, with_groups_of_pairs
from dtl.columns.gaps import with_telling_gaps
from dtl.domain import Dataset
from dtl.execution.workspace import Workspace
from dtl.graph.maths.completion import Pairs
from dtl.inputs.columns import leaving_out
from dtl.inputs.columns.names import are_numbered
from dtl.inputs.columns.units import unlike_units
from dtl.inputs.parts import join
from dtl.numerics.arrays import IntArray
from dtl.numerics.sampling import sample
from dtl.problem import Crossing, Dictionary, Problem
from dtl.settings.domain import DomainSettings
from dtl.settings.method import Settings
from dtl.settings.sizes import Sizes
from dtl.spaces.codebook import RowBlock
from dtl.spaces.corpus import n_rows_in, usable_part
from dtl.spaces.encoder.blocks import with_embeddings
from dtl.spaces.encoder.files import Encoder
from dtl.spaces.rows import Rows, Schema
from dtl.spaces.table import rows_by_block, some_rows, survey
from dtl.tasks.task import Task


class Side(NamedTuple):
    """One table as it was read."""

    blocks: Sequence[RowBlock]
    schema: Schema
    cells: np.ndarray  # each row's label, as the task codes it
    corpus: Sequence[RowBlock] = ()  # its half of any parallel corpus
    units: Mapping[str, str] = {}  # of the columns whose cells were written with one
    left_out: tuple[tuple[str, str], ...] = ()  # see `StoredTable`
    earlier: Sequence[RowBlock] = ()  # rows of an earlier target, whose `cells` follow its own


class Ties(NamedTuple):
    """What the user gives to tie one source to the target."""

    name: str  # of the source
    pairs: Pairs | None = None
    corpus: Sequence[Sequence[RowBlock]] = ((), ())  # the source's half, and the target's
    dictionary: Dictionary | None = None


def table_names(n_sources: int) -> list[str]:
    return ["source", *(f"source {i + 1}" for i in range(1, n_sources)), "target"]


def _with_corpus(pairs: Pairs | None, source: Dataset, first_in_target: int) -> Pairs | None:
    """Return the pairs, followed by one pair for each row of the source's corpus."""
    if not (n_rows := source.table.corpus_rows):
        return pairs
    added = source.n_own_rows + np.arange(n_rows), first_in_target + np.arange(n_rows)
    left, right = pairs or (added[0][:0], added[1][:0])
    return np.r_[left, added[0]], np.r_[right, added[1]]


def thinned(source: Dataset, pairs: Pairs | None) -> tuple[Dataset, Pairs | None]:
    """Return the source with only a sample of its spare rows, and the pairs renumbered.

    Spare rows have no label or pair. They only shape the graph, and a sample does that as well.
    """
    known = source.labels.rows if pairs is None else np.union1d(source.labels.rows, pairs[0])
    spare, most = np.delete(np.arange(source.n_rows), known), source.sizes.large + len(known)
    if len(spare) <= most:
        return source, pairs
    rows = np.union1d(known, sample(spare, most, source.seed))
    with source.workspace.stage("ingest"):
        blocks = some_rows(source.workspace, source.table.blocks, rows)
    codebook, unused = replace(source.codebook, n_rows=len(rows)), source.n_rows - len(rows)
    table = replace(source.table, blocks=blocks, codebook=codebook, unused_rows=unused)
    labels = source.labels._replace(rows=np.searchsorted(rows, source.labels.rows))
    groups = None if source.groups is None else source.groups[rows]
    times = source.times and source.times.where(rows)
    fewer = replace(source, table=table, labels=labels, groups=groups, times=times, _memory={})
    return fewer, pairs and (np.searchsorted(rows, pairs[0]), pairs[1])


def _without_blank_labels(source: Dataset) -> Dataset:
    """Return the source without the labels of its blank rows.

    A blank row can teach nothing, and would distort the source's means and spreads.
    """
    if not source.table.n_blank:
        return source
    filled = np.isin(source.labels.rows, source.filled_rows)
    return replace(source, labels=source.labels.where(filled))


def _fetch(workspace: Workspace, blocks: Sequence[RowBlock], rows: IntArray) -> Rows:
    return join(workspace.map(leaving_out.feature_cells, *rows_by_block(blocks, rows)))


def _narrowed(block: RowBlock, schema: Schema, kept: Schema) -> RowBlock:
    return leaving_out.narrowed(block, schema, kept)


def without_suspects(
    workspace: Workspace,
    sides: Sequence[Side],
    domains: Sequence[DomainSettings],
    paired: Sequence[IntArray],
    seed: int,
) -> list[Side]:
    """Return the tables without columns that look like a copy of the label or a record number.

    A column that is found to be such in one table is left out of all.
    """
    found = [
        leaving_out.find_suspects(
            partial(_fetch, workspace, side.blocks),
            n_rows_in(side.blocks),
            side.schema,
            side.cells[: n_rows_in(side.blocks)],
            rows[rows < n_rows_in(side.blocks)],
            seed,
        )
        for side, rows in zip(sides, paired, strict=True)
    ]
    in_all = {
        name: what
        for side, (own, _) in zip(sides, found, strict=True)
        for name, what in own.items()
        if what != leaving_out.UNPAIRED and not are_numbered(side.schema.columns)
    }
    kept, names = [], table_names(len(sides) - 1)
    for name, side, settings, (own, remarks) in zip(names, sides, domains, found, strict=False):
        named = [column for each in domains for column in each.columns]
        left_out = leaving_out.to_leave_out(in_all | own, side.schema, named)
        notes = [*leaving_out.left_out_notes(left_out), *remarks]
        leaving_out.warn_of(settings.path or f"The {name}", notes)
        if left_out:
            schema = side.schema.without(left_out)
            blocks, corpus = (
                workspace.map(_narrowed, each, schema=side.schema, kept=schema)
                for each in (side.blocks, side.corpus)
            )
            side = side._replace(blocks=blocks, schema=schema, corpus=corpus)
            side = side._replace(left_out=tuple(left_out.items()))
        kept.append(side)
    return kept


def _with_halves(
    workspace: Workspace, sides: Sequence[Side], ties: Sequence[Ties], seed: int
) -> list[Side]:
    """Return the sides with their corpora. The target's starts with any earlier rows."""
    *sources, target = sides
    halves = [usable_part(workspace, t.corpus, target.blocks, Sizes().corpus, seed) for t in ties]
    sources = [each._replace(corpus=own) for each, (own, _) in zip(sources, halves, strict=True)]
    corpus = [*target.earlier, *(block for _, own in halves for block in own)]
    return [*sources, target._replace(corpus=corpus)]


def assemble(
    workspace: Workspace,
    sides: Sequence[Side],
    ties: Sequence[Ties],
    task: Task,
    settings: Settings,
    encoder: Encoder | None,
) -> Problem:
    """Return the problem for these tables. `sides` has the sources, and then the target.

    The rows of a parallel corpus are appended to each table's own, and are paired with each other.
    """
    seed, none = settings.seed, np.zeros(0, np.int64)
    if not settings.uses_pairs:
        ties = [Ties(each.name, dictionary=each.dictionary) for each in ties]
    with workspace.stage("ingest"):
        sides = _with_halves(workspace, sides, ties, seed)
    ours, theirs = zip(*(each.pairs or (none, none) for each in ties), strict=True)
    with workspace.stage("screening"):
        paired = [*ours, np.concatenate(theirs)]
        sides = without_suspects(workspace, sides, settings.domains, paired, seed)
    *of_sources, of_target = (side.units for side in sides)
    leaving_out.warn_of(settings.target.path or "The target", unlike_units(of_sources, of_target))
    domains = []
    for name, side, own in zip(table_names(len(ties)), sides, settings.domains, strict=True):
        blocks = [
            block
            for each in (side.blocks, side.corpus)
            for block in with_embeddings(workspace, each, encoder)
        ]
        own = own.model_copy(update={"units": dict(side.units)})  # a model holds new rows to them
        table = survey(workspace, name, blocks, side.schema, own, seed, encoder)
        table = replace(table, corpus_rows=n_rows_in(side.corpus), left_out=side.left_out)
        groups = groups_in([*side.blocks, *side.earlier], table.codebook.n_rows)
        times, labels = times_in(side.blocks, table.codebook.n_rows), task.labels(side.cells)
        domains.append(Dataset(workspace, table, task, labels, seed, groups=groups, times=times))

    sources, target = [_without_blank_labels(each) for each in domains[:-1]], domains[-1]
    if settings.blends:
        entries = [each.dictionary.entries if each.dictionary else () for each in ties]
        with workspace.stage("screening"):
            *sources, target = with_telling_gaps(sources, target, entries, settings.shared)
    crossings, first = [], target.n_own_rows + n_rows_in(sides[-1].earlier)
    for source, side, (name, pairs, _, dictionary) in zip(sources, sides, ties, strict=False):
        pairs, first = _with_corpus(pairs, source, first), first + source.table.corpus_rows
        target = with_groups_of_pairs(target, source, pairs)
        parts = source_batches(source, side.blocks)
        if len(parts) == 1 and settings.blends:
            parts[0], pairs = thinned(source, pairs)
        for part in parts:
            title = f"{name}: {part.batch.name}" if part.batch else name
            crossings.append(Crossing(title, part, target, settings, pairs, dictionary))
    problem = Problem(crossings, target_batches(target, sides[-1].blocks))
    return problem.with_crossings(target=target)
