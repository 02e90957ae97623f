"""`dtl evaluate`, on predictions that are written by hand."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import f1_score

from dtl import cli
from dtl.inputs.spreadsheet import to_csv
from dtl.job.folder.given_labels import given_ids, given_note

IDS = np.array([f"=r{i}" for i in range(10)], object)
TRUTH = list("aaaaabbbbb")
SURE = np.array([1, 0.95, 0.9, 0.7, 0.65, 1, 0.85, 0.8, 0.6, 0.55])
LABELS = np.array(list("aaabbbbbac"))
FRAME = pd.DataFrame(
    {"id": IDS, "label": LABELS}
    | {f"p_{name}": np.where(name == LABELS, SURE, (1 - SURE) / 2) for name in "abc"}
)


@pytest.fixture(autouse=True)
def truth(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "run").mkdir()
    pd.DataFrame({"id": IDS, "label": TRUTH})[::-1].to_csv("truth.csv", index=False)


def write_run(frame=FRAME, given=None):
    table = pa.Table.from_pandas(frame)
    if given is not None:
        table = table.replace_schema_metadata(given_note(IDS, np.array(given, int)))
    pq.write_table(table, "run/predictions.parquet")
    with open("run/predictions.csv", "w", newline="") as file:
        file.write(to_csv(frame))


@pytest.fixture
def printed(capsys):
    def evaluate(*flags, path="run"):
        assert cli.main(["evaluate", path, "truth.csv", *flags]) == 0
        return capsys.readouterr().out

    return evaluate


@pytest.fixture
def scores(printed):
    return lambda path="run": json.loads(printed("--json", path=path))


def test_the_figures(scores):
    write_run(given=[])
    found = scores()
    assert (found["rows"], found["accuracy"], found["warnings"]) == (10, 0.6, [])
    assert found["macro_f1"] == pytest.approx(f1_score(TRUTH, LABELS, average="macro"))
    assert found["classes"][2] == {"class": "c", "rows": 0, "recall": None, "precision": 0, "f1": 0}
    confusions = [tuple(each.values()) for each in found["confusions"]]
    assert confusions == [("a", "b", 2), ("b", "a", 1), ("b", "c", 1)]
    curve = [(each["share"], each["precision"]) for each in found["precision_by_share"]]
    assert curve == [(0.2, 1), (0.5, 1), (0.8, 0.75), (0.9, pytest.approx(6 / 9)), (1, 0.6)]
    assert found["accepted"] is None


@pytest.mark.parametrize("path", ["run", "run/predictions.csv"])
def test_confidence_and_accepted_are_used_where_they_exist(scores, printed, path):
    write_run(FRAME.assign(confidence=1.5 - SURE, accepted=SURE >= 0.7, novelty=None))
    found = scores(path)
    assert found["precision_by_share"][0] == pytest.approx(
        {"confidence": 0.95, "rows": 1, "share": 0.1, "precision": 0}
    )
    assert (found["accepted"]["rows"], found["accepted"]["precision"]) == (7, 6 / 7)
    assert "Precision 0.857 (95% interval 0.487 to 0.974) on the 7" in printed(path=path)


def test_no_accepted_row_has_no_precision(scores, printed):
    write_run(FRAME.assign(accepted=False))
    assert scores()["accepted"] == {"rows": 0, "share": 0, "precision": None, "interval": None}
    assert "None of these rows is `accepted`." in printed()


@pytest.mark.parametrize("path", ["run", "run/predictions.parquet", "run/predictions.csv"])
def test_labels_that_the_run_was_given_are_left_out(scores, printed, path):
    write_run(given=[0, 5])
    found = scores(path)
    assert (found["rows"], found["accuracy"], found["left_out"]["given"]) == (8, 0.5, 2)
    assert "2 rows are left out, since the run was given their labels." in printed(path=path)


def test_only_given_labels_are_no_test(capsys):
    write_run(given=range(10))
    assert cli.main(["evaluate", "run", "truth.csv"]) == 2
    assert "was given the label of all 10 rows" in capsys.readouterr().err


def test_a_file_with_no_note_is_scored_whole_and_says_so(scores, printed):
    write_run()
    assert (scores()["rows"], scores()["left_out"]["given"]) == (10, None)
    assert "cannot be known" in printed()


@pytest.mark.parametrize("frame", [FRAME[::-1], FRAME[:4]])
def test_a_note_that_no_longer_fits_its_rows_is_not_believed(tmp_path, frame):
    write_run(frame, given=[0, 5])
    assert given_ids(str(tmp_path / "run/predictions.parquet")) is None


def test_a_class_cannot_steer_the_terminal(printed):
    write_run(FRAME.assign(label="\x1b[2Jx"))
    assert r"'\x1b[2Jx'" in (text := printed())
    assert "\x1b" not in text


def test_labels_that_are_matched_by_position_or_spelt_otherwise_are_noted(scores):
    write_run(FRAME.assign(id=np.arange(10).astype(str)))
    pd.DataFrame({"ticket": IDS, "label": ["A", *TRUTH[1:]]}).to_csv("truth.csv", index=False)
    by_position, misspelt, _ = scores()["warnings"]
    assert "matched by position" in by_position and "Spell it 'a'" in misspelt
