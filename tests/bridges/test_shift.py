"""Linked columns that have moved, counts, and a target with few of the classes."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits

import dtl
from dtl.bridges.shared.columns import by_columns
from tests import data
from tests.bridges.cases import NAMES, OURS, accuracy, only_first_round, patients, related, texts


@pytest.fixture(autouse=True)
def no_slow_bridge(monkeypatch):
    only_first_round(monkeypatch)


def fitted(target, source=None, y=None, **parameters):
    source = dtl.Domain(*source or patients(0))
    return dtl.TransferClassifier(**parameters).fit(target, y, source=source)


def test_a_target_of_one_class_is_not_rescaled_into_two():
    target, truth = patients(1, sick=0)
    assert accuracy(fitted(target), truth) > 0.97


def test_a_true_fall_in_a_number_is_not_erased():
    rng = np.random.default_rng(0)
    amounts, others = rng.uniform(0, 10, 900), rng.normal(size=(900, 2))
    X = rng.normal(np.c_[amounts, others] @ rng.normal(size=(3, 8)), 0.2)
    table, low = pd.DataFrame(X, columns=NAMES), (np.arange(900) >= 300) & (amounts < 4)
    model = dtl.TransferRegressor().fit(table[low], source=dtl.Domain(table[:300], amounts[:300]))
    assert model.transduction_.mean() == pytest.approx(amounts[low].mean(), abs=0.3)


def cells(seed):
    rates = np.random.default_rng(7).lognormal(0, 1.2, 60) * np.random.default_rng(8).lognormal(
        0, 0.5, (4, 60)
    )
    rng = np.random.default_rng(seed)
    kinds, depths = rng.integers(4, size=300), rng.lognormal(0, 0.7, (300, 1))
    return pd.DataFrame(rng.poisson(depths * rates[kinds])).rename(
        columns=lambda i: f"ENSG{977 * i + 3:011d}"
    ), kinds


@pytest.mark.parametrize("logged", ["source", "target"])
def test_counts_meet_their_logarithms(logged):
    tables = dict(zip(["source", "target"], [cells(0), cells(1)], strict=True))
    counts, kinds = tables[logged]
    tables[logged] = np.log1p(1e4 * counts.div(counts.sum(axis=1), axis=0)), kinds
    model = fitted(tables["target"][0], tables["source"])
    assert model.verdict_ == "unchecked" and accuracy(model, tables["target"][1]) > 0.9


def test_labels_of_one_class_do_no_harm():
    target, truth = patients(1)
    y = np.where((truth == 1) & (np.arange(300) < 80), 1, None)
    assert accuracy(fitted(target, y=y), truth) > accuracy(fitted(target), truth) - 0.03


def test_texts_of_one_topic_are_not_spread_over_the_others():
    target, truth = texts(1, related(0.8), shares=(1, 0, 0))
    assert accuracy(fitted(target, texts(0, OURS)), truth) > 0.9


def test_classes_says_which_occur():
    target, truth = texts(1, related(0.4), shares=(0.5, 0.5, 0))
    model = fitted(target, texts(0, OURS), classes=[0, 1])
    assert not model.label_distributions_[:, 2].any() and accuracy(model, truth) > 0.9
    with pytest.raises(dtl.InputError, match="names '7', which no source has"):
        fitted(target, texts(0, OURS), classes=[0, 7])


def test_columns_beside_a_text_are_linked_too():
    def notes(seed):
        table, y = patients(seed)
        return table.assign(text=texts(seed + 5, OURS, rows=300)[0]), y

    target, truth = notes(1)
    model = fitted(target, notes(0), settings={"columns": NAMES})
    assert accuracy(model, truth) > 0.85


def test_the_halves_of_a_picture_are_not_linked_by_their_pixels_numbers():
    images, digits = load_digits(return_X_y=True)
    left, right = (half.reshape(-1, 32) for half in np.split(images.reshape(-1, 8, 8), 2, axis=2))
    task = data.Task(left[:900], digits[:900], right[900:], digits[900:], pairs=0)
    assert not any(link.test.passed for link in by_columns(*task.problem().crossings))
