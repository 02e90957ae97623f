"""What dtl takes from other libraries holds, also where they differ from the usual build."""

import subprocess
import sys

import anndata
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import dtl
from dtl.estimators.custom import OwnLearner
from dtl.inputs.matrices.annotated import write_with_obs
from dtl.inputs.tables import open_table, unshared_names
from dtl.learners import catalogue
from dtl.learners.maths import trees
from dtl.learners.maths.learner import Shape
from dtl.numerics.arrays import one_hot
from dtl.settings.sizes import Sizes
from dtl.settings.tables import TableSettings
from tests import data


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_no_threshold_lies_on_a_value_that_many_rows_share(dtype):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 3)).astype(dtype)
    filled = rng.random(900) < 0.4
    X[filled, 1] = 0.1
    forest, _ = trees._boost(X, filled[:, None].astype(float), seed=0)
    assert (forest.nodes[:, 0] == 1).any()
    for column, values in enumerate(X.astype(np.float32).T):
        assert not np.isin(forest.values[forest.nodes[:, 0] == column], values).any()
    for drift in (-1e-6, 1e-6):
        np.testing.assert_array_equal(forest(X[filled] + [0, drift, 0]), forest(X[filled]))
    grown = trees._grow(X.astype(np.float32), filled - filled.mean(), seed=0)
    np.testing.assert_array_equal(forest(X), trees.as_arrays([grown], np.eye(1))[0](X))


@pytest.mark.parametrize("change", ["renamed", "reordered"])
def test_trees_that_scikit_learn_keeps_otherwise_are_not_tried(monkeypatch, change):
    shape, grow = Shape(500, 4, 2, False, Sizes()), trees._grow
    assert catalogue.TREES.suits(shape)

    def changed(X, y, seed):
        model = grow(X, y, seed)
        answers = model.predict(X)
        model.predict = lambda X: answers
        if change == "renamed":
            del model._predictors
        else:
            nodes = model._predictors[0][0].nodes
            nodes["left"], nodes["right"] = nodes["right"].copy(), nodes["left"].copy()
        return model

    monkeypatch.setattr(trees, "_grow", changed)
    monkeypatch.setattr(trees, "_trees_can_be_read", trees._trees_can_be_read.__wrapped__)
    with pytest.warns(UserWarning, match="none are tried"):
        assert not catalogue.TREES.suits(shape)


FIRST_TREES = """
import sys, numpy as np, threadpoolctl
from dtl.learners.maths import trees
assert "sklearn" not in sys.modules

def watch(frame, event, argument):
    if event == "call" and frame.f_code.co_name == "fit":
        sys.setprofile(None)
        pools = threadpoolctl.ThreadpoolController().select(user_api="openmp").info()
        print(max(pool["num_threads"] for pool in pools))

X = np.random.default_rng(0).random((50, 2))
sys.setprofile(watch)
trees._boost(X, X[:, :1], 0)
"""


def test_the_first_trees_of_a_process_are_grown_on_one_thread(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert subprocess.check_output([sys.executable, "-c", FIRST_TREES], text=True) == "1\n"


class WithoutGaps(LogisticRegression):
    """Like XGBoost, it takes only the classes 0, 1, 2 and so on."""

    def fit(self, X, y):
        if not np.array_equal(np.unique(y), np.arange(len(np.unique(y)))):
            raise ValueError("The classes have a gap.")
        return super().fit(X, y)


def test_a_users_classifier_scores_the_right_classes_where_its_rows_lack_some():
    y = np.tile([0, 2, 3], 20)
    X = np.random.default_rng(0).normal(one_hot(y, 4), 0.1)
    scores = OwnLearner.of(WithoutGaps(), list("abcd"))._fit(X, one_hot(y, 4), seed=0)(X)
    assert (scores.argmax(axis=1) == y).all() and not scores[:, 1].any()


@pytest.mark.parametrize("classes", [["x", "y", "z"], [1, 2, 3]])
def test_class_weights_go_by_the_classes_own_names(classes):
    weighted = LogisticRegression(class_weight={classes[0]: 5, classes[2]: 9})
    learner = OwnLearner.of(make_pipeline(StandardScaler(), weighted), classes)
    X, Y = np.zeros((40, 1)), one_hot(np.tile([1, 2], 20), 3)
    np.testing.assert_allclose(learner._fit(X, Y, seed=0)(X[:1]), [[0, 0.1, 0.9]], atol=1e-3)


def test_a_fit_takes_class_weights_by_name_and_refuses_a_name_that_is_no_class():
    task = data.blobs(rows=120)
    assert task.accuracy(task.fit(learner=WithoutGaps(class_weight={"c": 2}))) > 0.85
    with pytest.raises(dtl.InputError, match="class_weight names 2, which is none of the classes"):
        task.fit(learner=WithoutGaps(class_weight={2: 2}))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("pandas_strings", [False, True])
def test_anndata_with_nullable_strings_and_gaps_is_read_and_copied(tmp_path, pandas_strings):
    obs = pd.DataFrame({"donor": ["p", None]}, pd.Index(["c1", "c2"], "string"), dtype="string")
    var = pd.DataFrame({"symbol": pd.Categorical(["CD4", None, "LYZ"])}, ["g1", "g2", "g3"])
    path = str(tmp_path / "cells.h5ad")
    with anndata.settings.override(allow_write_nullable_strings=True):
        anndata.AnnData(np.ones((2, 3)), obs, var).write_h5ad(path)
    with pd.option_context("future.infer_string", pandas_strings):
        named = open_table(path, TableSettings(var_column="symbol"))
        (note,) = unshared_names(named, open_table(path, TableSettings(ignore="g2")))
        with open(tmp_path / "out.h5ad", "wb") as out:
            write_with_obs(path, out, pa.table({"label": ["t", "b"]}))
    assert named.schema.numbers == ("CD4", "g2", "LYZ") and "target.var_column=symbol" in note
    copy = anndata.read_h5ad(tmp_path / "out.h5ad").obs
    assert copy["label"].to_dict() == {"c1": "t", "c2": "b"}
    assert copy["donor"].isna().tolist() == [False, True]
