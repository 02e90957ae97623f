"""Blocks of rows to the problem, for the job and the estimators alike."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dtl.domain import Domain
from dtl.execution.workspace import Workspace
from dtl.graph.maths.completion import Pairs
from dtl.numerics.sampling import sample
from dtl.problem import Problem
from dtl.settings.method import SIDES, Settings
from dtl.settings.sizes import Sizes
from dtl.spaces.codebook import RowBlock
from dtl.spaces.corpus import n_rows_in, usable_part
from dtl.spaces.encoder.blocks import with_embeddings
from dtl.spaces.encoder.files import Encoder
from dtl.spaces.rows import Schema
from dtl.spaces.table import some_rows, survey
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


def assemble(
    workspace: Workspace,
    sides: Sequence[Side],
    task: Task,
    settings: Settings,
    pairs: Pairs | None,
    encoder: Encoder | None,
) -> Problem:
    """`sides` has the source first. A corpus's rows follow each table's own, and are paired."""
    seed, halves = settings.seed, [side.corpus for side in sides]
    if settings.method == "analogy":
        pairs, halves = None, [(), ()]
    with workspace.stage("ingest"):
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
