import numpy as np
import pandas as pd
import pytest

from dtl.errors import InputError
from dtl.inputs.labelling.answers import read_labels
from dtl.inputs.labelling.labels import (
    check_ids,
    class_notes,
    data_row,
    encode_classes,
    encode_labels,
)
from dtl.inputs.links.pairs import open_pairs, pair_on_keys, read_pairs
from dtl.settings.tables import TableSettings


def texts(*values):
    return np.array(values, object)


SOURCE, TARGET = texts("007", "7", "8"), texts("a", "b", "c")


def paired(found):
    return list(zip(*(rows.tolist() for rows in found), strict=True))


def test_one_number_is_one_class_and_no_name_is_lost(read, write):
    names = ["1", "1.0", " 1 ", "1.000e+00", "01", "-1", "0", "NA", "None", "1.5", ""]
    path = write("label,x\n" + "".join(f"{name},0\n" for name in names))
    assert read(path).labels == ["1"] * 4 + ["01", "-1", "0", "NA", "None", "1.5", ""]
    assert read(path, unlabeled="-1.0,NA").labels[5:9] == ["", "0", "", "None"]


def test_float_labels_with_gaps_match_integers(tmp_path):
    pd.DataFrame({"label": [1.0, np.nan, -1.0, 0.0]}).to_parquet(tmp_path / "t.parquet")
    labels = read_labels(tmp_path / "t.parquet", TableSettings())["labels"]
    assert labels.tolist() == ["1", "", "-1", "0"]


def test_all_tables_share_the_codes_of_all_their_classes():
    sources = [texts("b", "", "-1"), texts("c", "b")]
    classes, codes, new = encode_labels(sources, texts("", "b", "z"), ["s", "u"], data_row("t"))
    assert (classes, new) == (("-1", "b", "c", "z"), ["z"])
    assert [each.tolist() for each in codes] == [[1, -1, 0], [2, 1], [-1, 1, 3]]


def test_doubtful_classes_draw_notes():
    assert class_notes(["-1", "1"], "s") == []
    notes = " ".join(class_notes(["-1", "0", "1", "NA", "Cat", "cat", "cat,dog"], "s"))
    assert "unlabeled=NA" in notes
    assert "unlabeled=-1" in notes
    assert "'Cat', 'cat' are read as different classes" in notes
    assert "'cat,dog' may hold several labels" in notes
    assert class_notes([str(stars / 2) for stars in range(11)], "s") == []
    assert "look like measurements" in class_notes([f"{i}.25" for i in range(30)], "s")[0]


@pytest.mark.parametrize("cell", ["a,b", "a; b", "a|z", "['a', 'z']", "['y' 'z']"])
def test_several_labels_in_a_cell(cell):
    with pytest.raises(InputError, match=r"s, data row 3: .* holds several labels"):
        encode_classes(texts("a", "b", cell), "s")
    with pytest.raises(InputError, match=r"t, data row 1: .* holds several labels"):
        encode_labels([texts("a", "b")], texts(cell), ["s"], data_row("t"))


@pytest.mark.parametrize("name", ["science/technology", "Carcinoma, Basal", "[0, 5]", "(0, 5]"])
def test_punctuation_may_belong_to_a_class(name):
    assert name in encode_classes(texts("Carcinoma", name), "s")[0]


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [
        (["", ""], [""], "s has no labels"),
        (["a", "", "a"], [""], "s has only one class, 'a'"),
        (["a", "b"], ["", "z"], "t, data row 2: .* the source lacks: 'z'"),
        (["a", "b"], ["B"], "Spell it 'b'"),
        (["0", "1"], ["-1"], "target.unlabeled=-1"),
    ],
)
def test_refusals_of_labels(source, target, message):
    with pytest.raises(InputError, match=message):
        encode_labels([texts(*source)], texts(*target), ["s"], data_row("t"))


def test_duplicate_ids():
    check_ids(SOURCE, "s")
    with pytest.raises(InputError, match="duplicate id 'b', in data rows 2 and 4"):
        check_ids(texts("a", "b", "c", "b"), "s")


def test_repeated_and_one_to_many_pairs(write):
    path = write("Target ID;Source ID;note\nb;7;\na;007;x\nb;7;\nc;7;\nc;8.0;\n")
    found = read_pairs(open_pairs(path, "utf-8"), SOURCE, TARGET)
    assert paired(found) == [(1, 1), (0, 0), (1, 2), (2, 2)]


def test_ids_match_between_parquet_integers_and_csv(read, write, tmp_path):
    big = 2**62 + 1
    pd.DataFrame({"id": [5, big], "x": 0.5}).to_parquet(tmp_path / "s.parquet")
    ids = texts(*read(tmp_path / "s.parquet").ids)
    path = write(f"source_id,target_id\n{big},a\n5,b\n")
    assert paired(read_pairs(open_pairs(path, "utf-8"), ids, TARGET)) == [(1, 0), (0, 1)]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("7,a\n\n9,b", "row 4: source_id '9' is not in the source table .1 of 2 pairs"),
        ("7,z", "row 2: target_id 'z' is not in the target table"),
        ("a,7\nb,8", "Are the two columns swapped"),
        ("08,a", "It has '8': ids are text"),
        ("7,", "row 2: target_id '' is empty"),
        ("", "no rows"),
    ],
)
def test_refusals_of_pairs(write, rows, message):
    with pytest.raises(InputError, match=message):
        read_pairs(open_pairs(write(f"source_id,target_id\n{rows}\n"), "utf-8"), SOURCE, TARGET)


def test_pairing_on_a_shared_column_is_a_join():
    rng = np.random.default_rng(0)
    source, target = (texts("", *map(str, range(20)))[rng.integers(0, 21, n)] for n in (50, 40))
    join = [(i, j) for i, a in enumerate(source) for j, b in enumerate(target) if a == b != ""]
    assert paired(pair_on_keys(source, target, "key")) == join
    assert paired(pair_on_keys(texts("007", "7.0"), texts("7"), "key")) == [(1, 0)]


def test_refusals_of_a_shared_column():
    with pytest.raises(InputError, match="No value of 'key' is in both tables"):
        pair_on_keys(texts("a", ""), texts("b", ""), "key")
    with pytest.raises(InputError, match="gives 10,000 pairs: 'a' is in 100 source rows"):
        pair_on_keys(texts(*"a" * 100), texts(*"a" * 100), "key")
