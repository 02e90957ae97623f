"""`dtl map`: fits a map between two tables of vectors, and applies it to the source's rows.

The tables may be far larger than memory, and only a sample of each is needed to fit the map. So
they are not copied into the work store. Both are read once for that sample, and the source is read
again to map it.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dtl.errors import InputError
from dtl.execution.workspace import Workspace
from dtl.inputs.columns.cells import canonical
from dtl.inputs.labelling.labels import check_ids
from dtl.inputs.links.pairs import open_pairs, paired_ids, read_pairs
from dtl.inputs.parts import count_rows
from dtl.inputs.tables import Part, Table, open_table
from dtl.job.cluster.choice import open_pool
from dtl.job.commands.inspect import table_line
from dtl.job.commands.map_rows import block_rows, mapped_tables, write_vectors
from dtl.job.folder.attempt import attempt, folder_for
from dtl.job.folder.outputs import write_table
from dtl.job.notes import collected_notes, tell
from dtl.job.progress import say
from dtl.job.work import work
from dtl.mapping.fitting import MOST_ROWS, fit_map
from dtl.mapping.linear_map import StoredMap, hold_a_vector
from dtl.mapping.vectors import dense_vectors, refuse_other_columns
from dtl.numerics.arrays import FloatArray, IntArray, TextArray
from dtl.numerics.sampling import sample
from dtl.settings.domain import DomainSettings
from dtl.settings.job import JobSettings
from dtl.spaces.rows import Schema
from dtl.store.files import new_file
from dtl.store.folder import EMBED_NEXT, MAP, MAPPED
from dtl.store.lock import Holder


class _Sample(NamedTuple):
    """Some rows of a table, or of a part of it."""

    ids: TextArray
    vectors: FloatArray
    n_rows: int  # in all
    n_blank: int  # of those, that hold no vector


def _count(part: Part, width: int) -> int:
    return sum(map(count_rows, part.read(block_rows(width))))


def _sample_part(
    part: Part, first: int, schema: Schema, path: str, wanted: TextArray, share: float, seed: int
) -> _Sample:
    """Return the rows that have a `wanted` id, and a random `share` of the others.

    If the table has no ids, the part's rows are numbered from `first`.
    """
    rng, ids, vectors = np.random.default_rng([seed, int(part.fingerprint[:8], 16)]), [], []
    n_rows, n_blank, wanted_ids = 0, 0, pd.Index(wanted)
    for rows in part.read(block_rows(len(schema.numbers))):
        X = dense_vectors(schema, rows, path)
        own = rows["ids"] if "ids" in rows else (first + n_rows + np.arange(len(X))).astype(str)
        kept = (rng.random(len(X)) < share) | (wanted_ids.get_indexer(own) >= 0)
        ids.append(own[kept].astype(object))
        vectors.append(X[kept])
        n_rows, n_blank = n_rows + len(X), n_blank + int((~hold_a_vector(X)).sum())
    none = np.zeros((0, len(schema.numbers)), np.float32)
    return _Sample(np.concatenate([wanted[:0], *ids]), np.vstack([none, *vectors]), n_rows, n_blank)


def _sample(workspace: Workspace, table: Table, paired: TextArray, seed: int) -> _Sample:
    """Return a table's paired rows, and enough others to fit a map."""
    counts = [0] * len(table.parts)
    if not table.has_ids and len(counts) > 1:
        counts = workspace.map(_count, table.parts, width=len(table.schema.numbers))
    wanted = pd.unique(np.array([*paired, *map(canonical, paired)], object))
    given = {"schema": table.schema, "path": table.path, "wanted": wanted, "seed": seed}
    share, firsts = MOST_ROWS / max(table.estimated_rows, 1), np.cumsum([0, *counts[:-1]]).tolist()
    parts = workspace.map(_sample_part, table.parts, firsts, share=share, **given)
    ids, vectors, n_rows, n_blank = zip(*parts, strict=True)
    found = _Sample(np.concatenate(ids), np.vstack(vectors), sum(n_rows), sum(n_blank))
    check_ids(found.ids, table.path)
    if found.n_blank:
        tell([f"{table.path}: {found.n_blank:,} rows hold only zeros, or an empty cell."])
    return found


def _samples(
    workspace: Workspace, settings: JobSettings, tables: Sequence[Table]
) -> tuple[list[_Sample], IntArray]:
    """Return both tables' samples, and the pairs' rows in them, shape (pairs, 2)."""
    named, seed = [np.zeros(0, object)] * 2, settings.seed
    if columns := settings.pairs and open_pairs(settings.pairs, settings.source.encoding):
        named = paired_ids(columns)
    some = sample(len(named[0]), MOST_ROWS, seed)
    with workspace.stage("ingest"):
        samples = [_sample(workspace, t, n[some], seed) for t, n in zip(tables, named, strict=True)]
    if not columns:
        return samples, np.zeros((0, 2), np.int64)
    return samples, np.column_stack(read_pairs(columns, samples[0].ids, samples[1].ids, some))


def _open(domain: DomainSettings) -> Table:
    say(table_line(table := open_table(str(domain.path), domain)))
    tell(table.notes)
    refuse_other_columns(table.schema, table.path)
    return table


def map_tables(settings: JobSettings) -> dict[str, Any]:
    """Run or resume the job, and return its summary.

    On one machine it uses threads, because Arrow and BLAS release the GIL, and processes would have
    to copy every vector between them.
    """
    if settings.more_sources or settings.pair_on or settings.parallel:
        raise InputError("A map takes one source, and any pairs as a table: give --pairs FILE.")
    folder = folder_for(settings, "map")

    def steps(workspace: Workspace) -> tuple[StoredMap, dict[str, Any]]:
        samples, pairs = _samples(workspace, settings, tables)
        linear, verdict, evidence, (rows, gains) = fit_map(
            workspace, samples[0].vectors, samples[1].vectors, pairs, settings.seed
        )
        worth_pairing = pd.DataFrame({"id": samples[0].ids[rows], "score": gains.astype("float32")})
        write_table(folder.staged(EMBED_NEXT), worth_pairing)
        ours, theirs = (list(each.schema.numbers) for each in tables)
        stored = StoredMap(linear, ours, theirs, settings.source.for_new_rows(), verdict, evidence)
        sizes = ({"rows": s.n_rows, "features": s.vectors.shape[1]} for s in samples)
        return stored, dict(zip(("source", "target"), sizes, strict=True))

    with collected_notes() as notes:
        tables = [_open(each) for each in (settings.source, settings.target)]
        with (
            attempt(folder, settings, Holder.this_process(), "map") as current,
            open_pool(settings, None) as pool,
        ):
            stored, sizes = work(current, pool, settings, steps)
            stored.save(folder.staged(MAP))
            runner = pool.runner(current.progress, current.lock.check)
            with current.progress.shown(), new_file(folder.staged(MAPPED)) as file:
                write_vectors(file, mapped_tables(stored, tables[0], pool, runner))
            found = {"verdict": stored.verdict, "evidence": stored.evidence, "warnings": notes}
            return current.publish(current.summary("done", found | sizes))
