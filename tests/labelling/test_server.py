"""What the page's server keeps and refuses, and how it shares the sheets with other hands."""

import time

import pandas as pd
import psutil
import pytest

import dtl
from dtl import cli
from dtl.labelling.answers import answer_cell
from dtl.labelling.round import Round
from dtl.store.folder import RunFolder
from tests.labelling.pages import Server, answers_in, finished_run

pytestmark = pytest.mark.filterwarnings("ignore::dtl.errors.InputWarning")


def round_in(folder):
    return Round(RunFolder(str(folder / "run")))


def test_it_listens_on_loopback_and_answers_only_its_own_page(tmp_path):
    finished_run(tmp_path)
    with Server(tmp_path) as server:
        sockets = psutil.Process(server.process.pid).net_connections()
        assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
        answer = {"id": server.json("/state")["id"], "label": ["flu"]}
        others = {"X-Token": "wrong"}, {"X-Token": ""}, {"Host": "example.org"}
        for headers in (*others, {"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}):
            for path in ("/", "/state", "/standing", "/report", "/other"):
                assert server.request(path, **headers)[0] == 403
            for path in ("/answer", "/undo", "/learn"):
                assert server.request(path, answer, **headers)[0] == 403
        for bad in ([], {"id": 3, "label": None}, answer | {"label": [1]}, answer | {"id": "x"}):
            assert server.request("/answer", bad)[0] == 400
        assert answers_in(tmp_path) == {}
        tunnel = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
        assert server.request("/answer", answer, **tunnel)[0] == 200


def test_a_failed_run_is_told_and_no_answer_is_lost(tmp_path):
    finished_run(tmp_path)
    with Server(tmp_path) as server:
        state = server.json("/answer", {"id": server.json("/state")["id"], "label": ["flu"]})
        (tmp_path / "source.csv").unlink()
        state = server.json("/learn", {})
        while "learning" in state:
            time.sleep(0.05)
            state = server.json("/state")
        assert "source.csv" in state["error"] and state["answers"] == 1


def test_the_guess_is_hidden_and_the_most_telling_cells_come_first(tmp_path):
    finished_run(tmp_path)
    current = round_in(tmp_path)
    row = current.row(name := current.next_id())
    assert row.cells[-1][0] == "noise" and "prediction" not in row._fields
    truth = pd.read_csv(tmp_path / "target.csv", dtype=str).set_index("id").loc[name]
    assert dict(row.cells) == truth.str.removesuffix(".0").to_dict()
    said = pd.read_parquet(tmp_path / "run/predictions.parquet").set_index("id")["label"][name]
    assert current.answer(name, ["flu"]).guess == said


def test_a_second_tab_and_edits_by_hand_are_kept(tmp_path):
    finished_run(tmp_path, "number")
    one, other = round_in(tmp_path), round_in(tmp_path)
    assert one.answer(first := one.next_id(), ["1.5"]).is_new
    assert other.answer(first, ["2"])[::2] == ("1.5", False)
    sheet = pd.read_csv(path := tmp_path / "run/check_next.csv").assign(note="mine; é")
    sheet.loc[1, "label"] = 2.5
    sheet.drop(2).sort_values("id").to_csv(path, sep=";", decimal=",", index=False)
    assert one.next_id() == sheet["id"][2]  # which was deleted, and would count as skipped
    one.answer(sheet["id"][2], ["3.5"])
    assert answers_in(tmp_path) == dict(zip(sheet["id"], ["1,5", "2,5", "3,5"], strict=False))
    assert path.read_text("utf-8").count('"mine; é"') == len(sheet) - 1
    assert one.update_standing().n_checked == 3


def test_the_running_estimate_is_the_next_runs_and_an_unsure_row_is_not_asked_again(tmp_path):
    truth = finished_run(tmp_path, costs={"flu": 5})
    current, unsure = round_in(tmp_path), []
    for turn in range(40):
        name = current.next_id()
        unsure += [name] * (turn in (2, 3))
        current.answer(name, None if name in unsure else [truth[name]])
    found = current.update_standing().grounds
    assert (found["checked"]["rows"], found["checked"]["skipped"]) == (29, 1)
    teaching = (path := tmp_path / "run/pair_next.csv").read_bytes()
    path.unlink()  # so that the next run has the same model
    evidence = dtl.run_job(current.settings.model_dump(exclude_defaults=True))["evidence"]
    assert found["estimated_cost"] == pytest.approx(evidence["estimated_cost"])
    path.write_bytes(teaching)
    dtl.run_job(current.settings.model_dump(exclude_defaults=True))
    current = round_in(tmp_path)
    for _ in range(24):
        name = current.next_id()
        assert name not in unsure
        current.answer(name, [truth[name]])


@pytest.mark.parametrize(
    ("given", "kind", "cell"),
    [
        ([" FLU "], "classes", "flu"),
        (["new  one"], "classes", "new one"),
        (["flu", "Cold"], "tags", "cold|flu"),
        ([], "tags", "|"),
        (["-1e3"], "number", "-1000"),
    ],
)
def test_an_answer_is_spelt_as_a_run_reads_it(given, kind, cell):
    assert answer_cell(given, kind, ["cold", "flu"]) == cell


@pytest.mark.parametrize(
    ("given", "kind"),
    [
        *(([name], "classes") for name in ("", "unknown", "cold, flu", "a|b", "x" * 201)),
        (["cold", "flu"], "classes"),
        (["a;b"], "tags"),
        *(([value], "number") for value in ("", "nan", "1e300", "1,5")),
    ],
)
def test_what_a_run_would_refuse_is_refused_at_once(given, kind):
    with pytest.raises(dtl.InputError):
        answer_cell(given, kind, ["cold", "flu"])


def test_a_folder_with_no_run_is_refused(tmp_path, capsys):
    assert cli.main(["label", str(tmp_path)]) == 2
    assert "holds no finished run" in capsys.readouterr().err
