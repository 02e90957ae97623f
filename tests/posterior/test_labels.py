"""What labels and other true additions do to a run. Each claim is a rate or a mean over seeds."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import dtl
from dtl.posterior.selection import are_corrections, lack_classes
from tests.bridges.cases import NAMES, accuracy, only_first_round, patients
from tests.targets import made

SEEDS = range(8)
ROWS = 200
GREEN = ("reliable", "no_gain")


@pytest.fixture(autouse=True)
def no_slow_bridge(monkeypatch):
    only_first_round(monkeypatch)


def shown(truth, rows):
    y = np.full(len(truth), None)
    y[rows] = truth[rows]
    return y


def prices(seed, is_real):
    """The target's columns are all higher: its stones are larger, or its gauges read high."""
    rng = np.random.default_rng(seed)
    sizes = rng.normal([[0], [1.5]], size=(2, ROWS))
    source, target = (
        pd.DataFrame(rng.normal(each[:, None], 0.4, (ROWS, 8)), columns=NAMES) for each in sizes
    )
    return dtl.Domain(source, rng.normal(sizes[0], 0.2)), target, sizes[1] - 1.5 * (not is_real)


@pytest.mark.parametrize("is_real", [True, False], ids=["real", "artefact"])
def test_ten_labels_decide_between_a_real_shift_and_an_artefact(is_real):
    gaps = []
    for seed in SEEDS:
        source, target, truth = prices(seed, is_real)
        model = dtl.TransferRegressor().fit(target, shown(truth, range(10)), source=source)
        gaps.append(np.mean((model.transduction_ - truth)[10:]))
    assert np.mean(np.abs(gaps) < 0.25) >= 7 / 8  # the wrong reading is out by 1.5


@pytest.fixture(scope="module")
def blind_runs():
    """For each seed: the source, the target, its truth, and the model that saw no label of it."""
    runs = []
    for seed in SEEDS:
        source = dtl.Domain(*patients(2 * seed, rows=ROWS))
        target, truth = patients(2 * seed + 1, rows=ROWS)
        model = dtl.TransferClassifier(settings={"precision": 0.8}).fit(target, source=source)
        runs.append((source, target, truth, model))
    return runs


def test_a_blind_run_is_never_green_and_accepts_no_row(blind_runs):
    assert {model.verdict_ for *_, model in blind_runs} == {"unchecked"}
    assert not any(model.predict_frame(X)["accepted"].any() for _, X, _, model in blind_runs)


