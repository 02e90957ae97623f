"""Tags, numbers and several text columns, as files hold them."""

import json

import numpy as np
import pandas as pd
import pytest

from dtl import InputError, cli
from dtl.inputs.labelling.coding import code_labels
from dtl.inputs.labelling.labels import data_row
from dtl.settings.loading import load_job
from tests.inputs.conftest import read_whole as read


@pytest.fixture
def csv(tmp_path):
    def write(text):
        (tmp_path / "t.csv").write_text(text)
        return str(tmp_path / "t.csv")

    return write


def coded(task, source, target=("",)):
    return code_labels(
        task, [np.array(source, object)], np.array(target, object), ["s"], data_row("t")
    )


@pytest.mark.parametrize("ending", ["parquet", "jsonl", "csv"])
def test_no_tag_is_not_unknown(tmp_path, ending):
    frame = pd.DataFrame({"label": [["b", " a", "b"], [], None, ["c"]], "x": [1.0, 2, 3, 4]})
    if ending == "csv":
        frame.assign(label=["b| a|b", "|", None, "c|"]).to_csv(tmp_path / "t.csv", index=False)
    frame.to_parquet(tmp_path / "t.parquet")
    frame.to_json(tmp_path / "t.jsonl", orient="records", lines=True)
    assert read(tmp_path / f"t.{ending}", task="tags").labels == ["a|b", "|", "", "c"]


@pytest.mark.parametrize(
    "text",
    [
        "label,x\n1.25,1\nNA,2\n-3e2,3\n-999.0,4\n",
        "label;x\n1,25;1\n;2\n-300;3\n-999;4\n",
        'label,x\n"1,250",0\n,"2,5"\n-300,3\n-999,4\n',
    ],
)
def test_numbers_in_any_notation(csv, text):
    assert read(csv(text), task="number", unlabeled="-999").labels == ["1.25", "", "-300", ""]


@pytest.mark.parametrize(
    ("task", "cell", "message"),
    [
        ("number", "<0.5", "row 3.*'<0.5' is not a number"),
        ("number", "inf", "row 3.*infinite"),
        ("number", '"1,250"', "decimals or thousands"),
        ("tags", "\"['a', 'b']\"", "row 3.*saved as text"),
    ],
)
def test_a_cell_that_could_be_misread_is_refused(csv, task, cell, message):
    with pytest.raises(InputError, match=message):
        read(csv(f"label,x\n1,1\n{cell},2\n"), task=task)


@pytest.mark.parametrize(
    ("task", "source", "target", "message"),
    [
        ("number", ["2", "2", ""], [""], "every label is 2"),
        ("tags", ["a", "a", ""], [""], "the same tags"),
        ("tags", ["a", "b"], ["", "A|b"], "data row 2.*Spell it 'a'"),
        ("tags", [str(i) for i in range(1001)], [""], "limit is 1,000"),
        ("classes", [str(i / 7) for i in range(1001)], [""], "--task number"),
        ("classes", ["a", "b", "a|b"], [""], "--task tags"),
    ],
)
def test_labels_that_cannot_be_learnt_are_refused(task, source, target, message):
    with pytest.raises(InputError, match=message):
        coded(task, source, target)


@pytest.mark.parametrize(
    ("task", "source", "note"),
    [
        ("classes", [str(i / 7) for i in range(40)], "--task number"),
        ("number", [*map(str, range(40)), "-9999"], "unlabeled=-9999"),
        ("tags", ["a", "a|b", "b", "a;b"] * 3, "only `|` separates tags"),
        ("tags", ["a", "A"] * 3, "different tags"),
        ("tags", ["a", "a", "a", "b"], "rows have 'b'"),
    ],
)
def test_doubtful_labels_draw_a_warning(task, source, note):
    (found,) = coded(task, source).notes
    assert note in found


@pytest.mark.parametrize("task", ["number", "tags"])
@pytest.mark.parametrize(
    "setting", ["precision=0.9", "prior.a=1", "loss=hinge", "source.task=classes"]
)
def test_a_setting_that_makes_no_sense_exits_2(capsys, tmp_path, task, setting):
    assert cli.main(["run", "--task", task, "--set", setting, "--out", str(tmp_path)]) == 2
    assert f"is `{task}`" in capsys.readouterr().err


def test_inspect_counts_tags_and_spans_numbers(capsys, csv):
    def inspected(task):
        path = csv(
            "label,x\n2|5,1\n,2\n5,3\n|,4\n" if task == "tags" else "label,x\n2.5,1\n,2\n7,3\n"
        )
        assert cli.main(["inspect", path, "--task", task, "--json"]) == 0
        found = json.loads(capsys.readouterr().out)
        return found["labels"], found["label_range"], [row["label"] for row in found["first_rows"]]

    assert inspected("tags") == ({"2": 1, "5": 2}, None, [["2", "5"], None, ["5"], []])
    assert inspected("number") == ({}, [2.5, 7], [2.5, None, 7])


@pytest.mark.parametrize("given", ["title,body", '["title", "body"]'])
def test_several_text_columns_are_one_text(csv, given):
    columns = load_job(None, {}, [f"text_column={given}"]).source.text_column
    path = csv("body,title,size\nb c,a,1\n,d,2\ne,,3\n")
    found = read(path, text_column=columns)
    assert (found.text, found.names) == (["a\nb c", "d", "e"], ("size",))
    assert read(path, text_column=columns, columns="size").names == ("size",)
    assert read(path, text_column=columns, columns="title").names == ()
    assert read(path, expected=found.table.schema).text == found.text
    with pytest.raises(InputError, match="title"):
        read(csv("body,size\nb,1\n"), text_column=columns)


def test_a_comma_may_belong_to_the_text_columns_name(csv):
    assert read(csv('"a,b",a,b\nx,y,z\n'), text_column="a,b").text == ["x"]


def test_sentences_that_columns_names_beside_the_text_are_text(csv):
    rows = "".join(f"t,this is note {i},red\n" for i in range(30))
    found = read(csv(f"text,note,shade\n{rows}"), columns="note,shade")
    assert (found.text[1], found.table.schema.categories) == ("t\nthis is note 1", ("shade",))
