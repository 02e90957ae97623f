"""Round after round of labelling in place. The job's steps are called here, with no cluster."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from dtl.errors import InputError, InputWarning
from dtl.execution.workspace import Workspace
from dtl.inputs.formats import scan
from dtl.job.evaluation.evaluate import evaluate
from dtl.job.folder.attempt import folder_for
from dtl.job.folder.outputs import write_outputs
from dtl.job.folder.sheets import write_sheets
from dtl.job.loading import load_problem, open_tables
from dtl.report.wording import account
from dtl.result import Result
from dtl.settings.domain import DomainSettings
from dtl.settings.loading import load_job
from dtl.transfer import transfer
from tests import data

pytestmark = pytest.mark.filterwarnings("ignore::dtl.errors.InputWarning")


def one_round(flags):
    settings = load_job(None, flags, ["rank=16"])
    folder, tables = folder_for(settings), open_tables(settings)
    problem, ids = load_problem(Workspace(), settings, tables, [1000, 1000])
    outcome = transfer(problem)
    write_outputs(folder, outcome, ids, csv=False)
    write_sheets(folder, settings, outcome, ids, tables[-1])
    return folder.publish({"status": "done", **Result.of(outcome, []).summary})


def sheet(path):
    return pd.read_csv(
        path,
        dtype=str,
        keep_default_na=False,
        sep=";" if ";label" in path.read_text("utf-8") else ",",
    )


def fill(path, truth, count):
    rows = sheet(path)
    rows.loc[: count - 1, "label"] = truth[rows["id"][:count].astype(int)]
    rows.to_csv(path, index=False, sep=";", encoding="utf-8-sig")
    return rows["id"][:count].astype(int).tolist()


def test_three_rounds_lose_no_label_and_raise_the_accuracy(tmp_path):
    task, out = data.blobs(rows=600, pairs=30, gap=3), tmp_path / "run"
    flags = task.write(tmp_path) | {"out": str(out), "labels": [str(out / "pair_next.csv")]}
    labelled, accuracies = [], []
    for number in range(4):
        summary = one_round(flags)
        right = pd.read_parquet(out / "predictions.parquet")["label"].to_numpy() == task.truth
        assert summary["target"]["labelled_rows"] == len(labelled) == 60 * number
        assert right[labelled].all()
        accuracies.append(np.delete(right, [*range(task.pairs), *labelled]).mean())
        grounds = summary["evidence"]
        estimate = grounds["estimated_accuracy"]
        assert estimate["low"] <= accuracies[-1] <= estimate["high"]
        assert bool(grounds["checked"]) == bool(number)
        assert not grounds["shift"]["material"]
        if not number:
            checks = fill(out / "check_next.csv", task.truth, 40)
        labelled += fill(out / "pair_next.csv", task.truth, 60)
    # No classifier of these classes is right more often than 88.5%, but for the luck of the rows.
    assert accuracies[-1] > min(accuracies[0] + 0.05, 0.885)
    assert not set(checks) & set(labelled)
    with pytest.raises(InputError, match="was given the label of all 40 rows"):
        evaluate(str(out), DomainSettings(path=str(out / "check_next.csv")))

    grounds = one_round(flags | {"labels": [str(out / "check_next.csv")]})["evidence"]
    assert grounds["held_out"]["with_true_label"] == 240 + 40 and not grounds["checked"]
    assert (sheet(out / "check_next.csv")["label"] == "").all()


def test_doubted_labels_alone_check_nothing_and_a_corrected_analogy_stays(tmp_path):
    task, out = data.blobs(rows=300, gap=3), tmp_path / "run"
    flags = task.write(tmp_path) | {"out": str(out), "precision": 0.9}
    one_round(flags)
    labelled = fill(out / "pair_next.csv", task.truth, 80)
    (out / "analogy.csv").write_text(corrected := "source_feature,target_feature\nx0,x1\n")
    del flags["pairs"]
    summary = one_round(flags)
    assert summary["target"]["labelled_rows"] == 80
    assert summary["evidence"]["basis"] == "expectation"
    right = pd.read_parquet(out / "predictions.parquet")["label"].to_numpy() == task.truth
    estimate = summary["evidence"]["estimated_accuracy"]
    assert estimate["low"] <= np.delete(right, labelled).mean() <= estimate["high"]
    assert "check_next.csv" in account(summary).advice
    assert (out / "analogy.csv").read_text() == corrected
    assert len(sheet(out / "analogy.new.csv")) > 1


def test_sheets_quote_each_rows_own_text_and_run_no_formula(tmp_path, monkeypatch):
    task, out = data.documents(rows=120), tmp_path / "run"
    texts = np.array([f"=row{i}\n{text * 3}" for i, text in enumerate(task.target)], object)
    flags = replace(task, target=texts).write(tmp_path) | {"out": str(out), "method": "induction"}
    pd.read_parquet(flags["target"]).to_parquet(flags["target"], row_group_size=25)
    monkeypatch.setattr(scan, "PART_BYTES", 1)
    one_round(flags)
    predicted = pd.read_parquet(out / "predictions.parquet").set_index("id")["label"]
    for name in ("pair_next.csv", "check_next.csv"):
        rows = sheet(out / name)
        assert list(rows) == ["id", "score", "prediction", "text", "label"]
        assert rows["prediction"].tolist() == predicted[rows["id"]].tolist()
        assert rows["text"].str.split().str[0].tolist() == [f"'=row{i}" for i in rows["id"]]
        assert rows["text"].str.len().max() == pytest.approx(300, abs=1)


@pytest.mark.parametrize("name", ["pair_next.csv", "check_next.csv"])
@pytest.mark.parametrize("make", [data.blobs, data.documents])
def test_a_sheet_is_refused_for_other_rows_and_kept(tmp_path, make, name):
    task, out = make(rows=120, pairs=30), tmp_path / "run"
    flags = task.write(tmp_path) | {"out": str(out), "method": "induction"}
    one_round(flags)
    fill(out / name, task.truth, 5)
    filled, january = (out / name).read_bytes(), pd.read_parquet(flags["target"])
    january.iloc[np.roll(range(120), 1)].to_parquet(flags["target"], index=False)
    with pytest.raises(InputError, match="is now another row"):
        one_round(flags)
    assert (out / name).read_bytes() == filled
    with pytest.raises(InputError, match="is now another row"):
        one_round(flags | {"out": str(tmp_path / "second"), "labels": [str(out / name)]})

    one_round(flags | {"out": str(tmp_path / "second")})
    if name == "check_next.csv":
        with pytest.raises(InputError, match="is now another row"):
            evaluate(str(tmp_path / "second"), DomainSettings(path=str(out / name)))
    january.assign(added=0.5).iloc[:, ::-1].to_csv(same := tmp_path / "same.csv", index=False)
    labelled = one_round(flags | {"target": str(same)})["target"]["labelled_rows"]
    assert labelled == (5 if name == "pair_next.csv" else 0)


def test_a_sheets_own_text_tells_its_rows_though_a_spreadsheet_garbled_it(tmp_path):
    task = data.documents(letters="nöpqrstüvwxyz", rows=120, pairs=30)
    flags = task.write(tmp_path) | {"out": str(tmp_path / "run"), "method": "induction"}
    garbled = task.target[50].encode().decode("cp1252")
    for row, path in ((50, tmp_path / "right.csv"), (51, tmp_path / "wrong.csv")):
        path.write_text(f"id,score,prediction,text,label\n{row},,a,{garbled},a\n")
    with pytest.raises(InputError, match="its text was"):
        one_round(flags | {"labels": [str(tmp_path / "wrong.csv")]})
    one_round(flags | {"labels": [str(tmp_path / "right.csv")]})
    (tmp_path / "run/pair_next.xlsx").touch()
    with pytest.warns(InputWarning, match="add --labels .*pair_next.xlsx"):
        one_round(flags)


def test_a_filled_check_judges_the_next_run_and_finds_pairs_that_are_out_of_step(tmp_path):
    """Each pair's source row is of the next class, which nothing but true labels can show."""
    task, out = data.blobs(rows=400, pairs=90), tmp_path / "run"
    following = dict(zip("abc", "bca", strict=True))
    truth = np.array([following[name] for name in task.truth])
    flags = task.write(tmp_path) | {"out": str(out), "precision": 0.9}
    assert one_round(flags)["verdict"] == "reliable"
    before = pd.read_parquet(out / "predictions.parquet")["label"]
    checks = fill(out / "check_next.csv", truth, 25)
    before[checks] = truth[checks]
    grounds = (summary := one_round(flags))["evidence"]
    assert summary["verdict"] == "unreliable" and summary["target"]["labelled_rows"] == 0
    assert grounds["checked"]["rows"] == 25 and grounds["estimated_accuracy"]["high"] < 0.25
    after = pd.read_parquet(out / "predictions.parquet")
    assert after["label"].equals(before) and not after["accepted"].any()

    fill(out / "check_next.csv", task.truth, 80)
    summary = one_round(flags)
    assert "a check on 80 true labels bears that out" in account(summary).headline
    assert summary["evidence"]["precision"]["backed_by"] == "check"
