"""The one table of evidence: every target row whose label is known, or lent by a link."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dtl.bridges.link import Link
from dtl.bridges.standing import standing_of
from dtl.evidence import Evidence, Origin
from dtl.grouping import grouped_evidence
from dtl.labels import Labels
from dtl.problem import Problem


def _merged(lent: Sequence[Labels]) -> Labels:
    """A row that several links reach takes the mean of their true labels, or of their guesses."""
    rows, targets, certain = (np.concatenate(each) for each in zip(*lent, strict=True))
    distinct, owners = np.unique(rows, return_inverse=True)
    any_certain = np.bincount(owners, certain) > 0
    counted = certain == any_certain[owners]
    sums = np.zeros((len(distinct), targets.shape[1]), targets.dtype)
    np.add.at(sums, owners[counted], targets[counted])
    return Labels(distinct, sums / np.bincount(owners, counted)[:, None].astype("f"), any_certain)


def gather(problem: Problem, links: Sequence[Link]) -> Evidence:
    """Rows of each origin are weighed by how well they stand for the rows to be predicted."""
    target, labels = problem.target, problem.target.labels
    if lent := [each.lent for each in links if each.lent]:
        labels = labels.overriding(_merged(lent))
    evidence = grouped_evidence(target, labels)
    if any(each.screens for each in links):
        evidence = evidence.checking_fewer()
    rows = evidence.checked_rows
    origins = np.where(rows < target.n_own_rows, Origin.PAIR, Origin.CORPUS)
    origins[np.isin(rows, target.labels.rows)] = Origin.LABEL
    if problem.doubted is not None:
        origins[np.isin(rows, problem.doubted)] = Origin.DOUBTED
    weights, reaches = np.ones(len(rows)), []
    sampled = evidence.where(~np.isin(evidence.rows, rows[origins == Origin.DOUBTED]))
    for origin in set(origins.tolist()) - {Origin.DOUBTED}:
        found = standing_of(
            target, sampled.checking((origins == origin)[origins != Origin.DOUBTED])
        )
        weights[origins == origin] = found.weights * max(found.reach, 1e-3)
        reaches.append(found.reach)
    reach = max(reaches, default=1.0)
    weights[origins != Origin.DOUBTED] /= max(reach, 1e-3)
    return replace(evidence, origins=origins, weights=weights, reach=reach)
