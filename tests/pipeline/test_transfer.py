"""What the recipes achieve on tasks whose answer is known, and what they say of it."""

from dataclasses import replace

import numpy as np
import pytest

import dtl
from tests import data

COMPLETIONS = ["low_rank", "diffusion", "walk", "source_walk", "target_walk", "joint_walk"]


@pytest.mark.parametrize("completion", COMPLETIONS)
def test_every_completion_carries_the_classes_across(completion):
    task = data.blobs()
    assert task.accuracy(task.fit(dtl.KernelInduction, completion=completion)) > 0.85


@pytest.mark.parametrize("loss", ["squared", "hinge", "logistic"])
@pytest.mark.parametrize("shares", [(0.5, 0.5), (0.25,) * 4])
@pytest.mark.filterwarnings("error")
def test_every_loss_converges_on_two_classes_and_on_more(loss, shares):
    task = data.blobs(gap=5, shares=shares)
    assert task.accuracy(task.fit(dtl.KernelInduction, loss=loss)) > 0.9


def test_the_default_is_accurate_calibrated_and_knows_it():
    task = data.blobs(rows=2500, pairs=400, gap=3)
    unseen = replace(task, target=task.target[:1500], truth=task.truth[:1500])
    model = unseen.fit()
    accuracy, estimate = unseen.accuracy(model), model.evidence_["estimated_accuracy"]
    assert model.verdict_ == "reliable"
    assert accuracy > 0.85  # no classifier can pass 0.885
    assert model.label_distributions_[400:].max(axis=1).mean() == pytest.approx(accuracy, abs=0.05)
    assert estimate["low"] <= accuracy <= estimate["high"]
    assert estimate["value"] == pytest.approx(accuracy, abs=0.05)
    assert model.score(task.target[1500:], task.truth[1500:]) == pytest.approx(accuracy, abs=0.03)


@pytest.mark.parametrize("estimator", [dtl.TransferClassifier, dtl.KernelInduction])
def test_shuffled_pairs_are_unreliable(estimator):
    model = data.blobs().with_shuffled_pairs().fit(estimator, settings={"precision": 0.4})
    assert (model.verdict_, model.evidence_["reason"]) == ("unreliable", "link_fails_test")
    assert model.evidence_["estimated_accuracy"] is None
    nothing = {"asked": 0.4, "threshold": None, "accepted_share": 0, "backed_by": None}
    assert model.evidence_["precision"].items() >= nothing.items()


def test_shuffled_pairs_add_nothing_where_target_labels_work():
    task = data.blobs().with_shuffled_pairs()
    model = task.fit(y=np.where(np.arange(240) % 2, task.truth, None))
    assert model.verdict_ == "no_gain" and model.evidence_["link"]["refuted"]
    assert task.accuracy(model) > 0.9


def test_a_source_with_random_labels_is_unreliable():
    task = data.blobs()
    np.random.default_rng(0).shuffle(task.labels[task.pairs :])
    assert task.fit().verdict_ == "unreliable"


def test_many_target_labels_leave_no_gain_and_are_kept():
    task = data.blobs(rows=400, pairs=30)
    y = np.where(np.arange(400) % 4, task.truth, None)
    y[1] = "a" if task.truth[1] != "a" else "b"
    model = task.fit(y=y)
    assert (model.verdict_, model.evidence_["reason"]) == ("no_gain", "target_labels_suffice")
    assert (model.transduction_ == y)[np.arange(400) % 4 > 0].all()


def test_unequal_classes_keep_their_sizes():
    task = data.blobs(rows=900, pairs=150, gap=3, shares=(0.8, 0.15, 0.05))
    shares = task.fit().label_distributions_.mean(axis=0)
    np.testing.assert_allclose(shares, [0.8, 0.15, 0.05], atol=0.05)


def test_a_prior_moves_the_shares_for_known_and_new_rows():
    task = data.blobs(gap=2)
    model = task.fit(prior={"a": 7, "b": 2, "c": 1})
    for chances in (model.label_distributions_, model.predict_proba(task.target)):
        np.testing.assert_allclose(chances.mean(axis=0), [0.7, 0.2, 0.1], atol=0.04)
    with pytest.raises(dtl.InputError, match="'c' has none"):
        task.fit(prior={"a": 1, "b": 1})


SCRIPTS = {
    "Latin": ("nopqrstuvwxyz", " "),
    "Japanese": ("あいうえおカキクケコ山川田中本日月火水木金土", ""),
    "Hindi": (["कि", "की", "कु", "का", "त्र", "मा", "मि", "सं"], " "),
    "Arabic": ("ابتثجحخدذرزسش", " "),
}


@pytest.mark.parametrize("script", SCRIPTS)
@pytest.mark.parametrize("estimator", [dtl.TransferClassifier, dtl.KernelInduction])
def test_text_transfers_into_any_script(estimator, script):
    task = data.documents(*SCRIPTS[script])
    model = task.fit(estimator)
    assert task.accuracy(model) > 0.9
    assert model.score(task.target, task.truth) > 0.9
