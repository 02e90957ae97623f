"""Costs, and a rare class, in the judge's arithmetic."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from benchmarks import sheets
from dtl.judge.comparison import Shown, better_of
from dtl.judge.rare_class import area_under_curve, ranking_of, rare_class
from dtl.judge.recalibration import adjusted, adjusted_model
from dtl.tasks.classes.decision import decided
from dtl.tasks.classes.task import Classes
from dtl.tasks.estimate import Errors

TASK, COSTS, NONE = Classes(tuple("abc")), np.array([1.0, 0.5, 20.0]), np.zeros(0)


def test_a_label_has_the_least_expected_cost_and_an_error_is_that_cost():
    chances = np.random.default_rng(0).dirichlet([3, 3, 0.2], 500)
    expected = chances @ (COSTS[:, None] * (1 - np.eye(3)))  # a row for the truth, a column a label
    assert (decided(chances, COSTS) == expected.argmin(axis=1)).all()
    judged = TASK.measured_by(COSTS)
    errors = judged.errors(chances, chances, COSTS)
    assert judged.in_measure(errors.mean()) == pytest.approx(expected.min(axis=1).mean())
    foreign = judged.errors(chances[:1], np.zeros((1, 3)), COSTS)
    assert judged.in_measure(foreign.mean()) == pytest.approx(1)


def test_recalibration_changes_no_label_that_follows_costs():
    target = sheets.rare(np.random.default_rng(0), 0.15, costs=10)
    model = sheets.plain_model(target, 1)
    changed = adjusted(model, target.predicted, 0.5, 0)
    assert (decided(changed, target.cutoffs) == decided(target.predicted, target.cutoffs)).all()
    scores = target.predicted
    expected = adjusted(model, model.calibration(scores), 0.5, 0)
    assert adjusted_model(model, 0.5, 0).calibration(scores) == pytest.approx(expected)


def test_the_auc_is_scikit_learns_with_ties_and_weights():
    rng = np.random.default_rng(0)
    scores, weights = rng.integers(9, size=300) * 1.0, rng.random(300)
    truth = 1.0 * (rng.random(300) < scores / 12)
    expected = roc_auc_score(truth, scores, sample_weight=weights)
    assert area_under_curve(scores, truth, weights) == pytest.approx(expected)


def test_a_class_is_rare_under_half_of_an_even_share_or_if_it_costs_most():
    assert rare_class(TASK, NONE, np.array([0.5, 0.1, 0.4])) == 1
    assert rare_class(TASK, NONE, np.array([0.5, 0.2, 0.3])) is None
    assert rare_class(TASK, NONE, np.array([0.6, 0.0, 0.4])) is None
    assert rare_class(TASK, COSTS, np.array([0.5, 0.1, 0.4])) == 2


@pytest.mark.parametrize("skips", [False, True])
def test_a_ranking_by_chance_is_seldom_shown_to_beat_it_even_if_wrong_rows_are_skipped(skips):
    shown = []
    for rng in map(np.random.default_rng, range(400)):
        scores, truth = rng.random(100), 1.0 * (rng.random(100) < 0.1)
        truth[skips & (truth > 0) & (scores < 1 / 2)] = np.nan
        shown.append(ranking_of(scores, truth, np.arange(100), np.ones(100)).shown)
    assert shown.count(Shown.BEATS_CONSTANT) <= 18  # 2.5% reaches that once in a hundred


def test_favouring_rare_predictions_halves_the_precisions_interval():
    *_, ratio, holds = sheets.precision_rates(0.05, range(40))
    assert ratio <= 1 / 2 and holds >= 34 / 40


def test_a_favouring_sheet_is_weighed_back():
    found, held = [], []
    for seed in range(40):
        target = sheets.rare(np.random.default_rng(seed), 0.15, costs=10)
        finding = sheets.rare_finding(target, seed, 200)
        said, true = decided(target.predicted, target.cutoffs), target.truth.argmax(axis=1)
        cost, recall = np.mean((said != true) * target.cutoffs[true]), said[true == 1].mean()
        found.append([finding.cost["value"] - cost, finding.rare_class["share"] - true.mean()])
        pairs = (finding.cost, cost), (finding.rare_class["recall"], recall)
        held.append([own["low"] <= truth <= own["high"] for own, truth in pairs])
    standard_errors = np.std(found, axis=0) / np.sqrt(40)
    assert (np.abs(np.mean(found, axis=0)) < 3 * standard_errors).all()
    assert (np.sum(held, axis=0) >= 34).all()


def test_a_check_sees_a_good_ranking_whose_labels_are_no_better_than_a_constant():
    targets = [sheets.rare(np.random.default_rng(seed), 0.02) for seed in range(20)]
    found = [sheets.rare_finding(each, 0, 200) for each in targets]
    assert sum(each.comparison.shown is Shown.BEATS_CONSTANT for each in found) >= 17
    assert sum(each.poor for each in found) <= 3


def test_one_model_is_better_only_if_a_sign_test_says_so():
    def better(wins, losses):
        ours = np.r_[np.zeros(wins), np.ones(losses), np.zeros(50)]
        theirs = np.r_[np.ones(wins), np.zeros(losses + 50)]
        errors = {"ours": Errors.plain(ours), "theirs": Errors.plain(theirs)}
        return better_of(errors, np.arange(len(ours)), np.ones(len(ours)))

    assert [better(*each) for each in ((0, 0), (5, 0), (6, 0), (4, 13))] == [
        None,
        None,
        "ours",
        "theirs",
    ]
