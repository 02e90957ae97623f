"""What each verdict says in the terminal, the page and a notebook, and how a command then exits."""

import json
import re
from functools import cache

import numpy as np
import pandas as pd
import pytest

import dtl
from dtl import cli
from dtl.report.page import render
from dtl.report.wording import account, describe

TASKS = "classes", "tags", "number"
CASES = {
    "reliable": {"n_labels": 80},
    "no_gain": {"n_labels": 300, "shuffled": True},
    "unchecked": {"shift": 1.5},
    "unreliable": {"shuffled": True},
}


def table(task, n_rows, seed, shift=0.0, noise=0.0):
    """Six columns show three causes, which decide the label. The `shift` moves the first."""
    rng, mixing = np.random.default_rng(seed), np.random.default_rng(9).normal(size=(3, 6))
    causes = rng.normal([shift, 0, 0], size=(n_rows, 3))
    X = pd.DataFrame(rng.normal(causes @ mixing, 0.4), columns=list("uvwxyz")).add_prefix("size ")
    first, second, _ = (causes := rng.normal(causes, noise)).T
    labels = {
        "classes": np.where(first > 0.5, "high", np.where(second > 0, "middle", "low")).tolist(),
        "tags": [np.array(list("abc"))[row > 0].tolist() for row in causes],
        "number": (4000 + 1500 * first + 300 * second).tolist(),
    }
    return X, labels[task]


def inputs(task, shift=0.0, n_labels=0, shuffled=False, noise=0.0):
    (S, labels), (T, truth) = table(task, 300, 1, noise=noise), table(task, 400, 2, shift, noise)
    if shuffled:
        labels = table(task, 300, 3)[1]
    return S, labels, T, truth[:n_labels] + [None] * (len(T) - n_labels)


@cache
def fitted(task, verdict):
    S, labels, T, y = inputs(task, **CASES[verdict])
    kind = dtl.TransferRegressor if task == "number" else dtl.TransferClassifier
    settings = {"precision": 0.9} if task == "classes" else {}
    return kind(settings=settings, random_state=0).fit(T, y, source=dtl.Domain(S, labels))


def as_a_job(model):
    summary = model._result.summary
    return summary | {"settings": summary["settings"] | {"out": "run"}}


@pytest.mark.parametrize("verdict", CASES)
@pytest.mark.parametrize("task", TASKS)
def test_each_verdict_comes_first_and_says_what_to_do(task, verdict):
    summary = as_a_job(model := fitted(task, verdict))
    printed, shown = describe(summary, "run"), model._repr_html_()
    page = render(summary, model._result.figures)
    assert printed.startswith(f"Verdict: {verdict}. ") and f'<body class="{verdict}">' in page
    assert f">{verdict.replace('_', ' ')}</strong>" in shown and ".csv" not in shown
    is_green = verdict in ("reliable", "no_gain")
    for text in (printed, page, shown):
        assert re.search(r"Next[:.]", text)
        assert ("Use the predictions" in text) == ("95% interval" in text) == is_green
        assert ("A plausible range" in text) == (verdict == "unchecked")


def test_links_that_disagree_on_a_number_give_their_means():
    summary = as_a_job(fitted("number", "unchecked"))
    summary["settings"]["source"] = {"label_column": "price"}
    text = " ".join(account(summary).undecided)
    alike, artefact = (
        float(re.search(rf"{words}, the mean price is ([\d,]+)\.", text)[1].replace(",", ""))
        for words in ("measured alike", "is an artefact")
    )
    assert alike == pytest.approx(4000 + 1.5 * 1500, rel=0.1)
    assert artefact == pytest.approx(4000, rel=0.1)
    assert "About ten labels" in text and "`shift=population`" in text


def test_links_that_disagree_on_classes_say_how_many_rows_would_change():
    model = fitted("classes", "unchecked")
    most = max(each["disagreement"] for each in model.evidence_["alternatives"])
    assert most > 0.1
    assert f"{most:.0%} of all rows would change class" in describe(as_a_job(model), "run")


def test_a_run_says_why_it_accepts_no_row():
    unchecked, unreliable = (
        account(as_a_job(fitted("classes", each))).accepted for each in ("unchecked", "unreliable")
    )
    assert unchecked.startswith("No row is accepted at a precision of 90%, as too few target rows")
    assert unreliable.endswith("as the transfer is unreliable.")


def test_corrections_are_named_and_tables_that_are_alike_leave_nothing_undecided():
    S, labels, T, truth = inputs("classes", n_labels=400)
    model = dtl.TransferClassifier(random_state=0).fit(T, source=dtl.Domain(S, labels))
    assert model.verdict_ == "unchecked" and not account(as_a_job(model)).undecided
    assert "corrections" not in model._repr_html_()
    y = np.where(model.transduction_ == truth, None, truth)
    model.fit(T, y, source=dtl.Domain(S, labels))
    note = f"labels of {sum(map(bool, y))} rows do not look like a random sample"
    assert f"{note}, so they were treated as corrections" in model._repr_html_()


def test_the_page_says_from_which_source_each_hypothesis_is():
    S, labels, T, _ = inputs("classes")
    sources = [dtl.Domain(S, labels, name="north"), dtl.Domain(*table("classes", 300, 3), name="x")]
    model = dtl.TransferClassifier(random_state=0).fit(T, source=sources)
    page = render(model._result.summary, model._result.figures)
    assert "from <bdi>north</bdi>" in page and "from <bdi>x</bdi>" in page


@pytest.mark.parametrize("task", TASKS)
def test_the_next_rows_are_distinct_unlabelled_and_best_first(task):
    model = fitted(task, "reliable")
    rows = model.next_rows_
    assert len(set(rows)) == len(rows) == 256 and 80 <= rows.min() <= rows.max() < 400
    assert model._result.figures["next_ids"] == [str(row) for row in rows[:10]]


@pytest.mark.parametrize(
    ("case", "verdict", "is_poor", "code"),
    [
        (CASES["reliable"], "reliable", False, 0),
        (CASES["no_gain"], "no_gain", False, 0),
        (CASES["unchecked"], "unchecked", False, 4),
        (CASES["unreliable"], "unreliable", True, 3),
        ({"noise": 1.8}, "unchecked", True, 3),
    ],
)
def test_run_and_predict_exit_by_the_verdict_only_if_asked(
    tmp_path, monkeypatch, capsys, case, verdict, is_poor, code
):
    S, labels, T, y = inputs("number", **case)
    monkeypatch.chdir(tmp_path)
    S.assign(label=labels).to_csv("source.csv", index=False)
    T.assign(label=y).to_csv("target.csv", index=False)
    (T + 20).to_csv("moved.csv", index=False)
    run = ["run", "--task=number", "--source=source.csv", "--target=target.csv", "--out=run"]
    assert cli.main([*run, "--require-reliable"]) == code
    capsys.readouterr()
    predict = ["predict", "run", "--out=new.csv"]
    assert cli.main([*predict, "target.csv", "--json", "--require-reliable"]) == code
    told = json.loads(capsys.readouterr().out)
    assert (told["verdict"], told["poor"], told["alarms"]) == (verdict, is_poor, [])
    assert cli.main([*predict, "target.csv"]) == 0
    assert ("The model is unchecked" in capsys.readouterr().out) == (verdict == "unchecked")
    assert cli.main([*predict, "moved.csv", "--require-reliable"]) == 3
