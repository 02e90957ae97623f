"""check_next.csv from run to run, and what it does to the outputs."""

import json

import numpy as np
import pandas as pd
import pytest

import dtl
from dtl.errors import InputWarning
from dtl.execution.workspace import Workspace
from dtl.job.evaluation.evaluate import evaluate
from dtl.job.folder.attempt import folder_for
from dtl.job.folder.outputs import write_outputs
from dtl.job.folder.sheets import write_sheets
from dtl.job.loading import load_problem, open_tables
from dtl.model.record import open_model, save_model
from dtl.report.wording import account
from dtl.result import Result
from dtl.settings.domain import DomainSettings
from dtl.settings.loading import load_job
from dtl.transfer import transfer

pytestmark = pytest.mark.filterwarnings("ignore::dtl.errors.InputWarning")


def table(n_rows, seed, first=0):
    """Return rows of two classes that lie far apart, with ids."""
    rng = np.random.default_rng(seed)
    classes = rng.integers(2, size=n_rows)
    values = rng.normal(size=(n_rows, 6)) + 2.5 * classes[:, None]
    rows = pd.DataFrame(values, columns=["age", "pulse", "weight", "height", "sugar", "salt"])
    return rows.assign(
        id=[f"r{first + i}" for i in range(n_rows)], label=np.array([*"ab"])[classes]
    )


class Job:
    def __init__(self, folder, target, *settings, source=None):
        self.folder, self.target, self.settings = folder, target, list(settings)
        self.sheet = folder / "run/check_next.csv"
        (table(200, 9) if source is None else source).to_parquet(folder / "source.parquet")

    def run(self, meanwhile=lambda: None):
        self.target.drop(columns="label").to_parquet(self.folder / "target.parquet")
        flags = {name: str(self.folder / f"{name}.parquet") for name in ("source", "target")}
        settings = load_job(None, flags | {"out": str(self.sheet.parent)}, self.settings)
        folder, tables = folder_for(settings), open_tables(settings)
        problem, ids = load_problem(Workspace(), settings, tables, [1000, 1000])
        write_outputs(folder, outcome := transfer(problem), ids, csv=False)
        write_sheets(folder, settings, outcome, ids, tables[-1])
        save_model(outcome.model, folder.staged("model.zarr"))
        meanwhile()
        self.summary = folder.publish({"status": "done", **Result.of(outcome, []).summary})
        self.predicted = pd.read_parquet(self.folder / "run/predictions.parquet").set_index("id")
        return self.summary["evidence"]

    def rows(self):
        delimiter = ";" if ";label" in self.sheet.read_text("utf-8") else ","
        return pd.read_csv(self.sheet, dtype=str, keep_default_na=False, sep=delimiter)

    def filled(self, count):
        rows, truth = self.rows(), self.target.set_index("id")["label"].astype(str)
        rows.loc[: count - 1, "label"] = truth[rows["id"][:count]].to_numpy()
        return rows

    def save(self, rows):
        rows.to_csv(self.sheet, index=False, sep=";")


def test_added_rows_join_the_sheet_and_nothing_is_guaranteed_until_they_are_checked(tmp_path):
    job = Job(tmp_path, table(500, 0), "precision=0.9")
    job.run()
    job.save(january := job.filled(120).assign(note='mine; "é"\n=1'))
    grounds, typed = job.run(), job.sheet.read_bytes()
    assert grounds["precision"]["accepted_share"] > 0.9 and grounds["checked"]["skipped"] == 0

    february = table(500, 1, first=500)
    february.loc[:149, "label"] = february["label"].map({"a": "b", "b": "a"})
    job.target = pd.concat([job.target, february], ignore_index=True)
    grounds = job.run()
    assert not job.predicted["accepted"].any() and grounds["estimated_accuracy"]["low"] < 0.85
    rows, told = job.rows(), account(job.summary)
    assert told.accepted.startswith("No row") and "empty rows near the top" in told.advice
    assert rows[rows["note"] != ""].reset_index(drop=True).equals(january)
    assert 0.3 < rows["id"][:100].isin(february["id"]).mean() < 0.7
    assert (tmp_path / "run/edits/check_next.shorter.1.csv").read_bytes() == typed

    job.save(job.filled(len(rows)))
    grounds = job.run()
    assert grounds["checked"]["skipped"] == job.summary["target"]["labelled_rows"] == 0
    assert grounds["checked"]["low"] < 0.85 < grounds["checked"]["high"]
    assert len(job.rows()) > len(rows)  # the precision is not shown, so more rows are asked for


