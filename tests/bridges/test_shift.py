"""Linked columns that have moved, counts, and a target with few of the classes."""

from string import ascii_lowercase

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA

import dtl
from dtl.bridges.shared.columns import by_columns
from dtl.numerics.two_samples import overlap
from tests import data
from tests.bridges.cases import NAMES, OURS, accuracy, only_first_round, patients, related, texts


@pytest.fixture(autouse=True)
def no_slow_bridge(monkeypatch):
    only_first_round(monkeypatch)


def fitted(target, source=None, y=None, **parameters):
    source = dtl.Domain(*source or patients(0))
    return dtl.TransferClassifier(**parameters).fit(target, y, source=source)


def test_a_target_of_one_class_is_not_rescaled_into_two():
    draws = (patients(seed, sick=0) for seed in range(1, 7))
    assert min(accuracy(fitted(target), truth) for target, truth in draws) > 0.97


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


def columns_test(S, y, T):
    task = data.Task(S, y, T, y[: len(T)], pairs=0)
    return by_columns(*task.problem().crossings)[0].test


@pytest.mark.parametrize("axis", [1, 2])
def test_the_halves_of_a_picture_are_not_linked_by_their_pixels_numbers(axis):
    images, digits = load_digits(return_X_y=True)
    first, second = (h.reshape(-1, 32) for h in np.split(images.reshape(-1, 8, 8), 2, axis=axis))
    assert columns_test(first[:900], digits[:900], second[900:]).refuted


@pytest.mark.parametrize("joint", [True, False])
def test_principal_components_are_linked_only_if_they_were_found_together(joint):
    rng = np.random.default_rng(0)
    centres, kinds = rng.normal(0, 0.7, (7, 120)), rng.integers(7, size=800)
    X = rng.normal(centres[kinds]) + np.repeat(rng.normal(0, 0.3, (2, 120)), 400, axis=0)
    parts = [
        PCA(15, random_state=0).fit_transform(each) for each in ([X] if joint else np.split(X, 2))
    ]
    S, T = np.split(np.vstack(parts), 2)
    assert columns_test(S, kinds[:400], T).passed == joint


def test_unrelated_series_seldom_overlap():
    def series(rng):
        steps = rng.normal(size=(200, 32))
        return steps[:, 2:] + steps[:, 1:-1] + steps[:, :-2]

    p_values = [overlap(series(r), series(r)).p_value for r in np.random.default_rng(0).spawn(300)]
    assert np.mean(np.array(p_values) <= 0.01) <= 0.02


def stones(seed, n_rows=600):
    """Return three measures of a size and one other column, a price, and that size."""
    rng = np.random.default_rng(seed)
    sizes = rng.uniform(1, 5, n_rows)
    X = np.c_[rng.normal(sizes[:, None] * [1, 2, 3], 0.2), rng.normal(size=n_rows)]
    prices = rng.normal(10 * sizes + 2 * np.abs(X[:, 3]), 0.5)
    return pd.DataFrame(X, columns=["length", "width", "depth", "tint"]), prices, sizes


def regressed(target, source, y=None, **settings):
    return dtl.TransferRegressor(settings=settings).fit(target, y, source=dtl.Domain(*source))


def test_a_number_follows_its_trend_past_the_source():
    table, prices, sizes = stones(0)
    small, large = sizes < 3, sizes > 3.5
    model = regressed(table[large], (table[small], prices[small]))
    assert model.transduction_.mean() == pytest.approx(prices[large].mean(), abs=3)


def test_a_column_in_another_unit_is_rescaled_alone():
    (table, prices, _), (target, truth, sizes) = stones(0), stones(1)
    large = sizes > 2.5
    model = regressed(target[large].eval("depth = depth * 25.4"), (table, prices))
    assert model.transduction_.mean() == pytest.approx(truth[large].mean(), abs=3)


def offset_stones():
    """Return a source, and a target like it whose instrument adds 3 to the size."""
    (table, prices, _), (target, truth, _) = stones(0, 300), stones(1, 300)
    return (table, prices), target + np.array([3, 6, 9, 0]), truth


@pytest.mark.parametrize(("shift", "rise"), [("instrument", 0), ("population", 30)])
def test_shift_says_whether_a_difference_is_real(shift, rise):
    source, target, truth = offset_stones()
    model = regressed(target, source, shift=shift)
    assert model.transduction_.mean() - truth.mean() == pytest.approx(rise, abs=10)
    assert model.evidence_["shift_overruled"] is None


@pytest.mark.parametrize(
    ("shift", "overruled"), [("population", "population"), ("instrument", None)]
)
def test_labels_overrule_a_wrong_shift_and_it_is_named(shift, overruled):
    target, truth = patients(1)
    target[NAMES] += 2 * target[NAMES].std() * np.resize([1, -1, -1], len(NAMES))
    y = np.where(np.arange(300) < 30, truth, None)
    model = fitted(target, y=y, settings={"shift": shift})
    assert accuracy(model, truth) > 0.85 and model.evidence_["shift_overruled"] == overruled


@pytest.mark.parametrize("unit", [1, 1000])
def test_skewed_concentrations_are_compared_by_their_logarithms(unit, tmp_path):
    def samples(seed):
        rng = np.random.default_rng(seed)
        ill = rng.integers(2, size=150)
        logs = rng.normal(0.6 * ill[:, None] * np.resize([1, -1], 26), 1)
        return pd.DataFrame(np.exp(2.5 * logs), columns=[f"{c}ase" for c in ascii_lowercase]), ill

    target, truth = samples(1)
    target.iloc[:, :8] *= unit
    model = fitted(target, samples(0))
    assert accuracy(model, truth) > 0.85  # the best possible is 0.94
    model.save(tmp_path / "model")
    assert np.array_equal(dtl.load_model(tmp_path / "model").predict(target), model.predict(target))


def test_the_range_allows_for_columns_that_all_run_the_other_way():
    rng = np.random.default_rng(0)
    causes = rng.normal(size=(500, 3))
    table = pd.DataFrame(rng.normal(causes @ rng.normal(size=(3, 8)), 0.1), columns=NAMES)
    source, truth = dtl.Domain(table[:250], causes[:250, 0]), causes[250:, 0]
    target = 500 - 20 * table[250:]

    blind = dtl.TransferRegressor().fit(target, source=source)
    error = np.sqrt(np.mean((blind.transduction_ - truth) ** 2))
    assert blind.verdict_ == "unchecked" and error <= blind.evidence_["estimated_error"]["high"]
