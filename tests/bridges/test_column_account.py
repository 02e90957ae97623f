"""Columns that two sites spell, code or leave empty differently, and the account of them."""

import csv
import shlex

import numpy as np
import pandas as pd
import pytest

import dtl
from dtl.columns import account, structure
from dtl.columns.gaps import tell_the_label
from dtl.columns.linking import link_columns
from dtl.columns.names import same_names
from dtl.report.columns import column_lines
from tests import data
from tests.bridges.cases import NAMES, accuracy, only_first_round, patients


@pytest.fixture(autouse=True)
def no_analogy(monkeypatch):
    only_first_round(monkeypatch)


def orchard(seed, rows=400):
    """The soil, the grafting and the height tell the label, and go with no other column."""
    rng, table = np.random.default_rng([seed, 1]), patients(seed, rows=rows)[0][NAMES]
    clay, grafted, height = rng.random(rows) < 0.52, rng.random(rows) < 0.4, rng.normal(size=rows)
    y = (2 * clay + 2 * grafted + height + rng.normal(0, 0.3, rows) > 1.9).astype(int)
    soil = np.where(clay, "clay", "sand")
    return table.assign(soil=soil, grafted=grafted.astype(int), top=height), y


SOURCE, (TARGET, TRUTH) = orchard(0), orchard(1)
SOILS = {"clay": "Lehm", "sand": "Kies"}


def fitted(target, source=SOURCE, **given):
    return dtl.TransferClassifier().fit(target, source=dtl.Domain(*source), **given)


def linked(target, source=SOURCE, **given):
    with pytest.raises(data.Posed) as posed:
        data.Posing().fit(target, source=dtl.Domain(*source), **given)
    return link_columns(*posed.value.args[0].crossings)


def pairs_of(found):
    return dict(zip(found.table["source_feature"], found.table["target_feature"], strict=True))


def entries(model):
    return {each["source"] or each["target"]: each for each in model.evidence_["columns"]}


def printed(model):
    return "\n".join(column_lines(model.evidence_))


@pytest.mark.parametrize(
    ("ours", "theirs", "same"),
    [
        ("dose (mg/kg)", "dose..mg.kg.", True),
        ("dose (mg/kg)", "dose_mg_kg", True),
        ("2 h, %", "X2.h...", True),
        ("CD4+", "CD4.", True),
        ("CD4+", "CD4-", False),
        ("CD4+", "CD4", False),
        ("age<65", "age>65", False),
        ("band 1.5", "band 15", False),
        ("lag=-1", "lag=1", False),
    ],
)
def test_punctuation_counts_only_where_it_means_something(ours, theirs, same):
    for left, right in ((ours, theirs), (theirs, ours)):
        assert bool(same_names({left: 0}, {right: 0})) == same


def test_a_spelling_that_fits_two_columns_links_neither():
    assert same_names({"CD4+": 0, "CD4-": 1}, {"CD4.": 0}) == []


def test_initials_and_truth_values_are_linked():
    soil, grafted = TARGET["soil"].str[0].str.upper(), TARGET["grafted"].map({0: "n", 1: "y"})
    model = fitted(TARGET.assign(soil=soil, grafted=grafted))
    assert accuracy(model, TRUTH) > 0.9 and not printed(model)
    assert "grafted is grafted=y" in entries(model)["grafted"]["reason"]


def test_an_initial_that_fits_only_one_level_links_nothing():
    soil = TARGET["soil"].map({"clay": "s", "sand": "k"})
    assert not {"soil=clay", "soil=sand"} & pairs_of(linked(TARGET.assign(soil=soil))).keys()


def test_a_dictionary_links_levels_by_their_shares_only_if_those_clearly_differ():
    given = {"dictionary": [("soil", "soil")]}
    target = TARGET.assign(soil=TARGET["soil"].map(SOILS))
    assert "soil=clay" not in pairs_of(linked(target, **given))
    source, target = (
        table.assign(soil=np.where(table["top"] > 0.8, *names))
        for table, names in ((SOURCE[0], SOILS), (TARGET, SOILS.values()))
    )
    assert pairs_of(linked(target, (source, SOURCE[1]), **given))["soil=clay"] == "soil=Lehm"


