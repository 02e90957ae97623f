"""Targets that are unlike their pairs, evidence that flatters, and each reason for a verdict."""

import json
from dataclasses import replace

import numpy as np
import pytest

import dtl
from dtl import cli
from dtl.bridges.pairs import by_pairs
from dtl.errors import InputWarning
from dtl.report.wording import account
from tests import data


def told(model):
    return account(model._result.summary)


def judged(model):
    return model.verdict_, model.evidence_["reason"]


def covers(model, accuracy):
    estimate = model.evidence_["estimated_accuracy"]
    return estimate["low"] <= accuracy <= estimate["high"]


@pytest.fixture(scope="module")
def balanced():
    return data.blobs(rows=600, pairs=120, gap=2.5)


@pytest.fixture(scope="module")
def skewed(balanced):
    """Beside its pairs, the target has only the class a."""
    return balanced.with_target_rows(120 + np.flatnonzero(balanced.truth[120:] == "a"))


def test_a_target_like_its_pairs_passes_and_keeps_its_shares(balanced):
    model = balanced.fit()
    assert judged(model) == ("reliable", "passes")
    assert model.evidence_["shift"]["distance"] == 0
    np.testing.assert_allclose(list(model.evidence_["target_shares"].values()), 1 / 3, atol=0.04)
    assert covers(model, balanced.accuracy(model))
    assert told(model).cautions == [] and not told(model).poor


def test_a_target_of_one_class_is_not_given_the_sources_shares(skewed):
    model = skewed.fit()
    accuracy, shares = skewed.accuracy(model), model.evidence_["target_shares"]
    assert accuracy > 0.95  # at even shares, no classifier can pass 0.82
    assert model.score(skewed.target[120:], skewed.truth[120:]) > 0.95
    assert covers(model, accuracy)
    assert shares["a"] == pytest.approx(np.mean(skewed.truth == "a"), abs=0.15)
    assert model.evidence_["shift"]["material"]
    caution = "class shares differ from those of the pairs: its largest classes seem to be 'a'"
    assert caution in told(model).cautions[0]


def test_a_prior_wins_over_the_estimated_shares(skewed):
    shares = skewed.fit(prior=[0.2, 0.5, 0.3]).evidence_["target_shares"]
    assert shares == pytest.approx({"a": 0.2, "b": 0.5, "c": 0.3}, abs=0.01)


@pytest.mark.parametrize("noise", [0, 0.05])
def test_wrong_pairs_do_not_pass_by_being_repeated(noise):
    task = data.blobs(rows=160).with_shuffled_pairs().with_repeated_pairs(noise=noise)
    (link,) = by_pairs(*task.problem().crossings)
    assert link.test.p_value > 0.05


def test_repeated_true_pairs_count_once():
    task = data.blobs(rows=300, gap=3).with_repeated_pairs()
    held_out = (model := task.fit()).evidence_["held_out"]
    assert held_out["rows"] == 180 and 55 <= held_out["groups"] <= 60
    assert held_out["agreement"] < task.accuracy(model)  # as the source model errs too
    assert model.verdict_ != "unreliable" and covers(model, task.accuracy(model))


def test_extreme_values_are_named_and_harm_no_other_row():
    task = data.blobs(rows=200, gap=6)
    task.source[100, 2], task.target[9, 4], task.target[[10, 199]] = -1e30, 2147483647, 1e9
    with pytest.warns(InputWarning) as caught:
        model = task.fit()
    of_source, of_target = (str(each.message) for each in caught)
    assert of_source.startswith("The source, data row 101, column 'x2': -1e+30 is far beyond")
    assert of_target.startswith("The target, data row 10, column 'x4': 2147483647 is far beyond")
    assert "as are 20 other cells" in of_target
    with pytest.warns(InputWarning, match="10 of the values in 'x0'"):
        new = model.predict_proba(np.full((1, 10), 1e30))
    assert all(
        np.isfinite(each).all() for each in (model.label_distributions_, model.novelty_, new)
    )
    assert model.verdict_ == "reliable" and task.accuracy(model) > 0.95
    assert model.novelty_[199] > 0.5


