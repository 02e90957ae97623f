"""Several sources, unlike label sets, batches and groups."""

import json

import numpy as np
import pandas as pd
import pytest

import dtl
from dtl.transfer import transfer
from tests.bridges.cases import FOREIGN, NAMES, OURS, accuracy, only_first_round, patients, texts
from tests.cluster.machines import Command
from tests.data import posed

TARGET, TRUTH = patients(1)


@pytest.fixture(autouse=True)
def no_slow_bridge(monkeypatch):
    only_first_round(monkeypatch)


def weights(model):
    return {each["name"]: each["weight"] for each in model.evidence_["sources"]}


def test_sources_with_other_columns_beat_each_alone():
    sources = [
        dtl.Domain(table[columns], y)
        for (table, y), columns in ((patients(0), NAMES[:4]), (patients(2), NAMES[4:]))
    ]
    both, *alone = (
        accuracy(dtl.TransferClassifier().fit(TARGET, source=each), TRUTH)
        for each in (sources, *sources)
    )
    assert both > max(alone)


@pytest.mark.parametrize("useless", ["shuffled", "unrelated"])
def test_a_useless_source_does_no_harm(useless):
    table, y = patients(2, world=5 if useless == "unrelated" else 0)
    y = np.random.default_rng(0).permutation(y) if useless == "shuffled" else y
    good, bad = dtl.Domain(*patients(0), name="good"), dtl.Domain(table, y, name="bad")
    alone, beside = (dtl.TransferClassifier().fit(TARGET, source=s) for s in (good, [bad, good]))
    assert weights(beside)["bad"] < 0.05 and beside.verdict_ == "unchecked"
    assert accuracy(beside, TRUTH) > accuracy(alone, TRUTH) - 0.01


def test_a_few_labels_find_the_source_that_misleads():
    (table, y), shown = patients(2), np.where(np.arange(300) < 20, TRUTH, None)
    sources = [dtl.Domain(table, 1 - y, name="reversed"), dtl.Domain(*patients(0))]
    model = dtl.TransferClassifier().fit(TARGET, shown, source=sources)
    assert weights(model)["reversed"] < 0.2 and accuracy(model, TRUTH) > 0.85


def test_a_source_says_nothing_against_a_class_that_it_lacks():
    target, truth = texts(1, OURS)
    shares = (0.5, 0.5, 0), (0, 0.5, 0.5)
    sources = [dtl.Domain(*texts(2 + i, OURS, shares=own)) for i, own in enumerate(shares)]
    model = dtl.TransferClassifier().fit(target, source=sources)
    assert list(model.classes_) == [0, 1, 2] and accuracy(model, truth) > 0.9
    estimate = model.evidence_["estimated_accuracy"]
    assert estimate["low"] <= accuracy(model, truth) <= estimate["high"]


def test_the_targets_labels_may_bring_a_new_class():
    target, truth = texts(1, OURS)
    source = dtl.Domain(*texts(0, OURS, shares=(0.5, 0.5, 0)))
    with pytest.warns(UserWarning, match="'2'"):
        model = dtl.TransferClassifier().fit(
            target, np.where(np.arange(240) < 45, truth, None), source=source
        )
    assert np.mean(model.transduction_[truth == 2] == 2) > 0.7


def test_classes_that_differ_in_spelling_are_named_and_label_map_merges_them():
    sources = [
        dtl.Domain(table, np.array(names)[y])
        for (table, y), names in ((patients(0), ["well", "ill"]), (patients(2), ["Well", "ill"]))
    ]
    with pytest.warns(UserWarning, match="'Well', 'well' are read as different classes"):
        dtl.TransferClassifier().fit(TARGET, source=sources)
    model = dtl.TransferClassifier(settings={"label_map.Well": "well"}).fit(TARGET, source=sources)
    assert list(model.classes_) == ["ill", "well"]


