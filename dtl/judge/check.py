"""What true labels on randomly drawn rows say of a finished model, and how they change it."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from dtl.judge.acceptance import NEVER, certified_threshold, rows_to_certify
from dtl.judge.bounds import error_interval, wildest_square, worst_square
from dtl.judge.comparison import Comparison, Shown, compare_with_constant
from dtl.judge.draw import reached_sample
from dtl.judge.rare_class import FAIR_AUC, checked_facts, ranking_of
from dtl.judge.recalibration import adjusted, adjusted_model, conformal_reach, fit_adjustment
from dtl.labels import Answers, Draw, Labels
from dtl.model.model import Model, accepted
from dtl.numerics.arrays import BoolArray, FloatArray, IntArray, TextArray
from dtl.tasks.classes.decision import decided, decided_with_confidence
from dtl.tasks.estimate import Estimate, effective_rows
from dtl.tasks.number.widths import widening
from dtl.tasks.task import Task


class Finding(NamedTuple):
    """What the check says of the whole target, or of one batch."""

    error: Estimate
    comparison: Comparison
    n_filled: int
    n_skipped: int  # empty rows above the last filled one
    poor: bool
    cost: dict[str, float] | None  # the summary's `evidence.estimated_cost`
    rare_class: dict[str, Any] | None  # the summary's entry of that name
    only_ranks: bool  # only the ranking of the rare class beats a constant, and not the labels

    def facts(self, task: Task) -> dict[str, Any]:
        """Return the summary's `evidence.checked`."""
        low, high = sorted(map(task.in_measure, self.error[1:]))
        return {
            "rows": self.n_filled,
            "skipped": self.n_skipped,
            "value": task.in_measure(self.error.value),
            "low": low,
            "high": high,
            "cost": self.cost,
            "shows": self.comparison.shown.value,
            "rows_to_settle": self.comparison.rows_to_settle,
        }


class CheckedRun(NamedTuple):
    model: Model  # recalibrated, and with the certified thresholds
    answers: Answers  # likewise, and with the checked rows' true labels
    whole: Finding | None  # None if no filled row was drawn at random, so that none can judge
    batches: Mapping[str, Finding]  # of those that have a filled row
    precision: dict[str, Any] | None  # the summary's `evidence.precision`, if the check decides it


class _Sample(NamedTuple):
    """The rows of the sheet, down to the last filled one."""

    rows: IntArray
    truth: FloatArray  # NaN in a skipped row
    groups: IntArray
    weights: FloatArray
    batches: IntArray  # positions in the list of models

    @property
    def filled(self) -> BoolArray:
        return ~np.isnan(self.truth[:, 0])

    def where(self, kept: BoolArray) -> "_Sample":
        return _Sample._make(each[kept] for each in self)


def _unseen_weights(labels: IntArray, weights: FloatArray, n_classes: int) -> FloatArray:
    """Return, for each class, the largest weight that a row predicted as another class can have.

    That is the sampling weight of the row's stratum, capped at the number of such rows in it.
    """
    most = np.zeros(n_classes)
    for weight in np.unique(weights):
        counts = np.bincount(labels[weights == weight], minlength=n_classes)
        most = np.maximum(most, np.minimum(counts.sum() - counts, weight))
    return most


def _with_rare_class(
    finding: Finding, model: Model, rare: int, predicted: FloatArray, sample: _Sample
) -> Finding:
    """Return the finding with the rare class's recall, precision and AUC added.

    Without costs, ranking that class better than chance also counts as beating a constant guess.
    """
    rows = sample.truth[:, rare], sample.groups, sample.weights
    auc, ranking = ranking_of(predicted[:, rare], *rows)
    facts = checked_facts(decided(predicted, model.cutoffs) == rare, *rows)
    finding = finding._replace(rare_class={"name": model.task.names[rare], **facts, "auc": auc})
    if len(model.cutoffs):
        return finding
    finding = finding._replace(poor=finding.poor and (auc or 0) < FAIR_AUC)
    if (comparison := finding.comparison).shown is Shown.BEATS_CONSTANT:
        return finding
    if ranking is Shown.BEATS_CONSTANT:
        comparison = comparison._replace(shown=ranking, rows_to_settle=0)
    elif ranking is Shown.TOO_FEW_ROWS and not comparison.rows_to_settle:
        comparison = comparison._replace(shown=ranking, rows_to_settle=finding.n_filled)
    return finding._replace(comparison=comparison, only_ranks=ranking is Shown.BEATS_CONSTANT)


