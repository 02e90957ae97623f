"""The one table of known target rows: each one's label, group, weight, and how it was chosen."""

from dataclasses import replace

import numpy as np

from dtl.batches import FEWEST_ROWS
from dtl.domain import Dataset
from dtl.evidence import FOLDS, Evidence, Origin
from dtl.labels import Labels
from dtl.numerics.arrays import IntArray
from dtl.numerics.sampling import deal_groups
from dtl.numerics.twins import joined_groups
from dtl.problem import Problem
from dtl.representativeness import representativeness


def _table(own: Evidence, lent: Evidence, target: Dataset) -> Evidence:
    """Return the checked rows of `own` and `lent` as one table. A row's own label wins."""
    parts = own, lent.checking(~np.isin(lent.checked_rows, own.rows))
    labels = Labels.joined([each.labels.where(each.checked) for each in parts])
    folds = np.concatenate([each.turn_numbers for each in parts])
    groups = np.r_[2 * own.groups, 2 * parts[1].groups + 1]
    if target.groups is not None and all(len(each.checked) for each in parts):
        groups = joined_groups(target.groups[labels.rows], groups)  # a group may have both kinds
        folds = deal_groups(target.task.strata(labels.targets), groups, FOLDS, target.seed)
    order = np.argsort(labels.rows)
    return Evidence.plain(labels.where(order), np.arange(len(order)), folds[order], groups[order])


def known_rows(problem: Problem, own: Evidence, lent: Evidence, selected: IntArray) -> Evidence:
    """Return the table of known rows, with each row's origin and weight.

    The `selected` rows may have been chosen for their label. A row that may be taken for a random
    draw is weighted by how well it represents the rows to be predicted. The others have weight 0,
    since they cannot judge the result.
    """
    target, table = problem.target, _table(own, lent, problem.target)
    origins = np.where(table.rows < target.n_own_rows, Origin.PAIR, Origin.CORPUS)
    origins[np.isin(table.rows, target.labels.rows)] = Origin.LABEL
    origins[np.isin(table.rows, problem.requested)] = Origin.REQUESTED
    origins[np.isin(table.rows, selected)] = Origin.SELECTED
    weights, reaches = np.zeros(len(origins)), []
    for origin in {Origin.LABEL, Origin.PAIR, Origin.CORPUS} & set(origins.tolist()):
        rows = origins == origin
        if (in_batch := rows & np.isin(table.rows, target.own_rows)).sum() >= FEWEST_ROWS:
            rows = in_batch  # a batch that has enough rows of its own is judged on those alone
        found = representativeness(target, table.checking(rows), problem.known_rows)
        reaches.append(max(found.reach, 1e-6))
        weights[rows] = found.weights * reaches[-1]
    reach = max(reaches, default=1.0)
    return replace(table, origins=origins, weights=weights / reach, reach=reach)