@pytest.mark.parametrize(
    ("ours", "theirs", "reversible"),
    [
        ((0, 1), (2, 1), True),
        ((0, 1), (-1, 1), True),
        ((0, 1), (0, 100), False),
        ((1, 2), (1, 2), False),
        ((0, 1), (-0.8, 1.2), False),
    ],
)
def test_two_valued_columns_with_other_codes_may_be_either_way_round(ours, theirs, reversible):
    source = SOURCE[0].assign(grafted=np.take(ours, SOURCE[0]["grafted"]))
    target = TARGET.assign(grafted=np.take(theirs, TARGET["grafted"]).astype(float))
    target.loc[:9, "grafted"] = np.nan
    found = linked(target, (source, SOURCE[1]))
    assert list(found.table["source_feature"][found.reversible]) == ["grafted"] * reversible


def test_a_column_that_leaked_the_label_is_dropped_alone_and_named():
    leak = SOURCE[1] + np.random.default_rng(0).normal(0, 0.3, len(SOURCE[1]))
    model = fitted(TARGET.assign(price=leak), (SOURCE[0].assign(price=leak), SOURCE[1]))
    assert [name for name, each in entries(model).items() if each["use"] != "linked"] == ["price"]
    assert "'price' is dropped" in printed(model) and accuracy(model, TRUTH) > 0.9


def test_sound_columns_are_seldom_taken_for_false_friends():
    def correlations(seed):
        return np.corrcoef(patients(seed, rows=100)[0][NAMES].T) - np.eye(len(NAMES))

    found = [
        structure.false_friends(correlations(2 * i), correlations(2 * i + 1), (100, 100)).any()
        for i in range(100)
    ]
    assert sum(found) <= 3


def test_the_printed_mend_works_when_it_is_pasted(tmp_path, capsys, monkeypatch):
    from dtl.cli import main

    monkeypatch.chdir(tmp_path)
    renamed = {"soil": 'soil, "deep"', "grafted": "is grafted"}
    target = TARGET.assign(soil=TARGET["soil"].map(SOILS), grafted=2 - TARGET["grafted"])
    SOURCE[0].assign(label=SOURCE[1]).rename(columns=renamed).to_csv("a.csv", index=False)
    target.rename(columns=renamed).to_csv("b.csv", index=False)
    run = ["run", "--source", "a.csv", "--target", "b.csv", "--out"]
    main([*run, "first"])
    out = capsys.readouterr().out
    assert "0 and 1 in the source and 1 and 2 in the target" in out and "is unlinked" in out
    header, *rows = csv.reader(line[4:] for line in out.splitlines() if line.startswith("    "))
    right = SOILS | {"0": "2", "1": "1"}
    rows = [(a, f"{b.split('=')[0]}={right[a.split('=')[1]]}") for a, b in rows]
    pd.DataFrame(rows, columns=header).to_csv("levels.csv", index=False)
    flags = shlex.split(out.partition("That needs ")[2].splitlines()[0])
    main([*run, "second", "--dictionary", "levels.csv", *flags])
    assert "Columns:" not in capsys.readouterr().out
    assert (
        pd.read_parquet("second/predictions.parquet")["label"].astype(int) == TRUTH
    ).mean() > 0.9
    assert "soil, &#34;deep&#34;" in (tmp_path / "first/report.html").read_text()


def test_each_column_of_either_table_has_one_entry():
    target = TARGET.drop(columns="top").assign(
        crown=TARGET["top"], sleep=1.0, age=TARGET["age"] + 99
    )
    model = fitted(target)
    found, uses = entries(model), {"top": "unlinked", "crown": "unlinked", "sleep": "dropped"}
    assert len(found) == len(model.evidence_["columns"])
    uses = dict.fromkeys(SOURCE[0], "linked") | uses | {"age": "rescaled"}
    assert {name: each["use"] for name, each in found.items()} == uses
    assert found["top"]["target"] is found["crown"]["source"] is None
    assert "top,crown" in printed(model) and "sleep" not in printed(model)


