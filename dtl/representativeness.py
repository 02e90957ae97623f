"""Whether known rows stand for the rows to be predicted, or are another kind of row."""

import numpy as np

from dtl.domain import Dataset
from dtl.evidence import Evidence
from dtl.numerics.arrays import FloatArray, IntArray
from dtl.numerics.kernels import kernel_among
from dtl.numerics.ridge import for_speed, kernel_ridge
from dtl.numerics.sampling import sample
from dtl.numerics.two_samples import Representativeness, standing
from dtl.spaces.codebook import EMBEDDING, Encoded
from dtl.spaces.space import Space
from dtl.tasks.task import Task

COMPARED, FEWEST = 600, 10  # rows of each kind


def _told_apart(
    rows: Encoded, spaces: list[Space], task: Task, said: FloatArray, groups: IntArray
) -> Representativeness:
    """Return how well the known rows, which come first, stand for the others.

    `said` has the known rows' targets. Two signs tell the kinds of row apart: a held-out regression
    on the kind, and the similarity to the nearest known row. What another mix of labels would
    explain is regressed out of both.
    """
    kernel = for_speed(np.mean([kernel_among(each.apply(rows)) for each in spaces], axis=0))
    everyone, n_known = np.arange(len(kernel)), len(said)
    known, is_other = everyone[:n_known], (everyone >= n_known)[:, None] * 1.0
    likeness = kernel_ridge(kernel, is_other, 1.0, everyone, groups).held_out
    fit = kernel_ridge(kernel[:n_known, :n_known], said, 1.0, known, groups[:n_known])
    scores = np.vstack([fit.held_out, kernel[n_known:, :n_known] @ fit.weights + fit.bias])
    mix = np.c_[np.ones(len(scores)), task.mix(scores)]
    # Clusters, such as patients, show only in how near the nearest known row is.
    nearest = (kernel[:, :n_known] * (groups[:, None] != groups[:n_known])).max(axis=1)
    signs = np.c_[likeness, -nearest]
    signs -= mix @ np.linalg.lstsq(mix, signs, rcond=1e-6)[0]
    return standing(signs[:, 0], signs[:, 1], n_known, len(np.unique(groups[:n_known])))


def representativeness(target: Dataset, evidence: Evidence, known: IntArray) -> Representativeness:
    """Return how well the checked rows stand for the target's rows that are not `known`."""
    others = sample(np.setdiff1d(target.sample_rows, known), COMPARED, target.seed)
    some = sample(len(evidence.checked), COMPARED, target.seed)
    weights = np.ones(len(evidence.groups))
    if min(len(others), len(np.unique(evidence.groups[some]))) < FEWEST:
        return Representativeness(weights, 1.0)
    theirs = others if target.groups is None else target.groups[others]
    spaces = [
        each if each.sparse else target.reduced(each)
        for each in target.unscreened
        if each.reads != EMBEDDING
    ]
    found = target.workspace.once(
        _told_apart,
        target.encoded(np.r_[evidence.checked_rows[some], others]),
        spaces,
        target.task,
        evidence.truth[some],
        np.r_[evidence.groups[some], -1 - theirs],
    )
    weights[some] = found.weights
    return Representativeness(weights, found.reach)
