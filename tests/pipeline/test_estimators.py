import pickle
import warnings
from contextlib import ExitStack
from functools import partial
from importlib.metadata import version

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from dask_ml.wrappers import ParallelPostFit
from distributed import Client
from sklearn.base import clone
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.model_selection import cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_info, threadpool_limits

import dtl
from dtl.execution.tasks import one_blas_thread
from tests import data
from tests.cluster.machines import LOOPBACK

TASK = data.blobs()


@pytest.fixture(scope="module")
def model():
    return TASK.fit()


class OwnSource:
    """scikit-learn's checks cannot pass a source, so each row is paired with itself."""

    def fit(self, X, y):
        rows = X.shape[0] if hasattr(X, "shape") else len(np.asarray(X))
        return super().fit(X, y, source=dtl.Domain(X, y), paired_with=range(rows))


class Induction(OwnSource, dtl.KernelInduction):
    pass


class Classifier(OwnSource, dtl.TransferClassifier):
    pass


class Regressor(OwnSource, dtl.TransferRegressor):
    pass


class Analogy(OwnSource, dtl.StructuralAnalogy):
    pass


SMALL = {"settings": {"rank": 8}}


@parametrize_with_checks([Induction(rank=8), Classifier(**SMALL), Regressor(**SMALL), Analogy()])
def test_scikit_learns_checks(estimator, check):
    try:
        check(estimator)
    except (dtl.InputError, AssertionError) as error:
        if isinstance(estimator, Analogy) and "at least 4 features" in f"{error} {error.__cause__}":
            pytest.skip("the check's table has too few columns for an analogy")
        raise


def test_cross_val_predict_gives_the_right_probabilities_or_refuses():
    numbers = {"a": 1, "b": 2, "c": 3}
    source = dtl.Domain(TASK.source, pd.Series(TASK.labels).map(numbers).astype("Int64"))
    y, given = pd.Series(TASK.truth).map(numbers).to_numpy(), TASK.given | {"source": source}
    predict = partial(cross_val_predict, cv=2, params=given, method="predict_proba")
    order = np.random.default_rng(0).permutation(240)
    given["paired_with"] = given["paired_with"][order]
    chances = predict(dtl.KernelInduction(), TASK.target[order], y[order])
    assert np.mean(chances.argmax(axis=1) + 1 == y[order]) > 0.9
    with pytest.raises(dtl.InputError, match="numbers the values of y anew"):
        predict(dtl.KernelInduction(unlabeled=-1), TASK.target[order], np.where(y == 3, -1, y))


def test_overlapping_fits_give_blas_its_threads_back():
    with threadpool_limits(2, "blas"), ExitStack() as second:
        before = threadpool_info()
        with one_blas_thread:
            second.enter_context(one_blas_thread)
        assert {
            each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"
        } == {1}
        second.close()
        assert threadpool_info() == before


def test_a_text_that_is_cut_within_an_emoji_is_read_with_pandas_own_strings():
    task = data.documents(rows=90, pairs=30)
    with pd.option_context("future.infer_string", True):
        model = task.fit(dtl.KernelInduction)
        assert model.predict([task.target[0] + " \ud83d"]) == model.predict([task.target[0]])


def test_the_version_is_the_distributions():
    assert dtl.__version__ == version("dask-transfer-learning")


def test_a_clone_and_a_pickle_give_the_same_probabilities(model):
    expected = model.predict_proba(TASK.target)
    for copy in (pickle.loads(pickle.dumps(model)), clone(model).fit(TASK.target, **TASK.given)):
        np.testing.assert_array_equal(copy.predict_proba(TASK.target), expected)


def test_in_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), dtl.TransferClassifier())
    given = {f"transferclassifier__{name}": value for name, value in TASK.given.items()}
    assert pipeline.fit(TASK.target, **given).score(TASK.target, TASK.truth) > 0.9


@pytest.mark.parametrize("step", [PCA(10), TruncatedSVD(6), StandardScaler()], ids=repr)
def test_a_pipeline_that_transforms_the_target_alone_is_warned_of(step):
    source = data.blobs(rows=120, pairs=0)
    pipeline = make_pipeline(step, data.Posing())
    with (
        pytest.warns(UserWarning, match="A Pipeline transforms X alone"),
        pytest.raises(data.Posed),
    ):
        pipeline.fit(TASK.target, posing__source=dtl.Domain(source.target, source.truth))
    with warnings.catch_warnings(action="error"):
        both = TASK.target, source.target
        for X, rows in (both, map(clone(step).fit_transform, both)):
            with pytest.raises(data.Posed):
                data.Posing().fit(X, source=dtl.Domain(rows, source.truth))


def test_cross_validation_slices_the_pairs_and_not_the_source():
    y = np.where(np.arange(240) % 8, None, TASK.truth)
    folds = [(np.flatnonzero(np.arange(240) % 3 != i), np.arange(i, 240, 3)) for i in range(2)]
    scores = cross_val_score(dtl.KernelInduction(), TASK.target, y, cv=folds, params=TASK.given)
    assert scores.min() >= 0.8


