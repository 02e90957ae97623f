import copy
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dtl.report import geometry
from dtl.report.page import render, shortened
from tests.report.runs import SCRIPT, digit_tables, finished, hostile_documents


def words(page):
    return " ".join(re.sub("<style>.*</style>|<[^>]*>", " ", page, flags=re.S).split())


def test_the_page_states_the_summarys_figures(paired):
    text, evidence = words(render(*paired[1:])), paired.summary["evidence"]
    for each in evidence["candidates"]:
        figures = f"{each['agreement']:.0%} {each['correlation']:.2f}"
        assert f"{each['name']} {each['detail']} {figures}" in text
    assert f"Always the largest class {evidence['held_out']['largest_class']:.0%}" in text
    assert "No evidence reaches 3 of the 360 rows" in text
    assert "rests on agreement with the source model" in text


def test_features_are_said_to_point_to_a_class_only_where_they_do(paired, unpaired):
    _, summary, figures = unpaired
    blind = {s: [row | {"class": -1} for row in rows] for s, rows in figures["features"].items()}
    assert "whatever the labels" in render(summary, figures | {"features": blind})
    assert "what each points to" in render(*paired[1:])


def test_the_page_says_what_to_review(paired):
    text, evidence = words(render(*paired[1:])), paired.summary["evidence"]
    share = evidence["precision"]["accepted_share"]
    assert f"{100 * share:.3g}% of the unlabelled rows are accepted at a precision of 90%" in text
    assert f"{evidence['novel_rows']} of the 360 rows have a novelty above one half" in text


def test_changed_settings_stand_before_the_defaults(unreliable):
    changed, defaults = words(render(*unreliable[1:])).split(" Settings ")[1].split("defaults")
    assert "method induction" in changed
    assert "target.rank 128" in defaults


def test_the_largest_input_makes_a_small_page(paired):
    summary, shown = copy.deepcopy(paired[1:])
    names = [f"{k}\0\udc80{SCRIPT * 200}" for k in range(1000)]
    summary |= {"classes": names, "warnings": names}
    summary["settings"]["prior"] = dict.fromkeys(names, 1.0)
    shown["picture"]["anchors"] = [[0, 1]] * 1000
    shown["predictions"] |= {"class_rows": [50_000] * 1000, "source_shares": [0.001] * 1000}
    shown["spectra"]["source"] = np.linspace(1, -1, 2048).tolist()
    page = render(summary, shown).encode()
    assert len(page) < 400_000
    assert b"<script" not in page
    assert b"\0" not in page


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("", ""),
        ("sports", "sports"),
        ("science", "scien…"),
        ("日本語", "日本語"),
        ("日本語訳", "日本…"),
    ],
)
def test_names_are_cut_by_their_width(text, shown):
    assert shortened(text, 6) == shown


def with_target_labels():
    tables = hostile_documents()
    tables["target"]["label"] = tables["source"]["label"]
    return tables


def with_one_pair():
    tables = digit_tables()
    return tables | {"pairs": tables["pairs"][:1]}


def with_every_target_row_labelled():
    rng, ids = np.random.default_rng(0), np.arange(12)
    table = pd.DataFrame({"id": ids, "x": rng.normal(ids % 2), "label": ids % 2})
    pairs = pd.DataFrame({"source_id": ids, "target_id": ids})
    return {"source": table, "target": table.assign(x=-table["x"]), "pairs": pairs}


@pytest.mark.parametrize(
    ("tables", "method", "expected"),
    [
        (with_target_labels, "auto", "The target's labels alone"),
        (with_one_pair, "induction", "The test has too little to go on"),
        (with_every_target_row_labelled, "induction", "12 target rows"),
    ],
)
def test_unusual_runs_have_a_page(tmp_path, tables, method, expected):
    page = render(*finished(tables(), tmp_path, method=method)[1:])
    assert expected in words(page)
    assert not re.search(r"\b(nan|inf)\b", page)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(-(10**8), 10**8), min_size=1, max_size=4), st.sampled_from([1, 1e-4]))
def test_an_axis_holds_its_values_between_a_few_ticks(numbers, unit):
    values = [number * unit for number in numbers]
    axis = geometry.linear_axis(values, 10, 400, whole=unit == 1)
    assert 2 <= len(axis.ticks) <= 7
    assert all(10 <= axis(value) <= 400 for value in values)
