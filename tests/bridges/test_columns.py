"""Columns of one name, and those that a dictionary links."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

import dtl
from dtl.bridges.shared.columns import by_columns
from dtl.columns import structure
from dtl.columns.names import find_links
from dtl.inputs.columns.names import are_numbered
from dtl.sorting.kernels import square_root
from tests import data
from tests.bridges.cases import NAMES, accuracy, bridge, only_first_round, patients


@pytest.fixture(autouse=True)
def no_analogy(monkeypatch, request):
    """Where the columns fail it is only the fallback, and takes most of the time."""
    if "analogy" not in request.node.name:
        only_first_round(monkeypatch)


def fitted(target, source=None, **given):
    return dtl.TransferClassifier().fit(target, source=dtl.Domain(*source or patients(0)), **given)


def test_columns_of_one_name_need_no_flag_in_any_order_or_case():
    target, truth = patients(1)
    model = fitted(target := target.iloc[:, ::-1].rename(columns=str.upper))
    assert model.verdict_ == "unchecked" and model.evidence_["link"]["test"] == "columns"
    assert accuracy(model, truth) > 0.85
    assert np.array_equal(model.predict(target), model.transduction_)


def test_a_sicker_site_keeps_its_difference():
    target, truth = patients(1, sick=0.9)
    model = fitted(target)
    assert model.evidence_["target_shares"]["1"] == pytest.approx(truth.mean(), abs=0.05)
    assert accuracy(model, truth) > 0.9


def test_a_column_in_another_unit_is_rescaled():
    target, truth = patients(1)
    model = fitted(target.assign(weight=target["weight"] * 2.2 + 100))
    assert accuracy(model, truth) > 0.85


@pytest.mark.parametrize("coded", [lambda table: table, pd.get_dummies], ids=["levels", "dummies"])
def test_rare_levels_that_mean_nothing_do_not_drown_faint_numbers(coded):
    rng, towns = np.random.default_rng(0), [f"town {i}" for i in range(50)]

    def site(rows):
        y = np.arange(rows) % 2
        table = pd.DataFrame(rng.normal(size=(rows, 8)) + 0.7 * y[:, None], columns=NAMES)
        return coded(table.assign(town=rng.permutation(np.resize(towns, rows)))), y

    source, (target, truth) = site(150), site(2000)
    ideal = np.mean((target[NAMES].mean(axis=1) > 0.35) == truth)
    assert accuracy(fitted(target, source), truth) > ideal - 0.025


def test_shared_columns_anchor_renamed_ones_and_recoded_levels():
    target, truth = patients(1)
    wards = target["ward"].map({"east": "B", "west": "A"})
    target = target.assign(grams=target.pop("weight") * 1000, ward=wards)
    model = fitted(target)
    assert bridge(model, "columns")["anchored"] == 3 and accuracy(model, truth) > 0.85


def test_one_false_friend_among_true_names_is_dropped():
    target, truth = patients(1)
    model = fitted(target.assign(weight=-target["weight"]))
    assert bridge(model, "columns")["contradicted"] == 1 and accuracy(model, truth) > 0.8


def test_unrelated_tables_with_the_same_names_are_unreliable():
    assert fitted(patients(1, world=5)[0]).verdict_ == "unreliable"


def test_false_names_give_way_to_the_analogy():
    target, truth = patients(1)
    model = fitted(
        target[NAMES].set_axis(np.roll(NAMES, 3), axis=1), (patients(0)[0][NAMES], patients(0)[1])
    )
    assert model.evidence_["link"]["test"] == "analogy" and not bridge(model, "columns")["weight"]
    assert accuracy(model, truth) > 0.8


def test_numbered_columns_of_unrelated_series_do_not_pass_for_their_order():
    rng = np.random.default_rng(0)
    source, target = (rng.normal(size=(300, 40)) for _ in "st")
    source, target = (X[:, 2:] + X[:, 1:-1] + X[:, :-2] for X in (source, target))
    model = fitted(target, (source, source[:, 0] > 0))
    assert model.verdict_ == "unreliable"
    assert are_numbered(["x0", "x1", "x10"]) and not are_numbered(["CD4", "IL7", "TP53"])
    for names in ("nm850 nm852 nm854", "ENSG003 ENSG419 ENSG457", "s01_dR s01_EMA s02_dR"):
        assert not are_numbered(names.split())
    assert not are_numbered([f"s{i:02}_{kind}" for i in range(16) for kind in ("dR", "ratio")])


def test_too_few_columns_for_a_test_pass_only_if_the_tables_cannot_be_told_apart():
    target, truth = patients(1)
    model = fitted(target[NAMES[:3]])
    assert model.verdict_ == "unchecked" and accuracy(model, truth) > 0.7
    assert bridge(model, "columns")["passed"]
    other = bridge(fitted(patients(1, world=5)[0][NAMES[:3]]), "columns")
    assert not other["passed"] and not other["refuted"]


def test_a_dictionary_links_many_to_many_and_counts_what_the_tables_lack():
    (source, labels), (target, truth) = patients(0), patients(1)
    entries = [(name, f"{name} there") for name in target] + [
        ("age again", "age there"),
        ("gone", "x"),
    ]
    model = fitted(
        target.add_suffix(" there"),
        (source.assign(**{"age again": source["age"] * 12}), labels),
        dictionary=entries,
    )
    assert model.evidence_["dictionary"] == {"entries": len(entries), "used": len(entries) - 1}
    assert accuracy(model, truth) > 0.85


def test_a_dictionary_that_names_nothing_is_reported():
    with pytest.warns(UserWarning, match="The dictionary is not used"):
        fitted(patients(1)[0], dictionary=[("dog", "Hund")])


def test_a_corrected_link_is_used_but_not_tested():
    target, _ = patients(1)
    target = target.assign(other=target.pop("age") ** 3)
    corrected = pd.DataFrame(
        {"source_feature": ["age"], "target_feature": ["other"], "confidence": 1}
    )
    corrected.attrs["analogy"] = True
    found = bridge(fitted(target, dictionary=corrected), "columns")
    assert (found["matches"], found["anchored"]) == (len(NAMES) + 1, 1)


@pytest.mark.parametrize("copied", [lambda frame: frame, lambda frame: frame.to_numpy()[:, :2]])
def test_unrelated_tables_gain_nothing_from_their_own_analogy(copied):
    (source, labels), target = patients(0), patients(1, world=5)[0][NAMES].add_suffix("!")
    given = dtl.Domain(source[NAMES], labels)
    found = dtl.StructuralAnalogy(propagate=False).fit(target, source=given).analogy_
    model = fitted(target, (given.X, given.y), dictionary=copied(found))
    assert model.verdict_ in ("unchecked", "unreliable")
    assert not any(each["passed"] for each in model.evidence_["bridges"])


@pytest.mark.parametrize("world", [1, 2])
def test_links_that_a_search_chose_between_unrelated_tables_do_not_pass(world):
    (source, labels), target = patients(0), patients(1, world=world)[0][NAMES].add_suffix("!")
    match = dtl.match_features(*(square_root(X.corr()) for X in (source[NAMES], target)))
    links = zip(np.take(NAMES, match.source_index), target.columns[match.target_index], strict=True)
    with pytest.raises(data.Posed) as posed:
        data.Posing().fit(target, source=dtl.Domain(source[NAMES], labels), dictionary=list(links))
    assert not any(link.test.passed for link in by_columns(*posed.value.args[0].crossings))


def test_a_known_categorical_column_links_its_levels_in_the_analogy():
    target = patients(1)[0].add_suffix("!")
    model = dtl.StructuralAnalogy(known={"ward": "ward!"}, propagate=False)
    found = model.fit(target, source=dtl.Domain(*patients(0))).analogy_
    assert found.set_index("source_feature")["target_feature"]["ward=east"] == "ward!=east"


def test_sharing_can_be_turned_off_for_the_analogy():
    model = dtl.TransferClassifier(shared=False).fit(
        patients(1)[0], source=dtl.Domain(*patients(0))
    )
    assert [each["name"] for each in model.evidence_["bridges"]] == ["analogy"]


def test_the_agreement_is_the_correlation_of_rank_correlations():
    tables = [patients(seed)[0][NAMES].to_numpy() for seed in (0, 1)]
    upper, own = np.triu_indices(len(NAMES), 1), np.arange(len(NAMES))
    expected = np.corrcoef(*(spearmanr(X).statistic[upper] for X in tables))[0, 1]
    S, T = ((ranks := structure.standard_ranks(X)).T @ ranks for X in tables)
    assert structure.agreement((S, T), (own, own), 0).value == pytest.approx(expected)


def test_names_are_found_exactly_before_loosely_and_constant_columns_link_nothing():
    def codebook(deviations):
        names, n = np.array(list(deviations), object), len(deviations)
        spread = np.array(list(deviations.values()), float)
        return replace(
            fitted_codebook, numbers=names, levels=names[:0], mean=np.ones(n), deviation=spread
        )

    fitted_codebook = fitted(patients(1)[0])._model.codebook
    source = codebook({"Age": 1, "BMI": 1, "ph": 1, "Na": 1, "empty": 0, "flat": 1})
    target = codebook({"flat": 0, "empty": 1, "pH": 1, "PH": 1, "bmi": 1, "BMI": 1, "age": 1})
    links, _ = find_links(source, target, (), by_name=True)
    assert list(zip(*links, strict=True)) == [(0, 6), (1, 5)]
