"""The pair-free method on tables whose true match is known."""

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import dtl
from tests import data

WIDTH = 10
TRUE_MATCH = {f"s{i}": f"t{i}" for i in range(WIDTH)}


def population(seed, rows=1200):
    """Two classes in correlated columns, cut into two samples that share no row."""
    rng = np.random.default_rng(seed)
    y, mixing = rng.integers(2, size=rows), rng.normal(size=(WIDTH + 2, WIDTH))
    hidden = rng.normal(size=(rows, WIDTH + 2)) + np.outer(y, rng.choice([-1.2, 1.2], WIDTH + 2))
    return np.split(hidden @ mixing, 2), np.split(y, 2)


def frame(X, prefix):
    return pd.DataFrame(X).add_prefix(prefix)


(FIRST, SECOND), (LABELS, TRUTH) = population(0)
UNITS, OFFSETS = np.geomspace(0.01, 1000, WIDTH), np.linspace(-50, 50, WIDTH)
SOURCE = frame(FIRST, "s")
TARGET = frame(SECOND * UNITS + OFFSETS, "t").sample(frac=1, axis=1, random_state=0)


def fit(source=SOURCE, target=TARGET, y=None, **parameters):
    return dtl.StructuralAnalogy(**parameters).fit(target, y, source=dtl.Domain(source, LABELS))


def matches(model):
    return dict(model.analogy_[["source_feature", "target_feature"]].to_numpy())


@pytest.fixture(scope="module")
def model():
    return fit()


def test_shuffled_columns_in_other_units_are_matched_and_classified(model):
    assert matches(model) == TRUE_MATCH
    assert model.verdict_ == "unchecked"
    assert model.analogy_["confidence"].min() > 0.7
    assert np.mean(model.transduction_ == TRUTH) > 0.93
    assert model.score(TARGET, TRUTH) > 0.93


def test_translated_rows_are_in_the_targets_units(model):
    translated = model.translate(SOURCE)[list(TRUE_MATCH.values())]
    error = (translated - (FIRST * UNITS + OFFSETS)) / (FIRST.std(axis=0) * UNITS)
    assert error.abs().mean().max() < 0.15
    with pytest.raises(dtl.InputError, match="source's columns"):
        model.translate(TARGET)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_an_unrelated_table_is_unreliable(seed):
    assert fit(target=frame(population(seed)[0][0], "t")).verdict_ == "unreliable"


def test_the_default_uses_the_analogy_where_there_are_no_pairs():
    default = dtl.TransferClassifier().fit(TARGET, source=dtl.Domain(SOURCE, LABELS))
    assert default.evidence_["link"]["test"] == "analogy"
    assert np.mean(default.transduction_ == TRUTH) > 0.93


@pytest.mark.parametrize("wider", ["source", "target"])
def test_constant_and_unrelated_columns_do_not_disturb_the_match(wider):
    tables = {"source": SOURCE, "target": TARGET}
    noise = frame(np.random.default_rng(1).normal(size=(len(LABELS), 3)), "noise")
    tables[wider] = tables[wider].join(noise).assign(constant=7.0)
    assert matches(fit(**tables)) == TRUE_MATCH


def test_a_duplicate_column_costs_no_accuracy():
    twice = fit(SOURCE.assign(again=SOURCE["s0"]), TARGET.assign(again=TARGET["t0"]))
    assert np.mean(twice.transduction_ == TRUTH) > 0.93


def test_a_known_match_is_kept_and_a_misspelt_one_refused():
    assert matches(fit(known={"s0": "t1"}))["s0"] == "t1"
    with pytest.raises(dtl.InputError, match="t10"):
        fit(known={"s0": "t10"})


def test_more_features_than_there_are_means_all_and_too_few_is_refused():
    assert matches(fit(features=500)) == TRUE_MATCH
    with pytest.raises(dtl.InputError, match="4"):
        fit(target=TARGET[["t0", "t1", "t2"]])


def test_precomputed_kernels_decide_the_match():
    kernels = SOURCE.corr(method="spearman"), TARGET.corr(method="spearman")
    assert matches(fit(kernel=tuple(K.to_numpy() for K in kernels))) == TRUE_MATCH
    with pytest.raises(dtl.InputError, match="10 features"):
        fit(kernel=(np.eye(9), np.eye(10)))


def test_any_classifier_learns_from_the_translated_and_the_labelled_rows():
    y = np.where(np.arange(len(TRUTH)) < 40, TRUTH, None)
    custom = fit(y=y, classifier=DecisionTreeClassifier(random_state=0))
    assert custom.classifier_.tree_.n_node_samples[0] == len(LABELS) + 40
    at_home = DecisionTreeClassifier(random_state=0).fit(FIRST, LABELS).score(SECOND, TRUTH)
    assert custom.score(TARGET[40:], TRUTH[40:]) > at_home - 0.05


def test_documents_transfer_into_unknown_words():
    task = data.documents(rows=900, pairs=0)
    model = task.fit(dtl.StructuralAnalogy)
    assert task.accuracy(model) > 0.9
    assert model.translate(task.source[:3]).shape == (3, len(model.target_features_))
