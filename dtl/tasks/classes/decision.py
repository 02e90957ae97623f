"""From the probabilities of classes to the label that is expected to cost least.

`costs` says what it costs to miss a row of each class. Where it is empty, all cost the same.
"""

import numpy as np

from dtl.numerics.arrays import FloatArray, IntArray


def by_cost(chances: FloatArray, costs: FloatArray) -> FloatArray:
    """Return the probabilities, each multiplied by its class's cost."""
    return chances * costs if len(costs) else chances


def decided(chances: FloatArray, costs: FloatArray) -> IntArray:
    """Return the class of least expected cost for each row, shape (rows,) (Elkan 2001)."""
    return by_cost(chances, costs).argmax(axis=1)


def decided_with_confidence(chances: FloatArray, costs: FloatArray) -> tuple[IntArray, FloatArray]:
    """Return each row's label, and the probability of that label."""
    labels = decided(chances, costs)
    return labels, chances[np.arange(len(chances)), labels]
