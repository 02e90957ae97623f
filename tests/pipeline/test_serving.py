"""A model after its run: saved, watching its input, and explaining its answers."""

import json
import re
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import dtl
from dtl.model import watching
from tests import data
from tests.bridges.cases import FOREIGN, NAMES, OURS, patients, texts
from tests.cluster.machines import Command
from tests.stores.keep import dtl_in

NEW, NOTES = patients(2)[0], texts(2, OURS)[0]


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def stored(folder, source, target):
    model = dtl.TransferClassifier(settings={"precision": 0.9})
    model.fit(target, source=dtl.Domain(*source)).save(folder / "model.zarr")
    return model


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    table, text = (tmp_path_factory.mktemp(name) for name in ("table", "text"))
    stored(table, patients(0), patients(1)[0])
    stored(text, texts(0, OURS), texts(1, OURS)[0])
    return table, text


@pytest.fixture(scope="module")
def models(folders):
    return [dtl.load_model(each) for each in folders]


def test_a_frame_has_the_commands_columns_from_an_estimator_and_its_store(tmp_path, cluster):
    model = stored(tmp_path, patients(0), patients(1)[0])
    NEW.to_parquet(tmp_path / "new.parquet")
    words = "predict", str(tmp_path / "model.zarr"), "new.parquet", "--out=out.parquet", "--json"
    printed = Command(tmp_path, *words, "--require-reliable", "--scheduler", cluster.address).ends(
        4
    )
    assert '"holds": true' in printed and '"verdict": "unchecked"' in printed
    written = pd.read_parquet(tmp_path / "out.parquet")
    for each in (model, dtl.load_model(tmp_path)):
        pd.testing.assert_frame_equal(each.predict_frame(NEW), written, check_dtype=False)
    assert list(written)[-3:] == ["confidence", "novelty", "accepted"]


def test_dicts_get_an_answer_and_nothing_gets_an_error(models):
    rows = NEW[:3]
    assert list(models[0].predict(rows.to_dict("records"))) == list(models[0].predict(rows))
    with pytest.raises(dtl.InputError, match="X is None"):
        models[0].predict(None)
    with pytest.warns(UserWarning, match="No evidence reaches 2 of the 2 rows"):
        models[1].predict(["", None])
    assert not models[1].predict_frame([""])["supported"][0]


def test_ordinary_rows_seldom_raise_an_alarm(models):
    with warnings.catch_warnings(record=True, action="always") as caught:
        for seed in range(2, 22):
            models[0].predict(patients(seed)[0])
            models[1].predict(texts(seed, OURS)[0])
    assert len(caught) <= 2


@pytest.mark.parametrize(
    ("kind", "rows", "alarm"),
    [
        (0, NEW.assign(pulse=1.8 * NEW["pulse"] + 32), "Columns have moved.*'pulse'"),
        (0, NEW.assign(age=np.nan, salt=np.nan), "empty far more often: 'age', 'salt'"),
        (0, NEW.assign(ward=NEW["ward"].str.upper()), "levels that the model has not seen"),
        (0, patients(2, sick=1)[0], "answers are mixed otherwise"),
        (1, texts(2, FOREIGN)[0], "100% of the words are unknown"),
    ],
)
def test_other_rows_raise_one(models, kind, rows, alarm):
    with pytest.warns(UserWarning) as caught:
        models[kind].predict(rows)
    assert re.search(alarm, " ".join(str(each.message) for each in caught))


def test_an_alarm_exits_3_after_the_file_is_written(folders, tmp_path, cluster):
    NEW.assign(pulse=NEW["pulse"] + 32).to_csv(tmp_path / "new.csv", index=False)
    words = "predict", str(folders[0]), "new.csv", "--out=out.csv", "--scheduler", cluster.address
    assert "Columns have moved" in Command(tmp_path, *words, "--require-reliable").ends(3)
    assert len(pd.read_csv(tmp_path / "out.csv")) == len(NEW)


def blanked(row, names):
    return row.assign(**{name: "" if name == "ward" else np.nan for name in names})


