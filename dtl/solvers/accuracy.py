"""What held-out rows say about accuracy on the target."""

from typing import NamedTuple

import numpy as np
from scipy.stats import beta

from dtl.numerics.arrays import BoolArray, FloatArray


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def _from_agreement(agreement: float, source_accuracy: float, chance: float) -> float:
    """Return the accuracy that some agreement with the source model suggests.

    Were the two models' errors independent, agreement above chance would be accuracy above chance
    times the source model's skill. Were they the same errors, accuracy could not pass the source
    model's. Half the correction, in logarithms, is applied under that cap.
    """
    skill = np.clip((source_accuracy - chance) / (1 - chance), 0.25, 1)
    corrected = agreement if agreement < chance else chance + (agreement - chance) / np.sqrt(skill)
    return float(min(corrected, source_accuracy))


def estimate_accuracy(
    agrees: BoolArray, labelled: BoolArray, source_accuracy: float, n_classes: int
) -> Estimate:
    """Combine held-out rows: `labelled` ones have a true label, the others the source model's.

    The interval is Jeffreys' 95%. For the latter rows it is widened to span the two extremes.
    """
    bounds, chance = np.zeros(3), 1 / n_classes
    for rows, exact in ((labelled, True), (~labelled, False)):
        if n_rows := int(rows.sum()):
            hits = int(agrees[rows].sum())
            value = (hits + 0.5) / (n_rows + 1)
            low, high = beta.ppf([0.025, 0.975], hits + 0.5, n_rows - hits + 0.5)
            if not exact:
                value = _from_agreement(value, source_accuracy, chance)
                low = low * source_accuracy
                high = min(high / max(source_accuracy, chance), (1 + source_accuracy) / 2)
            bounds += np.array([value, min(low, value), max(high, value)]) * n_rows / len(agrees)
    return Estimate(*bounds.clip(0, 1).tolist())


def clearly_positive(gains: FloatArray, standard_errors: float) -> bool:
    """Whether the mean of per-row gains is above 0 by this many standard errors."""
    return bool(gains.mean() > standard_errors * gains.std() / np.sqrt(len(gains)) + 1e-6)


def gains_over_largest_class(probabilities: FloatArray, truth: FloatArray) -> FloatArray:
    """Return how much likelier each row's predicted class is, in truth, than the commonest one."""
    predicted = truth[np.arange(len(truth)), probabilities.argmax(axis=1)]
    return predicted - truth[:, truth.sum(axis=0).argmax()]
