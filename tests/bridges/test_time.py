"""Rows that were seen one after another."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import dtl
from dtl.grouping import grouped_evidence
from dtl.inputs.columns.cells import CellError
from dtl.inputs.columns.times import as_times
from dtl.numerics.times import Times
from tests import data
from tests.bridges.cases import accuracy

NAMES = ["pitch", "roll", "yaw", "pulse", "sweat", "heat"]


def recording(seed, stay=20, n_rows=400):
    """Return noisy windows of three activities, each of which lasts `stay` of them."""
    rng, centres = np.random.default_rng(seed), np.tile(np.eye(3), 2)
    states = np.repeat(rng.integers(3, size=n_rows // stay), stay)
    return pd.DataFrame(rng.normal(centres[states]), columns=NAMES), states


def fitted(seed, times=None, stay=20):
    (S, y), (T, truth) = recording(2 * seed, stay), recording(2 * seed + 1, stay)
    source = dtl.Domain(S, y, times=None if times is None else np.arange(400))
    return accuracy(dtl.TransferClassifier().fit(T, source=source, times=times), truth)


def test_neighbours_in_time_help_and_shuffled_times_cost_nothing():
    shuffled = np.random.default_rng(0).permutation(400)
    none, right, wrong = (
        np.mean([fitted(seed, times) for seed in range(10)])
        for times in (None, np.arange(400), shuffled)
    )
    assert right > none + 0.1 and wrong > none - 0.005


def test_times_cost_nothing_where_labels_do_not_persist():
    gains = [fitted(seed, np.arange(400), stay=1) - fitted(seed, stay=1) for seed in range(10)]
    assert np.mean(gains) > -0.005


def test_a_frame_names_its_times_and_the_model_does_without_them():
    (S, y), (T, truth) = recording(0), recording(1)
    when = pd.date_range("2024-03-31", periods=400, freq="250ms", tz="Europe/Paris")
    order = np.random.default_rng(0).permutation(400)
    target = T.assign(when=when).iloc[order]
    model = dtl.TransferClassifier(settings={"time_column": "when"})
    model.fit(target, source=dtl.Domain(S.assign(when=when), y))
    assert accuracy(model, truth[order]) > 0.85
    assert np.array_equal(model.predict(target), model.predict(target[NAMES]))
    confidence = model.predict_proba(target).max(axis=1).mean()
    assert confidence == pytest.approx(model.score(target, truth[order]), abs=0.1)


def test_only_rows_of_one_series_are_neighbours():
    times = Times(np.array([0, 1, 1, np.nan, 5, 1.0]), np.array([0, 0, 1, 0, 0, 0]))
    pulls, counts = times.pulls(np.c_[[1.0, 2, 4, 8, 16, 32]], width=1)
    assert counts.ravel().tolist() == [2, 2, 0, 0, 0, 2]
    assert pulls.ravel().tolist() == [32, 29, 0, 0, 0, -61]


def test_folds_hold_out_blocks_of_time():
    S, y = recording(0)
    source = data.posed(S, source=dtl.Domain(S, y, times=np.arange(400))).crossings[0].source
    assert np.count_nonzero(np.diff(grouped_evidence(source, source.labels).folds)) < 20


@pytest.mark.parametrize(
    "cells",
    [
        ["1.5", "61,5", ""],
        ["2024-03-31 23:59:30", "2024-04-01T02:00:30+02:00", "NA"],
        ["9:59", "10:00:00", None],
        pd.to_datetime(["2024-01-01 10:00", "2024-01-01 10:01", None]),
    ],
)
def test_times_are_read_as_they_are_written(cells):
    first, second, missing = as_times(pa.array(cells))
    assert second - first == 60 and np.isnan(missing)


def test_a_date_that_could_be_read_two_ways_is_refused():
    with pytest.raises(CellError, match="'03/04/2024' is not a time"):
        as_times(pa.array(["2024-04-03", "03/04/2024"]))


def test_directions_that_change_from_row_to_row_count_for_less():
    rng = np.random.default_rng(0)
    slow, quick = np.repeat(rng.normal(size=50), 20), rng.normal(size=1000) / 2
    X, series = np.c_[slow, quick], np.zeros(1000, int)
    lengths = np.linalg.norm(Times(np.arange(1000.0), series).whitening(X), axis=1)
    assert lengths[0] > 1.5 * lengths[1]
    shuffled = Times(rng.permutation(1000).astype(float), series).whitening(X)
    assert np.linalg.norm(shuffled, axis=1) == pytest.approx([1, 1], abs=0.05)
