"""The verdict's test: whether predictions beat the best constant guess, on a random sample."""

from collections.abc import Mapping
from enum import Enum
from typing import NamedTuple

import numpy as np

from dtl.constants import LEAST_SKILL
from dtl.judge.bounds import ONE_SIDED, p_value_of_gain, worst_square
from dtl.judge.draw import MOST_LISTED, USUAL_GROUPS
from dtl.numerics.arrays import FloatArray, IntArray, one_hot
from dtl.tasks.classes.decision import decided
from dtl.tasks.classes.task import Classes
from dtl.tasks.estimate import Errors, group_totals
from dtl.tasks.task import Task

RIVALS = 5  # how many of the best constant guesses are tested; the others are easier to beat


class Shown(Enum):
    BEATS_CONSTANT = "beats_constant"
    NOT_FAIR = "not_fair"  # it avoids under a quarter of the constant's errors
    TOO_FEW_ROWS = "too_few_rows"


class Comparison(NamedTuple):
    shown: Shown
    rows_to_settle: int | None  # 0 once settled; None if no sheet is likely to be long enough
    constant_error: float  # of the best constant guess on the sample


def _constant_guesses(task: Task, mean: FloatArray) -> FloatArray:
    """Return the sample's best constant predictions, best first, shape (guesses, columns)."""
    if task.kind == "number":
        return mean[None]
    if isinstance(task, Classes):
        return one_hot(np.argsort(-mean * task.relative_costs, kind="stable")[:RIVALS], len(mean))
    order = np.argsort(-mean, kind="stable")
    counts = np.arange(1, len(mean) + 1)  # the best set of tags is some number of the commonest
    f1 = np.cumsum(mean[order]) / (counts + mean.sum())
    return 1.0 * (np.argsort(order) < counts[np.argsort(-f1, kind="stable")[:RIVALS], None])


def _linearised(errors: Errors, weights: FloatArray) -> FloatArray:
    """Return one value a row, whose mean approximates sum(amounts) / sum(sizes) to first order.

    This is the delta method. It lets a ratio such as F1 be tested as a plain mean.
    """
    mean, size = errors.mean(weights), np.average(errors.sizes, weights=weights) or 1
    return mean + (errors.amounts - mean * errors.sizes) / size


def compare_with_constant(
    task: Task,
    predicted: FloatArray,
    truth: FloatArray,
    cutoffs: FloatArray,
    groups: IntArray,
    weights: FloatArray,
    wildest: float = 0.0,
    unseen: FloatArray | None = None,
) -> Comparison:
    """Return whether the predictions beat the best constant guess, at a one-sided level of 2.5%.

    Errors are in the task's own measure. `predicted` and `truth` have shape (rows, columns). The
    truth may be probabilities, and is NaN in a skipped row, which counts against whichever claim is
    tested. For a number, the worst error is taken to be the largest of the sample's own, the
    constant's mean, and the `wildest` that is foreseen. An outlying label needs no more allowance,
    as it costs the constant about as much. For each class, `unseen` may give the largest weight of
    a row that is predicted as another class.

    The test is that of `bounds.py`, on each row's difference in error. For classes it is McNemar's
    exact test. Every rival constant must be beaten, so the level holds for whichever is truly best
    (Berger 1982). Falling short of any one is enough for NOT_FAIR, so that test divides its level
    among them.
    """
    unknown = np.isnan(truth).any(axis=1)
    if not (known := ~unknown & (weights > 0)).any():
        return Comparison(Shown.TOO_FEW_ROWS, USUAL_GROUPS, np.nan)
    own_weights, mean = weights[known], np.average(truth[known], axis=0, weights=weights[known])

    def errors_of(guess: FloatArray) -> FloatArray:
        every = task.errors(np.broadcast_to(guess, truth.shape), truth, cutoffs)
        return _linearised(Errors(every.amounts[known], every.sizes[known]), own_weights)

    guesses = _constant_guesses(task, mean)
    own, rivals = errors_of(predicted), [errors_of(each) for each in guesses]
    constant = float(np.average(rivals[0], weights=own_weights))
    most, their_worst, fair = 1.0, 1.0, 1 - LEAST_SKILL
    if task.kind == "number":
        most = max(float(own.max()), constant, wildest)
        # The mean of a few rows fits them too well, so it may miss by as much as the predictions.
        their_worst = max(worst_square(rivals[0], truth[known, 0]), most)
    largest_group = group_totals(weights, groups).max()

    def at_risk(guess: FloatArray) -> tuple[float, float]:
        """Return the most that a row can lose to a guess, and the most that its group can weigh."""
        if not isinstance(task, Classes):
            return most, largest_group
        cost = task.relative_costs[name := guess.argmax()]
        if unseen is None:
            return cost, largest_group
        differing = group_totals(weights * (decided(predicted, cutoffs) != name), groups)
        return cost, max(differing.max(), unseen[name])

    def p_value(gains: FloatArray, worst_loss: float, heaviest: float, repeats: float) -> float:
        every = np.full(len(truth), -(worst_loss := max(worst_loss, -gains.min())))
        every[known] = gains
        totals = group_totals(weights * every, groups)
        return p_value_of_gain(totals, worst_loss * heaviest, repeats)

    def shown(repeats: float) -> Shown:
        """Return the outcome of the tests if the sample were `repeats` times as large."""
        tests = zip(rivals, guesses, strict=True)
        if all(p_value(each - own, *at_risk(guess), repeats) <= ONE_SIDED for each, guess in tests):
            return Shown.BEATS_CONSTANT
        shortfall = p_value(own - fair * rivals[0], fair * their_worst, largest_group, repeats)
        is_short = shortfall * (np.count_nonzero(mean) or 1) <= ONE_SIDED
        return Shown.NOT_FAIR if is_short else Shown.TOO_FEW_ROWS

    if (found := shown(1)) is not Shown.TOO_FEW_ROWS:
        return Comparison(found, 0, constant)
    n_rows, more = int(known.sum()), 5
    while n_rows + more <= MOST_LISTED and shown(1 + more / n_rows) is found:
        more += 5 * (1 + more // 25)  # in steps of about a fifth
    if n_rows + more <= MOST_LISTED:
        return Comparison(found, more, constant)
    return Comparison(found, USUAL_GROUPS - n_rows if n_rows < USUAL_GROUPS else None, constant)


def better_of(errors: Mapping[str, Errors], groups: IntArray, weights: FloatArray) -> str | None:
    """Return the name of the significantly smaller of two errors on the same rows, or None.

    The test is that of `compare_with_constant`. It allows for one group that the sample missed,
    which favours the other side by as much as the largest difference in any sampled group.
    """
    (first, ours), (second, theirs) = ((k, _linearised(v, weights)) for k, v in errors.items())
    gains = group_totals(weights * (theirs - ours), groups)
    for name, own in ((first, gains), (second, -gains)):
        if p_value_of_gain(own, np.abs(gains).max()) <= ONE_SIDED:
            return name
    return None
