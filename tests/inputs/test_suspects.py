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
SUSPECTS = {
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
