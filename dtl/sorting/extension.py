"""From a match of the strongest words to the next ones, at far less cost than sorting them all."""

import numpy as np

from dtl.numerics.arrays import FloatArray, unit_rows
from dtl.sorting.annealing import soft_match
from dtl.sorting.dependence import centred

SHARPNESS = 4.0  # in standard deviations of the likeness, as in annealing


def extend(
    source: FloatArray, target: FloatArray, anchors: FloatArray, affinity: FloatArray
) -> FloatArray:
    """Return a soft match of new features, from their correlations with matched ones.

    `source` and `target` have a row for each new feature: its correlation with each anchor of its
    own domain. `anchors` is the soft match of those. The result has the shape of `affinity`.
    """
    if len(source) > len(target):
        return extend(target, source, anchors.T, affinity.T).T
    source, target = (unit_rows(rows.astype(np.float32)) for rows in (source, target))
    logits = centred(source @ anchors.astype(np.float32) @ target.T)
    logits *= SHARPNESS / (logits.std() or 1)
    logits += affinity
    return soft_match(logits, np.zeros(len(target), np.float32), rounds=15)
