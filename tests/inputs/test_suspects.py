"""Columns that must not teach are left out, and those that only look like them are kept."""

import warnings

import numpy as np
import pandas as pd
import pytest

import dtl
from dtl.errors import InputWarning
from dtl.inputs.columns import suspects
from dtl.spaces.rows import Schema
from tests import data

TASK = data.blobs()
CODES = pd.factorize(TASK.labels)[0]


def used(source, target=TASK.target, labels=TASK.labels, **parameters):
    """Return the columns that each side keeps, and the warnings."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        task = data.Task(source, labels, target, TASK.truth, TASK.pairs)
        problem = task.problem(**parameters)
    domains = problem.crossings[0].source, problem.target
    kept = [set(each.codebook.schema.columns) for each in domains]
    return *kept, " ".join(str(each.message) for each in caught)


def frame(X, **more):
    return pd.DataFrame(X).add_prefix("c").assign(**more)


RISING = np.random.default_rng(0).integers(1, 90_000, 240).cumsum() + 10**7
TIMES = pd.Timestamp("2021-11-05") + pd.to_timedelta(RISING % 9973 * 7001, unit="s")
SECONDS = (TIMES - pd.Timestamp("1970-01-01")).total_seconds().to_numpy()
SUSPECTS = {
    "dates or times": [
        np.where(CODES == 0, 99999999, TIMES.strftime("%Y%m%d").astype(int)),
        TIMES.strftime("%Y%m%d%H%M%S"),
        SECONDS,
        SECONDS * 1000,
    ],
    "a row's or record's number": [RISING, np.random.default_rng(0).permutation(240)],
    "a copy of the label": [np.where(CODES < 0, np.nan, 7 * CODES), TASK.labels],
    "empty in the paired rows": [np.where(CODES < 0, np.nan, TASK.source[:, 0] + 1)],
}


@pytest.mark.parametrize(("why", "column"), [(w, c) for w, own in SUSPECTS.items() for c in own])
def test_a_suspect_is_left_out_unless_it_is_named(why, column):
    source = frame(TASK.source, odd=column)
    kept, _, said = used(source)
    assert kept == set(source) - {"odd"} and f"left out 'odd', as {why}" in said
    assert used(source, settings={"source.columns": "*,odd"})[0] == set(source)


def test_a_record_number_of_one_table_is_none_of_the_others_features():
    target = frame(TASK.target, mrn=RISING[::-1] % 9973, age=TASK.target[:, 0])
    assert used(frame(TASK.source, mrn=RISING, age=1.0), target)[1] == set(target) - {"mrn"}


def test_sorted_measurements_and_strong_features_are_kept():
    source = frame(TASK.source, sorted=np.sort(RISING % 300), is_a=TASK.labels == "a")
    source["fractions"] = np.sort(TASK.source[:, 0])
    assert used(source)[0] == set(source)


@pytest.mark.parametrize("name", ["Order date", "visitDate"])
@pytest.mark.parametrize("cells", [[45299, 45300.5], [20230714, 20230801], [3.2e8, 1.7e9]])
def test_few_or_small_numbers_are_dates_only_in_a_column_that_is_called_so(name, cells):
    rows = {"numbers": np.c_[cells, cells, [3, 40]]}
    assert suspects.dates(rows, Schema((name, "candidate", "days to date"))) == [name]


def test_large_amounts_are_no_dates():
    rng = np.random.default_rng(0)
    centres = np.repeat([4e4, 2e7, 1.5e9, 1.5e12, 2e13], 40)
    rows = {"numbers": (centres * rng.lognormal(0, 0.4, (100, len(centres)))).round()}
    assert suspects.dates(rows, Schema(tuple(map(str, range(len(centres)))))) == []


def test_chance_alone_makes_no_copy_among_many_columns():
    rng = np.random.default_rng(0)
    rows, schema = {"numbers": rng.integers(0, 2, (12, 9000))}, Schema(tuple(map(str, range(9000))))
    assert suspects.label_copies(rows, schema, np.arange(12) % 2) == []


def test_a_copy_of_a_number_may_be_rounded_or_in_another_unit():
    y = np.random.default_rng(0).normal(2000, 300, 80)
    columns = {"rounded": y.round(), "unit": 1.8 * y + 32, "sensor": y + np.sin(y) * 20}
    rows = {"numbers": np.column_stack([*columns.values()])}
    assert suspects.label_copies(rows, Schema(tuple(columns)), y) == ["rounded", "unit"]


def test_a_model_takes_arrays_as_wide_as_those_it_was_fitted_on():
    X = np.c_[np.arange(240), TASK.target]
    with pytest.warns(InputWarning, match="left out 'x0'"):
        model = dtl.KernelInduction().fit(X, **TASK.given)
    expected = TASK.fit(dtl.KernelInduction).predict_proba(TASK.target)
    np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-6)


def test_a_code_for_not_measured_is_named_in_every_column_and_can_be_read():
    gone = np.random.default_rng(0).random(TASK.target.shape) < 0.08
    coded, empty = (np.where(gone, code, TASK.target) for code in (-99, np.nan))
    said = used(TASK.source, coded)[2]
    assert "--set missing=-99" in said and all(f"'x{i}'" in said for i in range(10))
    model = dtl.KernelInduction(settings={"missing": -99}).fit(coded, **TASK.given)
    expected = dtl.KernelInduction().fit(empty, **TASK.given).predict_proba(empty)
    np.testing.assert_array_equal(model.predict_proba(coded), expected)


def test_samples_in_columns_are_asked_about():
    assert "transpose" in used(frame(TASK.source).assign(c0=np.arange(240) / 2 + 1100))[2]


def long_form(table, groups=None):
    words = table.select_dtypes(exclude="number")
    numbers = table.drop(columns=list(words))
    rows = {"numbers": numbers.to_numpy(float), "categories": words.to_numpy(object)}
    rows |= {} if groups is None else {"groups": groups.to_numpy(object)}
    return suspects.long_form(rows, Schema(tuple(numbers), tuple(words)))


def test_a_long_table_gets_a_hint_to_pivot():
    wide = frame(TASK.source[:40, :6], who=[f"p{i}" for i in range(40)], age=RISING[:40] % 60)
    long = wide.melt(["who", "age"], var_name="assay")
    said = used(long)[2]
    assert "a row for each 'who' and 'assay'" in said and "pivot the table" in said
    assert long_form(long.drop(columns=["who", "age"]), long["who"]) == ("group", "assay")
    assert long_form(long.assign(second=long["value"] ** 2)) is None  # visits, with their measures


def test_categories_that_meet_by_chance_make_no_long_table():
    for seed in range(40):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame({k: rng.integers(k, size=150) for k in (3, 12, 50)}).astype(str)
        assert long_form(table.add_prefix("c").assign(x=rng.random(150))) is None
