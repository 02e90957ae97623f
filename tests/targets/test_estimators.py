"""Numbers and tags from Python."""

import pickle
from dataclasses import replace

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_regressor
from sklearn.metrics import f1_score, r2_score, roc_auc_score

import dtl
from tests import data
from tests.targets import made

NUMBER, TAGGED = made.measured(), made.tagged()


def inside(intervals, truth):
    return np.mean((intervals[:, 0] <= truth) & (truth <= intervals[:, 1]))


@pytest.fixture(scope="module")
def regressor():
    return NUMBER.fit(dtl.TransferRegressor)


@pytest.fixture(scope="module")
def tagger():
    return TAGGED.fit()


def test_a_number_crosses_with_honest_intervals(regressor):
    values, truth = regressor.transduction_[60:], NUMBER.truth[60:]
    estimate = regressor.evidence_["estimated_error"]
    assert regressor.verdict_ == "reliable"
    assert r2_score(truth, values) > 0.9
    assert inside(regressor.intervals_[60:], truth) >= 0.88
    assert np.ptp(regressor.intervals_, axis=1).mean() < 1.65 * truth.std()  # half of a constant's
    assert estimate["low"] < np.sqrt(np.mean((values - truth) ** 2)) < estimate["high"]


def test_the_model_repeats_the_fit_on_any_form_of_rows(regressor):
    values, ends = regressor.predict(NUMBER.target), regressor.predict_interval(NUMBER.target)
    assert r2_score(regressor.transduction_[60:], values[60:]) > 0.99
    assert regressor.score(NUMBER.target, NUMBER.truth) == r2_score(NUMBER.truth, values)
    lazy, copy = da.from_array(NUMBER.target, chunks=70), pickle.loads(pickle.dumps(regressor))
    np.testing.assert_allclose(copy.predict(lazy).compute(), values)
    np.testing.assert_allclose(copy.predict_interval(lazy).compute(), ends)
    assert is_regressor(clone(regressor))


def test_the_labels_unit_does_not_matter(regressor):
    labels = 1.7e9 + NUMBER.labels.astype(float) / 1000
    other = replace(NUMBER, labels=labels).fit(dtl.TransferRegressor)
    np.testing.assert_allclose(1000 * (other.intervals_ - 1.7e9), regressor.intervals_, atol=0.05)


def test_a_faint_cause_is_found_through_thirty_pairs():
    task = made.spectra()
    assert r2_score(task.truth[30:], task.fit(dtl.TransferRegressor).transduction_[30:]) > 0.95


@pytest.mark.parametrize("n_labels", [6, 40])
def test_target_labels_are_kept_and_correct_a_source_that_is_off(n_labels):
    """Here the pairs' assumption is false: the same thing has another number in the target."""
    truth = NUMBER.truth + 30
    y = np.where(np.arange(200) >= 200 - n_labels, truth, np.nan)
    model = NUMBER.fit(dtl.TransferRegressor, y)
    np.testing.assert_allclose(model.transduction_[-n_labels:], y[-n_labels:])
    assert inside(model.intervals_[60:160], truth[60:160]) >= 0.7
    assert model.evidence_["labels_overrule"]
    assert r2_score(truth[60:160], model.transduction_[60:160]) > 0.7


def test_shuffled_pairs_are_unreliable_and_their_intervals_stay_honest():
    task = NUMBER.with_shuffled_pairs()
    model = task.fit(dtl.TransferRegressor)
    assert model.verdict_ == TAGGED.with_shuffled_pairs().fit().verdict_ == "unreliable"
    assert inside(model.intervals_[60:], task.truth[60:]) >= 0.8


def test_labels_that_the_source_cannot_predict_are_unreliable():
    for task, estimator in ((NUMBER, dtl.TransferRegressor), (TAGGED, dtl.TransferClassifier)):
        labels = task.labels.copy()
        np.random.default_rng(0).shuffle(labels[task.pairs :])
        assert replace(task, labels=labels).fit(estimator).verdict_ == "unreliable"