def _finding(
    models: list[Model],
    values: FloatArray,
    sample: _Sample,
    usual: FloatArray,
    target_weights: FloatArray,
    rare: int | None,
) -> Finding:
    """Return the error that the sample shows, and its comparison with the best constant guess.

    `values` are the predictions of all target rows, and `usual` the source's targets. The finding
    applies to the rows whose `target_weights` are above 0.
    """
    (rows, truth, groups, weights, batches), filled = sample, sample.filled
    task, judged = models[0].task, models[0].task.measured_by(models[0].cutoffs)
    cutoffs, rest = np.stack([each.cutoffs for each in models])[batches], target_weights > 0
    cutoffs = models[0].cutoffs if task.kind == "classes" else cutoffs
    errors, worst, wildest, unseen = task.errors(values[rows], truth, cutoffs), 1.0, 0.0, None
    if task.kind == "number":
        labels = np.r_[usual[:, 0], truth[filled, 0]]
        wildest = wildest_square(values[rest, 0], labels, len(rows))
        worst = max(worst_square(errors.amounts[filled], labels), wildest)
    elif rare is not None:
        said = decided(values[rest], cutoffs)
        unseen = _unseen_weights(said, target_weights[rest], len(task.names))
    scored = values[rows], truth, cutoffs
    comparison = compare_with_constant(judged, *scored, groups, weights, wildest, unseen)
    error = judged_error = error_interval(errors, groups, weights, worst)
    if judged != task:
        judged_error = error_interval(judged.errors(*scored), groups, weights, worst)
    finding = Finding(
        error,
        comparison,
        n_filled=int(filled.sum()),
        n_skipped=int((~filled).sum()),
        poor=bool(judged.is_poor(judged_error.value, comparison.constant_error)),
        cost=None if judged == task else in_costs(judged, judged_error, comparison.constant_error),
        rare_class=None,
        only_ranks=False,
    )
    if rare is None:
        return finding
    return _with_rare_class(finding, models[0], rare, values[rows], sample)


def in_costs(task: Task, error: Estimate, constant: float) -> dict[str, float]:
    """Return the summary's `evidence.estimated_cost`, from errors of a task that has costs."""
    figures = {**error._asdict(), "constant": constant}
    return {name: task.in_measure(each) for name, each in figures.items()}


