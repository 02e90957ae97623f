"""Boosted trees against the library that grows them, and learning from every row."""

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor

from dtl import domain
from dtl.grouping import grouped_evidence
from dtl.learners import catalogue, fitting
from dtl.learners.maths.predictors import Predictor
from dtl.learners.maths.scorer import summed
from dtl.learners.maths.self_training import Structure
from dtl.learners.maths.trees import as_arrays
from dtl.numerics.kernels import skill
from dtl.settings.sizes import Sizes
from tests import data


def test_trees_as_arrays_predict_as_the_library_does():
    rng = np.random.default_rng(0)
    X, new = rng.normal(size=(2, 400, 5)).round(1).astype(np.float32)
    Y = np.c_[X[:, 0] * X[:, 1], np.abs(X[:, 2])]
    models = [HistGradientBoostingRegressor(max_iter=15).fit(X, y) for y in Y.T]
    trees, bias = as_arrays(models, np.eye(2))
    expected = np.transpose([each.predict(new) for each in models])
    np.testing.assert_allclose(trees(new) + bias, expected, atol=1e-9)
    np.testing.assert_array_equal(Predictor.of_record(trees.record())(new), trees(new))


@pytest.mark.parametrize(
    "learner", [catalogue.LINEAR, catalogue.KERNEL, catalogue.TREES], ids=lambda each: each.name
)
@pytest.mark.parametrize("most_values", [10**7, 15_000], ids=["one fit", "shards"])
def test_all_the_rows_teach_more_than_the_sample(learner, most_values, monkeypatch):
    for module in (domain, fitting):
        monkeypatch.setattr(module, "MOST_VALUES", most_values)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 20))
    y = (X[:, :10].sum(axis=1) + 3 * rng.normal(size=4000) > 0).astype(int)
    sizes = Sizes(exact=150, checked=60, fitted=300, landmarks=100)
    source = data.Task(X, y, X, y, 0).problem(sizes=sizes).crossings[0].source
    taught, new = source.labels.where(np.arange(3000)), source.labels.where(np.arange(3000, 4000))
    (first,) = fitting.fit_each(source, grouped_evidence(source, taught), [source.space], [learner])
    grown = fitting.on_all_rows(source, taught, first)
    before, after = (
        skill(summed(each.scorers(), source.encoded(new.rows)), new.targets)
        for each in (first, grown)
    )
    assert len(grown.fits) == (4 if most_values < 10**7 else 1) and after > before + 0.02


def test_neighbours_tell_most_where_each_cluster_has_a_class_of_its_own():
    clusters = np.repeat(np.arange(3), 30)
    alike = (clusters[:, None] == clusters) - np.eye(90)
    structure = Structure(alike / 29, alike / 29, np.ones(len(alike)))
    own, swallowed, split = clusters, clusters.clip(0, 1), np.r_[np.arange(30) % 2, clusters[30:]]
    found = [structure.information(np.eye(3)[each]) for each in (own, swallowed, split)]
    assert found[0] == pytest.approx(np.log(3)) and max(found[1:]) < 0.9 * found[0]


@pytest.mark.parametrize("noise, n_fits", [(0.1, 2), (10, 8)])
def test_shards_are_left_out_only_where_they_would_add_nothing(noise, n_fits, monkeypatch):
    for module in (domain, fitting):
        monkeypatch.setattr(module, "MOST_VALUES", 2500)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 5))
    y = (X.sum(axis=1) + noise * rng.normal(size=4000) > 0).astype(int)
    sizes = Sizes(exact=150, checked=60, fitted=300)
    source = data.Task(X, y, X, y, 0).problem(sizes=sizes).crossings[0].source
    evidence = grouped_evidence(source, source.labels)
    (first,) = fitting.fit_each(source, evidence, [source.space], [catalogue.LINEAR])
    grown = fitting.on_all_rows(source, source.labels, first)
    assert len(grown.fits) == n_fits
    assert skill(summed(grown.scorers(), source.encoded(np.arange(4000)))[:, 1], X.sum(1)) > 0.95
