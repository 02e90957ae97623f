"""What held-out rows say of the accuracy, with true labels or with a source model's word alone."""

import numpy as np

from dtl.numerics.arrays import FloatArray, IntArray
from dtl.tasks.estimate import Reading, Z, sampled_share

SUREST = 1 / 3  # of the rows: few enough to be nearly all right, and enough to average over


def from_labels(predicted: FloatArray, truth: FloatArray, groups: IntArray) -> Reading:
    return sampled_share(truth[np.arange(len(truth)), predicted.argmax(axis=1)], groups)


def _stretched(predicted: FloatArray, said: FloatArray, agreed: FloatArray, chance: float) -> float:
    """If the surest rows are all right, their agreement is what right looks like."""
    surest = np.argsort(-predicted.max(axis=1), kind="stable")[: int(SUREST * len(said)) + 1]
    floor = float(agreed.mean())
    ceiling = max(agreed[surest].mean(), np.square(said).sum(axis=1).mean(), floor, chance + 1e-6)
    return floor + max(floor - chance, 0) * float((1 - ceiling) / (ceiling - chance))


def _joined(predicted: FloatArray, said: FloatArray) -> FloatArray:
    """Return each pair's probabilities from both its rows, if those err independently."""
    odds = said * (predicted + 1e-30) / said.mean(axis=0).clip(1e-9)
    return odds / odds.sum(axis=1, keepdims=True)


def agree_too_well(predicted: FloatArray, said: FloatArray) -> bool:
    """Whether the agreement is more than a faultless target would reach, with errors of its own."""
    agreed = said[np.arange(len(said)), predicted.argmax(axis=1)]
    return bool(agreed.mean() > np.square(said).sum(axis=1).mean())


def from_agreement(
    predicted: FloatArray, said: FloatArray, groups: IntArray, alike: bool
) -> Reading:
    """Read rows that have only a source model's probabilities, `said`.

    Were the source row all there is to know, `said` would give the accuracy. But the target row
    knows something too, and less where the two sides err `alike`. That cannot be measured without
    labels, so the correction may be out by the whole of itself.
    """
    rows, answers = np.arange(len(said)), predicted.argmax(axis=1)
    agreed, value = said[rows, answers], float(_joined(predicted, said)[rows, answers].mean())
    floor = float(agreed.mean())
    if alike:
        value = min(value, _stretched(predicted, said, agreed, said.mean(axis=0)[answers].mean()))
    # Rows that share a source row share its error, which therefore does not average out.
    owners = np.unique(np.c_[said, answers], axis=0, return_inverse=True)[1]
    counts = np.bincount(owners)[owners]
    shared = float(((counts - 1) * agreed * (1 - agreed)).sum()) / len(said) ** 2
    return Reading(
        value, sampled_share(agreed, groups).variance + shared + ((value - floor) / Z) ** 2
    )
