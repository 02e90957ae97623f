"""What held-out rows say about accuracy on the target."""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from dtl.numerics.arrays import BoolArray, FloatArray

INDEPENDENCE = 2 / 3  # 1 where two models err independently, 0 where they err alike


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def _from_agreement(agreement: float, source_accuracy: float, chance: float) -> float:
    """Return the accuracy that some agreement with the source model suggests.

    Were the two models' errors independent, agreement above chance would be accuracy above chance
    times the source model's skill. Some errors are shared, so only part of that is corrected.
    """
    skill = np.clip((source_accuracy - chance) / (1 - chance), 0.25, 1)
    return float(min(agreement, chance) + max(agreement - chance, 0) / skill**INDEPENDENCE)


def estimate_accuracy(
    held_out: FloatArray,
    truth: FloatArray,
    labelled: BoolArray,
    source_accuracy: float,
    translations: bool,
) -> Estimate:
    """Combine held-out rows: `labelled` ones have a true label, the others the source model's.

    The target can pass the source model's accuracy only by errors that the two do not share. Those
    show as disagreement where the target is surest; `translations` are taken to have none. The
    interval is Jeffreys' 95%, widened for unlabelled rows to span shared and independent errors.
    """
    agrees, chance = held_out.argmax(axis=1) == truth.argmax(axis=1), 1 / truth.shape[1]
    bounds = np.zeros(3)
    for rows, exact in ((labelled, True), (~labelled, False)):
        if n_rows := int(rows.sum()):
            hits = int(agrees[rows].sum())
            value = (hits + 0.5) / (n_rows + 1)
            low, high = betaincinv(hits + 0.5, n_rows - hits + 0.5, [0.025, 0.975])
            if not exact:
                surest = np.argsort(-held_out[rows].max(axis=1), kind="stable")[: n_rows // 3 + 1]
                shared = 1 if translations else max(agrees[rows][surest].mean(), source_accuracy)
                most = source_accuracy / max(shared, chance)
                value = min(_from_agreement(value, source_accuracy, chance), most)
                low = low * source_accuracy
                high = min(
                    high / max(source_accuracy, chance), (1 + most) / 2 if translations else 1
                )
            bounds += np.array([value, min(low, value), max(high, value)]) * n_rows / len(agrees)
    return Estimate(*bounds.clip(0, 1).tolist())


def clearly_positive(gains: FloatArray, standard_errors: float) -> bool:
    """Whether the mean of per-row gains is above 0 by this many standard errors."""
    return bool(gains.mean() > standard_errors * gains.std() / np.sqrt(len(gains)) + 1e-6)
