"""Whether paired texts are about what the target's own are about."""

import numpy as np

from dtl.domain import Domain
from dtl.labels import Labels
from dtl.numerics.arrays import FloatArray, IntArray, ranked
from dtl.numerics.kernels import kernel_among
from dtl.numerics.ridge import kernel_ridge
from dtl.numerics.sampling import sample
from dtl.spaces.codebook import FEATURES, Encoded
from dtl.spaces.space import Space

COMPARED, FEWEST = 500, 30  # rows of each kind
OFF_TOPIC = 0.95  # the chance of telling a paired row from an unpaired one of the same class


def _auc(scores: FloatArray, marked: np.ndarray) -> float:
    n_marked, n_others = marked.sum(), (~marked).sum()
    return float((ranked(scores)[marked].mean() - (n_marked + 1) / 2) / n_others)


def _told_apart(rows: Encoded, space: Space, said: FloatArray) -> float:
    """The paired rows come first. Classes are compared one by one, since their mix may differ."""
    kernel, n_paired = kernel_among(space.apply(rows)), len(said)
    everyone: IntArray = np.arange(len(kernel))
    own, paired = everyone >= n_paired, everyone[:n_paired]
    likeness = kernel_ridge(kernel, own[:, None] * 1.0, 1.0, everyone, everyone).held_out[:, 0]
    fit = kernel_ridge(kernel[:n_paired, :n_paired], said, 1.0, paired, paired)
    classes = np.vstack(
        [fit.held_out, kernel[n_paired:, :n_paired] @ fit.weights + fit.bias]
    ).argmax(axis=1)
    members = [classes == each for each in np.intersect1d(classes[own], classes[~own])]
    if not members:
        return 1.0
    aucs = [_auc(likeness[each], own[each]) for each in members]
    return float(np.average(aucs, weights=[own[each].sum() for each in members]))


def are_off_topic(target: Domain, taught: Labels) -> bool:
    """Such pairs still show which words mean the same, but not how the target's rows will fare."""
    unpaired = sample(np.setdiff1d(target.sample_rows, taught.rows), COMPARED, target.seed)
    rows, said, _ = taught.where(sample(len(taught.rows), COMPARED, target.seed))
    if target.codebook.text is None or min(len(unpaired), len(rows)) < FEWEST:
        return False
    words = {FEATURES: target.encoded(np.r_[rows, unpaired])[FEATURES]}
    return target.workspace.once(_told_apart, words, target.unscreened[0], said) > OFF_TOPIC
