"""Blocks of rows to the problem, for the job and the estimators alike."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from dtl.domain import Domain
from dtl.execution.workspace import Workspace
from dtl.graph.maths.completion import Pairs
from dtl.inputs.columns import leaving_out
from dtl.inputs.columns.names import are_numbered
from dtl.inputs.parts import join
from dtl.numerics.arrays import IntArray
from dtl.numerics.sampling import sample
from dtl.problem import Problem
from dtl.settings.domain import DomainSettings
from dtl.settings.method import SIDES, Settings
from dtl.settings.sizes import Sizes
from dtl.spaces.codebook import RowBlock
from dtl.spaces.corpus import n_rows_in, usable_part
from dtl.spaces.encoder.blocks import with_embeddings
from dtl.spaces.encoder.files import Encoder
from dtl.spaces.rows import Rows, Schema
from dtl.spaces.table import rows_by_block, some_rows, survey
from dtl.tasks.task import Task


class Side(NamedTuple):
    """One domain as it was read."""

    blocks: Sequence[RowBlock]
    schema: Schema
    cells: np.ndarray  # each row's label, as the task codes it
    corpus: Sequence[RowBlock] = ()  # its half of a parallel corpus


def _with_corpus(pairs: Pairs | None, source: Domain, target: Domain) -> Pairs | None:
    added = [np.arange(each.n_own_rows, each.n_rows) for each in (source, target)]
    if not len(added[0]):
        return pairs
    left, right = pairs or (added[0][:0], added[1][:0])
    return np.r_[left, added[0]], np.r_[right, added[1]]


def with_thinned_source(problem: Problem) -> Problem:
    """Source rows with no label or pair only shape its graph, and a sample does that as well."""
    source, pairs = problem.source, problem.pairs
    known = source.labels.rows if pairs is None else np.union1d(source.labels.rows, pairs[0])
    spare, most = np.delete(np.arange(source.n_rows), known), source.sizes.large + len(known)
    if problem.settings.method != "auto" or len(spare) <= most:
        return problem
    rows = np.union1d(known, sample(spare, most, source.seed))
    with problem.workspace.stage("ingest"):
        blocks = some_rows(problem.workspace, source.table.blocks, rows)
    codebook, unused = replace(source.codebook, n_rows=len(rows)), source.n_rows - len(rows)
    table = replace(source.table, blocks=blocks, codebook=codebook, unused_rows=unused)
    labels = source.labels._replace(rows=np.searchsorted(rows, source.labels.rows))
    thinned = Domain(source.workspace, table, source.task, labels, source.seed, source.sizes)
    if pairs is not None:
        pairs = np.searchsorted(rows, pairs[0]), pairs[1]
    return replace(problem, source=thinned, pairs=pairs)


def _fetch(workspace: Workspace, blocks: Sequence[RowBlock], rows: IntArray) -> Rows:
    return join(workspace.map(leaving_out.feature_cells, *rows_by_block(blocks, rows)))


def _narrowed(block: RowBlock, schema: Schema, kept: Schema) -> RowBlock:
    return leaving_out.narrowed(block, schema, kept)


def without_suspects(
    workspace: Workspace,
    sides: Sequence[Side],
    domains: Sequence[DomainSettings],
    pairs: Pairs | None,
    seed: int,
) -> list[Side]:
    """A column that is a copy of the label, or a record number, in one table is so in the other."""
    paired = pairs or [np.zeros(0, np.int64)] * len(sides)
    found = [
        leaving_out.find_suspects(
            partial(_fetch, workspace, side.blocks),
            n_rows_in(side.blocks),
            side.schema,
            side.cells,
            rows,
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
    kept = []
    for name, side, settings, (own, remarks) in zip(SIDES, sides, domains, found, strict=False):
        named = [column for each in domains for column in each.columns]
        left_out = leaving_out.to_leave_out(in_all | own, side.schema, named)
        notes = [*leaving_out.left_out_notes(left_out), *remarks]
        leaving_out.warn_of(settings.path or f"The {name}", notes)
        if left_out:
            schema = leaving_out.schema_without(side.schema, left_out)
            blocks, corpus = (
                workspace.map(_narrowed, each, schema=side.schema, kept=schema)
                for each in (side.blocks, side.corpus)
            )
            side = Side(blocks, schema, side.cells, corpus)
        kept.append(side)
    return kept


def assemble(
    workspace: Workspace,
    sides: Sequence[Side],
    task: Task,
    settings: Settings,
    pairs: Pairs | None,
    encoder: Encoder | None,
) -> Problem:
    """`sides` has the source first. A corpus's rows follow each table's own, and are paired."""
    seed = settings.seed
    if settings.method == "analogy":
        pairs, sides = None, [side._replace(corpus=()) for side in sides]
    with workspace.stage("screening"):
        sides = without_suspects(workspace, sides, [settings.source, settings.target], pairs, seed)
    with workspace.stage("ingest"):
        halves = [side.corpus for side in sides]
        halves = usable_part(workspace, halves, sides[1].blocks, Sizes().corpus, seed)
    domains = []
    for name, side, corpus in zip(SIDES, sides, halves, strict=True):
        blocks = [
            block
            for each in (side.blocks, corpus)
            for block in with_embeddings(workspace, each, encoder)
        ]
        table = survey(workspace, name, blocks, side.schema, getattr(settings, name), seed, encoder)
        table = replace(table, corpus_rows=n_rows_in(corpus))
        domains.append(Domain(workspace, table, task, task.labels(side.cells), seed))
    source, target = domains
    problem = Problem(source, target, settings, _with_corpus(pairs, source, target))
    return with_thinned_source(problem)
