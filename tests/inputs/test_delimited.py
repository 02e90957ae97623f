import csv
import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from dtl.errors import InputError
from dtl.inputs.formats import lines
from dtl.spaces.rows import Schema

CLEAN = "id,label,x,y\n007,cat,1.5,2\n7,dog,-0.25,\n8,,1234.5,4000\n"
NUMBERS = [[1.5, 2], [-0.25, np.nan], [1234.5, 4000]]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
FORMS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": EUROPEAN,
    "quoted decimal commas": 'id,label,x,y\n007,cat,"1,5",2\n7,dog,"-0,25",\n8,,"1234,5",4000\n',
    "thousands": EUROPEAN.replace("1234,5", "1.234,5"),
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "title": "Survey, 2024\n\n" + CLEAN,
    "padded title": "Survey;;;\n;;;\n" + EUROPEAN,
    "sep line": "sep=;\n" + EUROPEAN,
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n") + ",,,\n  \n",
    "header case": CLEAN.replace("id,label", "ID,Label"),
    "header spaces": CLEAN.replace("id,label,x,y", " id , label , x , y "),
    "spaces after commas": CLEAN.replace(",", ", "),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "pandas index": ",id,label,x,y\n0,007,cat,1.5,2\n1,7,dog,-0.25,\n2,8,,1234.5,4000\n",
    "saved twice": "Unnamed: 0,id,label,x,y\n0,007,cat,1.5,2\n1,7,dog,-0.25,\n2,8,,1234.5,4000\n",
    "delimiter after the rows alone": CLEAN.replace("\n", ",\n").replace("y,", "y"),
    "delimiter after the header alone": CLEAN.replace("y\n", "y,\n"),
    "delimiters after one row": CLEAN.replace("4000", '4000,,""'),
    "NumPy's header": "# " + CLEAN,
    "spaces": CLEAN.replace(",", " "),
    "aligned": " id label      x    y\n007   cat    1.5    2\n  7   dog  -0.25   NA\n"
    '  8    "" 1234.5 4000\n',
    "R's row names": "id\tlabel\tx\ty\n1\t007\tcat\t1.5\t2\n2\t7\tdog\t-0.25\t\n"
    "3\t8\t\t1234.5\t4000\n",
    "a lookup that failed": CLEAN.replace("8,,", "8,#N/A,"),
    "NA for missing": CLEAN.replace("-0.25,", "-0.25,NA"),
}


@pytest.mark.parametrize("form", FORMS)
def test_reads_as_the_clean_file_does(read, write, form):
    found = read(write(FORMS[form]))
    assert found.ids == ["007", "7", "8"]
    assert found.labels == ["cat", "dog", ""]
    assert found.names == ("x", "y")
    assert found.categories is None
    assert_array_equal(found.numbers, NUMBERS)


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("title", ["", "Readings of March\n\n"])
def test_sniffs_a_table_with_no_known_column(read, write, delimiter, title):
    frame = pd.DataFrame(NUMBERS, columns=["width", "height"])
    decimal = "." if delimiter == "," else ","
    found = read(write(title + frame.to_csv(sep=delimiter, decimal=decimal, index=False)))
    assert (found.ids, found.labels, found.names) == (None, None, ("width", "height"))
    assert_array_equal(found.numbers, NUMBERS)


def test_punctuation_in_text_or_a_header_is_no_delimiter(read, write):
    body = ['it; "said" a; cat, dog\nran; far', "a; b", 'it; "said"; no'] * 9
    path = write(pd.DataFrame({"body": body, "n": 1}).to_csv(index=False))
    assert read(path, text_column="body").text == body
    found = read(write("name;price, EUR\na;2,5\nb;3,5\n"))
    assert (found.names, found.numbers.tolist()) == (("price, EUR",), [[2.5], [3.5]])


def test_says_what_it_skipped(read, write):
    assert "the header is row 3" in read(write(FORMS["title"])).notes
    assert "unnamed index" in read(write(FORMS["pandas index"])).notes


def test_an_index_of_names_gives_the_ids(read, write):
    assert read(write(",x\ncell-a,1\ncell-b,2\n")).ids == ["cell-a", "cell-b"]


def test_one_column_keeps_its_semicolons(read, write):
    assert read(write('text\na;b\n"c, d"\n""\ne;f\n')).text == ["a;b", "c, d", "", "e;f"]