def test_the_command_counts_the_extreme_values_of_new_rows(tmp_path, capsys):
    (task := data.blobs(rows=100)).fit().save(model := str(tmp_path / "model.zarr"))
    task.target[[3, 4], 2] = 2147483647
    np.save(rows := str(tmp_path / "rows.npy"), task.target)
    words = ["predict", model, rows, f"--out={tmp_path}/out.csv", "--set=block_rows=64"]
    assert cli.main([*words, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["extreme_cells"] == {"x2": 2}
    assert cli.main(words) == 0
    assert "Warning: 2 of the values in 'x2'" in capsys.readouterr().out


def test_random_labels_on_wide_rows_are_not_read_back():
    rng = np.random.default_rng(0)
    source, target = np.split(rng.normal(size=(180, 6)) @ rng.normal(size=(6, 120)), 2)
    source += 3 * rng.normal(size=source.shape)
    labels = rng.permutation(np.arange(90) % 3)
    model = dtl.StructuralAnalogy(propagate=False).fit(target, source=dtl.Domain(source, labels))
    assert model.verdict_ == "unreliable"
    assert model.evidence_["source_accuracy"] < 0.43  # chance, and two standard errors


def test_one_source_row_a_class_can_teach_many_target_rows():
    task = data.blobs(rows=240, pairs=0, gap=5)
    first = {name: int(np.argmax(task.labels == name)) for name in "abc"}
    links = [first[name] for name in task.truth[:90]] + [None] * 150
    model = dtl.TransferClassifier().fit(task.target, **task.given | {"paired_with": links})
    assert model.verdict_ == "reliable" and model.evidence_["held_out"]["groups"] > 80
    assert task.accuracy(model) > 0.95


def test_true_pairs_cannot_rescue_a_source_whose_labels_are_noise():
    """Its guesses vary smoothly over rows that the target mirrors, so the pairs pass their test."""
    task, rng = data.blobs(pairs=150), np.random.default_rng(1)
    task = replace(task, target=task.source @ rng.normal(size=(7, 10)))
    rng.shuffle(task.labels[task.pairs :])
    assert judged(task.fit(dtl.KernelInduction)) == ("unreliable", "source_uninformative")


def test_a_real_link_that_never_changes_the_answer_is_poor():
    task = data.blobs(rows=900, pairs=800, gap=1.0, shares=(0.87, 0.13))
    task.labels[:800] = task.truth[:800]
    model = task.fit(dtl.KernelInduction)
    assert told(model).poor and covers(model, task.accuracy(model))


def test_a_poor_transfer_keeps_its_verdict_and_says_so():
    task = data.blobs(rows=500, pairs=300, gap=1.5, shares=(1 / 7,) * 7)
    task.labels[:300] = task.truth[:300]
    model = task.fit()
    assert model.verdict_ == "reliable" and task.accuracy(model) < 0.5
    assert told(model).poor and "the result is poor" in told(model).headline


def test_target_labels_outweigh_pairs_that_are_easier_than_the_target():
    easy, hard = (data.blobs(rows=400, pairs=100, gap=gap) for gap in (6, 1.5))
    task = replace(easy, target=np.r_[easy.target[:100], hard.target[100:]])
    model = task.fit(y=np.where(np.arange(400) >= 300, task.truth, None))
    accuracy = np.mean((model.transduction_ == task.truth)[100:300])
    assert accuracy < 0.75 and covers(model, accuracy)


def test_a_misspelt_known_match_is_an_error_beside_failed_pairs():
    with pytest.raises(dtl.InputError, match=r"analogy\.known names 'hert'"):
        data.blobs(rows=120).with_shuffled_pairs().fit(settings={"analogy.known": {"hert": "x"}})


def test_rows_from_another_scanner_widen_the_estimate():
    task = data.blobs(rows=600, pairs=120, gap=5)
    task.target[300:] += np.random.default_rng(0).normal(1, 3, (300, 10))
    model = task.fit()
    assert model.evidence_["reach"] < 0.6 and covers(model, task.accuracy(model))
    assert any("not a random sample" in each for each in told(model).cautions)


def test_rows_in_another_script_are_unsupported():
    task = data.documents()
    task.target[160:] = data.documents(letters="абвгдежзиклмн").target[160:]
    model = task.fit()
    assert model.supported_[:160].all() and not model.supported_[160:].any()
    assert covers(model, task.accuracy(model))


def test_a_swapped_corpus_is_named():
    task, corpus = data.documents(pairs=0), data.documents(rows=100, pairs=100)
    given = {"source": task.given["source"], "parallel": (corpus.target, corpus.source)}
    model = dtl.TransferClassifier().fit(task.target, **given)
    assert model.verdict_ == "unreliable" and "source's file first" in told(model).advice