@pytest.mark.parametrize("form", [pd.DataFrame, lambda X: da.from_array(X, chunks=(70, 4))])
def test_frames_and_dask_arrays_give_the_arrays_result(model, form):
    given = TASK.given | {"source": dtl.Domain(form(TASK.source), pd.Series(TASK.labels))}
    other = dtl.TransferClassifier().fit(form(TASK.target), **given)
    np.testing.assert_allclose(other.label_distributions_, model.label_distributions_, atol=1e-4)
    np.testing.assert_array_equal(other.predict(form(TASK.target)), model.predict(TASK.target))


def test_a_rows_score_depends_neither_on_its_batch_nor_on_its_storage(model):
    together = model.predict_proba(TASK.target)
    alone = np.vstack([model.predict_proba(row[None]) for row in TASK.target[:20]])
    np.testing.assert_allclose(alone, together[:20], atol=1e-9)
    np.testing.assert_allclose(model.predict_proba(sp.csr_array(TASK.target)), together, atol=1e-9)
    many = model.predict_proba(np.tile(TASK.target, (80, 1)))
    np.testing.assert_allclose(many[-240:], together, atol=1e-9)


def test_a_lazy_result_keeps_the_chunks_of_its_rows_however_long(model):
    rows = da.from_array(np.tile(TASK.target, (80, 1)), chunks=((19_000, 200), 4))
    lazy = model.predict_proba(rows)
    assert lazy.chunks == ((19_000, 200), (len(model.classes_),))
    expected = np.tile(model.predict_proba(TASK.target), (80, 1))
    np.testing.assert_allclose(lazy.compute(), expected, atol=1e-9)


def test_a_user_can_wrap_the_estimator_in_dask_ml(model):
    wrapped, rows = ParallelPostFit(model), da.from_array(TASK.target, chunks=(70, 4))
    np.testing.assert_array_equal(wrapped.predict(rows).compute(), model.predict(TASK.target))
    expected = model.predict_proba(TASK.target)
    np.testing.assert_allclose(wrapped.predict_proba(rows).compute(), expected, atol=1e-9)


def test_a_users_wrapper_scores_a_long_chunk_in_a_clusters_only_thread(model):
    """The chunk's task hands out tasks of its own, and must not wait in their way."""
    rows = da.from_array(np.tile(TASK.target, (80, 1)), chunks=((19_000, 200), 4))
    expected = np.tile(model.predict_proba(TASK.target), (80, 1))
    with Client(n_workers=1, threads_per_worker=1, processes=False, **LOOPBACK) as client:
        found = client.compute(ParallelPostFit(model).predict_proba(rows)).result(timeout=120)
    np.testing.assert_allclose(found, expected, atol=1e-9)


def test_columns_are_taken_by_name():
    frame = pd.DataFrame(TASK.target).add_prefix("c").assign(kind=TASK.truth == "a", shade="red")
    model = dtl.TransferClassifier().fit(frame, **TASK.given)
    shuffled = frame[frame.columns[::-1]].assign(extra=1)
    np.testing.assert_array_equal(model.predict_proba(shuffled), model.predict_proba(frame))
    with pytest.raises(dtl.InputError, match=r"lacks columns.*kind"):
        model.predict(frame.drop(columns="kind"))
    with pytest.warns(UserWarning, match="lack 'c3', which count for little"):
        filled = model.predict_proba(frame.drop(columns="c3"))
    with pytest.warns(UserWarning, match="empty far more often: 'c3'"):
        np.testing.assert_array_equal(filled, model.predict_proba(frame.assign(c3=np.nan)))


def test_source_shaped_rows_are_refused(model):
    with pytest.raises(dtl.InputError, match="target's rows, not the source's"):
        model.predict(TASK.source)


def test_minus_one_is_a_class_unless_it_is_declared_unknown():
    signed = pd.Series(TASK.labels).map({"a": -1, "b": 0, "c": 1})
    given = TASK.given | {"source": dtl.Domain(TASK.source, signed)}
    assert dtl.KernelInduction().fit(TASK.target, **given).classes_.tolist() == [-1, 0, 1]
    model = dtl.KernelInduction(unlabeled=-1).fit(TASK.target, np.full(240, -1), **given)
    assert model.classes_.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"paired_with": [0, 1]}, "one entry for each"),
        ({"paired_with": [-1] * 240}, r"paired_with\[0\] is -1"),
        ({"paired_with": None}, "needs pairs"),
        ({"source": (TASK.source, TASK.labels)}, "dtl.Domain"),
        ({"source": dtl.Domain(TASK.source, ["a"] * 240)}, "only one class"),
        ({"y": ["z"] * 240}, "classes that the source lacks"),
    ],
)
def test_refusals_name_the_cause(change, message):
    with pytest.raises(dtl.InputError, match=message):
        dtl.KernelInduction().fit(TASK.target, **TASK.given | change)


def test_a_source_with_too_few_labels_is_named():
    few = dtl.Domain(TASK.source, ["a", "b", "a"] + [None] * 237, name="pilot")
    with pytest.raises(dtl.InputError, match="4 labelled rows or more, and 'pilot' has 3"):
        dtl.TransferClassifier().fit(TASK.target, source=[TASK.given["source"], few])


def test_a_misspelt_setting_names_the_nearest():
    with pytest.raises(dtl.InputError, match=r"Did you mean 'target\.neighbors'"):
        TASK.fit(settings={"target.neighbours": 5})
