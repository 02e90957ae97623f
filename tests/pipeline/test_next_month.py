"""A job that is in use gets another target in the same folder."""

import numpy as np
import pandas as pd
import pytest

import dtl
from dtl.job.folder.kept_rows import KeptRows
from dtl.report.wording import describe
from dtl.store.folder import RunFolder
from tests import data
from tests.pipeline.test_check_sheet import table

pytestmark = pytest.mark.filterwarnings("ignore::dtl.errors.InputWarning")


def month(seed, n_rows=300):
    """Return rows of which a fifth have a class that the source lacks."""
    rows = table(n_rows, seed, first=1000 * seed)
    rows.loc[rows.index % 5 == 0, ["label", "age"]] = "c", -6
    return rows.assign(age=rows["age"] + np.random.default_rng(seed).normal(size=n_rows))


def run(folder, rows, source=None, **more):
    (table(200, 9) if source is None else source).to_parquet(folder / "source.parquet")
    rows.drop(columns="label", errors="ignore").to_parquet(folder / "target.parquet")
    paths = {name: folder / f"{name}.parquet" for name in ("source", "target")}
    return dtl.run_job(paths | {"out": folder / "run", "workers": 1} | more)


def fill(folder, name, rows, count):
    sheet = pd.read_csv(path := folder / "run" / name, dtype=str)
    own = sheet["id"][sheet["id"].isin(rows["id"])][:count]
    sheet["label"] = sheet["label"].fillna(own.map(rows.set_index("id")["label"]))
    sheet.to_csv(path, index=False)


def predicted(folder):
    return pd.read_parquet(folder / "run/predictions.parquet")


def test_a_target_of_new_rows_only_keeps_the_labels_and_is_compared_on_the_check(tmp_path):
    january, february = month(1), month(2).assign(extra=1.0).drop(columns="salt")
    run(tmp_path, january)
    fill(tmp_path, "pair_next.csv", january, 20)
    fill(tmp_path, "check_next.csv", january, 60)
    summary = run(tmp_path, february)  # with no run between, and other columns
    assert summary["target"]["rows"] == 300 and summary["target"]["labelled_rows"] == 20
    assert predicted(tmp_path)["id"].equals(february["id"])
    assert (predicted(tmp_path)["label"] == february["label"]).mean() > 0.9
    assert summary["verdict"] == "unchecked" and summary["evidence"]["checked"] is None
    compared = summary["previous_model"]
    assert (compared["rows"], compared["of_earlier_target"], compared["better"]) == (
        60,
        True,
        "new",
    )
    assert list(dtl.load_model(compared["path"]).classes_) == ["a", "b"]
    assert "The new model is shown to be better" in describe(summary, "run")

    fill(tmp_path, "check_next.csv", february, 50)
    summary = run(tmp_path, february)
    assert summary["verdict"] == "reliable" and summary["evidence"]["checked"]["skipped"] == 0
    again = summary["previous_model"]  # is still January's
    assert (again["rows"], again["of_earlier_target"], again["path"]) == (
        50,
        False,
        compared["path"],
    )
    assert again["previous"] < 0.9 < again["new"]

    summary = run(tmp_path, pd.concat([february[:100], month(3)], ignore_index=True))
    assert summary["target"]["labelled_rows"] == 20
    assert pd.read_csv(tmp_path / "run/check_next.csv")["label"].count() == 110


def test_pairs_of_an_earlier_target_still_carry_the_labels_across(tmp_path):
    task = data.documents()
    source = pd.DataFrame({"id": range(200), "text": task.source, "label": task.labels})
    target = pd.DataFrame({"id": range(200), "text": task.target})
    pairs = tmp_path / "pairs.csv"
    pd.DataFrame({"source_id": range(60), "target_id": range(60)}).to_csv(pairs, index=False)
    run(tmp_path, target[:130], source, pairs=pairs)
    run(tmp_path, target[130:], source, pairs=pairs)
    assert (predicted(tmp_path)["label"] == task.truth[130:]).mean() > 0.9


def test_a_label_that_was_withdrawn_from_the_target_does_not_come_back(tmp_path):
    january = table(100, 1).rename(columns={"label": "known"})
    run(tmp_path, january, target={"path": tmp_path / "target.parquet", "label_column": "known"})
    assert KeptRows.of(RunFolder(str(tmp_path / "run"))).known.all()
    run(tmp_path, january.drop(columns="known"))
    assert run(tmp_path, table(100, 2, first=100))["target"]["labelled_rows"] == 0


def test_a_new_class_is_among_the_first_rows_to_label():
    found = []
    for seed in range(10):
        source, target = table(200, 100 + seed), table(400, seed)
        target.loc[:19, ["age", "pulse", "weight"]] += (
            2.5 * (target["label"][:20] == "a").to_numpy()[:, None]
        )
        target.loc[:19, ["height", "sugar", "salt"]] -= (
            2.5 * (target["label"][:20] == "b").to_numpy()[:, None]
        )
        features = target.drop(columns=["id", "label"])
        model = dtl.TransferClassifier().fit(
            features, source=dtl.Domain(source[list(features)], source["label"])
        )
        found.append((model.next_rows_[:10] < 20).any())
    assert sum(found) >= 8