def unsaid(row, words):
    return [" ".join(word for word in row[0].split() if word not in words)]


@pytest.mark.parametrize("kind", [0, 1], ids=["columns", "words"])
def test_the_features_that_explain_names_count_for_more_than_random_ones(models, kind):
    model, rng, falls = models[kind], np.random.default_rng(0), []
    rows, without = ((NEW, blanked), (NOTES, unsaid))[kind]
    for position, told in enumerate(model.explain(rows[:20])):
        row, named = rows[position : position + 1], [f["feature"] for f in told["features"][:3]]
        others = rng.choice(
            sorted(set(row[0].split())) if kind else NAMES, len(named), replace=False
        )
        answer = list(map(str, model.classes_)).index(told["label"])
        chances = [model.predict_proba(without(row, own))[0, answer] for own in ([], named, others)]
        falls.append(chances[0] - np.array(chances[1:]))
    by_named, by_random = np.mean(falls, axis=0)
    assert by_named > 2.5 * by_random and by_named > 0.1


def test_the_command_explains_the_rows_that_are_asked_for(folders, models, tmp_path):
    NEW.assign(id=[f"p{i}" for i in range(len(NEW))]).to_csv(tmp_path / "new.csv", index=False)
    words = "explain", str(folders[0]), "new.csv", "--rows"
    printed = dtl_in(tmp_path, *words, "p7,p2", "--json")
    (first, second), (expected,) = json.loads(printed), models[0].explain(NEW[7:8])
    assert (first["id"], second["id"], first["label"]) == ("p7", "p2", expected["label"])
    assert [each["feature"] for each in first["features"]] == [
        each["feature"] for each in expected["features"]
    ]
    assert "no row with the id 'q'" in Command(tmp_path, *words, "q").ends(2)


def test_the_command_explains_the_first_rows_of_a_long_table_where_none_is_named(folders, tmp_path):
    NEW.sample(12_000, replace=True, random_state=0).to_parquet(tmp_path / "n.parquet", index=False)
    printed = dtl_in(tmp_path, "explain", str(folders[0]), "n.parquet", "--json")
    assert [row["id"] for row in json.loads(printed)] == list("01234")


def test_threads_get_the_answers_of_one(models):
    rows = [NEW[i : i + 1] for i in range(40)]
    with ThreadPoolExecutor(4) as pool:
        together = pd.concat(pool.map(models[0].predict_frame, rows))
    pd.testing.assert_frame_equal(together, pd.concat(map(models[0].predict_frame, rows)))


def test_serving_imports_no_cluster_and_no_scikit_learn(folders):
    program = (
        "import sys, dtl; dtl.load_model(sys.argv[1]).predict(['some words']);"
        "print(*{'distributed', 'dask', 'sklearn'} & set(sys.modules))"
    )
    done = subprocess.run(
        [sys.executable, "-c", program, folders[1]], capture_output=True, text=True, check=True
    )
    assert done.stdout.strip() == ""


def test_saving_replaces_only_a_model(tmp_path):
    model = stored(tmp_path, patients(0), patients(1)[0])
    model.save(tmp_path / "model.zarr")
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(dtl.InputError, match="is not a model"):
        model.save(tmp_path)
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_a_job_may_be_a_mapping(tmp_path, cluster):
    paths = data.blobs().write(tmp_path)
    summary = dtl.run_job(paths | {"out": str(tmp_path / "run"), "scheduler": cluster.address})
    assert summary["verdict"] == "reliable"


def test_a_spared_column_has_not_moved_though_a_sparse_table_holds_it_as_zeros(models):
    model = models[0]._model
    usual, (name, *_) = model.profile.numbers, model.codebook.numbers
    totals = usual.totals.copy()
    totals[0] -= usual.counts[0] * 50 * model.codebook.deviation[0]  # zeros, for a mean of 50
    profiles = {"": model.profile._replace(numbers=usual._replace(totals=totals))}
    assert name in watching.alarms(model, profiles)[0]
    assert watching.alarms(model, profiles, spared=[name]) == []