def test_a_sources_batches_are_weighed_as_sources_are():
    (first, y), (second, _) = patients(0), patients(2)
    labels = np.r_[y, np.random.default_rng(0).permutation(y)]
    source = dtl.Domain(pd.concat([first, second]), labels, batches=np.repeat(["a", "b"], 300))
    found = weights(dtl.TransferClassifier().fit(TARGET, source=source))
    assert found["source: a"] > 0.95 and set(found) == {"source: a", "source: b"}


def test_each_batch_of_the_target_has_its_verdict_and_its_model(tmp_path):
    """Two thirds of each have labels, and those of the far one are unrelated to its texts."""
    (near, truth), far = texts(1, OURS), texts(2, np.random.default_rng(0).permutation(OURS))[0]
    target, markets = np.r_[near, far], np.repeat(["near", "far"], 240)
    y = np.where(np.arange(480) % 240 < 160, np.r_[truth, np.arange(240) % 3], None)
    model = dtl.TransferClassifier().fit(
        target, y, source=dtl.Domain(*texts(0, OURS)), batches=markets
    )
    verdicts = [
        (each["name"], each["rows"], each["verdict"]) for each in model.evidence_["batches"]
    ]
    assert verdicts == [("far", 240, "unreliable"), ("near", 240, "no_gain")]
    assert model.verdict_ == "unreliable" and np.mean(model.transduction_[:240] == truth) > 0.9
    assert "In the worst of 2 batches" in model._repr_html_()
    model.save(tmp_path / "model.zarr")
    stored = dtl.load_model(tmp_path).predict_frame(target, batches=markets)
    assert np.mean((stored["label"].astype(int) == model.transduction_)[pd.isna(y)]) > 0.9


@pytest.mark.parametrize("cells", ["noise", "empty"])
def test_a_batch_with_nothing_in_it_does_not_pass_on_the_labels_of_another(cells):
    rng = np.random.default_rng(0)
    junk = TARGET.apply(rng.permutation) if cells == "noise" else TARGET.where(TARGET.isna())
    model = dtl.TransferClassifier(settings={"precision": 0.8}).fit(
        target := pd.concat([TARGET, junk]),
        np.r_[TRUTH[:80], [None] * 520],
        source=dtl.Domain(*patients(0)),
        batches=(sites := np.repeat(["sound", "junk"], 300)),
    )
    verdicts = {each["name"]: each["verdict"] for each in model.evidence_["batches"]}
    assert verdicts["sound"] in ("reliable", "no_gain")
    assert model.verdict_ == verdicts["junk"] in ("unchecked", "unreliable")
    assert not model.predict_frame(target, batches=sites)["accepted"][300:].any()


def test_the_analogy_reads_a_batchs_own_rows_only():
    junk = TARGET[NAMES].apply(np.random.default_rng(0).permutation)
    target, sites = pd.concat([TARGET[NAMES], junk[:100]]), np.repeat(["sound", "junk"], [300, 100])
    source, labels = patients(0)
    model = dtl.TransferClassifier(settings={"method": "analogy", "analogy.propagate": False})
    model.fit(target, source=dtl.Domain(source[NAMES], labels), batches=sites)
    verdicts = {each["name"]: each["verdict"] for each in model.evidence_["batches"]}
    assert verdicts == {"sound": "unchecked", "junk": "unreliable"}


def test_a_blank_visit_of_each_patient_does_not_merge_the_patients():
    (table, y), patient = patients(0), np.arange(300) // 4
    table, y = pd.concat([table, table[::4].where(table.isna())]), np.r_[y, y[::4]]
    source = dtl.Domain(table, y, groups=np.r_[patient, patient[::4]])
    outcome = transfer(posed(TARGET, source=source))
    assert len(outcome.posterior.sources.check.evidence.leaders) == 75
    assert outcome.judgement.verdict == "unchecked"
    assert np.mean(outcome.answers.values.argmax(axis=1) == TRUTH) > 0.85


