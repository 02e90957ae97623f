"""Simulated targets whose truth is known, and what their filled check sheets claim of them."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np
from scipy.special import expit, logit

from dtl.judge.check import CheckedRun, Finding, apply_check
from dtl.judge.comparison import Shown
from dtl.judge.draw import interleaved, lengthened, random_order
from dtl.labels import Answers, Draw, Labels
from dtl.model.model import Model
from dtl.tasks.classes.decision import decided
from dtl.tasks.classes.task import Classes
from dtl.tasks.number.task import Number
from dtl.tasks.tags.task import Tags
from dtl.tasks.task import Task

ROWS, PRECISION = 5000, 0.9
IDS = np.arange(ROWS).astype(str).astype(object)
Rng = np.random.Generator


class Target(NamedTuple):
    task: Task
    predicted: np.ndarray
    truth: np.ndarray
    cutoffs: np.ndarray = np.zeros(0)
    groups: np.ndarray = np.arange(ROWS)
    batches: np.ndarray = np.zeros(ROWS, int)
    source: np.ndarray = np.zeros((0, 1))  # the source's labels, for a number
    skipped: np.ndarray = np.zeros(ROWS, bool)  # the rows that the user would leave empty

    @property
    def wrong(self) -> np.ndarray:
        return self.predicted.argmax(axis=1) != self.truth.argmax(axis=1)

    @property
    def error(self) -> float:
        return self.task.errors(self.predicted, self.truth, self.cutoffs).mean()


def classes(rng: Rng, right: Any = None, shares: tuple[float, ...] = (0.5, 0.5)) -> Target:
    """Rows are `right` with this chance, for each row or predicted class; or else as they claim."""
    count, confidence = len(shares), 0.5 + 0.499 * rng.beta(1.5, 0.3, ROWS)
    said = rng.choice(count, ROWS, p=shares)
    if right is None or isinstance(right, tuple):
        right = confidence if right is None else np.array(right)[said]
    true = np.where(rng.random(ROWS) < right, said, (said + rng.integers(1, count, ROWS)) % count)
    others = (1 - confidence[:, None]) / (count - 1)
    predicted = np.where(np.eye(count, dtype=bool)[said], confidence[:, None], others)
    return Target(Classes(tuple("abcdefghij"[:count])), predicted, np.eye(count)[true])


def grouped(rng: Rng, usual: float = 0.97, bad_share: float = 0.12) -> Target:
    """Patients have about four rows each, and on some patients nearly every answer is wrong."""
    groups = np.sort(rng.integers(ROWS // 4, size=ROWS))
    right = np.where(rng.random(ROWS) < bad_share, 0.1, usual)[groups]
    return classes(rng, right)._replace(groups=groups)


def batched(rng: Rng, right: tuple[float, ...] = (0.96, 0.85, 0.7, 0.3)) -> Target:
    batches = rng.choice(4, ROWS, p=[0.7, 0.15, 0.1, 0.05])
    return classes(rng, np.array(right)[batches])._replace(batches=batches)


def skipping(rng: Rng, right: float = 0.85) -> Target:
    """The user leaves half of the wrong rows empty."""
    target = classes(rng, right)
    return target._replace(skipped=target.wrong & (rng.random(ROWS) < 0.5))


def tags(rng: Rng, signal: float = 2.5) -> Target:
    """The predictions are surer than they should be. With no signal they are noise."""
    usual, signs = logit([0.4, 0.2, 0.1, 0.05, 0.05]), rng.normal(size=(ROWS, 5))
    truth = rng.random(signs.shape) < expit(usual + signal * signs)
    return Target(Tags(tuple("abcde")), expit(usual + 4 * signs), 1.0 * truth, np.array([0.4]))


def number(rng: Rng, explained: float = 0.6, skew: float = 0.0, freedom: float = 1e6) -> Target:
    """With `skew` the labels are lognormal, as wages are. Few degrees of freedom give outliers."""
    known = np.sqrt(explained) * rng.normal(size=(2, ROWS, 1))
    labels = known + np.sqrt(1 - explained) * rng.standard_t(freedom, known.shape)
    if skew:
        known, labels = np.exp(skew * known + skew**2 * (1 - explained) / 2), np.exp(skew * labels)
    return Target(Number(), known[0], labels[0], np.array([0.1, -1, 1, 0]), source=labels[1, :1000])


def useless_number(rng: Rng, skew: float = 0.0) -> Target:
    """Predictions that follow the labels, but swing so far that the mean does as well."""
    target = number(rng, skew=skew)
    own, true = target.predicted - target.predicted.mean(), target.truth - target.truth.mean()
    return target._replace(predicted=target.truth.mean() + 2 * own * (own.T @ true) / (own.T @ own))


def far_number(rng: Rng) -> Target:
    """Every prediction is two standard deviations too high."""
    target = number(rng)
    return target._replace(predicted=target.predicted + 2)


def wild_number(rng: Rng) -> Target:
    """Nearly all predictions are close, but a few lie so far out that the mean does better."""
    target = number(rng, explained=0.9)
    return target._replace(predicted=target.predicted + 20 * (rng.random((ROWS, 1)) < 0.01))


def plain_model(target: Target, n_batches: int) -> Model:
    """Return a model with all that a check reads and changes. It cannot score rows."""
    task, prior = target.task, target.predicted.mean(axis=0)
    calibration = task.calibration(1.0, 0 * prior)
    parts = task, cast(Any, None), [], calibration, prior, "reliable", {}, None, target.cutoffs
    batches = {str(name): Model(*parts, None) for name in range(n_batches) if n_batches > 1}
    return Model(*parts, None, batches=batches)


def order_of(target: Target, seed: int) -> np.ndarray:
    return random_order(IDS, IDS[target.groups], target.batches, seed)


def checked(
    target: Target,
    order: np.ndarray,
    n_rows: int,
    precision: float | None = None,
    favoured: np.ndarray | None = None,
) -> CheckedRun:
    """Return what the run makes of a sheet that is filled so far down."""
    draw = lengthened(
        Draw(order, 0, order[:0] if favoured is None else favoured), n_rows, target.groups
    )
    rows = np.sort(draw.listed[~target.skipped[draw.listed]])
    return apply_check(
        plain_model(target, target.batches.max() + 1),
        Answers(target.predicted, np.ones(ROWS, bool), np.zeros(ROWS)),
        Labels(rows, target.truth[rows], np.ones(len(rows), bool)),
        draw,
        groups=target.groups,
        batches=IDS[target.batches],
        source_targets=target.source,
        labelled=rows[:0],
        precision=precision,
        rare=None if favoured is None else 1,
    )


def rare(rng: Rng, named: float = 0.05, costs: float | None = None) -> Target:
    """The class "b" is predicted for about this share of the rows, by honest probabilities."""
    threshold, signs = 1 / (1 + (costs or 1)), 1.5 * rng.normal(size=ROWS)
    chances = expit(signs - np.quantile(signs, 1 - named) + logit(threshold))
    truth, cutoffs = np.eye(2)[1 * (rng.random(ROWS) < chances)], [1, costs] if costs else []
    return Target(Classes(("a", "b")), np.c_[1 - chances, chances], truth, np.array(cutoffs, float))


def rare_finding(target: Target, seed: int, n_rows: int, favouring: bool = True) -> Finding:
    """Return what a sheet shows that favours the rare predictions, or that is a plain sample."""
    order = order_of(target, seed)
    is_named = (decided(target.predicted, target.cutoffs)[order] == 1) & favouring
    favoured = order[is_named]
    order = interleaved(favoured, order[~is_named], target.groups)
    found = checked(target, order, n_rows, favoured=favoured).whole
    assert found and found.rare_class
    return found


def precision_rates(named: float, seeds: range) -> list[float]:
    """Return the precision's mean width from 100 plain rows and from 100 of the check's.

    Their ratio follows, and how often the check's interval holds the truth.
    """
    widths, held = [], []
    for seed in seeds:
        target = rare(np.random.default_rng(seed), named)
        found = [rare_finding(target, seed, 100, each).rare_class or {} for each in (False, True)]
        plain, own = (each["precision"] or {"low": 0, "high": 1} for each in found)
        widths.append([each["high"] - each["low"] for each in (plain, own)])
        held.append(
            own["low"] <= target.truth[target.predicted[:, 1] > 0.5, 1].mean() <= own["high"]
        )
    plain_width, own_width = np.mean(widths, axis=0)
    return [plain_width, own_width, own_width / plain_width, float(np.mean(held))]


def finding(target: Target, seed: int, n_rows: int) -> Finding:
    found = checked(target, order_of(target, seed), n_rows).whole
    assert found
    return found


Case = Callable[[Rng], Target]
INTERVAL_CASES: dict[str, Case] = {
    "Classes": classes,
    "Classes, 99% right": partial(classes, right=0.99),
    "Tags": tags,
    "A normal number": number,
    "A lognormal number": partial(number, skew=1.0),
    "Outliers that the labels hide": partial(number, explained=0.96, freedom=3),
    "Groups": grouped,
    "Batches": batched,
    "Half of the wrong rows skipped": skipping,
}


def interval_rates(case: Case, seeds: range) -> list[float]:
    """Return how often the interval holds the true error, and its median width in the measure."""
    held, widths = [], []
    for seed in seeds:
        target = case(np.random.default_rng(seed))
        found = finding(target, seed, 100)
        held.append(found.error.low <= target.error <= found.error.high)
        widths.append(np.ptp([target.task.in_measure(end) for end in found.error[1:]]))
    return [float(np.mean(held)), float(np.median(widths))]


EVERY_TEN = range(10, 301, 10)
GUARANTEE_CASES: dict[str, tuple[Case, range | list[int]]] = {
    "Honest confidences": (classes, [300]),
    "98% right": (partial(classes, right=0.98), [150]),
    "Half of the wrong rows skipped": (partial(skipping, right=0.88), [300]),
    "A class of 4%, 75% right": (partial(classes, right=(0.99, 0.75), shares=(0.96, 0.04)), [1000]),
    "Groups, 89% right": (partial(grouped, usual=0.995), [600]),
    "Groups, 98% right": (partial(grouped, usual=0.995, bad_share=0.02), [1200]),
    "Batches": (partial(batched, right=(0.91, 0.88, 0.85, 0.3)), [300]),
    "A look every ten rows": (classes, EVERY_TEN),
    "The same, 88% right at any confidence": (partial(classes, right=0.88), EVERY_TEN),
}


def guarantee_rates(case: tuple[Case, range | list[int]], seeds: range) -> list[float]:
    """Return how often no class falls short, how often rows are accepted, and their mean share.

    The user stops at the first look at which any row is accepted. What is accepted is read from
    the model's own table, without the checked rows.
    """
    found = []
    for seed in seeds:
        order = order_of(target := case[0](np.random.default_rng(seed)), seed)
        for n_rows in case[1]:
            run = checked(target, order, n_rows, PRECISION)
            if run.precision and run.precision["accepted_share"]:
                break
        chosen = run.model.table(run.answers, IDS[target.batches])["accepted"].to_numpy().copy()
        chosen[order[:n_rows]] = False
        said, wrong = target.predicted.argmax(axis=1)[chosen], target.wrong[chosen]
        holds = all(wrong[said == name].mean() <= 1 - PRECISION for name in np.unique(said))
        found.append([holds, chosen.any(), chosen.mean()])
    return list(np.mean(found, axis=0))


VERDICT_CASES: dict[str, Case] = {
    "Two classes, a coin's toss": partial(classes, right=0.5),
    "61% right, where a constant gets 90%": partial(classes, right=(0.93, 0.13), shares=(0.6, 0.4)),
    "Two classes, just fair": partial(classes, right=0.625),
    "Two classes, 90% right": partial(classes, right=0.9),
    "Five classes, 80% right": partial(classes, right=0.8, shares=(0.2,) * 5),
    "Tags, noise": partial(tags, signal=0),
    "Tags, good": tags,
    "A number, as good as its mean": useless_number,
    "A lognormal number, likewise": partial(useless_number, skew=1.0),
    "A number, 1% of them wild": wild_number,
    "A number, R² .25, just fair": partial(number, explained=0.25),
    "A lognormal number, just fair": partial(number, explained=0.36, skew=1.0),
    "A number, far off": far_number,
    "A number, R² .6": number,
    "A number, R² .85": partial(number, explained=0.85),
}


def verdict_rates(case: Case, n_rows: int, seeds: range) -> list[float]:
    """Return how often the sheet shows that a constant is beaten, and that the result is unfair."""
    shown = []
    for seed in seeds:
        target = case(np.random.default_rng(seed))
        shown.append(finding(target, seed, n_rows).comparison.shown)
    return [shown.count(each) / len(shown) for each in (Shown.BEATS_CONSTANT, Shown.NOT_FAIR)]
