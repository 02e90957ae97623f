import gzip

import numpy as np
import pandas as pd
import pytest

from dtl.errors import InputError
from dtl.inputs.links.corpus import open_corpus
from dtl.inputs.links.dictionary import read_dictionary
from dtl.inputs.spreadsheet import to_csv
from dtl.settings.tables import TableSettings
from dtl.spaces.rows import Schema

TEXT = Schema(text="text")
SENTENCES = ['"Well, text, he said', "", "a\tb", "Total 3", " ", 'end"', "line\u2028separator"] * 20


def corpus(path, expected=TEXT, **settings):
    table = open_corpus(path, TableSettings(**settings), expected)
    blocks = [rows for part in table.parts for rows in part.read(9)]
    return table, {key: np.concatenate([b[key] for b in blocks]).tolist() for key in blocks[0]}


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_each_line_of_a_text_file_is_a_row(write, small_parts, end):
    content = "\ufeff" + end.join(SENTENCES) + end
    table, rows = corpus(write(content, "side.txt"))
    assert rows == {"text": SENTENCES}
    assert len(table.parts) > 3
    assert table.estimated_rows == len(SENTENCES)
    assert corpus(write(gzip.compress(content.encode()), "side.txt.gz"))[1] == rows


def test_a_text_file_in_another_encoding_needs_its_setting(write):
    path = write("Köln\n\n".encode("cp1252"), "side.txt")
    assert corpus(path, encoding="cp1252")[1] == {"text": ["Köln", ""]}
    with pytest.raises(InputError, match=r"as UTF-8.*`target\.encoding`"):
        corpus(path)


@pytest.mark.parametrize("name", ["side.csv", "side.txt"])
def test_a_tables_ids_and_labels_are_not_read(write, name):
    table, rows = corpus(write('id,label,text\n,a,"one, two"\n,b,three\n', name))
    assert rows == {"text": ["one, two", "three"]}
    assert not table.has_ids


def test_a_table_or_matrix_gives_the_expected_features(write, tmp_path):
    expected = Schema(("1", "0"))
    np.save(tmp_path / "side.npy", [[1, 2], [3, 4]])
    for path in (tmp_path / "side.npy", write("0,1\n1,2\n3,4\n")):
        assert corpus(path, expected, labels_file="other.txt")[1] == {"numbers": [[2, 1], [4, 3]]}


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_dictionary_keeps_its_cells_as_text(write, kind):
    entries = [("007", "1.0"), ("NA", "null"), ("-ing", "=x"), ("NA", "keine")]
    frame = pd.DataFrame([*entries, ("lone", None), (" ", "allein")])
    frame = frame.set_axis(["Source Feature", "target_feature"], axis=1).assign(confidence=0.5)
    path = write(to_csv(frame) if kind == "csv" else frame.to_parquet(), f"words.{kind}")
    assert read_dictionary(path, "utf-8") == (entries, False)
    assert read_dictionary(write(to_csv(frame), "analogy.csv"), "utf-8") == (entries, True)


def test_a_dictionary_needs_both_columns(write):
    with pytest.raises(InputError, match="no column 'target_feature', which a dictionary needs"):
        read_dictionary(write("source_feature,german\ngood,gut\n"), "utf-8")
    with pytest.raises(InputError, match="no row has both"):
        read_dictionary(write("source_feature,target_feature\ngood,\n"), "utf-8")


def test_a_dictionarys_accents_are_composed_as_a_headers_are(write):
    path = write("source_feature,target_feature\ncoffee,cafe\u0301\n")
    assert read_dictionary(path, "utf-8")[0] == [("coffee", "caf\u00e9")]