def test_spaces_are_padding_only_where_most_cells_have_them(read, write):
    assert read(write('id, text\n1, "a, b"\n2, c\n')).text == ["a, b", "c"]
    assert read(write('id,text\n1,"a, "\n2, c\n')).text == ["a, ", " c"]


def test_quotes_in_unquoted_tabs_are_text(read, write):
    found = read(write('label\ttext\na\t"Great" she said\nb\t5" disk\n', "t.tsv"))
    assert found.text == ['"Great" she said', '5" disk']


def test_a_quote_among_tabs_that_never_closes_is_text(read, write):
    found = read(write('label\ttext\na\t"We shall see\nb\tplain\n', "t.tsv"))
    assert found.text == ['"We shall see', "plain"]


def test_a_quote_that_a_later_row_of_tabs_closes_needs_the_setting(read, write):
    path = write('label\ttext\na\tone\nb\t"two\nc\tthree\nd\tfour"\n', "t.tsv")
    with pytest.raises(InputError, match=r"row 3: a quote opens .* quoting=none"):
        read(path)
    assert read(path, quoting="none").text == ["one", '"two', "three", 'four"']
    assert read(path, quoting="double").text == ["one", "two\nc\tthree\nd\tfour"]
    assert read(write('label\ttext\na\t"two\nlines"\n', "t.tsv")).text == ["two\nlines"]


def test_quotes_that_spark_escapes(read, write):
    cells = [r'"a \"b\", c"', r'"d \"e\" f"', r'"g,\\"', r"C:\temp", '"h\n\\"i\\""']
    found = read(write("text,label\n" + "".join(f"{cell},x\n" for cell in cells)))
    assert found.text == ['a "b", c', 'd "e" f', "g,\\", r"C:\temp", 'h\n"i"']
    assert read(write('text,label\n"a,\\",x\n"b\\""",y\n')).text == ["a,\\", 'b\\"']


def test_a_quote_beyond_the_sample_is_refused_until_the_setting_says(read, write, monkeypatch):
    monkeypatch.setattr(lines, "WINDOW_BYTES", 64)
    start = "label,text\n" + "a,plain\n" * 40
    for last, quoting, text in (
        (r'"a \"b\" c"', "backslash", 'a "b" c'),
        ('"open', "none", '"open'),
    ):
        path = write(f"{start}b,{last}\n")
        with pytest.raises(InputError, match=f"row 42: .*quoting={quoting}"):
            read(path)
        assert read(path, quoting=quoting).text[-1] == text


@pytest.mark.parametrize("delimiter", "\t ,")
@pytest.mark.parametrize("labels", [["cat", "dog", ""], ["", "", ""]])
def test_a_header_one_cell_short_leaves_the_first_cell_to_the_id(read, write, delimiter, labels):
    rows = "".join(f'"{i + 1}",{i},{i}.5,"{label}"\n' for i, label in enumerate(labels))
    found = read(write(('"x","y","label"\n' + rows).replace(",", delimiter)))
    assert (found.ids, found.labels) == (["1", "2", "3"], labels)
    assert found.numbers.tolist() == [[0, 0.5], [1, 1.5], [2, 2.5]]


def test_a_spare_delimiter_after_classes_is_no_row_name(read, write):
    found = read(write("n,x,label\n1,0.5,0,\n2,1.5,1,\n"))
    assert (found.ids, found.labels, found.names) == (None, ["0", "1"], ("n", "x"))
    assert "put `id` first" in found.notes


@pytest.mark.parametrize(
    "content",
    ["red,old,a\nblue,old,b\nred,new,a\n", "0,0,a\n0,1,b\n3,1,a\n", "7 0.5 a\n8 1 b\n9 2 a\n"],
)
def test_a_table_with_no_header_needs_the_setting(read, write, content):
    with pytest.raises(InputError, match=r"seems to be no header.*header=false"):
        read(write(content))
    found = read(write(content), header=False, label_column=2)
    assert (found.labels, found.table.schema.columns) == (["a", "b", "a"], ("0", "1"))


def test_a_header_may_look_like_values(read, write):
    assert read(write("0.5,2.5\n1,2\n"), header=True).names == ("0.5", "2.5")
    assert read(write("0,1\n0,1\n1,0\n")).names == ("0", "1")
    assert read(write("tea,milk\ntea,\n,milk\n")).categories == [["tea", ""], ["", "milk"]]


