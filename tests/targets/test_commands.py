"""A number and tags through the commands, on a real cluster."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, mean_squared_error, r2_score, roc_auc_score

import dtl
from dtl import cli
from dtl.inputs.spreadsheet import to_csv
from tests.targets import made

TASKS = {"number": made.measured(rows=150), "tags": made.tagged(rows=180)}
COLUMNS = {"number": ["value", "low", "high"], "tags": ["tags", *("p_" + made.TAGS)]}


@pytest.fixture
def command(capsys):
    def run(*words):
        assert cli.main(list(map(str, words))) == 0
        return capsys.readouterr().out

    return run


def check_scores(kind, scores, found, truth):
    if kind == "number":
        assert scores["r2"] == pytest.approx(r2_score(truth, found["value"]))
        assert scores["error"] ** 2 == pytest.approx(mean_squared_error(truth, found["value"]))
        assert (
            scores["inside"] == pd.Series(truth, found.index).between(found.low, found.high).mean()
        )
        assert scores["r2"] > 0.85
        return
    true, given = made.as_matrix(truth), made.as_matrix(found["tags"])
    for average in ("micro", "macro"):
        assert scores[f"{average}_f1"] == pytest.approx(f1_score(true, given, average=average))
    assert scores["macro_auc"] == pytest.approx(roc_auc_score(true, found.filter(like="p_")))
    assert scores["micro_f1"] > 0.8


@pytest.mark.parametrize("kind", TASKS)
def test_run_predict_evaluate_and_label(cluster, command, tmp_path, kind):
    task, out, on = TASKS[kind], tmp_path / "run", ("--scheduler", cluster.address)
    paths = task.write(tmp_path)
    flags = [f"--{name}={path}" for name, path in paths.items()]
    flags += ["--task", kind, "--out", out, "--set=csv=true", "--set=block_rows=100", *on]
    printed = command("run", *flags)
    found = pd.read_parquet(out / "predictions.parquet")
    assert list(found) == ["id", *COLUMNS[kind], "supported", "novelty"]
    assert printed.startswith("Verdict: reliable")
    page = re.sub("<style>.*</style>|<[^>]*>", " ", (out / "report.html").read_text(), flags=re.S)
    assert ("Predicted against held-out" if kind == "number" else "Each tag's quality") in page
    prose = printed + page.partition("tolerance")[0]  # the list of defaults has `classes`
    assert not re.search(r"\bclass|accuracy|\bnan\b", prose, re.I)

    rest = slice(task.pairs, None)
    truth = pd.DataFrame({"id": found["id"], "label": task.truth})[rest]
    truth.to_parquet(tmp_path / "truth.parquet")
    for name in ("predictions.parquet", "predictions.csv"):
        scores = json.loads(command("evaluate", out / name, tmp_path / "truth.parquet", "--json"))
        check_scores(kind, scores, found[rest], task.truth[rest])
    assert "95% interval" in command("evaluate", out, tmp_path / "truth.parquet")

    command("predict", out, paths["target"], "--out", tmp_path / "new.parquet", *on)
    new, model = pd.read_parquet(tmp_path / "new.parquet"), dtl.load_model(out)
    scored = model.predict_interval if kind == "number" else model.predict_proba
    np.testing.assert_allclose(new[COLUMNS[kind][1:]], scored(task.target))
    assert new[COLUMNS[kind][1:]][rest].corrwith(found[COLUMNS[kind][1:]][rest]).min() > 0.95

    sheet = pd.read_csv(out / "pair_next.csv")[:12]
    labels = task.truth[sheet["id"]]
    sheet["label"] = labels if kind == "number" else ["|".join(each) or "|" for each in labels]
    (out / "pair_next.csv").write_text(to_csv(sheet))
    command("run", *flags)
    kept = pd.read_parquet(out / "predictions.parquet").iloc[sheet["id"], 1]
    for own, label in zip(kept, labels, strict=True):
        assert own == pytest.approx(label) if kind == "number" else list(own) == label
    stages = json.loads((out / "summary.json").read_text())["stages"]
    assert stages[0]["blocks_reused"] == stages[0]["blocks"] > 0


def test_screen(cluster, command, tmp_path):
    x = np.random.default_rng(0).normal(size=(60, 3))
    frame = pd.DataFrame(x, columns=list("abc")).assign(label=x[:, 1] - x[:, 2])
    frame.to_csv(tmp_path / "t.csv", index=False)
    flags = (
        "--task=number",
        "--features=2",
        "--out",
        tmp_path / "out",
        "--scheduler",
        cluster.address,
    )
    assert command("screen", tmp_path / "t.csv", *flags).startswith("high: b\nlow: c\n")