def test_a_column_that_was_left_out_is_accounted_for():
    with pytest.warns(UserWarning, match="left out 'grade'"):
        model = fitted(TARGET, (SOURCE[0].assign(grade=SOURCE[1]), SOURCE[1]))
    found = entries(model)["grade"]
    assert (found["use"], found["target"]) == ("dropped", None) and "label" in found["reason"]


def test_a_wide_table_is_counted_and_one_line_says_that_all_of_it_was_rescaled(monkeypatch):
    monkeypatch.setattr(account, "MOST_ENTRIES", 3)
    source, y = patients(0)
    model = fitted(patients(1)[0][NAMES] * 10 + 500, (source[NAMES], y))
    assert [each["count"] for each in model.evidence_["columns"]] == [1, 1, 1, len(NAMES) - 3]
    assert "Every column was rescaled, all 8" in printed(model)


@pytest.mark.parametrize("unit", [1, 1000])
def test_an_empty_cell_that_tells_the_label_is_learnt(unit, tmp_path):
    def site(seed):
        table, rng = patients(seed)[0], np.random.default_rng([seed, 2])
        untaken = rng.random(len(table)) < 0.35
        return table.assign(scan=np.where(untaken, np.nan, rng.normal(5, 1, len(table)))), untaken

    target, truth = site(1)
    model = fitted(target := target.assign(scan=target["scan"] * unit), site(0))
    assert accuracy(model, truth) > 0.98 and "is empty" in entries(model)["scan"]["reason"]
    model.save(tmp_path / "model.zarr")
    again = dtl.load_model(tmp_path / "model.zarr")
    np.testing.assert_allclose(again.predict_proba(target), model.predict_proba(target))


def test_cells_that_are_empty_at_random_seldom_seem_to_tell_the_label():
    rng, strata = np.random.default_rng(0), np.arange(300) % 3
    found = [tell_the_label(rng.random((300, 20)) < 0.2, strata).any() for _ in range(500)]
    assert sum(found) <= 12  # 5 are expected


def vectors(seed, rows=300, width=24):
    y, centres = np.arange(rows) % 3, np.random.default_rng(9).normal(size=(3, width))
    X = 3 + centres[y] + np.random.default_rng(seed).normal(size=(rows, width))
    return pd.DataFrame(X, columns=[f"axis {c}" for c in "abcdefghijklmnopqrstuvwx"[:width]]), y


@pytest.mark.filterwarnings("ignore:No evidence reaches")
@pytest.mark.parametrize("blank", [np.nan, 0.0])
def test_blank_rows_are_unsupported_and_do_not_harm_the_others(blank, tmp_path):
    def with_blanks(X):
        return pd.concat([X, pd.DataFrame(blank, range(75), X.columns)], ignore_index=True)

    (source, y), (target, _) = vectors(0), vectors(1)
    clean = fitted(target, (source, y)).predict_frame(target)
    model = fitted(with_blanks(target), (with_blanks(source), np.r_[y, y[:75]]))
    model.save(tmp_path / "model.zarr")
    for each in (model, dtl.load_model(tmp_path / "model.zarr")):
        found = each.predict_frame(with_blanks(target))
        assert list(found["supported"]) == [True] * 300 + [False] * 75
        for column in ("confidence", "novelty"):
            np.testing.assert_allclose(found[column][:300], clean[column], atol=0.02)


def test_a_row_of_zeros_among_flags_is_an_ordinary_row():
    def symptoms(seed):
        X, y = vectors(seed)
        return (X > 3).mul(y > 0, axis=0).astype(int), y

    target, truth = symptoms(1)
    model = fitted(target, symptoms(0))
    assert model.predict_frame(target)["supported"].all()
    assert (model.transduction_[truth == 0] == 0).all()