def _until_batches_settle(whole: Finding, batches: Iterable[Finding]) -> Finding:
    """Return the whole target's finding, asking for enough more rows to settle every batch too.

    Each batch is assumed to get the same share of the further rows as it has of the filled ones.
    """
    more = whole.comparison.rows_to_settle
    for each in batches:
        if own := each.comparison.rows_to_settle:
            more = max(more or 0, own * whole.n_filled // each.n_filled)
    return whole._replace(comparison=whole.comparison._replace(rows_to_settle=more))


def _recalibrated(
    models: list[Model], values: FloatArray, sample: _Sample
) -> tuple[list[Model], FloatArray]:
    """Return the models and the predicted `values`, both recalibrated on the sample.

    All batches share one adjustment of their probabilities. With one each, the batches that were
    lucky in the sample would seem surest, and the same sample could not then certify them.
    """
    task, known = models[0].task, sample.where(sample.filled)
    if task.kind != "number":
        size = effective_rows(known.groups, known.weights)
        weights = known.weights * size / known.weights.sum()
        change = fit_adjustment(models[0], values[known.rows], known.truth, weights)
        values = adjusted(models[0], values, *change)
        return [adjusted_model(each, *change) for each in models], values

    def reach(own: _Sample, usual: float) -> float:
        factors = np.stack([widening(values[own.rows, 0], each.cutoffs) for each in models])
        gaps = (values[own.rows] - own.truth)[:, 0] / factors[own.batches, np.arange(len(own.rows))]
        return conformal_reach(gaps, own.groups, own.weights, usual)

    reaches = [pooled := reach(sample, models[0].cutoffs[0])]
    for batch, model in enumerate(models[1:], 1):
        reaches.append(reach(sample.where(sample.batches == batch), max(pooled, model.cutoffs[0])))
    widened = zip(models, reaches, strict=True)
    return [replace(m, cutoffs=np.r_[own, m.cutoffs[1:]]) for m, own in widened], values


def _is_trusted(model: Model, finding: Finding | None) -> bool:
    """Return whether the model may accept rows, given the check's `finding` on its own rows."""
    shown = finding.comparison.shown if finding else None
    is_open = shown is Shown.TOO_FEW_ROWS and model.verdict != "unreliable"
    return is_open or shown is Shown.BEATS_CONSTANT


def _thresholds(asked: float, answers: Answers, costs: FloatArray, sample: _Sample) -> FloatArray:
    """Return a threshold for each predicted class. A skipped row counts as wrong."""
    rows, truth, groups, weights, _ = sample.where(accepted(answers.where(sample.rows), 0, costs))
    said, confidence = decided_with_confidence(answers.values[rows], costs)
    right, thresholds = truth[np.arange(len(rows)), said] > 0, np.full(truth.shape[1], NEVER)
    for name in np.unique(said):
        own = (each[said == name] for each in (confidence, right, groups, weights))
        thresholds[name] = certified_threshold(asked, *own)
    return thresholds


def precision_facts(
    asked: float,
    task: Task,
    thresholds: FloatArray,
    chosen: BoolArray,
    backing: str | None = "check",
) -> dict[str, Any]:
    """Return the summary's `evidence.precision`. `chosen` marks the accepted unlabelled rows."""
    found = {name: float(t) for name, t in zip(task.names, thresholds, strict=True) if t < NEVER}
    return {
        "asked": asked,
        "threshold": min(found.values(), default=None),
        "thresholds": {name: found.get(name) for name in task.names},
        "accepted_share": float(chosen.mean()) if len(chosen) else 0.0,
        "backed_by": backing,
        "rows_a_class": rows_to_certify(asked),
    }


def _give_labels(task: Task, answers: Answers, check: Labels) -> None:
    """Write the true labels into the answers. A row of a class that the task lacks is novel."""
    is_foreign = (check.targets.sum(axis=1) == 0) & (task.kind == "classes")
    rows, targets, _ = check.where(~is_foreign)
    answers.values[rows], answers.supported[rows] = targets, True
    answers.novelty[check.rows] = is_foreign


def apply_check(
    model: Model,
    answers: Answers,
    check: Labels,
    draw: Draw | None,
    *,
    groups: IntArray,
    batches: TextArray | None,
    source_targets: FloatArray,
    labelled: IntArray,
    precision: float | None,
    rare: int | None = None,
) -> CheckedRun:
    """Return what a check finds, with the model and the answers as they are to be shipped.

    `answers`, `groups` and `batches` have an entry for every target row, and `model` has those of
    its batches. Without a `draw`, the `check` is taken for a simple random sample. The source's
    targets show how heavy a number's tail is. The `labelled` rows do not count as accepted.
    `rare` is the position of any rare class.

    Rows are accepted only where the check speaks for them: not in a batch without a filled row or
    one that the model has not met, nor where the result is shown not to be fair. A model whose
    verdict was `unreliable` accepts rows only if the check shows that it beats a constant.
    """
    names, models = ["", *model.batches], [model, *model.batches.values()]
    owners = np.zeros(n_rows := len(answers.values), np.int64)
    for name, _, rows in model.by_batch(batches, n_rows):
        owners[rows] = names.index(name)
    if draw is None:
        draw = Draw(np.r_[check.rows, np.delete(np.arange(n_rows), check.rows)], len(check.rows))
    rows, weights = reached_sample(draw, check.rows, owners)
    truth, filled = np.full((len(rows), len(model.prior)), np.nan), np.isin(rows, check.rows)
    truth[filled] = check.targets[np.searchsorted(check.rows, rows[filled])]
    sample = _Sample(rows, truth, groups[rows], weights[rows], owners[rows])

    whole, found, facts, values = None, {}, None, answers.values.copy()
    if filled.any():
        whole = _finding(models, values, sample, source_targets, weights, rare)
        for batch in np.setdiff1d(sample.batches[filled], 0).tolist():
            own, rest = sample.where(sample.batches == batch), weights * (owners == batch)
            found[names[batch]] = _finding(models, values, own, source_targets, rest, rare)
        whole = _until_batches_settle(whole, found.values())
        models, values = _recalibrated(models, values, sample)
    shipped = Answers(values, answers.supported.copy(), answers.novelty.copy())

    if whole and precision is not None:
        findings = found if model.batches else {"": whole}
        trusted = [i for i, name in enumerate(names) if _is_trusted(models[i], findings.get(name))]
        certifying = sample.where(np.isin(sample.batches, trusted))
        thresholds = _thresholds(precision, shipped, model.cutoffs, certifying)
        models = [
            replace(each, threshold=thresholds if i in trusted else NEVER)
            for i, each in enumerate(models)
        ]
        chosen = accepted(shipped, thresholds, model.cutoffs) & np.isin(owners, trusted)
        chosen = np.delete(chosen, np.r_[labelled, check.rows])
        facts = precision_facts(precision, model.task, thresholds, chosen)
    _give_labels(model.task, shipped, check)
    model = replace(models[0], batches=dict(zip(names[1:], models[1:], strict=True)))
    return CheckedRun(model, shipped, whole, found, facts)
