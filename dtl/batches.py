"""The groups, batches and times by which the user says which rows belong together."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dtl.domain import Batch, Dataset
from dtl.errors import InputError
from dtl.graph.maths.completion import Pairs
from dtl.inputs.labelling.labels import factorize
from dtl.numerics.arrays import IntArray
from dtl.numerics.times import Times
from dtl.numerics.twins import joined_groups
from dtl.settings.limits import MAX_BATCHES
from dtl.spaces.codebook import RowBlock
from dtl.spaces.table import text_column

FEWEST_ROWS = 30  # of a batch that stands alone
SMALL = "(small batches)"


def groups_in(blocks: Sequence[RowBlock], n_rows: int) -> IntArray | None:
    """Return a number for each row's group. A row with none, or of a corpus, is alone."""
    if "groups" not in blocks[0]:
        return None
    cells, groups = text_column(blocks, "groups"), n_rows + np.arange(n_rows)
    groups[: len(cells)] = np.where(cells == "", groups[: len(cells)], factorize(cells)[1])
    return groups


def times_in(blocks: Sequence[RowBlock], n_rows: int) -> Times | None:
    """Return each row's time, and its series by group and batch. A corpus's rows have no time."""
    if "times" not in blocks[0]:
        return None
    own, groups = np.concatenate([each["times"] for each in blocks]), groups_in(blocks, n_rows)
    values, series = np.full(n_rows, np.nan), np.zeros(n_rows, np.int64)
    values[: len(own)], series[: len(own)] = own, factorize(text_column(blocks, "batches"))[1]
    return Times(values, series if groups is None else series + groups * (series.max() + 1))


def with_groups_of_pairs(target: Dataset, source: Dataset, pairs: Pairs | None) -> Dataset:
    """Return the target, with rows put in one group if their source partners share a group."""
    if pairs is None or source.groups is None:
        return target
    theirs, own = -1 - np.arange(target.n_rows), target.groups
    theirs[pairs[1]] = source.groups[pairs[0]]
    return replace(target, groups=joined_groups(theirs, theirs if own is None else own))


def _named_rows(domain: Dataset, blocks: Sequence[RowBlock]) -> list[Batch]:
    if "batches" not in blocks[0]:
        return []
    names, codes = factorize(text_column(blocks, "batches"))
    if len(names) > MAX_BATCHES:
        raise InputError(
            f"The {domain.table.name} has {len(names):,} batches, and the limit is {MAX_BATCHES}. "
            "Name a coarser `batch_column`. For patients and the like, use `group_column`."
        )
    found = (Batch(name, np.flatnonzero(codes == i)) for i, name in enumerate(names.to_pylist()))
    return sorted(found, key=lambda each: each.name)


def _pooled(batches: Sequence[Batch], name: str) -> Batch:
    return Batch(name, np.sort(np.concatenate([each.rows for each in batches])))


def target_batches(target: Dataset, blocks: Sequence[RowBlock]) -> list[Batch]:
    """Return the target's batches, with the small ones pooled into one.

    If even that pool is too small it is left out, and its rows keep the whole table's predictions.
    """
    found = _named_rows(target, blocks)
    alone = [each for each in found if len(each.rows) >= FEWEST_ROWS]
    small = [each for each in found if len(each.rows) < FEWEST_ROWS]
    if sum(len(each.rows) for each in small) >= FEWEST_ROWS:
        alone.append(_pooled(small, SMALL))
    return alone


def source_batches(source: Dataset, blocks: Sequence[RowBlock]) -> list[Dataset]:
    """Return a dataset for each batch with enough rows and varied labels to learn from.

    The other batches are pooled. If the pool is still unfit, the smallest fit batch joins it.
    """

    def within(batch: Batch) -> Dataset:
        labels = source.labels.where(np.isin(source.labels.rows, batch.rows))
        return replace(source, batch=batch, labels=labels)

    def can_teach(batch: Batch) -> bool:
        targets = within(batch).labels.targets
        return len(targets) >= FEWEST_ROWS and bool((targets != targets[0]).any())

    found = _named_rows(source, blocks)
    alone = [each for each in found if can_teach(each)]
    if small := [each for each in found if not can_teach(each)]:
        pooled = _pooled(small, SMALL)
        if alone and not can_teach(pooled):
            alone.sort(key=lambda each: len(each.rows), reverse=True)
            pooled = _pooled([pooled, last := alone.pop()], f"{last.name} and {SMALL}")
        alone.append(pooled)
    return [within(each) for each in alone] if len(alone) > 1 else [source]
