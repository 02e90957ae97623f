"""Shared spellings, a dictionary of words, and a parallel corpus."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import dtl
from dtl.bridges.shared.maths.coherence import agreeing_share, common_directions
from dtl.execution.workspace import Workspace
from dtl.hypotheses import self_trained
from dtl.report.page import render
from dtl.report.wording import describe
from dtl.spaces.codebook import tokenised
from dtl.spaces.corpus import usable_part
from tests.bridges.cases import (
    FOREIGN,
    OURS,
    TOPICS,
    accuracy,
    bridge,
    only_first_round,
    related,
    texts,
    vocabulary,
)
from tests.cluster.machines import Command
from tests.report.runs import finished

SOURCE = dtl.Domain(*texts(0, OURS))


@pytest.fixture(autouse=True)
def no_analogy(monkeypatch):
    """These languages mirror each other, so it would rightly find the way by itself."""
    only_first_round(monkeypatch)


def fitted(target, **given):
    return dtl.TransferClassifier().fit(target, source=SOURCE, **given)


def has_no_link(model):
    """Among so few words, a test may have too little power to refute the link that it fails."""
    is_green = model.verdict_ in ("reliable", "no_gain")
    return not (is_green or bridge(model, "spellings")["passed"])


def test_the_targets_own_rows_improve_on_shared_spellings_for_new_rows_too(monkeypatch):
    (target, truth), (new, theirs) = (texts(seed, related(0.4)) for seed in (1, 2))
    model = fitted(target)
    monkeypatch.setattr(self_trained, "can_self_train", lambda *_: False)
    assert model.verdict_ == "unchecked" and model.evidence_["link"]["test"] == "spellings"
    assert accuracy(model, truth) > accuracy(fitted(target), truth) + 0.05
    assert np.mean(model.predict(new) == theirs) > accuracy(model, truth) - 0.03


def test_a_target_that_is_mostly_one_class_is_not_given_the_sources_shares():
    target, truth = texts(1, related(0.8), shares=(0.85, 0.1, 0.05))
    model = fitted(target)
    assert model.evidence_["target_shares"]["0"] > 0.75 and accuracy(model, truth) > 0.9


def test_rows_in_a_second_language_are_unsure_and_do_not_harm_the_others():
    changes, confidences = [], []
    for seed in range(1, 4):
        target, truth = texts(seed, related(0.5))
        others = texts(seed + 9, vocabulary("aeghklnorstuwyz"), rows=60)[0]
        alone, beside = fitted(target), fitted(np.r_[target, others])
        changes.append(np.mean(beside.transduction_[:240] == truth) - accuracy(alone, truth))
        confidences.append(beside.label_distributions_[240:].max(axis=1).mean())
    assert np.mean(changes) > -0.03 and np.mean(confidences) < 0.65


def test_shared_words_that_mean_other_things_do_not_pass():
    target, _ = texts(1, np.random.default_rng(0).permutation(OURS))
    assert has_no_link(fitted(target))


def test_a_dictionary_carries_the_classes_and_a_shuffled_one_does_not():
    target, truth = texts(1, FOREIGN)
    entries = pd.DataFrame(
        {"source_feature": [*OURS[:90], "nowhere"], "target_feature": [*FOREIGN[:90], "x"]}
    )
    model = fitted(target, dictionary=entries.map(str.upper))
    assert model.verdict_ == "unchecked" and accuracy(model, truth) > 0.9
    assert 85 <= model.evidence_["dictionary"]["used"] <= 90
    assert has_no_link(fitted(target, dictionary=zip(OURS, FOREIGN[::-1], strict=True)))


def test_a_dictionarys_test_hangs_on_its_entries_and_not_on_its_columns():
    entries = pd.DataFrame({"source_feature": OURS[:90], "target_feature": FOREIGN[:90]})
    model = fitted(texts(1, FOREIGN)[0], dictionary=entries.assign(confidence=0.9))
    assert model.verdict_ == "unchecked" and bridge(model, "spellings")["passed"]
    rng = np.random.default_rng(5)
    topics = 0.45 * rng.dirichlet(np.full(len(FOREIGN), 0.2), 5) + 0.55 / len(FOREIGN)
    unrelated = [" ".join(rng.choice(FOREIGN, 20, p=topics[row % 5])) for row in range(240)]
    found = dtl.StructuralAnalogy(propagate=False).fit(unrelated, source=SOURCE).analogy_
    assert has_no_link(fitted(unrelated, dictionary=found.to_numpy()[:, :2]))


def test_a_corpus_gets_no_prediction_and_counts_in_no_share():
    target, truth = texts(1, FOREIGN, rows=120, shares=(0.8, 0.1, 0.1))
    model = fitted(target, parallel=[texts(3, words)[0] for words in (OURS, FOREIGN)])
    assert model.verdict_ == "reliable" and accuracy(model, truth) > 0.9
    assert model.evidence_["target_shares"]["0"] == pytest.approx(np.mean(truth == 0), abs=0.07)


def test_a_corpus_on_other_things_still_teaches_the_words_but_checks_nothing():
    target, truth = texts(1, FOREIGN)
    corpus = [texts(3, words, rows=500, length=3)[0] for words in (OURS, FOREIGN)]
    model = fitted(target, parallel=(corpus[0] + " thus quoth he", corpus[1] + " so sprach er"))
    assert bridge(model, "pairs")["off_topic"] and model.evidence_["basis"] == "expectation"
    assert model.verdict_ == "unchecked" and accuracy(model, truth) > 0.9


def test_a_corpus_that_lacks_one_topics_commonest_words_does_not_lose_that_topic():
    target, truth = texts(1, FOREIGN)
    lacking = np.isin(np.arange(len(OURS)), np.argsort(-TOPICS[0])[:20])
    spoken = (np.where(lacking, "um", words) for words in (OURS, FOREIGN))
    corpus = [texts(3, words, rows=500, length=3)[0] for words in spoken]
    model = fitted(target, parallel=(corpus[0] + " thus quoth he", corpus[1] + " so sprach er"))
    assert np.mean(model.transduction_[truth == 0] == 0) > 0.9


def test_sound_pairs_do_not_hide_a_corpus_that_is_out_of_step():
    corpus = [texts(3, words, rows=101)[0] for words in (OURS, FOREIGN)]
    given = {"parallel": (corpus[0][1:], corpus[1][:-1]), "paired_with": range(240)}
    assert fitted(texts(0, FOREIGN)[0], **given).verdict_ == "unreliable"


@pytest.mark.parametrize("size", [7, 100])
def test_of_a_long_corpus_the_part_most_like_the_target_is_kept_in_step(size):
    def blocks(lines):
        return [
            tokenised({"text": np.array(lines[i : i + size], object)})
            for i in range(0, len(lines), size)
        ]

    lines = [f"n{i} " + ("goal match" if i % 10 == 3 else "tax vote") for i in range(60)]
    sides = blocks([f"n{i}" for i in range(60)]), blocks(lines)
    kept = usable_part(Workspace(), sides, blocks(["a goal", "the match"]), 6, seed=0)
    for side in kept:
        numbers = {run for block in side for run in block["runs"] if run[0] == "n"}
        assert numbers == {f"n{i}" for i in range(3, 60, 10)}


def test_text_files_are_a_corpus_and_unequal_ones_exit_2(tmp_path, cluster, monkeypatch):
    monkeypatch.chdir(tmp_path)
    target, truth = texts(1, FOREIGN, rows=100)
    pd.DataFrame({"text": SOURCE.X, "label": SOURCE.y}).to_csv(tmp_path / "s.csv", index=False)
    pd.DataFrame({"text": target}).to_csv(tmp_path / "t.csv", index=False)
    for name, words, rows in (("a", OURS, 80), ("b", FOREIGN, 80), ("short", FOREIGN, 79)):
        (tmp_path / f"{name}.txt").write_text("\n".join(texts(3, words, rows=rows)[0]))
    (tmp_path / "d.csv").write_text(f"source_feature,target_feature\n{OURS[0]},{FOREIGN[0]}\n")
    run = "run --source s.csv --target t.csv --dictionary d.csv --out run"
    run += f" --scheduler {cluster.address} --parallel a.txt"
    assert "100 target rows" in Command(tmp_path, *run.split(), "b.txt").ends()
    predicted = pd.read_parquet(tmp_path / "run/predictions.parquet")["label"].astype(int)
    assert np.mean(predicted == truth) > 0.9
    refused = Command(tmp_path, *run.split(), "short.txt").ends(2)
    assert "has 80 and" in refused and "has 79" in refused


def test_the_report_names_each_bridge_with_its_test_and_weight(tmp_path):
    target, truth = texts(1, related(0.5))
    tables = {
        "source": pd.DataFrame({"text": SOURCE.X, "label": SOURCE.y}),
        "target": pd.DataFrame(
            {"text": target, "label": np.where(np.arange(240) < 12, truth, None)}
        ),
    }
    _, summary, figures = finished(tables, tmp_path)
    assert sum(each["weight"] for each in summary["evidence"]["bridges"]) == pytest.approx(1)
    assert "shared character n-grams" in describe(summary, "run")
    assert "Shared spellings" in (page := render(summary, figures)) and "12 target labels" in page


def test_the_agreeing_share_is_the_off_diagonal_part_of_the_variance():
    rng = np.random.default_rng(0)
    parts, weights = rng.poisson(0.5, (50, 6)).astype(float), rng.normal(size=6)
    terms = np.outer(weights, weights) * np.cov(parts.T)
    found = agreeing_share(sp.csr_array(parts), weights[:, None, None])
    assert found[0] == pytest.approx(1 - terms.trace() / terms.sum())


def test_an_encoders_directions_agree_even_among_few_rows_and_only_if_they_are_the_same():
    rng, spreads = np.random.default_rng(0), 0.9 ** np.arange(60)
    axes = [np.linalg.qr(rng.normal(size=(60, 60)))[0] for _ in range(2)]
    source, few, other = (
        rng.normal(size=(n, 60)) * spreads @ axes[i] for n, i in ((400, 0), (40, 0), (400, 1))
    )
    assert common_directions(source, few, 0).value > 0.9
    assert common_directions(source, other, 0).p_value > 0.01
