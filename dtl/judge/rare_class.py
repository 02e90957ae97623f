"""A rare class: how many of its rows are found, and how well the probabilities rank them.

Where one class is rare, a model can know much and still seldom name it. Its accuracy is then that
of a constant guess, and only its ranking shows what it knows.
"""

from typing import Any, NamedTuple

import numpy as np

from dtl.constants import LEAST_SKILL, Z
from dtl.judge.bounds import error_interval
from dtl.judge.comparison import Shown
from dtl.numerics.arrays import BoolArray, FloatArray, IntArray, ranked
from dtl.numerics.kernels import correlation
from dtl.tasks.classes.decision import decided
from dtl.tasks.estimate import Errors, effective_rows
from dtl.tasks.task import Samples, Task

MOST_CLASSES = 5  # among more, some class is always rare, and it has no special claim
FAIR_AUC = (1 + LEAST_SKILL) / 2  # it avoids LEAST_SKILL of the misrankings that chance makes


class RankingTest(NamedTuple):
    auc: float | None  # None where the sample lacks rows of the class, or other rows
    shown: Shown


def rare_class(task: Task, costs: FloatArray, shares: FloatArray) -> int | None:
    """Return the position of the rare class, or None if there is none.

    With costs, it is the class that costs most to miss. Without, it is the rarest of at most
    MOST_CLASSES, if it has under half of an even share.
    """
    if task.kind != "classes":
        return None
    if len(costs):
        return int(np.lexsort((shares, -costs))[0])
    possible = np.flatnonzero(shares > 0)
    rarest = int(possible[shares[possible].argmin()])
    is_rare = len(possible) <= MOST_CLASSES and shares[rarest] < 1 / (2 * len(possible))
    return rarest if is_rare else None


def area_under_curve(scores: FloatArray, truth: FloatArray, weights: FloatArray) -> float | None:
    """Return the chance that a row of the class outscores another row, with ties counted half.

    `truth` is each row's probability of being of the class.
    """
    levels = np.unique(scores, return_inverse=True)[1]
    own, others = (np.bincount(levels, weights * each) for each in (truth, 1 - truth))
    n_pairs = own.sum() * others.sum()
    return float(own @ (others.cumsum() - others / 2) / n_pairs) if n_pairs > 0 else None


def ranking_of(
    scores: FloatArray, truth: FloatArray, groups: IntArray, weights: FloatArray
) -> RankingTest:
    """Return the AUC of a sample, and whether it beats chance or is shown not to be fair.

    Beating chance is Mann and Whitney's test, on one row of each group. It needs no weights, as
    they follow from the features alone. A skipped row, whose `truth` is NaN, counts at its worst.
    """
    known = ~np.isnan(truth)
    if (auc := area_under_curve(scores[known], truth[known], weights[known])) is None:
        return RankingTest(None, Shown.TOO_FEW_ROWS)
    firsts, is_high = np.unique(groups, return_index=True)[1], scores > np.median(scores)
    at_worst = np.where(known, truth, ~is_high)[firsts, None]
    if correlation(ranked(scores[firsts])[:, None], at_worst) * np.sqrt(len(firsts) - 1) > Z:
        return RankingTest(auc, Shown.BEATS_CONSTANT)
    at_best, n_rows = np.where(known, truth, is_high), effective_rows(groups, weights)
    share = np.average(at_best, weights=weights)
    error = (12 * n_rows * share * (1 - share)) ** (-1 / 2)  # the AUC's standard error under chance
    is_short = (area_under_curve(scores, at_best, weights) or 0) + Z * error < FAIR_AUC
    return RankingTest(auc, Shown.NOT_FAIR if is_short else Shown.TOO_FEW_ROWS)


def expected_facts(
    task: Task, rare: int, predicted: FloatArray, costs: FloatArray, samples: Samples
) -> dict[str, Any]:
    """Return the summary's `evidence.rare_class`, as expected from the `predicted` probabilities.

    The AUC is the source's, lowered towards chance as far as the links are expected to lose skill.
    """
    chances, is_named = predicted[:, rare], decided(predicted, costs) == rare
    source, hits = samples.source, chances[is_named].sum()
    auc = area_under_curve(
        source.scores[:, rare], source.truth[:, rare], np.ones(len(source.truth))
    )
    return {
        "name": task.names[rare],
        "share": float(chances.mean()),
        "basis": "expectation",
        "recall": {"value": float(hits / (chances.sum() or 1))},
        "precision": {"value": float(hits / is_named.sum())} if is_named.any() else None,
        "auc": auc and 1 / 2 + (auc - 1 / 2) * float(np.sqrt(samples.retention)),
    }


def checked_facts(
    is_named: BoolArray, truth: FloatArray, groups: IntArray, weights: FloatArray
) -> dict[str, Any]:
    """Return the entries of `evidence.rare_class` that a random sample measures.

    `is_named` marks the rows that were labelled as the class. `truth` is 1, 0, or NaN if skipped.
    """

    def share_right(wrong: FloatArray, rows: BoolArray, unseen: float) -> dict[str, float] | None:
        if np.isnan(wrong[rows]).all():
            return None
        sample = Errors.plain(wrong[rows]), groups[rows], weights[rows]
        value, low, high = error_interval(*sample, worst=1, heaviest=unseen)
        return {"value": 1 - value, "low": 1 - high, "high": 1 - low}

    known = ~np.isnan(truth)
    return {
        "share": float(np.average(truth[known], weights=weights[known])),
        "basis": "check",
        # A missed row is among those predicted as other classes, which may have large weights.
        "recall": share_right(np.where(known, ~is_named, np.nan), truth != 0, weights.max()),
        "precision": share_right(1 - truth, is_named, 0),
    }
