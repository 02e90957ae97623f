"""A frame is read as its file is, but its labels keep their type."""

from decimal import Decimal
from types import SimpleNamespace

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

from dtl.errors import InputError
from dtl.estimators.supervision import class_positions, find_classes, known_labels, source_classes
from dtl.inputs.memory import held_table
from dtl.settings.tables import TableSettings
from dtl.spaces.rows import Schema

FRAME = pd.DataFrame({"x": [1.5, None, 3], "n": [4, 5, 6], "city": [" Köln", None, "Bonn"]})


class SpeaksArrow:
    """All that a frame or a series of another library need offer."""

    def __init__(self, content):
        self.content = content

    def __arrow_c_stream__(self, requested_schema=None):
        return self.content.__arrow_c_stream__(requested_schema)


@pytest.mark.parametrize(
    "form",
    [
        pd.DataFrame,
        pa.Table.from_pandas,
        pa.RecordBatch.from_pandas,
        lambda frame: SpeaksArrow(pa.Table.from_pandas(frame)),
        lambda frame: dd.from_pandas(frame, npartitions=2),
    ],
)
def test_any_frame_is_read_by_name(form):
    schema = held_table(form(FRAME), "X").schema
    assert schema == Schema(("x", "n"), ("city",))
    found = held_table(form(FRAME[["city", "n", "x"]]), "X", schema)
    assert_array_equal(found.columns["numbers"], [[1.5, 4], [np.nan, 5], [3, 6]])
    assert found.columns["categories"].tolist() == [["Köln"], [""], ["Bonn"]]


def test_any_series_of_texts_is_text():
    for texts in (pa.array(["a b", None]), SpeaksArrow(pa.chunked_array([["a b", None]]))):
        assert held_table(texts, "X").columns["text"].tolist() == ["a b", ""]


def test_a_frame_gives_a_model_what_its_file_does(read, tmp_path):
    frame = pd.DataFrame(
        {
            "code": [1, 2, None],
            "flag": [True, None, False],
            "dose": ["1.5", "NA", "2"],
            "price": [Decimal("0.10"), None, Decimal(3)],
            "V": [[1, 2], None, [3, 4]],
        }
    )
    frame.to_parquet(tmp_path / "t.parquet")
    schema = Schema(("v[0]", "v[1]", "dose", "price"), ("code", "flag"))
    stored, held = read(tmp_path / "t.parquet", expected=schema), held_table(frame, "X", schema)
    assert stored.categories == [["1", "True"], ["2", ""], ["", "False"]]
    assert held.columns["categories"].tolist() == stored.categories
    assert_array_equal(held.columns["numbers"], stored.numbers)


def test_a_frame_has_the_features_of_its_file():
    columns = {
        "id": range(60),
        "label": ["a", "b"] * 30,
        "patient": [f"name {i}" for i in range(60)],
        "day": pd.date_range("2024-01-01", periods=60),
        "spelt day": pd.date_range("2024-01-01", periods=60).strftime("%d.%m.%Y"),
        "amount": ["1.5", "2"] * 30,
        "digits": ["1", "2"] * 30,
        "codes": pd.Categorical([1, 2] * 30),
        "range": pd.cut(np.arange(60), 2, right=False),
        "mixed": ["a", 1.0, {"a": 1}] * 20,
        "text": pd.Series(["cut \ud83d"] * 60, dtype=object),
    }
    found = held_table(pd.DataFrame(columns), "X")
    assert found.schema == Schema(("amount",), ("digits", "codes", "range", "mixed"), "text")
    assert found.columns["categories"][:3, -1].tolist() == ["a", "1", "{'a': 1}"]
    label, dates, names = found.notes
    assert "left out 'label'" in label and "'day', 'spelt day', as dates" in dates
    assert "'patient', as nearly every value differs" in names


def test_the_settings_choose_a_frames_columns():
    settings = TableSettings(ignore="x", categorical="n")
    assert held_table(FRAME, "X", settings=settings).schema == Schema((), ("n", "city"))


def test_a_lazy_frame_is_collected():
    lazy = SimpleNamespace(collect_schema=dict, collect=lambda: SpeaksArrow(pa.table(FRAME)))
    assert held_table(lazy, "X").schema == Schema(("x", "n"), ("city",))


def test_embeddings_are_numbers():
    X = np.arange(6, dtype=np.float32).reshape(3, 2)
    frame = pd.DataFrame({"v": list(X)})
    assert held_table(frame, "X").schema == Schema(("v[0]", "v[1]"))
    for given, by_name in ((frame, True), (frame, False), (frame["v"], True)):
        assert_array_equal(held_table(given, "X", None, by_name).columns["numbers"], X, strict=True)
    with pytest.raises(InputError, match="position 1, column 'v': the list holds 1 numbers"):
        held_table(pd.DataFrame({"v": [[1, 2], [3]]}), "X")


def test_a_sparse_frame_stays_sparse():
    frame = pd.DataFrame(np.eye(3)).astype(pd.SparseDtype(float, 0))
    assert sp.issparse(held_table(frame, "X").columns["numbers"])


def test_an_empty_chunk_is_skipped():
    X = da.from_array(np.arange(12.0).reshape(6, 2), chunks=(2, 1))
    kept = X[(X[:, 0] < 3) | (X[:, 0] > 9)]
    assert_array_equal(held_table(kept, "X").computed().columns["numbers"], kept.compute())
    with pytest.raises(InputError, match="is empty"):
        held_table(X[X[:, 0] < 0], "X")


def coded(source, target, unlabeled=None):
    classes = source_classes(known_labels(source, len(source), unlabeled, "source")[0])
    labels, known = known_labels(target, len(target), unlabeled, "target")
    return classes.tolist(), class_positions(labels, known, classes).tolist()


def test_labels_that_are_one_class_in_a_file_are_one_here():
    assert coded(["1", "1.0", "1", "b "], ["1.0", " ", "b"]) == (["1", "b "], [0, -1, 1])
    assert coded(["a", "b", "-1"], ["-1.0", "a"], unlabeled=-1) == (["a", "b"], [-1, 0])


def test_labels_keep_their_type_and_its_order():
    classes, codes = coded([10, 2, None], [2.0, np.nan, 10.0])
    assert (repr(classes), codes) == ("[2, 10]", [0, -1, 1])
    assert repr(coded([True, False], [1, None])) == "([False, True], [1, -1])"


def test_text_for_a_numeric_class_is_an_error_that_names_both():
    with pytest.raises(InputError, match="label '0' is text, and the class 0 is not"):
        find_classes(np.array(["0"], object), np.array([0, 1]))
    with pytest.raises(InputError, match=r"label 1 is not text, and the class '1' is\."):
        find_classes(np.array([1]), np.array(["0", "1"], object))
    assert find_classes(np.array([1, 7]), np.array([0, 1])).tolist() == [1, -1]