def test_numpys_mark_is_no_part_of_a_name(read, tmp_path):
    for delimiter in ", ":
        header = delimiter.join(["x", "y", "label"])
        np.savetxt(tmp_path / "t.txt", [[0.5, 2, 1], [1, 3, 0]], delimiter=delimiter, header=header)
        found = read(tmp_path / "t.txt")
        assert (found.names, found.labels) == (("x", "y"), ["1", "0"])
    stored = Schema(("# x",))  # as a model may still name it
    assert read(tmp_path / "t.txt", expected=stored).numbers.tolist() == [[0.5], [1]]


def test_spaces_within_one_column_part_nothing(read, write):
    assert read(write("eye colour\ndark blue\npale green\n")).table.columns == ("eye colour",)


def test_a_delimiter_beyond_ascii(read, write):
    assert read(write('label¦text\na¦"b¦c"\n'), delimiter="¦").text == ["b¦c"]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_quoted_line_breaks_across_block_boundaries(read, write, small_parts, line_end):
    # Lines inside a cell look like rows of the table.
    texts = [f'says "{i}"' + f"\n{i},x,not a row" * (i % 9) for i in range(120)]
    out = io.StringIO()
    rows = [("id", "label", "text"), *((i, "a", text) for i, text in enumerate(texts))]
    csv.writer(out, lineterminator=line_end).writerows(rows)
    found = read(write(out.getvalue()))
    assert len(found.table.parts) > 10
    assert found.text == texts
    assert found.ids == [str(i) for i in range(120)]


def test_a_late_line_break_loses_and_repeats_no_row(read, write, monkeypatch):
    monkeypatch.setattr(lines, "CHUNK_CHARACTERS", 64)
    found = read(write("id,text\n" + "".join(f"{i},a\n\n" for i in range(50)) + '50,"b\nc"\n'))
    assert found.ids == [str(i) for i in range(51)]
    assert found.text[-1] == "b\nc"


def test_an_error_in_a_later_part_names_the_files_own_row(read, write, small_parts):
    rows = [f"r{i},{'oops' if i == 150 else i}" for i in range(200)]
    with pytest.raises(InputError, match=r"row 153 \(id 'r150'\), column 'x': 'oops' is not a"):
        read(write("Title\nid,x\n" + "\n".join(rows)))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_needs_its_setting(read, write, encoding):
    path = write("label,text\na,Köln\n".encode(encoding))
    with pytest.raises(InputError, match=r"as UTF-8.*`target\.encoding`"):
        read(path)
    assert read(path, encoding=encoding).text == ["Köln"]


def test_a_comma_that_may_mark_thousands_needs_the_setting(read, write):
    path = write('id,x\na,"1,234"\nb,7\n')
    with pytest.raises(InputError, match="decimals or thousands"):
        read(path)
    assert read(path, decimal=".").numbers.tolist() == [[1234], [7]]
    assert read(path, decimal=",").numbers.tolist() == [[1.234], [7]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        ("\ufeff", "is empty"),
        ("id,label,x\n", "no rows"),
        ("id,label\n1,a\n", "no feature columns"),
        ("id,x,x\n1,2,3\n", "2 columns are named 'x'"),
        ("1.5,2.5\n3.5,4.5\n", "where a header should be"),
        ("id,x\n1,2\n,3\n", "row 3, column 'id': the id is empty"),
        ("id,x,y\n1,2,3\n2,3\n", "row 3: .* has 2 cells, and the header has 3"),
        ("id,x,,y\n1,2,3,4\n", "column 3 has values but no name"),
        ('id,text\n1,"open\n2,b\n3,c\n', "row 2: a cell starts with a quote that is not closed"),
        ('id,text\n1,"open\n2,b\n3,"c"\n', "row 2: a cell starts with a quote that is not closed"),
        ("id,x\n1,2,5\n2,3,5\n", "row 2: .* has 3 cells, and the header has 2"),
        ("label,text\na,b\nlabel,text\nc,d\n", "row 3, .* repeats the header"),
        ("id,label,city\n1,a,b\nid,label,city\n", "row 3 .* repeats the header"),
        ("id,x\na,1\nb,2\nTotal,3\n", "looks like totals"),
        ('id,v\na,"[1.5, 2.5]"\n', "lists of numbers"),
    ],
)
def test_refusals(read, write, content, message):
    with pytest.raises(InputError, match=message):
        read(write(content))