def with_addition(addition, seed, source, target, truth, blind):
    """Return the keyword arguments of `fit`."""
    if addition == "corrections":
        return {"y": shown(truth, np.flatnonzero(blind.transduction_ != truth)[:15])}
    if addition == "labels of one class":
        return {"y": shown(truth, np.flatnonzero(truth == 1)[:15])}
    if addition == "a foreign source":
        return {"source": [source, dtl.Domain(*patients(seed, world=1 + seed, rows=ROWS))]}
    if addition == "groups":
        return {"groups": np.arange(ROWS) // 4}
    both = dtl.Domain(pd.concat([target[:5], source.X]), np.r_[[None] * 5, source.y])
    return {"source": both, "paired_with": [*range(5), *[None] * (ROWS - 5)]}


@pytest.mark.parametrize(
    "addition", ["corrections", "labels of one class", "a foreign source", "groups", "five pairs"]
)
def test_a_true_addition_does_no_harm(addition, blind_runs):
    changes = []
    for seed, (source, target, truth, blind) in enumerate(blind_runs):
        given = {"source": source} | with_addition(addition, seed, source, target, truth, blind)
        model = dtl.TransferClassifier().fit(target, **given)
        assert model.verdict_ != "unreliable"
        changes.append(accuracy(model, truth) - accuracy(blind, truth))
    assert np.mean(changes) > -0.015 and min(changes) > -0.05


def rate_of_selected(choose, n_rows, n_classes, gap):
    """Return how often the first rows that are chosen are taken for selected, of 200 targets."""
    found = []
    for seed in range(200):
        rng = np.random.default_rng(seed)
        truth = np.eye(n_classes)[rng.integers(n_classes, size=600)]
        predicted = softmax(gap * rng.normal(gap * truth), axis=1)
        rows = np.flatnonzero(choose(predicted.argmax(axis=1), truth.argmax(axis=1)))[:n_rows]
        given = predicted[rows], truth[rows], predicted
        found.append(are_corrections(*given, 1.0, np.zeros(0)) or lack_classes(*given))
    return np.mean(found)


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize("gap", [1.0, 2.0])
def test_selected_labels_are_told_from_random_ones(n_classes, gap):
    for n_rows in (5, 15, 50):
        assert rate_of_selected(lambda _, truth: truth >= 0, n_rows, n_classes, gap) <= 0.05
    assert rate_of_selected(np.not_equal, 15, n_classes, gap) >= 0.95
    assert rate_of_selected(lambda _, truth: truth == 0, 15, n_classes, gap) >= 0.9


def gestures(seed):
    """Six tight classes. The target's sensors have slipped, so each class has moved its own way."""
    rng, y = np.random.default_rng(seed), np.arange(ROWS) % 6
    centres = rng.normal(0, 2, (6, 8))
    source, target = (
        pd.DataFrame(rng.normal(each[y], 0.6), columns=NAMES)
        for each in (centres, rng.normal(centres, 3))
    )
    return dtl.Domain(source, y), target, y


def test_the_rows_that_a_run_asks_for_teach_more_than_random_ones():
    gains = []
    for seed in range(5):
        source, target, truth = gestures(seed)
        asked = dtl.TransferClassifier().fit(target, source=source).next_rows_[:6]
        by_sheet, at_random = (
            accuracy(dtl.TransferClassifier().fit(target, shown(truth, rows), source=source), truth)
            for rows in (asked, np.random.default_rng(seed).choice(ROWS, 6, replace=False))
        )
        gains.append(by_sheet - at_random)
    assert np.mean(gains) > 0.03


@pytest.mark.parametrize(
    ("make", "estimator"),
    [(made.measured, dtl.TransferRegressor), (made.tagged, dtl.TransferClassifier)],
    ids=["a number", "tags"],
)
def test_labels_mend_a_link_that_is_partly_wrong(make, estimator):
    """Both tables have the same columns, but two of the target's are swapped."""
    gains = []
    for seed in range(5):
        task = make(seed, rows=2 * ROWS, pairs=0)
        table, truth = pd.DataFrame(task.target[:, :8], columns=NAMES), task.truth[ROWS:]
        source = dtl.Domain(table[:ROWS], task.truth[:ROWS])
        target = table[ROWS:].rename(columns={"age": "salt", "salt": "age"})
        blind, taught = (
            estimator().fit(target, y, source=source).score(target[30:], truth[30:])
            for y in (None, shown(truth, range(30)))
        )
        gains.append(taught - blind)
    assert np.mean(gains) > 0.02 and min(gains) > -0.02


def test_a_model_that_is_right_less_often_than_a_constant_is_not_green():
    """The classes overlap, and a wrong `prior` has the model name the rare one half of the time."""
    for seed in range(5):
        rng = np.random.default_rng(seed)
        classes = (rng.random((2, 400)) < [[0.5], [0.1]]).astype(int)
        source, target = (
            pd.DataFrame(rng.normal(0.4 * y[:, None], 1, (400, 8)), columns=NAMES) for y in classes
        )
        model = dtl.TransferClassifier(prior=[0.5, 0.5])
        model.fit(target, shown(classes[1], range(60)), source=dtl.Domain(source, classes[0]))
        assert np.mean((model.transduction_ == classes[1])[60:]) < 0.8
        assert model.verdict_ not in GREEN


def test_no_gain_takes_evidence_that_the_source_adds_nothing(blind_runs):
    """The source is sound, and twenty labels are too few to replace it."""
    verdicts = [
        dtl.TransferClassifier().fit(target, shown(truth, range(20)), source=source).verdict_
        for source, target, truth, _ in blind_runs
    ]
    assert set(verdicts) <= {"reliable", "unchecked"} and "reliable" in verdicts
