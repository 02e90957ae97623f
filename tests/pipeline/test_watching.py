"""Faults that leave every mean alone, and rows that come one at a time."""

import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import dtl
from dtl.model.pattern import Pattern

pytestmark = pytest.mark.filterwarnings("ignore::dtl.errors.InputWarning")
NAMES = ["length", "width", "height", "weight", "heat", "damp"]


def stones(seed, n_rows=200):
    """Return standardised rows in which the first four columns go together, and the last two."""
    rng = np.random.default_rng(seed)
    causes = rng.normal(size=(n_rows, 2))
    X = 0.95 * causes[:, [0, 0, 0, 0, 1, 1]] + 0.3 * rng.normal(size=(n_rows, 6))
    return pd.DataFrame(X, columns=NAMES), causes.sum(axis=1) > 0


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    model = dtl.TransferClassifier().fit(stones(0, 800)[0], source=dtl.Domain(*stones(1, 400)))
    model.save(path := tmp_path_factory.mktemp("stones") / "model.zarr")
    return path


CHANGES = {
    "stuck": lambda rows: rows.assign(heat=0.0),
    "swapped": lambda rows: rows.assign(heat=rows["width"], width=rows["heat"]),
    "joined badly": lambda rows: rows.assign(heat=np.roll(rows["heat"], 1)),
    "noisy": lambda rows: rows.assign(heat=rows["heat"] + stones(999)[0]["length"] / 1.2),
}


def alarms(model, rows):
    model.predict(rows)
    return " ".join(model.alarms_)


@pytest.mark.parametrize("change", CHANGES)
def test_a_fault_raises_the_alarm_and_its_column_is_named(path, change):
    model = dtl.load_model(path)
    found = [alarms(model, CHANGES[change](stones(seed)[0])) for seed in range(2, 22)]
    assert sum("'heat'" in each for each in found) >= 18


def test_like_rows_seldom_raise_it(path):
    model = dtl.load_model(path)
    assert sum(bool(alarms(model, stones(seed)[0])) for seed in range(2, 102)) <= 2


def test_single_rows_from_several_threads_raise_it_and_like_rows_end_it(path):
    model, rows = dtl.load_model(path), CHANGES["swapped"](stones(2)[0])
    with (
        warnings.catch_warnings(record=True, action="always") as caught,
        ThreadPoolExecutor(4) as pool,
    ):
        list(pool.map(model.predict, (rows[i : i + 1] for i in range(200))))
    assert "go together" in model.alarms_[0] and len(caught) == 1
    assert pickle.loads(pickle.dumps(model)).alarms_ == []
    like = stones(3)[0]
    for start in range(0, 200, 5):
        model.predict_frame(like[start : start + 5])
    assert model.alarms_ == [] and model._recent._waiting == []


def test_a_caller_may_fill_one_array_again_and_again(path):
    model, row = dtl.load_model(path), np.zeros((1, 6))
    for values in stones(4)[0].to_numpy():
        row[0] = values
        model.predict(row)
    assert model.alarms_ == []


def test_a_residual_is_that_of_a_regression_on_the_other_columns():
    X = stones(0, 2000)[0].to_numpy()
    pattern, others = Pattern.of(X, X, np.arange(6)), np.c_[X[:, 1:], np.ones(2000)]
    expected = X[:, 0] - others @ np.linalg.lstsq(others, X[:, 0])[0]
    assert np.corrcoef((X - pattern.centre) @ pattern.precision[:, 0], expected)[0, 1] > 0.999
    assert pattern.marks(X).surprises.mean(axis=0) == pytest.approx(0.1, abs=0.005)
