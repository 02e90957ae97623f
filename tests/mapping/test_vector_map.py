"""`dtl.VectorMap` finds the map, and says truly how good it is."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import dtl
from dtl.errors import InputError
from tests.mapping.models import Embedded, embedded


@pytest.fixture(scope="module")
def fitted():
    return (task := embedded()), task.fit()


def test_with_no_pairs_the_map_is_found_and_unchecked():
    task = embedded(rows=900, pairs=0)
    assert (found := task.fit()).verdict_ == "unchecked"
    assert task.found(found.transform(task.source)) > 0.75
    assert found.evidence_["neighbours_found"] is None


def test_a_few_pairs_and_the_unpaired_rows_beat_a_regression_on_the_pairs():
    task = embedded(rows=1200, pairs=15)  # so that a topic has far more than 10 rows
    X, Y = (each[:15] - each.mean(axis=0) for each in (task.source, task.target))
    regressed = (task.source - task.source.mean(axis=0)) @ np.linalg.lstsq(X, Y)[0]
    script = task.found(regressed + task.target.mean(axis=0))
    assert task.found(task.fit().transform(task.source)) > script + 0.05


def test_many_pairs_choose_a_regression_where_no_rotation_fits():
    task = embedded(pairs=200)
    task = task._replace(source=task.source * np.geomspace(1, 30, 32, dtype=np.float32))
    assert (found := task.fit()).evidence_["method"] == "regression"
    assert task.found(found.transform(task.source)) > 0.8


def test_the_stated_interval_holds_nine_times_in_ten():
    held = 0
    for seed in range(20):
        found = (task := embedded(seed, rows=250, noise=0.2)).fit()
        stated = found.evidence_["neighbours_found"]
        held += stated["low"] <= task.found(found.transform(task.source)) <= stated["high"]
        assert stated["high"] - stated["low"] < 0.5
    assert held >= 18


@pytest.mark.parametrize("noise", [0.001, 0.15, 0.3])
def test_the_stated_share_is_that_of_rows_which_the_fit_has_not_seen(noise):
    gaps = []
    for seed in range(4):
        source, target, n_pairs, true = embedded(seed, rows=1750, pairs=150, noise=noise)
        found = Embedded(source[:900], target[:900], n_pairs, true[:900]).fit()
        unseen = Embedded(source[900:], target[900:], 0, true[900:])
        stated = found.evidence_["neighbours_found"]["value"]
        gaps.append(stated - unseen.found(found.transform(unseen.source)))
    assert abs(np.mean(gaps)) < 0.05


def test_a_target_of_the_paired_rows_alone_is_measured_among_as_few():
    task = embedded(rows=2000, pairs=100)
    found = task._replace(target=task.target[:100]).fit()
    assert (found.verdict_, found.evidence_["neighbours_found"]["among"]) == ("reliable", 80)
    assert task.found(found.transform(task.source)) > 0.6


@pytest.mark.parametrize("pairs", [0, 30])
def test_unrelated_tables_are_unreliable(pairs):
    for seed in range(5):
        task = embedded(seed, 250, pairs)._replace(target=embedded(seed + 50, 250).target)
        assert task.fit().verdict_ == "unreliable"


def test_shuffled_pairs_are_unreliable():
    for seed in range(5):
        task = embedded(seed, rows=250)
        assert task._replace(target=task.target[::-1]).fit().verdict_ == "unreliable"


def test_a_column_that_the_target_leaves_constant_stays_so():
    task = embedded()
    task.target[:, 5] *= 1e-20
    mapped = task.fit().transform(task.source)
    assert mapped[:, 5].std(dtype=float) < 2 * task.target[:, 5].std(dtype=float)


def test_rows_with_no_vector_neither_teach_nor_get_one():
    task = embedded()
    task.source[[0, 50]], task.source[[1, 51], 3] = 0, np.nan
    mapped = (found := task.fit()).transform(task.source)
    assert (found.verdict_, found.evidence_["pairs"]) == ("reliable", 28)
    assert not mapped[[0, 50]].any()
    assert np.flatnonzero(np.isnan(mapped).any(axis=1)).tolist() == [1, 51]


def test_the_rows_to_embed_next_are_unpaired_and_distinct(fitted):
    rows = fitted[1].next_rows_
    assert len(set(rows)) == len(rows) == 256
    assert rows.min() >= 30


def test_a_saved_map_and_a_lazy_array_give_the_same_rows(fitted, tmp_path):
    task, found = fitted
    found.save(tmp_path / "map.zarr")
    loaded, mapped = dtl.load_model(tmp_path / "map.zarr"), found.transform(task.source)
    assert (loaded.verdict_, loaded.evidence_) == (found.verdict_, found.evidence_)
    np.testing.assert_array_equal(loaded.transform(task.source), mapped)
    lazy = loaded.transform(da.from_array(task.source, chunks=(70, 8)))
    np.testing.assert_allclose(lazy.compute(), mapped, atol=1e-5)


def test_saving_replaces_only_a_map(fitted, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="not a map"):
        fitted[1].save(tmp_path)


def test_frames_are_read_by_name():
    task = embedded()
    X, Y = pd.DataFrame(task.source).add_prefix("a"), pd.DataFrame(task.target).add_prefix("b")
    found = dtl.VectorMap().set_output(transform="pandas")
    mapped = found.fit_transform(X, target=Y, paired_with=task.paired_with)
    assert list(mapped) == list(Y)
    pd.testing.assert_frame_equal(found.transform(X[X.columns[::-1]]), mapped)
    with pytest.raises(NotFittedError):
        clone(found).transform(X)


def test_the_other_models_rows_are_refused(fitted):
    with pytest.raises(InputError, match=r"40 features.*expecting 32"):
        fitted[1].transform(fitted[0].target)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (sparse.csr_array, "dense vectors"),
        (lambda X: X[:50], "needs 200 vectors"),
        (lambda X: X[[0] * 300], "different vectors"),
        (lambda X: pd.DataFrame(X).add_prefix("a").assign(kind=["x", "y"] * 200), "numbers only"),
    ],
)
def test_what_is_no_table_of_vectors_is_refused(change, message):
    task = embedded()
    with pytest.raises(InputError, match=message):
        dtl.VectorMap().fit(change(task.source), target=task.target)
