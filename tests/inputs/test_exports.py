"""What other programs export is read as it was meant, or refused with the cause."""

import json

import anndata
import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dtl.errors import InputError
from dtl.inputs.labelling.coding import code_labels
from dtl.inputs.labelling.labels import data_row
from dtl.inputs.links import pairs
from dtl.inputs.links.corpus import open_corpus
from dtl.inputs.links.dictionary import read_dictionary
from dtl.inputs.tables import unshared_names
from dtl.settings.tables import TableSettings
from dtl.spaces.rows import Schema
from dtl.spaces.text import count_grams, count_runs, count_words


def coded(found, task):
    labels = np.array(found.labels, object)
    return code_labels(task, [labels], labels[:0], ["t"], data_row("t"))


@pytest.mark.parametrize(
    "cells",
    [
        ["a, b", "b, c", "a, b, c"],
        ["a#b", "a", "b"],
        ["{a}", "{b}"],
        ["{a,b}", "c"],
        ["('a',)", "b"],
        ["[np.str_('a')]", "b"],
        ['{"choices": ["a", "b"]}', "a"],
        [[0, 1, 1], [1, 0, 0]],
    ],
)
def test_lists_of_tags_in_other_forms_are_refused(read, write, cells):
    lines = [json.dumps({"x": i / 2, "label": cell}) for i, cell in enumerate(cells)]
    with pytest.raises(InputError, match=r"list|0 or 1"):
        coded(read(write("\n".join(lines), "t.jsonl"), task="tags"), "tags")


def test_a_tag_may_hold_commas_or_brackets_but_none_is_asked_about(read, write):
    found = read(write('x,label\n1,"food, dry|[wip]"\n2,None\n3,(old)\n'), task="tags")
    task, _, notes = coded(found, "tags")
    assert task.names == ("(old)", "None", "[wip]", "food, dry")
    assert "unlabeled=None" in notes[0]


def test_a_code_among_labels_that_are_numbers_is_named(read, write):
    path = write("x,label\n" + "".join(f"1,{20 + i / 9 if i % 8 else -999}\n" for i in range(40)))
    assert "unlabeled=-999" in coded(read(path, task="number"), "number").notes[0]
    assert read(path, task="number", missing="-999").labels.count("") == 5


@pytest.mark.parametrize("cell", ["12.01.24", "12-Jan-24", "3 Feb 24", "5:30 PM"])
def test_dates_are_left_out(read, write, cell):
    found = read(write(f"count,Order date\n45299,{cell}\n45300,{cell}\n"))
    assert found.table.schema.columns == ("count",) and "as dates" in found.notes


@pytest.mark.parametrize("code", [".", "-99", "#NULL!"])
def test_missing_reads_words_and_codes_as_empty_cells(read, write, code):
    path = write(f"x,y,site\n{code},{code},{code}\n{code},2.5,north\n1.5,-99.0,south\n")
    found = read(path, missing=[code, "-99"])
    np.testing.assert_array_equal(found.numbers, [[np.nan] * 2, [np.nan, 2.5], [1.5, np.nan]])
    assert found.categories == [[""], ["north"], ["south"]]


def test_missing_holds_for_a_matrix(read, tmp_path):
    np.save(tmp_path / "x.npy", [[1, -9], [-9, 4]])
    found = read(tmp_path / "x.npy", missing="-9")
    np.testing.assert_array_equal(found.numbers, [[1, np.nan], [np.nan, 4]])


def test_new_rows_need_no_sound_label_nor_the_same_spelling_of_a_number(read, write):
    path = write("1100.0,1110.50,label\n1,2,<0.5\n")
    found = read(path, expected=Schema(("1110.5", "1100")), task="number")
    assert (found.numbers.tolist(), found.labels) == ([[2, 1]], None)


def test_a_second_header_is_refused_and_an_outlier_is_not(read, write):
    body = pd.DataFrame(np.random.default_rng(0).random((9, 6))).to_csv(header=False)
    assert len(read(write(f"id,a,b,c,d,e,f\nodd,90,70,80,60,50,40\n{body}")).ids) == 10
    with pytest.raises(InputError, match="row 2 looks like a second header"):
        read(write(f"id,a,b,c,d,e,f\ncm-1,90,80,70,60,50,40\n{body}"))


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [("__label__a one two\n__label__b\n", "t.txt", "fastText"), ("@data", "t.arff", "Convert")],
)
def test_other_formats_are_named(read, write, content, name, message):
    with pytest.raises(InputError, match=message):
        read(write(content, name))


def test_an_index_that_repeats_gives_no_ids(read, write):
    assert read(write(",x\nmonday,1\nmonday,2\n")).ids is None


