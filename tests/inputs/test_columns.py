from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from dtl.errors import InputError
from dtl.spaces.rows import Schema

FRAME = pd.DataFrame(
    {
        "id": ["a", "b", "c"],
        "label": ["yes", "no", None],
        "x1": [1.0, None, 3.0],
        "x2": [4, 5, 6],
        "city": ["Köln", None, "Bonn"],
        "member": [True, False, True],
    }
)
WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "parquet": lambda frame, path: frame.to_parquet(path, index=False),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
}


@pytest.fixture(params=WRITERS)
def save(request, tmp_path):
    def save(frame):
        path = tmp_path / f"table.{request.param}"
        WRITERS[request.param](frame, path)
        return path

    return save


def test_numbers_categories_and_missing_cells(read, save):
    found = read(save(FRAME))
    assert found.table.schema == Schema(("x1", "x2", "member"), ("city",))
    assert_array_equal(found.numbers, [[1, 4, 1], [np.nan, 5, 0], [3, 6, 1]])
    assert found.categories == [["Köln"], [""], ["Bonn"]]
    assert found.labels == ["yes", "no", ""]


def test_columns_can_be_chosen_ignored_or_called_categorical(read, save):
    path = save(FRAME)
    assert read(path, columns="X*").table.schema == Schema(("x1", "x2"))
    assert read(path, ignore="x1, City").table.schema == Schema(("x2", "member"))
    assert read(path, columns="x1", categorical="x2").categories == [["4"], ["5"], ["6"]]
    with pytest.raises(InputError, match=r"no column 'citty'.*Did you mean 'city'"):
        read(path, ignore="citty")


def test_the_three_columns_take_other_names(read, save):
    frame = pd.DataFrame({"Doc ID": ["a"], "Topic": ["t"], "Body": ["words"]})
    found = read(save(frame), id_column="doc_id", label_column="topic", text_column="body")
    assert (found.ids, found.labels, found.text) == (["a"], ["t"], ["words"])


def test_columns_beside_a_text_are_features_unless_others_are_named(read, save):
    path = save(FRAME.assign(text=["one", "two", None]))
    found = read(path)
    assert found.table.schema == replace(read(save(FRAME)).table.schema, text="text")
    assert (found.text, found.notes) == (["one", "two", ""], "")
    path = save(FRAME.assign(text=["one", "two", None]))
    assert read(path, columns="x2").table.schema == Schema(("x2",), text="text")
    assert read(path, columns="text").table.schema == Schema(text="text")


def test_beside_a_text_nested_cells_and_other_sentences_are_left_out(read, tmp_path):
    sentences = [f"the soup was cold on day {i}" for i in range(60)]
    frame = pd.DataFrame({"text": sentences, "english": sentences, "meta": [{"a": 1}] * 60})
    frame.to_parquet(path := tmp_path / "table.parquet")
    found = read(path)
    assert found.table.schema == Schema(text="text")
    assert "left out 'english'" in found.notes and "left out 'meta'" in found.notes


def test_times_follow_the_notation_of_the_numbers(read, write):
    path = write('at,x\n999,1\n"1,000",2\n,3\n"1,001",4\n')
    with pytest.raises(InputError, match="may mark decimals or thousands"):
        read(path, time_column="at")
    assert_array_equal(read(path, time_column="at", decimal=".").times, [999, 1000, np.nan, 1001])
    assert read(write("at;x\n0,5;1\n1,125;2\n"), time_column="at").times == [0.5, 1.125]


def test_dates_and_names_are_left_out_with_a_note(read, save):
    days = pd.date_range("2024-01-01", periods=60).astype(str)
    found = read(save(pd.DataFrame({"x": 1.5, "day": days, "who": [f"p{i}" for i in range(60)]})))
    assert found.table.schema == Schema(("x",))
    assert "'day', as dates" in found.notes
    assert "'who', as nearly every value differs" in found.notes


@pytest.mark.parametrize("n_distinct", [25, 60])
@pytest.mark.parametrize("pattern", ["the soup was cold on day {}", "このスープは冷たかった{}"])
def test_a_lone_column_of_sentences_is_the_text(read, write, pattern, n_distinct):
    sentences = [pattern.format(i % n_distinct) for i in range(60)]
    frame = pd.DataFrame({"comment": sentences, "label": "a"})
    found = read(write(frame.to_csv(index=False)))
    assert (found.table.schema, found.text) == (Schema(text="comment"), sentences)
    beside = read(write(frame.assign(x=1.5).to_csv(index=False)))
    assert beside.names == ("x",)
    assert "`text_column`" in beside.notes


def test_a_forms_few_long_answers_are_categories(read, write):
    found = read(write("answer\n" + "I do not agree at all\nI agree with all of it\n" * 30))
    assert (found.table.schema, found.notes) == (Schema((), ("answer",)), "")


def test_a_stray_word_names_its_row_and_column(read, save):
    with pytest.raises(InputError, match=r"row \d \(id 'b'\), column 'x2': 'five' is not a number"):
        read(save(FRAME.assign(x2=["4", "five", "6"])))


@pytest.mark.parametrize(("value", "fault"), [(np.inf, "infinite"), (-1e300, "past the limit")])
@pytest.mark.parametrize(("kind", "row"), [("csv", 4), ("parquet", 3)])
def test_an_infinite_value_names_its_row_and_column(read, tmp_path, value, fault, kind, row):
    WRITERS[kind](FRAME.assign(x2=[4, 5, value]), tmp_path / f"t.{kind}")
    with pytest.raises(InputError, match=rf"row {row} \(id 'c'\), column 'x2': .* is {fault}"):
        read(tmp_path / f"t.{kind}")


def test_a_word_for_missing_in_most_cells_makes_no_categories(read, save):
    with pytest.raises(InputError, match=r"column 'dose': 'n\.d\.' is not a number"):
        read(save(pd.DataFrame({"dose": ["n.d."] * 30 + ["1.5", "2", "0.25", "7"]})))
    sizes = ["small", "small", "large", "large", "0"]
    assert read(save(pd.DataFrame({"size": sizes}))).table.schema == Schema((), ("size",))


def test_a_model_gets_its_own_columns_in_its_own_order(read, save):
    path = save(FRAME.rename(columns=str.upper))
    found = read(path, expected=Schema(("x2", "x1"), ("member",)))
    assert_array_equal(found.numbers, [[4, 1], [5, np.nan], [6, 3]])
    assert found.categories == [["True"], ["False"], ["True"]]
    with pytest.raises(InputError, match=r"none of the columns.* not the source's"):
        read(path, expected=Schema(("p", "q")))
    with pytest.raises(InputError, match="no column 'z', which the model was fitted on"):
        read(path, expected=Schema(("x1", "z")))


def test_the_pairing_column_is_no_feature(read, save):
    found = read(save(FRAME), pair_on="x2")
    assert (found.keys, found.names) == (["4", "5", "6"], ("x1", "member"))
