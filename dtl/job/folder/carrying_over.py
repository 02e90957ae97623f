"""Which target rows a run's folder keeps, and which of them a later target's run uses again."""

import numpy as np
import pandas as pd

from dtl.inputs.links.pairs import find_ids
from dtl.inputs.parts import Table
from dtl.job.folder.kept_rows import MOST_BYTES, KeptRows, whole_rows
from dtl.job.folder.listed_rows import ListedRows
from dtl.job.notes import tell
from dtl.job.progress import say
from dtl.numerics.arrays import FloatArray, IntArray, TextArray
from dtl.numerics.sampling import sample
from dtl.problem import Problem
from dtl.spaces.codebook import RowBlock
from dtl.spaces.table import block_starts
from dtl.store.folder import RunFolder


def _usable(folder: RunFolder, table: Table) -> KeptRows | None:
    """Return the rows that the folder keeps, or None if they cannot be used with this table.

    The table needs matching columns, and ids by which to tell the kept rows from its own.
    """
    kept = KeptRows.of(folder)
    return kept if kept and table.has_ids and kept.suits(table.schema) else None


def earlier_rows(
    folder: RunFolder, table: Table, block: RowBlock, ids: TextArray, labelled: TextArray
) -> KeptRows | None:
    """Return the kept rows that have a label or a pair and are not in the target; else None.

    `ids` are the target's, and `labelled` are those that a sheet or a file gives a label. The rows
    are returned with the columns and the storage of `block`.
    """
    if not (kept := _usable(folder, table)):
        return None
    labelled_rows = find_ids(labelled, kept.rows["ids"])
    is_wanted = kept.known | np.isin(np.arange(len(kept.known)), labelled_rows)
    if not (is_wanted := is_wanted & ~pd.Index(kept.rows["ids"]).isin(ids)).any():
        return None
    say(
        f"{is_wanted.sum():,} rows of an earlier target have a label or a pair, and are used too. "
        "To start afresh, give another --out."
    )
    if kept.n_lost:
        note = f"{kept.n_lost:,} earlier rows with a label or a pair did not fit in {folder.url}."
        tell([f"{note} To learn from them, leave them in the target."])
    return kept.where(is_wanted).like(table.schema, block)


def rows_to_keep(
    folder: RunFolder,
    problem: Problem,
    table: Table,
    ids: TextArray,
    on_sheets: IntArray,
    weights: FloatArray,
    listed: ListedRows,
) -> KeptRows:
    """Return the rows that are `on_sheets`, have a label or a pair, or were kept before.

    `ids` and `weights` have an entry for each of the target's rows.
    """
    older, stored = _usable(folder, table), problem.target.table
    known = problem.known_rows[(problem.known_rows < len(ids)) & table.has_ids]
    most = int(MOST_BYTES * table.estimated_rows / max(table.estimated_bytes, 1))
    is_still_there = pd.Index(ids).isin(older.rows["ids"] if older else [])
    some = sample(known, most, problem.settings.seed)
    rows = np.unique(np.r_[on_sheets, some, np.flatnonzero(is_still_there)])
    own_blocks = stored.blocks[: block_starts(stored.blocks).tolist().index(len(ids))]
    cells = whole_rows(problem.workspace, table, own_blocks, rows)
    cells["ids"] = ids[rows]
    is_known = np.isin(rows, known)
    n_lost = len(known) - int(is_known.sum())
    kept = KeptRows(stored.codebook.schema, cells, is_known, weights[rows], n_lost, listed)
    if older and (is_gone := ~pd.Index(older.rows["ids"]).isin(ids[rows])).any():
        return kept.joined(older.where(is_gone))
    return kept