def test_a_text_with_no_known_word_gets_the_mean_and_a_wide_interval():
    words = data.documents(rows=120, pairs=50)
    labels = pd.Series(words.labels).map({"a": 0.0, "b": 5.0, "c": 10.0})
    model = replace(words, labels=labels).fit(dtl.TransferRegressor)
    usual, empty = model.predict_interval([words.target[70], ""])
    assert np.ptp(usual) < 6
    assert empty[0] <= 1e-9 and empty[1] >= 10 - 1e-9


def test_tags_cross_with_calibrated_probabilities(tagger):
    truth, given = (made.as_matrix(each[80:]) for each in (TAGGED.truth, tagger.transduction_))
    real, estimate = f1_score(truth, given, average="micro"), tagger.evidence_["estimated_f1"]
    assert (tagger.verdict_, tagger.classes_.tolist()) == ("reliable", made.TAGS.tolist())
    assert real > 0.85 and estimate["low"] < real < estimate["high"]
    assert np.mean(~given[~truth.any(axis=1)].any(axis=1)) > 0.7  # rows with no tag get none
    np.testing.assert_allclose(tagger.label_distributions_[80:].mean(0), truth.mean(0), atol=0.06)
    predicted = made.as_matrix(tagger.predict(da.from_array(TAGGED.target[80:], 70)).compute())
    expected = f1_score(truth, predicted, average="micro")
    assert tagger.score(TAGGED.target[80:], TAGGED.truth[80:]) == pytest.approx(expected)


def test_an_indicator_matrix_gives_the_same_in_its_own_form(tagger):
    frame = pd.DataFrame(made.as_matrix(TAGGED.labels), columns=made.TAGS).assign(never=0.0)
    frame.iloc[:80] = np.nan
    model = replace(TAGGED, labels=frame[frame.columns[::-1]]).fit()
    assert model.classes_.tolist() == ["never", *made.TAGS[::-1]]
    assert not model.transduction_[:, 0].any()
    same = model.predict(TAGGED.target)[:, :0:-1] == made.as_matrix(tagger.predict(TAGGED.target))
    assert same.mean() > 0.97


def test_a_thousand_tags_of_which_most_are_rare():
    task = made.tagged(rows=150, pairs=50)
    marks = np.c_[made.as_matrix(task.labels), np.zeros((150, 996))]
    marks[50 + np.arange(996) % 100, 4 + np.arange(996)] = 1
    marks[:50] = np.nan
    with pytest.warns(UserWarning, match="fewer than 3 rows"):
        model = replace(task, labels=marks).fit(settings={"rank": 16})
    chances = model.predict_proba(task.target[50:])
    assert roc_auc_score(made.as_matrix(task.truth[50:]), chances[:, :4]) > 0.95
    assert chances[:, 4:].mean() == pytest.approx(0.01, rel=0.2)
    assert model.predict(task.target[50:])[:, 4:].mean() < 0.001


@pytest.mark.parametrize(
    ("estimator", "labels", "message"),
    [
        (dtl.TransferRegressor(), ["a"] * 200, "position 0 is 'a'"),
        (dtl.TransferRegressor(), [np.inf] * 200, "finite number"),
        (dtl.TransferRegressor(settings={"task": "tags"}), NUMBER.labels, "labels are number"),
        (dtl.TransferClassifier(), NUMBER.labels, "dtl.TransferRegressor"),
        (dtl.TransferClassifier(), np.full((200, 3), 2), "neither 0 nor 1"),
        (dtl.TransferClassifier(), [["a|b"], []] * 100, "holds a `|`"),
        (dtl.TransferClassifier(prior=[1, 1]), [["a", "b"], []] * 100, "is for classes"),
    ],
)
def test_refusals_name_the_cause(estimator, labels, message):
    with pytest.raises(dtl.InputError, match=message):
        estimator.fit(NUMBER.target, **replace(NUMBER, labels=labels).given)
