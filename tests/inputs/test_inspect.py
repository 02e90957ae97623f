import json
import subprocess
import sys

import pandas as pd
import pytest
import scipy.sparse as sp

from dtl import cli
from dtl.inputs.tables import open_table
from dtl.job.commands import inspect
from dtl.settings.domain import DomainSettings

FRAME = pd.DataFrame(
    {
        "ID": list("abcdefg"),
        "x": [0.1, None, 3, 4, 5, 6, 7],
        "label": ["yes", None, "no", "yes", "yes", "NA", None],
        "city": ["Köln", None, *["Bonn"] * 5],
        "v": [[i, 0.5] for i in range(7)],
        "day": pd.date_range("2024-01-01", periods=7),
    }
)


def inspected(path, **settings):
    return json.loads(inspect.inspect_table(DomainSettings(path=str(path), **settings), True))


@pytest.fixture
def path(write):
    return write(FRAME.to_parquet(row_group_size=2), "t.parquet")


def test_json_says_how_the_table_is_read(path, small_parts):
    found = inspected(path)
    assert (found["rows"], found["labels"]) == (7, {"NA": 1, "no": 1, "yes": 3})
    roles = ["id", "number", "label", "category", "vector", "ignored"]
    assert list(found["columns"].items()) == list(zip(FRAME, roles, strict=True))
    assert [row["ID"] for row in found["first_rows"]] == list("abcde")
    assert found["first_rows"][:2] == [
        {"ID": "a", "x": 0.1, "label": "yes", "city": "Köln", "v": [0, 0.5]},
        {"ID": "b", "x": None, "label": None, "city": None, "v": [1, 0.5]},
    ]
    dates, doubtful = found["warnings"]
    assert "left out 'day'" in dates
    assert "unlabeled=NA" in doubtful


def test_the_printed_form_and_a_runs_line(path, write):
    settings = DomainSettings(path=path, ignore="city")
    line = (
        f"{path}: 7 rows, ids in 'ID', labels in 'label', 1 number column, 1 vector column, "
        "2 ignored columns."
    )
    assert inspect.table_line(open_table(path, settings)) == line
    printed = inspect.inspect_table(settings).splitlines()
    assert printed[0] == line
    assert "ignored  'city', 'day'" in printed
    assert "5 labelled: 'yes' 3, 'NA' 1, 'no' 1" in printed
    assert "  ID='b', x=(empty), label=(empty), v=[1, 0.5]" in printed
    texts = open_table(write("text\na\nb\n"), settings.model_copy(update={"ignore": ()}))
    assert inspect.table_line(texts).endswith(": about 2 rows, no ids, no labels, text in 'text'.")


def test_the_command_takes_settings(path, capsys):
    assert cli.main(["inspect", path, "--json", "--set", "unlabeled=NA"]) == 0
    assert json.loads(capsys.readouterr().out)["labels"] == {"no": 1, "yes": 3}


def test_a_sparse_matrix(tmp_path):
    sp.save_npz(tmp_path / "x.npz", sp.csr_array([[0, 2.5]]))
    found = inspected(tmp_path / "x.npz", ignore="0")
    assert (found["columns"], found["labels"]) == ({"0": "ignored", "1": "number"}, {})
    assert found["first_rows"] == [{"1": 2.5}]


def test_repeated_ids_and_row_numbers_are_warnings(write):
    repeated, counter = inspected(
        write("id,n,x\n" + "".join(f"a,{i},{i % 3}\n" for i in range(20)))
    )["warnings"]
    assert "duplicate id 'a'" in repeated
    assert "left out 'n', as a row's or record's number" in counter


def test_of_a_large_table_only_the_start_is_counted(path, small_parts, monkeypatch):
    monkeypatch.setattr(inspect, "READ_BYTES", 1)
    found = inspected(path)
    assert (found["rows"], len(found["first_rows"])) == (7, 5)
    assert "only the first 6 rows' labels are counted" in found["warnings"][-1]


def test_no_cluster_code_is_imported():
    code = "import sys, dtl.job.commands.inspect; print({'dask', 'distributed'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
