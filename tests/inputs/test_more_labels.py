"""Labels by id, as people save them."""

import numpy as np
import pytest

from dtl.errors import InputError
from dtl.inputs.labelling.answers import read_labels
from dtl.inputs.labelling.labels import encode_labels
from dtl.inputs.labelling.more_labels import MergedLabels, read_label_table
from dtl.settings.loading import load_job
from dtl.settings.tables import TableSettings

IDS = np.array(["1", "2", "=3", "007", "5"], object)


def merged(tmp_path, *contents, offered=(), **settings):
    tables = []
    for number, content in enumerate(contents):
        (path := tmp_path / f"{number}.csv").write_bytes(content)
        tables.append(read_label_table(str(path), TableSettings(**settings)))
    return MergedLabels("t", IDS, np.array(["", "", "", "", "a"], object), tables, offered)


def test_a_sheet_is_read_as_a_spreadsheet_saves_it(tmp_path):
    content = (
        b"\xef\xbb\xbfID;score;prediction;Label\r\n'=3;0,5;a; b \r\n7;0,2;a;\r\n2;;a;'-x\r\n;;;\r\n"
    )
    found = merged(tmp_path, content, b"id,label\n5,a\n2,-x\n")
    assert found.cells.tolist() == ["", "-x", "b", "", "a"]
    assert found.requested.tolist() == [2]
    assert read_labels(str(tmp_path / "0.csv"), TableSettings())["ids"][0] == "=3"


def test_a_sheet_may_have_the_targets_encoding_and_names_or_dtls_own(tmp_path):
    contents = "id,label\n1,é\n".encode(), "key,topic\n2,é\n".encode("cp1252")
    found = merged(tmp_path, *contents, encoding="cp1252", id_column="key", label_column="topic")
    assert found.cells[:2].tolist() == ["é", "é"]


@pytest.mark.parametrize(("offered", "requested"), [(["1", "2", "5"], [0, 1]), (["1"], [])])
def test_without_scores_a_table_of_offered_rows_alone_is_requested(tmp_path, offered, requested):
    assert (
        merged(tmp_path, b"id,label\n1,a\n2,b\n", offered=offered).requested.tolist() == requested
    )


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1,\n9,a", r"0\.csv, \w+ 3: the id '9' is not in the target"),
        ("7,a", "It has '007'"),
        (",a", "a label but no id"),
        ("1,a\n1,b", r"two labels: 'a' in .*0\.csv, \w+ 2, and 'b' in .*0\.csv, \w+ 3"),
        ("5,b", "two labels: 'a' in t, data row 5"),
        ("1,\n2,B", r"0\.csv, \w+ 3: .* lacks: 'B'.* Spell it 'b'"),
    ],
)
def test_refusals_name_the_place(tmp_path, rows, message):
    def read():
        found = merged(tmp_path, f"id,label\n{rows}\n".encode())
        encode_labels([np.array(["a", "b"], object)], found.cells, ["s"], found.place)

    with pytest.raises(InputError, match=message):
        read()


@pytest.mark.parametrize("value", ['"a.csv"', '["a.csv"]'])
def test_a_job_files_labels_are_relative_to_it(tmp_path, value):
    (job := tmp_path / "job.toml").write_text(f"labels = {value}")
    assert load_job(job, {}).labels == (str(tmp_path / "a.csv"),)


@pytest.mark.parametrize(
    ("content", "decimal", "label"),
    [
        ("id;score;prediction;label\n1;0,31;2037,809;2.116\n", ",", "2116"),
        ("id;score;prediction;label\n1;0,31;2037,809;2.116\n", None, None),
        ("id,score,prediction,label\n1,0.31,2.0378,2.116\n", ",", "2.116"),
        ('id,label\n1,"1,950"\n', ".", "1950"),
        ('id,label\n1,"1,950"\n', None, None),
    ],
)
def test_a_number_is_read_as_its_sheet_spells_the_others(tmp_path, content, decimal, label):
    def cell():
        return merged(tmp_path, content.encode(), task="number", decimal=decimal).cells[0]

    if label is not None:
        assert cell() == label
    else:
        with pytest.raises(InputError, match="decimal"):
            cell()


def test_a_sheet_in_another_encoding_is_to_be_saved_again(tmp_path):
    with pytest.raises(InputError, match=r"Save it as CSV UTF-8\.$"):
        merged(tmp_path, "id,label\n1,é\n".encode("cp1252"))


def test_an_id_that_a_spreadsheet_rounded_matches_no_row(write):
    ids = np.array(["120000000000", "120000000001"], object)
    table = read_label_table(write("id,label\n1.2E+11,a\n"), TableSettings())
    with pytest.raises(InputError, match="has rounded it"):
        MergedLabels("t", ids, np.full(2, "", object), [table])
