"""Missing values that predict the label, as when a test is ordered only for ill patients."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import chdtri

from dtl.columns.names import find_links
from dtl.constants import SIGNIFICANCE
from dtl.domain import Dataset
from dtl.numerics.arrays import BoolArray, FloatArray, IntArray, dense, one_hot
from dtl.numerics.sampling import sample
from dtl.spaces.codebook import Codebook, RowBlock
from dtl.spaces.table import rows_by_block


def _empty_in_block(block: RowBlock, rows: IntArray, columns: IntArray) -> BoolArray:
    return np.isnan(dense(block["numbers"][rows][:, columns]))


def _empty_cells(domain: Dataset, rows: IntArray, columns: IntArray) -> BoolArray:
    """Return which of these cells are empty, (rows, columns)."""
    blocks, within = rows_by_block(domain.table.blocks, rows)
    return np.vstack(domain.workspace.map(_empty_in_block, blocks, within, columns=columns))


def tell_the_label(empty: BoolArray, strata: IntArray) -> BoolArray:
    """Return which columns' emptiness depends on the stratum, (columns,).

    `empty` is (rows, columns). Each column gets Pearson's chi-squared test, with a Bonferroni
    correction for the number of columns that have an empty cell.
    """
    names, codes, sizes = np.unique(strata, return_inverse=True, return_counts=True)
    share = empty.mean(axis=0)
    excess = one_hot(codes, len(names)).T @ (empty - share)
    statistic = (np.square(excess) / sizes[:, None]).sum(axis=0) / (share * (1 - share) + 1e-12)
    return statistic > chdtri(len(names) - 1, SIGNIFICANCE / max(int(share.astype(bool).sum()), 1))


def _telling(
    source: Dataset, target: Dataset, entries: Sequence[tuple[str, str]], by_name: bool
) -> tuple[dict[int, float], dict[int, float], FloatArray]:
    """Return the share of empty cells in each linked column whose emptiness predicts the label.

    The shares come as two dictionaries by column, the source's and the target's. The third result
    has the values that fill the source's empty cells.
    """
    ours, theirs = source.codebook, target.codebook
    has_gaps = source.table.missing_cells and target.table.missing_cells
    if not (has_gaps and len(source.labels.rows)) or (ours.sparse and ours.text is None):
        return {}, {}, ours.mean
    links = find_links(ours, theirs, entries, by_name)[0]
    links = links.where((links.source < len(ours.numbers)) & (links.target < len(theirs.numbers)))
    if not len(links.source):
        return {}, {}, ours.mean
    rows, Y, _ = source.labels.where(
        sample(len(source.labels.rows), source.sizes.exact, source.seed)
    )
    empty = _empty_cells(source, rows, links.source)
    in_target = _empty_cells(target, target.sample_rows, links.target).mean(axis=0)
    kept = tell_the_label(empty, source.task.strata(Y)) & (in_target > 0)
    left, right = links.where(kept)

    # Both tables fill with the target's mean if the two means are close. Otherwise the column will
    # be rescaled, which brings the two fill values together anyway.
    near = np.abs(ours.mean[left] - theirs.mean[right]) < ours.deviation[left]
    fills = ours.mean.copy()
    fills[left[near]] = theirs.mean[right[near]]
    return (
        dict(zip(left.tolist(), empty.mean(axis=0)[kept], strict=True)),
        dict(zip(right.tolist(), in_target[kept], strict=True)),
        fills,
    )


def _recoded(domain: Dataset, codebook: Codebook, shares: dict[int, float]) -> Dataset:
    """Return the dataset with an "is empty" feature for each column in `shares`."""
    if not shares:
        return domain
    table = replace(domain.table, codebook=codebook.with_gaps(shares))
    return replace(domain, table=table, _memory={})


def with_telling_gaps(
    sources: Sequence[Dataset],
    target: Dataset,
    entries: Sequence[Sequence[tuple[str, str]]],
    by_name: bool,
) -> list[Dataset]:
    """Return the sources and then the target, with features that mark informative empty cells.

    Where a linked column's emptiness predicts a source's label, "empty" becomes a level of that
    column in both tables, and both fill it with the same value. `entries` has each source's
    dictionary.
    """
    recoded, in_target = [], dict[int, float]()
    for source, own in zip(sources, entries, strict=True):
        ours, theirs, fills = _telling(source, target, own, by_name)
        recoded.append(_recoded(source, replace(source.codebook, mean=fills), ours))
        in_target |= theirs
    return [*recoded, _recoded(target, target.codebook, in_target)]