def test_a_table_with_a_row_for_each_measure_gets_an_honest_estimate():
    def melted(seed):
        table, y = patients(seed, rows=100)
        rows = table[NAMES].round().assign(y=y).melt("y", ignore_index=False)
        return rows[["variable", "value"]], rows["y"].to_numpy(), rows.index.to_numpy()

    (table, y, theirs), (target, truth, own) = melted(0), melted(1)
    model = dtl.TransferClassifier()
    model.fit(target, source=dtl.Domain(table, y, groups=theirs), groups=own)
    estimate = model.evidence_["estimated_accuracy"]
    assert estimate["low"] <= accuracy(model, truth) <= estimate["high"]
    assert estimate["value"] < model.evidence_["source_accuracy"] + 0.05


def test_a_batch_in_other_units_is_adapted_to_on_its_own():
    other, truth = patients(2)
    other[NAMES] = 1.5 * other[NAMES] + 4
    target, source = pd.concat([TARGET, other]), dtl.Domain(*patients(0))
    told, pooled = (
        accuracy(
            dtl.TransferClassifier().fit(target, source=source, batches=own), np.r_[TRUTH, truth]
        )
        for own in (np.repeat(["here", "there"], 300), None)
    )
    assert told > 0.85 and told > pooled + 0.02


def test_patients_whose_samples_vouch_for_each_other_fail_once_they_are_grouped():
    """A sample shows whose it is, and nothing of the label."""
    rng, patient = np.random.default_rng(0), np.arange(400) // 10
    y = rng.permutation(np.arange(40) % 2)[patient]
    source = rng.normal(2 * y[:, None], 1, (400, 5))
    target = pd.DataFrame(rng.normal(rng.normal(size=(40, 12))[patient], 0.9)).add_prefix("gene")
    given = {"source": dtl.Domain(source, y), "paired_with": [*range(200), *[None] * 200]}
    model = dtl.TransferClassifier().fit(target, groups=patient, **given)
    assert model.verdict_ == "unreliable" and model.evidence_["held_out"]["groups"] == 20


def test_a_job_file_has_sources_of_their_own_and_a_new_one_computes_only_itself(tmp_path, cluster):
    def write(name, words, seed, **columns):
        rows, y = texts(seed, words)
        pd.DataFrame({"text": rows} | {k: make(y) for k, make in columns.items()}).to_csv(
            tmp_path / name, index=False
        )
        return y

    write("a.csv", OURS, 0, label=lambda y: np.array(["x", "y", "z"])[y])
    write("b.csv", FOREIGN, 2, topic=lambda y: np.array(["x", "y", "zed"])[y])
    truth = write("t.csv", OURS, 1)
    entries = pd.DataFrame({"source_feature": FOREIGN, "target_feature": OURS})
    entries[:100].to_csv(tmp_path / "d.csv", index=False)
    first = 'target = "t.csv"\nout = "run"\n[[source]]\npath = "a.csv"\n'
    second = '[[source]]\npath = "b.csv"\nlabel_column = "topic"\ndictionary = "d.csv"\n'
    for job in (first, first + second + 'label_map.zed = "z"\n'):
        (tmp_path / "job.toml").write_text(job)
        printed = Command(
            tmp_path, "run", str(tmp_path / "job.toml"), "--scheduler", cluster.address
        ).ends()
    summary = json.loads((tmp_path / "run/summary.json").read_text())
    assert [(s["name"], s["bridges"]) for s in summary["evidence"]["sources"]] == [
        ("a.csv", ["spellings"]),
        ("b.csv", ["spellings"]),
    ]
    assert summary["classes"] == ["x", "y", "z"] and "Since the last run: unchecked at" in printed
    ingest = next(each for each in summary["stages"] if each["name"] == "ingest")
    assert ingest["blocks_reused"] >= ingest["blocks"] / 2 > 0
    found = pd.read_parquet(tmp_path / "run/predictions.parquet")["label"]
    assert np.mean(found == np.array(["x", "y", "z"])[truth]) > 0.9
    assert "b.csv" in (tmp_path / "run/report.html").read_text("utf-8")
