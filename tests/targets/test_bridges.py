"""Numbers and tags across the bridges that need no pairs in the tables."""

import numpy as np
import pandas as pd
import pytest

import dtl
from dtl.report.wording import account
from tests import data
from tests.bridges.cases import only_first_round
from tests.targets import made

RNG = np.random.default_rng(0)
CAUSES = RNG.normal(size=(400, 3))
COLUMNS = ["age", "weight", "pulse", "sugar", "salt", "iron", "sleep", "steps"]
TABLE = pd.DataFrame(RNG.normal(CAUSES @ RNG.normal(size=(3, 8)), 0.3), columns=COLUMNS)
TEXTS = data.documents(rows=400, pairs=400)
ESTIMATORS = {"number": dtl.TransferRegressor, "tags": dtl.TransferClassifier}
OF_TABLE = {"number": CAUSES[:, 0], "tags": (CAUSES > 0.3).astype(float)}
OF_TEXTS = {
    "number": pd.Series(TEXTS.truth).map({"a": 1.0, "b": 2, "c": 4}).to_numpy(),
    "tags": np.c_[TEXTS.truth != "a", TEXTS.truth == "c"].astype(float),
}


def headline(model):
    return account(model._result.summary).headline


@pytest.mark.parametrize("kind", ESTIMATORS)
@pytest.mark.parametrize("bridge", ["columns", "dictionary", "spellings", "corpus"])
def test_each_bridge_carries_each_task(kind, bridge):
    renamed, texts = TABLE.add_suffix("_new"), TEXTS.source
    source, target, y, given = {
        "columns": (TABLE, TABLE, OF_TABLE, {}),
        "dictionary": (
            TABLE,
            renamed,
            OF_TABLE,
            {"dictionary": [(c, f"{c}_new") for c in COLUMNS]},
        ),
        "spellings": (texts, texts, OF_TEXTS, {}),
        "corpus": (texts, TEXTS.target, OF_TEXTS, {"parallel": (texts[:60], TEXTS.target[:60])}),
    }[bridge]
    taught = dtl.Domain(source[60:200], y[kind][60:200])
    model = ESTIMATORS[kind]().fit(target[200:], source=taught, **given)
    assert model.verdict_ == ("reliable" if bridge == "corpus" else "unchecked")
    assert bridge != "corpus" or f"the {kind} across" in headline(model)
    assert model.score(target[200:], y[kind][200:]) > 0.75


def test_an_offset_that_no_label_explains_is_within_the_estimate_and_ten_labels_mend_it():
    """Here the shared columns' assumption is false: each reads higher for the same thing."""
    y, source = CAUSES[200:, 0], dtl.Domain(TABLE[:200], CAUSES[:200, 0])
    target = TABLE[200:] + 2 * TABLE.apply(lambda column: np.cov(column, CAUSES[:, 0])[0, 1])
    blind = dtl.TransferRegressor().fit(target, source=source)
    estimate = blind.evidence_["estimated_error"]
    assert estimate["low"] <= np.sqrt(np.mean((blind.transduction_ - y) ** 2)) <= estimate["high"]
    assert np.mean((blind.intervals_[:, 0] < y) & (y < blind.intervals_[:, 1])) > 0.85
    told = dtl.TransferRegressor().fit(target, np.r_[y[:10], [np.nan] * 190], source=source)
    assert told.verdict_ != "unreliable"
    assert told.score(target[10:], y[10:]) > 0.8


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_beside_an_unrelated_source_the_targets_labels_are_no_gain(kind):
    task = made.measured(pairs=0) if kind == "number" else made.tagged(rows=200, pairs=0)
    y = np.where(np.arange(200) < 80, task.truth, None)
    source = dtl.Domain(RNG.normal(size=(200, 2)), task.labels)
    model = ESTIMATORS[kind]().fit(task.target, y, source=source)
    assert model.verdict_ == "no_gain"
    assert model.score(task.target[80:], task.truth[80:]) > 0.75


def drifted_spectra(seed):
    """The wanted substance is far the faintest, and the new instrument's peaks have moved."""
    rng, grid = np.random.default_rng([seed, 0]), np.linspace(0, 1, 60)
    amounts, peaks = rng.normal(size=(400, 5)), rng.uniform(size=(5, 1))
    amounts_seen = amounts * [0.03, 1, 1, 1, 1]
    old, new = (
        pd.DataFrame(
            amounts_seen @ np.exp(-(((grid - peaks - drift) / 0.1) ** 2))
            + rng.normal(10, 0.005, (400, 60)),
            columns=[f"at {each} nm" for each in range(60)],
        )
        for drift in (0, 0.03)
    )
    return old[:200], new[200:], amounts[:200, 0], amounts[200:, 0]


def test_a_fit_that_a_drift_swamps_is_drawn_in_and_its_range_allows_for_that(monkeypatch):
    only_first_round(monkeypatch)
    covered = []
    for seed in range(12):
        old, new, known, truth = drifted_spectra(seed)
        model = dtl.TransferRegressor().fit(new, source=dtl.Domain(old, known))
        assert model.predict(new).std() < 3 * known.std()
        assert model.verdict_ in ("unchecked", "unreliable")
        error = np.sqrt(np.mean((model.transduction_ - truth) ** 2))
        estimate = model.evidence_["estimated_error"]
        covered.append(estimate is None or error <= estimate["high"])
    assert np.mean(covered) >= 3 / 4


def test_values_beyond_the_source_s_are_kept_where_the_rows_spread_as_widely():
    middle = np.abs(CAUSES[:, 0]) < 0.6
    source = dtl.Domain(TABLE[middle], CAUSES[middle, 0])
    model = dtl.TransferRegressor().fit(TABLE, source=source)
    assert model.transduction_.std() > 1.5 * CAUSES[middle, 0].std()
