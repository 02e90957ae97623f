"""Splits labels into folds so that near-copies of a row (twins) are held out with it."""

from typing import NamedTuple

import numpy as np

from dtl.domain import Dataset
from dtl.evidence import FOLDS, Evidence
from dtl.labels import Labels
from dtl.numerics.arrays import BoolArray, IntArray, Matrix
from dtl.numerics.kernels import squared_distances
from dtl.numerics.sampling import sample
from dtl.numerics.twins import MOST_MEASURED, twin_groups
from dtl.spaces.codebook import FEATURES, Codebook, Encoded, RowBlock
from dtl.spaces.space import Space
from dtl.spaces.table import rows_by_block

ROW_CHUNK = 4096
MOST_SPACES = 2  # in which twins are sought: the others would find the same


class _Groups(NamedTuple):
    of_rows: IntArray
    radius: float  # in the first space


def _group(spaces: list[Space], rows: Encoded, others: Encoded, n_strata: int) -> _Groups:
    groups, radii = twin_groups([(s.apply(rows), s.apply(others)) for s in spaces], n_strata)
    return _Groups(groups, radii[0])


def _named_first(named: IntArray, twins: IntArray) -> IntArray:
    """Return the groups that the user has `named`. Only rows that are alone there join `twins`.

    Otherwise a blank visit of every patient would chain all patients into one group.
    """
    _, owners, sizes = np.unique(named, return_inverse=True, return_counts=True)
    return np.where(sizes[owners] > 1, owners, len(sizes) + twins)


def _near(
    block: RowBlock, rows: IntArray, codebook: Codebook, space: Space, X: Matrix, radius: float
) -> BoolArray:
    """Return a mask of the rows whose squared distance to some row of X is under `radius`."""
    block, chunks = RowBlock(**block), np.split(rows, range(ROW_CHUNK, len(rows), ROW_CHUNK))
    placed = (space.apply(codebook.encode(block, chunk)) for chunk in chunks)
    return np.concatenate([squared_distances(own, X).min(axis=1) < radius for own in placed])


def _without_twins(domain: Dataset, evidence: Evidence, space: Space, radius: float) -> Evidence:
    """Return the evidence without the training rows that are twins of a checked row.

    If most rows are such twins they are kept, since new rows will then be twins too.
    """
    X, rest = space.apply(domain.encoded(evidence.checked_rows)), evidence.unchecked.rows
    shared = {"codebook": domain.codebook, "space": space, "X": X, "radius": radius}
    near = domain.workspace.map(_near, *rows_by_block(domain.table.blocks, rest), **shared)
    twins = rest[np.concatenate(near)]
    return (
        evidence if 2 * len(twins) > len(rest) else evidence.where(~np.isin(evidence.rows, twins))
    )


def _held_together(domain: Dataset, labels: Labels) -> IntArray | None:
    """Return each row's group as the user gave it, or else its block of time, or None.

    Rows that are close in time are alike, so folds that split them would give optimistic scores.
    """
    if domain.groups is not None or not domain.times:
        return domain.groups
    blocks = domain.times.blocks()
    return blocks if len(np.unique(blocks[labels.rows])) >= FOLDS else None


def grouped_evidence(domain: Dataset, labels: Labels) -> Evidence:
    """Return the labels as evidence, in folds that split no group and no set of twins.

    To bound the cost, groups are sought in a sample of the rows, and only those rows are checked.
    """
    sizes, strata = domain.sizes, domain.task.strata(labels.targets)
    if not len(strata):
        return Evidence.plain(labels, strata, strata, strata)
    pool = sample(len(strata), 2 * sizes.exact, domain.seed)
    spaces = [space for space in domain.unscreened if space.reads == FEATURES][:MOST_SPACES]
    if len(strata) > sizes.exact:
        spaces = [domain.reduced(domain.space)]
    others = sample(np.setdiff1d(domain.sample_rows, labels.rows), MOST_MEASURED, domain.seed)
    rows = ({FEATURES: domain.encoded(each)[FEATURES]} for each in (labels.rows[pool], others))
    groups, radius = domain.workspace.once(_group, spaces, *rows, len(np.unique(strata)))
    if (given := _held_together(domain, labels)) is not None:
        groups = _named_first(given[labels.rows[pool]], groups)
    evidence = Evidence.of(labels, strata, pool, groups, domain.seed, sizes)
    if len(pool) == len(strata):
        return evidence
    if given is not None:
        mates = np.isin(given[evidence.rows], given[evidence.checked_rows])
        mates[evidence.checked] = False
        evidence = evidence.where(~mates)
    return _without_twins(domain, evidence, spaces[0], radius)