def test_an_index_that_no_longer_fits_its_rows_gives_no_wrong_ids(read, tmp_path):
    frame = pd.DataFrame({"x": [1.0, 2, 3, 4]}, pd.RangeIndex(100, 104, name="id"))
    pq.write_table(table := pa.Table.from_pandas(frame), path := tmp_path / "t.parquet")
    assert read(path).ids == ["100", "101", "102", "103"]
    pq.write_table(table.take([1, 3]), path)
    with pytest.raises(InputError, match="has lost its column 'id'"):
        read(path)


@pytest.mark.parametrize("given", ["t", "t/data", "t/data/*/*.parquet"])
def test_an_iceberg_table_is_refused(read, write, tmp_path, given):
    write("{}", "t/metadata/v1.metadata.json")
    write(pd.DataFrame({"x": [1]}).to_parquet(), "t/data/day=1/a.parquet")
    with pytest.raises(InputError, match="Iceberg"):
        read(tmp_path / given)


@pytest.mark.parametrize(
    ("task", "numbers", "names"),
    [
        ("classes", [1, -1, 0], ["cat", "", "dog"]),
        ("tags", [[0, 1], [], None], ["cat|dog", "|", ""]),
    ],
)
def test_numbered_classes_have_the_names_that_their_file_notes(
    read, tmp_path, task, numbers, names
):
    feature = {"names": ["dog", "cat"], "_type": "ClassLabel"}
    note = {"info": {"features": {"label": feature if task == "classes" else {"feature": feature}}}}
    table = pa.table({"x": [1, 2, 3], "label": numbers}, metadata={"huggingface": json.dumps(note)})
    pq.write_table(table, path := tmp_path / "t.parquet")
    assert read(path, task=task).labels == names


def test_too_many_pairs_are_refused_from_the_footer(write, monkeypatch):
    monkeypatch.setattr(pairs, "MAX_PAIRS", 1)
    content = pd.DataFrame({"source_id": [1, 2], "target_id": [1, 2]}).to_parquet()
    with pytest.raises(InputError, match="over 1 pairs"):
        pairs.open_pairs(write(content, "p.parquet"), "utf-8")


def sentences(path):
    table = open_corpus(path, TableSettings(), Schema(text="text"))
    return [text for part in table.parts for rows in part.read(9) for text in rows["text"]]


def test_a_corpus_has_the_lines_that_wc_counts(write):
    assert sentences(write("one\rtwo\r\nthree\n", "corpus.en")) == ["one\rtwo", "three"]
    assert sentences(write("one\rtwo\r", "old.txt")) == ["one", "two"]
    with pytest.raises(InputError, match="cut -f1"):
        sentences(write("one\teins\ntwo\tzwei\n", "both.tsv"))


@pytest.mark.parametrize("content", ["one eins\ntwo zwei\n", "one\teins\n\ntwo\tzwei"])
def test_a_word_list_needs_no_header(write, content):
    assert read_dictionary(write(content, "d.txt"), "utf-8")[0] == [
        ("one", "eins"),
        ("two", "zwei"),
    ]


@pytest.mark.parametrize("texts", [["İADE", "iade"], ["KIRIK", "kırık"], ["أحمد", "احمد"]])
def test_letters_that_writers_mix_are_one_but_not_in_earlier_models(texts):
    runs = count_runs(np.array(texts, object))
    assert len(count_words(runs, None, None).units) == 1
    assert ((grams := count_grams(runs))[[0]] != grams[[1]]).nnz == 0
    assert len(count_words(runs, None, None, plain_letters=False).units) == 2


def test_raw_counts_and_other_names_of_genes(read, tmp_path):
    var = pd.DataFrame({"symbol": ["CD4", "IL7", "TP53"]}, ["E1", "E2", "E3"])
    whole = anndata.AnnData(np.arange(6.0).reshape(2, 3), var=var)
    some = whole[:, :1].copy()
    some.raw = whole
    some.write_h5ad(path := tmp_path / "t.h5ad")
    assert read(path).names == ("E1",)
    by_id, by_symbol = read(path, layer="raw"), read(path, layer="raw", var_column="symbol")
    assert by_id.numbers.tolist() == whole.X.tolist() and by_symbol.names == ("CD4", "IL7", "TP53")
    (note,) = unshared_names(by_symbol.table, by_id.table)
    assert all(part in note for part in ("'CD4'", "'E1'", "--set target.var_column=symbol"))
    assert unshared_names(by_id.table, by_id.table) == []


def test_anndata_of_an_old_layout_is_named(read, tmp_path):
    with h5py.File(path := tmp_path / "t.h5ad", "w") as file:
        file["X"] = np.ones((2, 2))
        file["obs"] = file["obsm"] = np.zeros(2, [("index", "S2")])
    with pytest.raises(InputError, match="older than anndata"):
        read(path)