def test_a_deleted_row_is_skipped_and_an_edit_during_the_run_is_not_replaced(tmp_path):
    job = Job(tmp_path, table(300, 0))
    job.run()
    rows = job.filled(30)
    unasked = np.setdiff1d(job.target["id"], rows["id"])[:1]
    by_hand = pd.DataFrame({"id": unasked, "label": "a"})
    job.save(pd.concat([rows.drop([3, 7]).sort_values("label"), by_hand]))
    with pytest.warns(InputWarning, match="1 labelled rows of .* were not drawn"):
        checked = job.run(meanwhile=lambda: job.save(rows.assign(note="later")))["checked"]
    assert (checked["rows"], checked["skipped"]) == (28, 2)
    assert (job.rows()["note"] == "later").all()
    assert job.run()["checked"]["rows"] == 30


def test_a_class_that_no_source_has_counts_as_wrong_and_is_never_accepted(tmp_path):
    job = Job(tmp_path, table(300, 0), "precision=0.6")
    job.run()
    before, rows = job.predicted["label"], job.filled(60)
    rows.loc[:3, "label"] = "c"
    job.save(rows)
    with pytest.warns(InputWarning, match="4 labelled rows of .* a class that no source has"):
        assert job.run()["checked"]["value"] <= 56 / 60
    theirs = job.predicted.loc[rows["id"][:4]]
    assert theirs["label"].equals(before[theirs.index]) and (theirs["novelty"] == 1).all()
    assert job.predicted["accepted"].mean() > 0.9 and not theirs["accepted"].any()


def test_a_sheet_with_no_record_of_its_draw_still_judges_and_so_it_does_under_another_seed(
    tmp_path,
):
    job = Job(tmp_path, table(300, 0))
    job.run()
    record = json.loads((path := tmp_path / "run/sheets.json").read_text())
    path.write_text(json.dumps({key: record[key] for key in ("written", "offered", "given")}))
    job.save(job.rows().assign(id=job.target["id"].sample(60, random_state=0).to_numpy()))
    job.save(job.filled(40))
    typed = job.sheet.read_bytes()
    for seed in (0, 5):
        job.settings = [f"seed={seed}"]
        checked = job.run()["checked"]
        assert (checked["rows"], checked["skipped"], checked["shows"]) == (40, 0, "beats_constant")
        assert job.sheet.read_bytes() == typed


def test_with_batches_and_groups_what_is_printed_is_what_the_run_and_its_model_accept(tmp_path):
    target = table(900, 0).assign(site=np.repeat([*"xyz"], [400, 400, 100]))
    target["patient"] = [f"p{row // 2}" for row in range(900)]
    target.loc[800:, "label"] = target["label"].map({"a": "b", "b": "a"})
    columns = "target.batch_column=site", "target.group_column=patient"
    job = Job(tmp_path, target, "precision=0.8", *columns)
    job.run()
    listed = target.set_index("id").loc[job.rows()["id"]]
    assert set(listed["patient"].value_counts()) == {2} and set(listed["site"][:6]) == {*"xyz"}
    job.save(job.filled(len(listed)))
    grounds = job.run()
    verdicts = {each["name"]: each["verdict"] for each in grounds["batches"]}
    assert verdicts == {"x": "reliable", "y": "reliable", "z": "unreliable"}
    assert job.predicted["label"][listed.index].equals(listed["label"])
    chosen = job.predicted["accepted"]
    assert not chosen[800:].any()
    assert grounds["precision"]["accepted_share"] == (share := chosen.drop(listed.index).mean())
    assert share > 0.8 and account(job.summary).accepted.startswith(f"{100 * share:.3g}%")
    models = open_model(str(tmp_path / "run")).batches
    assert models["x"].threshold.tolist() == [*grounds["precision"]["thresholds"].values()]
    assert models["z"].threshold > 1 and models["z"].verdict == "unreliable"


def test_a_numbers_intervals_follow_the_check_in_the_run_and_in_the_model(tmp_path):
    def numbers(rows, noise):
        return rows.assign(label=rows["age"] + np.random.default_rng(0).normal(0, noise, len(rows)))

    target = numbers(table(500, 0), 2)
    job = Job(tmp_path, target, "task=number", source=numbers(table(200, 9), 0.1))

    def scores():
        target[["id", "label"]].to_parquet(path := str(tmp_path / "truth.parquet"))
        return json.loads(evaluate(str(tmp_path / "run"), DomainSettings(path=path), as_json=True))

    job.run()
    assert scores()["inside"] < 0.5
    rows = job.filled(100)
    job.save(rows.assign(label=rows["label"].str.replace(".", ",")).drop(50))
    job.run()
    assert job.run()["checked"]["rows"] == 99  # the longer copy is read as the user's own was
    assert (found := scores())["left_out"]["given"] == 99 and 0.82 < found["inside"] < 0.97
    assert job.predicted["value"][rows["id"][0]] == pytest.approx(float(rows["label"][0]))
    features = target.drop(columns=["id", "label"])
    widths = np.diff(dtl.load_model(tmp_path / "run").predict_interval(features))
    assert widths == pytest.approx(found["mean_width"])
