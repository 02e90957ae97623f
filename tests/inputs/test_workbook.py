import openpyxl
import pytest

from dtl.errors import InputError

ROWS = [["ID", "Label", "x"], ["007", 1, 0.1], [], [8, 1.0, 1e-9]]


@pytest.fixture
def save(tmp_path):
    def save(edit=lambda book: None, **sheets):
        book = openpyxl.Workbook()  # its first sheet stays empty
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        edit(book)
        book.save(tmp_path / "t.xlsx")
        return tmp_path / "t.xlsx"

    return save


def test_finds_the_table_below_a_title_and_beside_notes(read, save):
    found = read(save(Notes=[["Read me"]], Data=[["Survey"], [], *ROWS]))
    assert (found.ids, found.labels) == (["007", "8"], ["1", "1"])
    assert found.numbers.tolist() == [[0.1], [1e-9]]
    assert "read the sheet 'Data'" in found.notes


def test_an_id_keeps_the_zeros_that_the_sheet_shows(read, save):
    def pad(book):
        book["Data"]["A4"].number_format = "000"

    assert read(save(pad, Data=ROWS)).ids == ["007", "008"]


def test_a_spreadsheets_own_marks(read, save):
    def merge(book):
        book["Data"].merge_cells("A1:B1")
        book["Data"].merge_cells("A3:A6")

    rows = [["Notes"], ["label", "text"], ["a", "one_x000D_\ntwo"], [None, "b"], [], [None, "c"]]
    found = read(save(merge, Data=[*rows, [None, "d"], ["#N/A", "e_x0041_"]]))
    assert found.labels == ["a", "a", "a", "", ""]
    assert found.text == ["one\r\ntwo", "b", "c", "d", "e_x0041_"]


def test_a_sheet_with_no_header(read, save):
    assert read(save(Data=[[0.5, 2], [1, 3]]), header=False).numbers.tolist() == [[0.5, 2], [1, 3]]


def test_two_tables_need_the_sheet_setting(read, save):
    path = save(First=ROWS, Second=[["id", "y"], ["a", 2]])
    with pytest.raises(InputError, match=r"'First', 'Second'. Choose one with the `sheet` setting"):
        read(path)
    assert read(path, sheet="second").names == ("y",)
    with pytest.raises(InputError, match="no sheet 'Third'"):
        read(path, sheet="Third")


def test_refusals(read, save, write):
    with pytest.raises(InputError, match="is empty"):
        read(save())
    with pytest.raises(InputError, match="cell C5: the formula has no stored value"):
        read(save(Data=[*ROWS, [9, 1, "=C2*2"]]))
    with pytest.raises(InputError, match=r"row 5 \(id '9'\), column 'x': '#DIV/0!'"):
        read(save(Data=[*ROWS, [9, 1, "#DIV/0!"]]))
    with pytest.raises(InputError, match="cannot be read as xlsx"):
        read(write("id,x\n1,2\n", "renamed.xlsx"))
