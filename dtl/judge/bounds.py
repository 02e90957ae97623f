"""Bounds on a mean error, from a random sample of groups of rows.

They are Gaffke's (2005; Learned-Miller and Thomas 2019). One made-up group, as bad as a group can
be, joins the sample, and all groups get random weights, uniform on the simplex. The bound is a
quantile of the weighted mean. For single rows that are right or wrong, it is Clopper and Pearson's.
"""

import numpy as np
import scipy  # which imports `optimize` only if it is used
from scipy.special import ndtr

from dtl.constants import COVERAGE, ROW_COVERAGE
from dtl.numerics.arrays import FloatArray, IntArray
from dtl.tasks.estimate import Errors, Estimate, group_totals

ONE_SIDED = (1 - COVERAGE) / 2  # how often each end of an interval may miss


def p_value_of_gain(gains: FloatArray, worst_loss: float, repeats: float = 1) -> float:
    """Return the p-value against a mean gain of 0 or less, where no group loses over `worst_loss`.

    That is the chance that the gains and the loss, under exponential weights, sum to 0 or less. It
    is found by the saddlepoint formula r* (Barndorff-Nielsen 1986). With `repeats`, each group
    counts so many times, which foretells what a larger sample would show.
    """
    values, counts = np.r_[gains, -worst_loss], np.r_[np.full(len(gains), repeats), 1]
    if counts @ values <= 1e-9 * (counts @ np.abs(values)):
        return 1.0
    values = values / max(-values.min(), 1e-9 * values.max())
    if values.min() > -1:  # next to nothing can be lost
        return 0.0
    tilt = scipy.optimize.brentq(lambda t: counts @ (values / (1 + t * values)), 0, 1 - 1e-12)
    if (deviance := 2 * counts @ np.log1p(tilt * values)) < 1e-6:
        return 1.0
    score = tilt * np.sqrt(counts @ np.square(values / (1 + tilt * values)))
    return float(ndtr(-(root := np.sqrt(deviance)) - np.log(score / root) / root))


def _upper_bound(amounts: FloatArray, sizes: FloatArray, worst: float, heaviest: float) -> float:
    """Return the upper confidence bound on sum(amounts) / sum(sizes), from each group's totals.

    A group that the sample missed may weigh `heaviest`, and have the `worst` error in every row.
    """

    def surplus(mean: float) -> float:
        return p_value_of_gain(mean * sizes - amounts, (worst - mean) * heaviest) - ONE_SIDED

    if not sizes.any() or surplus(top := worst * (1 - 1e-6)) >= 0:
        return worst
    return float(scipy.optimize.brentq(surplus, 0, top, xtol=1e-9 * worst))


def error_interval(
    errors: Errors, groups: IntArray, weights: FloatArray, worst: float, heaviest: float = 0.0
) -> Estimate:
    """Return the mean error with its 95% interval. No row's error is above `worst`.

    A row whose amount is NaN is unknown. It counts as faultless for the low end, and as the worst
    for the high end. The value itself is that of the known rows. A group that the sample has
    missed may weigh as much as any in it, or as the `heaviest`.
    """
    known = ~np.isnan(errors.amounts)
    value = Errors(errors.amounts[known], errors.sizes[known]).mean(weights[known])
    sizes = weights * np.where(known, errors.sizes, errors.sizes[known].max())
    least, most = (
        group_totals(np.where(known, weights * errors.amounts, each * sizes), groups)
        for each in (0, worst)
    )
    sizes = group_totals(sizes, groups)
    heaviest = max(sizes.max(), heaviest)
    low = worst - _upper_bound(worst * sizes - least, sizes, worst, heaviest)
    return Estimate(value, min(low, value), max(_upper_bound(most, sizes, worst, heaviest), value))


def _top_and_rest(squares: FloatArray, n_rows: int) -> tuple[float, float]:
    """Return the mean of the largest 1 / `n_rows` of the squares, and the mean with those at 0."""
    falling, count = -np.sort(-squares), -(-len(squares) // n_rows)
    return float(falling[:count].mean()), float(falling[count:].sum() / len(falling))


def worst_square(squares: FloatArray, labels: FloatArray) -> float:
    """Return how large a squared error the sample of `squares` may well have missed.

    Squares have no limit, and without one no bound exists (Bahadur and Savage 1956). So this takes
    the larger of two signs. The sample's own tail is extended as a power law, to the size that
    nine such samples in ten stay under (Hill 1975; Weissman 1978). The errors may have as heavy a
    tail as the `labels`, which are all that are known, the source's included.
    """
    falling, count = -np.sort(-np.r_[squares, 0]) + 1e-30, int(np.sqrt(len(squares)))
    index = min(np.log(falling[:count] / falling[count]).mean(), 1)  # beyond 1 there is no mean
    extended = falling[0], falling[count] * (count / (1 - ROW_COVERAGE)) ** index
    top, rest = _top_and_rest(np.square(labels - labels.mean()), max(len(squares), 2))
    guessing = top if len(squares) == 1 else 0  # one row shows nothing of how the errors vary
    return float(max(*extended, squares.mean() * top / (rest or np.inf), guessing))


def wildest_square(predicted: FloatArray, labels: FloatArray, n_rows: int) -> float:
    """Return how far the most extreme predictions lie outside the range of the labels, squared.

    It is the mean over the most extreme 1 / `n_rows` of them. Such a prediction is likely to be
    wrong by that much, though a sample of `n_rows` may not include one.
    """
    beyond = predicted - predicted.clip(labels.min(), labels.max())
    return _top_and_rest(np.square(beyond), n_rows)[0]
